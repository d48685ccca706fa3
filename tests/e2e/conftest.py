"""Fixtures that the end-to-end tests share."""

import pytest

import harness


@pytest.fixture
def roofline(tmp_path):
    """The built program, run in a fresh folder with a fresh store."""
    return harness.Roofline(tmp_path)

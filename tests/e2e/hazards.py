"""Runs the programs of tests/programs/hazards/, which keep their own tally of FLOPs."""

import platform
import sys

import pytest

import harness

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64 instructions")


def program(name, flags=""):
    return harness.compiled(f"hazards/{name}.c", f"-O2 -g -fno-ipa-cp {flags}")


def take_tally(roofline):
    path = roofline.folder / "tally"
    flops = int.from_bytes(path.read_bytes(), sys.byteorder)
    path.unlink()
    assert flops > 0
    return flops


def flops(run):
    return run["program"]["flops"]["total"]


def assert_whole(run):
    assert not run["partial"] and not run["unmeasured"], run.stderr


def same_as_native(roofline, *command, status=0, options=(), **rest):
    """Checks the output and status against a native run, and the FLOPs against the tally."""
    (roofline.folder / "tally").unlink(missing_ok=True)
    native = roofline.native(*command, **rest)
    assert native.returncode == status, native.stdout + native.stderr
    take_tally(roofline)
    run = roofline.measure(*command, status=None, options=options, **rest)
    assert (run.stdout, run.status) == (native.stdout, status), run.stderr
    assert flops(run) == take_tally(roofline)
    assert_whole(run)
    return run

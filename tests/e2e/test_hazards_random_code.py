"""Random code ends with the same registers, flags and memory natively and translated."""

import pytest

import harness
import random_code


@pytest.mark.parametrize("mode", random_code.MODES)
@pytest.mark.parametrize("seed", range(len(random_code.LINKINGS)))
def test_random_code(roofline, seed, mode):
    harness.need_cpu("avx2", "fma")
    random_code.check(roofline, seed, mode)

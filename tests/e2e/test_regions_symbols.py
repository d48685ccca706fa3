"""Regions without our markers: --region, and programs marked for LIKWID or PAPI."""

from pathlib import Path

import pytest

import harness
import marked
from marked import figures, warnings_of_regions

PATTERNS = ["physics::Grid::step", "*::label", "hidden", "lea?", "tail_*", "tree", "p?ng",
            "thrower", "jumper", "in_library", "in_plugin", "sin", "no_such_function"]
EXPECTED = {
    "template": {"physics::Grid<int>::step(int) const": (1, 20, 20),
                 "physics::Grid<long>::step(long) const": (1, 30, 30)},
    "tagged": {"physics::label[abi:cxx11](int)": (1, 40, 40)},
    "cloned": {"(anonymous namespace)::hidden(long, long)": (1, 50, 50)},
    "tail call": {"tail_caller": (1, 101, 1), "leaf": (2, 107, 107)},
    "recursion": {"tree": (2**17 - 1,) * 3},
    "mutual recursion": {"ping": (100, 1100, 100), "pong": (100, 1099, 1000)},
    "exception": {"thrower": (3, 15, 15), "guard": (1, 5, 0)},
    "longjmp": {"jumper": (1, 9, 9)},
    "library": {"in_library": (3, 600, 600)},
    "dlopen": {"in_plugin": (3, 900, 900)},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    program = harness.compiled("regions/calls.cpp", f"-O2 {marked.library()} -ldl")
    return harness.Roofline(tmp_path_factory.mktemp("symbols")).measure(
        program, marked.library("in_plugin"),
        options=[word for pattern in PATTERNS for word in ("--region", pattern)])


@pytest.mark.parametrize("case", EXPECTED)
def test_each_call_is_a_region(run, case):
    assert {name: figures(run).get(name) for name in EXPECTED[case]} == EXPECTED[case]


def test_function_chosen_at_run_time(run):
    in_libm = sum(each["flops"]["total"] for each in run["functions"] if "libm" in each["module"])
    assert figures(run)["sin"] == (1000, in_libm, in_libm) and in_libm > 10000


def test_pattern_that_names_nothing_is_told(run):
    assert warnings_of_regions(run) == [
        "--region 'no_such_function' matches no function in the code that ran"]
    assert len(run["regions"]) == 1 + sum(map(len, EXPECTED.values()))


@pytest.mark.parametrize("header, flags", [
    ("likwid.h", "-DLIKWID_PERFMON -llikwid"), ("papi.h", "-lpapi"),
    ("papi.h", "-l:libpapi.a -lpfm -ldl")])
def test_other_tools_markers_work_as_they_are(roofline, header, flags):
    if not Path("/usr/include", header).exists():
        pytest.skip(f"{header} is not installed")
    run = roofline.measure(harness.compiled("regions/foreign.c", f"-O2 {flags}"))
    assert figures(run)["inner"] == (5, 5000, 5000)
    assert figures(run)["outer"][0] == 1 and 5007 <= figures(run)["outer"][1] < 5057
    assert warnings_of_regions(run) == []

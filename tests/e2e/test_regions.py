"""Markers under the instrument engine. Expected figures are calls, FLOPs and own FLOPs."""

import os

import pytest

import marked
from marked import figures, warnings_of_regions

ON_BOTH_ENGINES = {
    "nested": {"outer": (1, 55100, 100), "middle": (5, 55000, 5000), "leaf": (6, 50700, 50700)},
    "overlapping": {"first": (1, 1100, 100), "second": (1, 11000, 11000)},
    "recursive": {"even": (50, 30000, 10000), "odd": (50, 29800, 20000),
                  "direct": (100, 60000, 60000)},
    "parallel": {"around": (20, 160000, 160000)},
}
INSTRUMENTED_ONLY = {
    "cycling": {"x" * length: (30, 3000 * length, 3000 * length) for length in range(1, 101)},
    "brief": {"all": (1, 1000500, 500), "brief": (100000, 1000000, 1000000)},
    "threads": {"all": (1, 17600000, 1600000), "kernel": (1600, 16000000, 16000000)},
    "inside_parallel": {"around": (1, 104000, 24000), "each": (80, 80000, 80000)},
    "sides": {"together": (4, 200000, 200000), "left": (1, 200000, 200000),
              "right": (1, 200000, 200000)},
    "forked": {"both": (1, 100300, 300), "kernel": (1, 100000, 100000)},
}
KERNEL = (1, 100000, 100000)


@pytest.mark.parametrize("case", [*ON_BOTH_ENGINES, *INSTRUMENTED_ONLY])
def test_figures_are_exact(roofline, case):
    run = roofline.measure(marked.markers(), case)
    assert figures(run) == {**ON_BOTH_ENGINES, **INSTRUMENTED_ONLY}[case]
    assert warnings_of_regions(run) == [] and not run["partial"]


def test_kernel_counts_the_same_however_it_is_started(roofline):
    run = roofline.measure("sh", "-c", f"{marked.markers()} kernel; "
                           f"{marked.markers('-static')} kernel")
    assert figures(run) == {"kernel": tuple(2 * figure for figure in KERNEL)}


def test_fortran(roofline):
    assert roofline.native(marked.fortran()).returncode == 0
    run = roofline.measure(marked.fortran(), options=("--region", "RELAX", "--region", "Smooth"))
    assert figures(run) == {"kernel": (1, 100000, 0), "__solver_MOD_relax": (1, 60000, 60000),
                            "smooth_": (1, 40000, 40000)}


def test_python(roofline):
    assert roofline.native(*marked.python(), env=marked.PYTHON_ENVIRONMENT).returncode == 0
    run = roofline.measure(*marked.python(), env=marked.PYTHON_ENVIRONMENT)
    assert figures(run) == {"kernel": KERNEL, "décoré\\0": (2, 1000, 1000)}


def test_names_are_any_text(roofline):
    names = ["", " ", "a", "A", "求解 🚀", 'q"\\,<b>&', "two\nlines", "\033[2J", "=1+1", "x" * 4095]
    run = roofline.measure(marked.markers(), "named", *names, os.fsdecode(b"bad\xff"))
    assert figures(run) == {name: (1, 100 * place, 100 * place)
                            for place, name in enumerate([*names, "bad\ufffd"], 1)}
    assert "\033[2J" not in run.stderr and warnings_of_regions(run) == []


def test_stray_and_missing_ends_are_told_once(roofline):
    run = roofline.measure(marked.markers(), "unbalanced")
    assert figures(run) == {"twice": (1, 100, 100), "endless": (1, 110000, 100000),
                            "inside": (1, 10000, 10000)}
    assert sorted(warning.split()[1:4] for warning in warnings_of_regions(run)) == [
        ["'endless'", "was", "never"], ["'stray'", "was", "ended"], ["'twice'", "was", "ended"]]


def test_crash_keeps_the_open_region(roofline):
    run = roofline.measure(marked.markers(), "crash", status=134)
    assert figures(run) == {"done": (1, 100, 100), "dying": (1, 1000, 1000)}


def test_time_includes_waiting(roofline):
    run = roofline.measure(marked.markers(), "asleep")
    region = run.region("asleep")
    assert 0.019 < region["seconds"] < run["program"]["seconds"] - 0.04
    assert region["waiting_seconds"] > region["thread_seconds"]


def test_names_past_the_limit_are_left_out(roofline):
    run = roofline.measure(marked.markers(), "many_names")
    assert figures(run) == {"all": (1, 420000, 10500),
                            **{str(name): (1, 100, 100) for name in range(4095)}}
    [warning] = warnings_of_regions(run)
    assert "4096 names" in warning


def test_region_that_was_once_too_deep_is_left_out_whole(roofline):
    run = roofline.measure(marked.markers(), "deep")
    assert figures(run) == {str(depth): (1, 100 * (70 - depth), 700 if depth == 63 else 100)
                            for depth in range(64)}
    [warning] = warnings_of_regions(run)
    assert "64 open at once" in warning

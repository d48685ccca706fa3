"""Markers under the counters engine, with a breakpoint that stands for 100 FLOPs."""

import json
import re
import subprocess

import pytest

import harness
import marked
from marked import figures, warnings_of_regions
from test_counters import NO_EVENTS, count, events, with_recipe
from test_regions import ON_BOTH_ENGINES

RECIPE = """
[cpu breakpoints]
cpus = .*
event.work = breakpoint=0x{} period=1000
flops.fp64.scalar = 100 * work
[memory none]
cpus = .*
"""
FAULTS = ("--event", "page-faults")


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    tool = harness.Roofline(tmp_path_factory.mktemp("counted-regions"))
    if not re.search(r"--event +yes", tool("doctor").stdout):
        pytest.skip("perf_event_open is not permitted here")
    return tool


@pytest.fixture(scope="module")
def counted(tool):
    """Counts a case of markers.c."""
    table = subprocess.run(["nm", marked.markers()], capture_output=True, text=True, check=True)
    recipe = RECIPE.format(re.search(r"^(\w+) . in_work$", table.stdout, re.M)[1])
    # A run that goes on without counters still tells which check they failed.
    checked = count(tool, "true", engine="auto", env=with_recipe(tool, recipe))["machine"]
    if not checked["counter_checks"]:
        pytest.skip("this machine has no hardware breakpoints")
    for check in checked["counter_checks"]:
        check["passed"] = True
    (tool.folder / "trusting.json").write_text(json.dumps(checked))
    return lambda *words, **rest: count(tool, marked.markers(), *words, machine="trusting.json",
                                        env=with_recipe(tool, recipe), **rest)


@pytest.mark.parametrize("case", ON_BOTH_ENGINES)
def test_figures_are_those_of_the_instrument_engine(counted, case):
    run = counted(case)
    assert figures(run) == ON_BOTH_ENGINES[case] and warnings_of_regions(run) == []
    assert not any("flops" in region["uncertainty"] for region in run["regions"])


def test_forked_child_may_end_its_parents_region(counted):
    run = counted("forked")
    assert figures(run)["kernel"] == (1, 100000, 100000) and warnings_of_regions(run) == []


def test_threads_are_summed_and_what_may_be_anothers_is_marked(counted):
    run = counted("sides")
    assert figures(run)["together"] == (4, 200000, 200000)
    for side in map(run.region, ("left", "right")):
        assert side["flops"]["total"] == 400000
        assert side["uncertainty"]["flops"] > 50000


def test_stray_and_missing_ends(counted):
    run = counted("unbalanced")
    assert figures(run)["endless"] == (1, 110000, 100000)
    assert len(warnings_of_regions(run)) == 3


def test_region_that_is_entered_too_often_has_no_figures_and_spares_the_rest(counted):
    run = counted("brief")
    assert run.region("all")["flops"]["total"] == 500
    assert run.region("brief")["flops"]["total"] is run.region("brief")["seconds"] is None
    [warning] = warnings_of_regions(run)
    assert "'brief' has no figures" in warning


@pytest.mark.parametrize("engine, flags", [("counters", ""), ("counters", "-static"), ("auto", "")])
def test_named_events_of_a_region(tool, engine, flags):
    run = count(tool, "sh", "-c", f"{marked.markers(flags)} pages; true", engine=engine,
                options=FAULTS, env=with_recipe(tool, NO_EVENTS))
    assert 1000 <= events(run.region("pages"))["page-faults"] < (1010 if engine != "auto" else 1300)


@pytest.mark.parametrize("command, calls", [
    (lambda: [marked.fortran()], {"kernel": 1}), (marked.python, {"kernel": 1, "décoré\\0": 2})])
def test_fortran_and_python(tool, command, calls):
    run = count(tool, *command(), options=FAULTS,
                env={**with_recipe(tool, NO_EVENTS), **marked.PYTHON_ENVIRONMENT})
    assert {region["name"]: region["calls"] for region in run["regions"]} == calls
    assert 0 < run.region("kernel")["seconds"] < run["program"]["seconds"]
    assert warnings_of_regions(run) == []


def test_symbols_need_the_instrument_engine(roofline):
    done = roofline("run", "--engine", "counters", "--region", "main", "--", "true", status=125)
    assert "--region needs the instrument engine" in done.stderr

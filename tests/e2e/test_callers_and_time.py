"""Figures with callees, and time that is shown apart."""

import pytest

import harness

FLAGS = "-O1 -g -Wl,-z,lazy"


def origin_of_flops(scope):
    origin = scope["origin"]["flops"]
    return origin["total"] if isinstance(origin, dict) else origin


def test_a_function_with_callees_of_its_own_has_their_exact_sum(roofline):
    run = roofline.measure(harness.compiled("callers.c", FLAGS))
    owner = run.function("owner")
    assert owner["flops"]["total"] == 1
    assert owner["inclusive"]["ops"] == {
        "add": 1_000_001, "mul": 2_000_000, "fma": 0, "div": 0, "sqrt": 0, "other": 0}
    assert owner["inclusive"]["bytes"]["l1"] == sum(
        run.function(name)["bytes"]["l1"] for name in ("owner", "add", "multiply"))
    assert origin_of_flops(owner["inclusive"]) == "counted"


def test_a_shared_callee_is_split_by_calls_and_marked_as_estimated(roofline):
    run = roofline.measure(harness.compiled("callers.c", FLAGS))
    for name, calls in ("sharer", 30), ("other_sharer", 10):
        inclusive = run.function(name)["inclusive"]
        assert inclusive["ops"]["div"] == calls * 100_000
        assert origin_of_flops(inclusive) == "estimated"


def test_one_lazily_bound_call_reaches_its_library(roofline):
    run = roofline.measure(harness.compiled("callers.c", FLAGS))
    in_library = sum(each["flops"]["total"] for each in run["functions"]
                     if "libm" in each["module"])
    user = run.function("library_user")
    assert in_library > 400_000  # a recurrence of 200,000 steps
    assert user["inclusive"]["flops"]["total"] == pytest.approx(
        in_library + user["flops"]["total"], rel=1e-3)


def test_sleep_is_waiting_and_first_touches_are_system_time(roofline):
    run = roofline.measure(harness.compiled("callers.c", FLAGS), "time")
    program, toucher = run["program"], run.function("touch_pages")
    assert program["waiting_seconds"] >= 0.19
    assert program["seconds"] >= program["waiting_seconds"] + 0.9 * toucher["thread_seconds"]
    assert toucher["system_seconds"] > toucher["thread_seconds"] / 2
    assert toucher["waiting_seconds"] == 0


def test_exact_traffic_gives_no_times(roofline):
    run = roofline.measure(harness.compiled("callers.c", FLAGS), options=["--exact-traffic"])
    assert all(each["seconds"] is None for each in [run["program"], *run["functions"]])
    assert run.function("add")["bytes"]["dram"] is not None


def test_a_kernel_in_registers_is_compute_bound_and_within_its_program(roofline):
    run = roofline.measure(harness.compiled("callers.c", FLAGS), "registers")
    region = run.region("chain")
    assert region["flops"]["total"] == 200_000_000
    assert region["verdict"]["bound"] == "compute"
    assert region["seconds"] <= run["program"]["seconds"]
    [loop] = run.loops("chain")
    assert (loop["bytes"]["dram"] or 0) <= 128 * loop["accesses"]


def test_a_program_too_brief_for_a_sample_never_reads_as_having_no_traffic(roofline):
    exact = roofline.measure("true", options=["--exact-traffic"])["program"]["bytes"]
    assert exact["dram"] > 0
    for _ in range(10):
        assert roofline.measure("true")["program"]["bytes"]["dram"] != 0

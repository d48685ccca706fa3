"""Loops are those of the source, whatever the compiler made of them."""

import re

import pytest

import harness

N, ROWS, CALLS = 1003, 20, 5  # as in loop_shapes.c
WAIT_ASLEEP = {"OMP_WAIT_POLICY": "passive"}


def line(name):
    return harness.line_of("loop_shapes.c", name)


def measure_shapes(folder, flags, compiler="gcc"):
    program = harness.compiled("loop_shapes.c", f"-fopenmp {flags}", compiler)
    return harness.Roofline(folder).measure(program, env=WAIT_ASLEEP)


@pytest.fixture(scope="module", params=[
    "gcc -O0", "gcc -O2", "gcc -O3 -mavx2 -mfma", "gcc -O3 -funroll-loops",
    "clang -O0", "clang -O3 -mavx2 -mfma"])
def run(request, tmp_path_factory):
    compiler, flags = request.param.split(" ", 1)
    if "avx2" in flags:
        harness.need_cpu("avx2", "fma")
    return measure_shapes(tmp_path_factory.mktemp("loops"), f"-g {flags}", compiler)


def test_vector_body_remainder_and_scalar_version_are_one_loop(run):
    [loop] = run.loops("triad")
    assert loop["name"] == f"triad (loop_shapes.c:{line('triad')})"
    assert loop["flops"]["total"] == 2 * (2 * N - 1) * CALLS
    assert loop["calls"] == 2 * CALLS


def test_an_inlined_loop_nests_in_its_caller(run):
    outer, inner = sorted(run.loops("nest"), key=lambda loop: "parent" in loop)
    assert run["loops"][inner["parent"]] is outer
    assert (outer["line"], outer.get("inlined_from")) == (line("rows"), None)
    assert (inner["line"], inner["inlined_from"]) == (line("columns"), "scale")
    assert inner["calls"] == ROWS * CALLS
    assert inner["flops"]["total"] == N * ROWS * CALLS
    assert outer["flops"]["total"] == (N + 1) * ROWS * CALLS


def test_rows_of_every_length_make_one_nest(run):
    entries = sum(range(ROWS))
    assert sorted((loop["line"], loop["flops"]["total"]) for loop in run.loops("ragged")) == [
        (line("ragged rows"), (entries + ROWS) * CALLS), (line("ragged entries"), entries * CALLS)]


def test_neighbouring_loops_stay_apart(run):
    assert {loop["line"]: (loop["ops"]["add"], loop["ops"]["div"])
            for loop in run.loops("two_in_a_row")} == {
        line("first"): (N * CALLS, 0), line("second"): (0, N * CALLS)}


def test_an_openmp_body_belongs_to_its_source_function(run):
    assert run.function("parallel")["flops"]["total"] == N * CALLS
    [loop] = run.loops("parallel")
    assert loop["flops"]["total"] == N * CALLS
    assert abs(loop["line"] - line("parallel")) <= 1  # compilers mark the pragma or the body


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_trip_counts_of_scalar_code_are_the_sources(tmp_path, level):
    run = measure_shapes(tmp_path, f"-g {level}")
    assert {loop["line"]: (loop["calls"], loop["iterations"]) for loop in run.loops("nest")} == {
        line("rows"): (CALLS, ROWS * CALLS), line("columns"): (ROWS * CALLS, N * ROWS * CALLS)}


def test_stripped_code_is_named_by_offset_and_keeps_its_bounds(tmp_path):
    named, stripped = measure_shapes(tmp_path, "-O1"), measure_shapes(tmp_path, "-O1 -s")
    symbols = harness.Roofline(tmp_path).native("nm", named["command"][0]).stdout
    address = re.search(r"0*(\w+) T nest\n", symbols)[1]
    function = stripped.function(f"loop_shapes+0x{address}")
    assert function["flops"] == named.function("nest")["flops"]
    assert function["bytes"]["l1"] == named.function("nest")["bytes"]["l1"]
    loops = stripped.loops(function["name"])
    assert sorted(loop["iterations"] for loop in loops) == [ROWS * CALLS, N * ROWS * CALLS]
    assert all(re.search(r" \(loop_shapes\+0x\w+\)$", loop["name"]) for loop in loops)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_loop_in_a_template_is_placed_there_and_not_in_its_lambda(roofline, compiler):
    run = roofline.measure(harness.compiled("templates.cpp", "-O3 -g", compiler))
    [loop] = run.loops("physics::damp(std::vector<double, std::allocator<double> >&, double)")
    assert loop["line"] == harness.line_of("templates.cpp", "values")
    assert "for_all" in loop["inlined_from"]
    assert loop["flops"]["total"] == 2 * 1001

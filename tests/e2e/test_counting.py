"""FLOPs and L1 bytes are exact: against construction, and against callgrind and objdump."""

import pytest

import callgrind
import harness

REPEATS = 1000  # of each body in known_counts.S
RETURN_BYTES = 8


def nonzero(figures):
    return {name: count for name, count in figures.items() if count}


def times_repeats(**figures):
    return {name: count * REPEATS for name, count in figures.items()}


@pytest.fixture(scope="module")
def avx2(tmp_path_factory):
    harness.need_cpu("avx2", "fma")
    roofline = harness.Roofline(tmp_path_factory.mktemp("avx2"))
    return roofline.measure(harness.compiled("known_counts.S"))


@pytest.fixture(scope="module")
def avx512(tmp_path_factory):
    harness.need_cpu("avx512f")
    roofline = harness.Roofline(tmp_path_factory.mktemp("avx512"))
    return roofline.measure(harness.compiled("known_counts.S"), "wide")


@pytest.mark.parametrize("flags, precision", [("-O0", "fp32"), ("-O0 -mfpmath=387", "fp80")])
def test_999_calls_of_an_add_are_999_flops(roofline, flags, precision):
    run = roofline.measure(harness.compiled("float_adds.c", flags))
    assert nonzero(run["program"]["flops"]) == {"total": 999, precision: 999}
    assert nonzero(run.function("add")["ops"]) == {"add": 999}


def test_work_that_the_compiler_removed_counts_nothing_and_the_summary_says_why(roofline):
    run = roofline.measure(harness.compiled("float_adds.c", "-O2"))
    assert run["program"]["flops"]["total"] == 0
    summary = " ".join(run.stderr.split())
    assert "compiler may have" in summary and "removed" in summary


@pytest.mark.parametrize("function, ops", [
    ("moves", {}),
    ("fused", {"fma": 2}),
    ("unfused", {"add": 1, "mul": 1}),
    ("thirteen", {"add": 8, "mul": 3, "div": 1, "sqrt": 1}),
])
def test_classes_are_kept_apart(avx2, function, ops):
    scope = avx2.function(function)
    assert nonzero(scope["ops"]) == times_repeats(**ops)
    assert scope["flops"]["total"] == sum(ops.values()) * REPEATS


def test_precisions_and_widths_are_kept_apart(avx2):
    scope = avx2.function("precisions")
    assert nonzero(scope["flops"]) == times_repeats(total=13, fp64=4, fp32=8, fp80=1)
    assert {(entry["precision"], entry["width_bits"]) for entry in scope["mix"]} == {
        ("fp64", 256), ("fp32", 256), ("fp80", 0)}


@pytest.mark.parametrize("function, moved", [
    ("moves", 0), ("memory_operand", 32), ("update", 8), ("stack", 16), ("masked_moves", 48),
    ("gather", 24), ("string_copy", 200), ("string_search", 1)])
def test_l1_bytes_are_what_the_instructions_ask_for(avx2, function, moved):
    assert avx2.function(function)["bytes"]["l1"] == moved * REPEATS + RETURN_BYTES


def test_a_gather_that_faults_half_way_counts_each_lane_once(roofline):
    harness.need_cpu("avx2")
    run = roofline.measure(harness.compiled("faulting_gather.c"))
    assert run.function("gather")["bytes"]["l1"] == 100 * (4 * 8 + RETURN_BYTES)


@pytest.mark.parametrize("lanes", [8, 3, 0])
def test_only_active_lanes_of_a_512_bit_add_count(avx512, lanes):
    scope = avx512.function(f"lanes_{lanes}")
    assert scope["flops"]["fp64"] == scope["flops"]["total"] == lanes * REPEATS
    assert scope["lane_utilisation"] == pytest.approx(lanes / 8)


@pytest.mark.parametrize("function, flops, moved", [
    ("wide_fused", 32, 4), ("wide_masked_moves", 0, 48), ("wide_scatter", 0, 20)])
def test_512_bit_memory_operands(avx512, function, flops, moved):
    scope = avx512.function(function)
    assert scope["flops"]["total"] == flops * REPEATS
    assert scope["bytes"]["l1"] == moved * REPEATS + RETURN_BYTES


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"),
    ("gcc", "-O2 -mfpmath=387"),
    ("gcc", "-O3 -mavx2 -mfma -fno-math-errno -static"),  # takes in the maths library's functions
    ("clang", "-O3 -mavx2 -mfma -ffast-math"),
])
def test_every_function_equals_an_independent_count(roofline, compiler, flags):
    harness.need_cpu("avx2", "fma")
    program = harness.compiled("mixed_kernels.c", flags, compiler)
    run = roofline.measure(program)
    ours = {scope["name"]: (scope["flops"]["total"], scope["bytes"]["l1"])
            for scope in run["functions"]
            if scope.get("module") == str(program) and scope["flops"]["total"]}
    theirs = {min(names & ours.keys() or names): (total["flops"], total["l1"])
              for names, total in callgrind.per_function(roofline.folder, program)
              if total["flops"]}
    assert len(theirs) >= 8
    assert ours == theirs
    assert run["program"]["flops"]["total"] == sum(
        scope["flops"]["total"] for scope in run["functions"])

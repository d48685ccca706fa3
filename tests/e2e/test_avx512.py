"""AVX-512 under the translator: masks in counts and traffic, and registers that must survive."""

import pytest

import harness

REPEATS = 1000  # of each body in counts.S
RETURN_BYTES = 8
ARRAY_BYTES = 8 << 20  # in streams.c


@pytest.fixture(scope="module", autouse=True)
def avx512():
    harness.need_cpu("avx512f", "avx512vl", "avx512bw", "avx512dq")


@pytest.fixture(scope="module", params=["sampled", "exact"])
def options(request):
    return ["--exact-traffic"] if request.param == "exact" else []


@pytest.fixture(scope="module")
def counts(tmp_path_factory, options):
    roofline = harness.Roofline(tmp_path_factory.mktemp("counts"))
    return roofline.measure(harness.compiled("avx512/counts.S"), options=options)


@pytest.mark.parametrize("function, flops, loaded, stored", [
    ("add_scalar", 1, 8, 0),
    ("add_scalar_off", 0, 0, 0),
    ("add_128", 1, 8, 0),
    ("add_256", 2, 2 * 8, 0),
    ("add_singles", 7, 7 * 4, 0),
    ("add_rounded", 3, 0, 0),
    ("fused_broadcast", 3 * 2, 8, 0),
    ("load_bytes", 0, 35, 0),
    ("store_bytes", 0, 0, 16),
    ("store_words", 0, 0, 16 * 2),
    ("store_narrowed", 0, 0, 3 * 2),
    ("store_extracted", 0, 0, 2 * 4),
    ("load_widened", 0, 3 * 4, 0),
    ("compare", 0, 3 * 8, 0),
    ("permute", 0, 64, 0),
    ("compress", 0, 0, 7 * 4),
    ("expand", 0, 3 * 8, 0),
    ("gather", 0, 3 * 8, 0),
    ("gather_by_wide_indices", 0, 3 * 4, 0),
    ("scatter", 0, 0, 7 * 4),
    ("scatter_128", 0, 0, 8),
    ("mask_in_memory", 0, 2, 8),
])
def test_only_active_lanes_count(counts, function, flops, loaded, stored):
    scope = counts.function(function)
    assert scope["flops"]["total"] == flops * REPEATS
    assert scope["bytes"]["l1"] == (loaded + stored) * REPEATS + RETURN_BYTES
    assert scope["written_bytes"]["l1"] == stored * REPEATS


def check_streams(roofline, repeats, options, **shares):
    """`shares` are bytes from L2 in one pass, over the array's. A store moves its line twice."""
    run = roofline.measure(harness.compiled("avx512/streams.c"), repeats, options=options)
    moved = {name: run.function(name)["bytes"]["l2"] / repeats / ARRAY_BYTES for name in shares}
    assert moved == pytest.approx(shares, rel=0.05, abs=0.01)


def test_only_lines_that_active_lanes_touch_move(roofline):
    check_streams(roofline, 4, ["--exact-traffic"], load_three=1, load_none=0, store_three=2,
                  load_upper_half=1 / 2, compress=2 / 2, expand=1 / 2, gather=5 / 8,
                  scatter=2 * 5 / 8)


def test_sampling_sees_masked_streams(roofline):
    check_streams(roofline, 400, [], load_three=1, load_none=0, store_three=2)


def check_state(roofline, options, *words):
    program = harness.compiled("avx512/state.c")
    assert roofline.native(program, *words).stdout.endswith("ok\n")
    run = roofline.measure(program, *words, options=options)
    assert run.stdout.endswith("ok\n")
    return run


def test_registers_and_counts_survive_a_storm_of_signals(roofline, options):
    run = check_state(roofline, options, "storm", 20000)
    rounds = int(run.stdout.split()[0])
    ops = run.function("masked_rounds")["ops"]
    assert (ops["add"], ops["mul"]) == (3 * rounds, 5 * rounds)


def test_a_handler_reads_and_changes_saved_masks_and_vectors(roofline):
    check_state(roofline, [], "frame")


def test_relative_operands_work_wherever_the_code_lies(roofline, options):
    run = check_state(roofline, options, "relative")
    assert run["program"]["flops"]["fp64"] == 3 * 10000 * 17


def test_an_access_that_faults_half_way_counts_each_lane_once(roofline, options):
    run = check_state(roofline, options, "restart")
    moved = {name: run.function(f"{name}_across")["bytes"]["l1"]
             for name in ("load", "gather", "scatter")}
    assert moved == dict.fromkeys(moved, 100 * (64 + RETURN_BYTES))

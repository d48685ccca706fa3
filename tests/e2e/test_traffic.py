"""Bytes below L1, against answers by hand and against callgrind, on the test machine's caches."""

import functools

import pytest

import callgrind
import harness

LINE = 64
LARGE = 1 << 20  # doubles: four times the last cache
BELOW = {"l1": "l2", "l2": "l3", "l3": "dram"}


def program():
    return harness.compiled("traffic.c", "-O2 -g -fopenmp -fno-tree-vectorize")


def given_the_processor(test):
    """Windows need the collector to run on time, so a busy machine gets up to three tries."""
    @functools.wraps(test)
    def tried(*arguments, **options):
        for _ in range(2):
            try:
                return test(*arguments, **options)
            except AssertionError as miss:
                print("trying again after:", miss)
            except TypeError:  # a figure was null
                pass
        return test(*arguments, **options)
    return tried


class Mode:
    """Sampling needs more repeats to see the same thing, and may be further off."""

    def __init__(self, roofline, exact):
        self.roofline = roofline
        self.options = ["--exact-traffic"] if exact else []
        self.tolerance = 0.02 if exact else 0.05
        self.more = 1 if exact else 10

    def bytes_per_repeat(self, function, kernel, size, repeats):
        repeats *= self.more
        run = self.roofline.measure(program(), kernel, size, repeats, options=self.options)
        return {level: None if count is None else count / repeats
                for level, count in run.function(function)["bytes"].items()}

    def about(self, expected):
        return pytest.approx(expected, rel=self.tolerance)


@pytest.fixture(params=["exact", "sampled"])
def mode(request, roofline):
    return Mode(roofline, request.param == "exact")


@pytest.mark.parametrize("kernel, function, cached, dram", [
    ("triad", "triad", 32, 32), ("streaming", "streaming_triad", 16, 24)])
@given_the_processor
def test_a_large_triad(mode, kernel, function, cached, dram):
    moved = mode.bytes_per_repeat(function, kernel, LARGE, 4)
    assert moved.pop("l1") == pytest.approx(24 * LARGE, abs=64)
    assert moved == mode.about({"l2": cached * LARGE, "l3": cached * LARGE, "dram": dram * LARGE})


@pytest.mark.parametrize("cache", BELOW)
@pytest.mark.parametrize("factor", [0.8, 1.25, 2, 4])
@given_the_processor
def test_a_sweep_comes_from_below_a_cache_only_if_it_overflows_it(mode, cache, factor):
    lines = int(harness.CACHE_BYTES[cache] * factor) // LINE
    moved = mode.bytes_per_repeat("sweep", "sweep", lines * LINE // 8, 4_000_000 // lines)
    if factor < 1:
        assert moved[BELOW[cache]] < 0.02 * lines * LINE
    else:
        assert moved[BELOW[cache]] == mode.about(lines * LINE)


@pytest.mark.parametrize("width, l2_bytes", [(400, 24), (4000, 40)])
@given_the_processor
def test_a_stencil_reloads_its_rows_once_they_outgrow_l1(mode, width, l2_bytes):
    """A store is a fill and a write-back; to that come one row that is read, or all three."""
    moved = mode.bytes_per_repeat("stencil", "stencil", width, 2)
    assert moved["l2"] == mode.about(l2_bytes * LARGE)
    assert moved["l3"] == mode.about(24 * LARGE)


@given_the_processor
def test_blocking_a_matrix_product_divides_its_traffic(mode):
    n, tile = 216, 24
    # Each row of the result reads all of B. A is read once, and C is read and written back.
    assert mode.bytes_per_repeat("matmul", "naive", n, 1)["l2"] == mode.about(8 * n**3 + 24 * n**2)
    # Each step reads a tile of A and one of B, while that of C stays.
    assert mode.bytes_per_repeat("matmul", "blocked", n, 1)["l2"] == mode.about(
        16 * n**3 / tile + 16 * n**2)


@pytest.mark.parametrize("line_in_page", [0, 37])
@given_the_processor
def test_a_stride_of_one_page_thrashes_one_set(mode, line_in_page):
    moved = mode.bytes_per_repeat("sweep", "stride", line_in_page, 100_000)
    assert moved["l2"] == mode.about(32 * LINE)
    assert moved["l3"] < 0.02 * 32 * LINE


@given_the_processor
def test_one_function_on_small_and_on_large_data(mode):
    moved = mode.bytes_per_repeat("sweep", "small-and-large", LARGE, 20)
    assert moved["l1"] == pytest.approx(2 * LARGE, abs=64)
    assert moved["dram"] == mode.about(8 * LARGE)


@pytest.mark.parametrize("kernel, repeats", [("late-triad", 4), ("triad", 10)],
                         ids=["after a long set-up", "in a program of 20 ms"])
@given_the_processor
def test_a_brief_kernel_is_not_missed(roofline, kernel, repeats):
    run = roofline.measure(program(), kernel, LARGE, repeats)
    assert run.function("triad")["bytes"]["dram"] == pytest.approx(32 * LARGE * repeats, rel=0.05)


@given_the_processor
def test_a_spinning_worker_adds_no_bytes_and_no_thread(roofline):
    repeats = 100
    run = roofline.measure(program(), "triad-beside-idler", LARGE, repeats,
                           env={"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite"})
    assert run["program"]["bytes"]["l1"] == pytest.approx(24 * LARGE * repeats, rel=0.02)
    assert run["program"]["bytes"]["dram"] == pytest.approx(32 * LARGE * repeats, rel=0.05)
    assert run["program"]["threads"] == 1


def test_a_loop_has_its_functions_traffic(roofline):
    run = roofline.measure(program(), "triad", LARGE, 2, options=["--exact-traffic"])
    [loop] = run.loops("triad")
    assert loop["bytes"]["dram"] == pytest.approx(32 * LARGE * 2, rel=0.02)


@pytest.mark.parametrize("function, arguments", [
    ("stencil", ["stencil", 4000, 1]), ("matmul", ["blocked", 192, 1])])
def test_exact_fills_are_callgrinds(roofline, function, arguments):
    """Its last level stands for our L2. A side of 192 brings conflict misses too."""
    geometry = ["--cache-sim=yes", f"--D1={harness.CACHE_BYTES['l1']},8,{LINE}",
                f"--LL={harness.CACHE_BYTES['l2']},8,{LINE}"]
    [theirs] = [total for names, total
                in callgrind.per_function(roofline.folder, program(), *arguments, options=geometry)
                if function in names]
    ours = roofline.measure(program(), *arguments, options=["--exact-traffic"]).function(function)
    fills = {level: (ours["bytes"][level] - ours["written_bytes"][level]) / LINE
             for level in ("l2", "l3")}
    assert fills == pytest.approx({"l2": theirs["D1mr"] + theirs["D1mw"],
                                   "l3": theirs["DLmr"] + theirs["DLmw"]}, rel=0.02)


@given_the_processor
def test_a_gather_that_leaves_out_some_sets(mode):
    harness.need_cpu("avx2")
    repeats = 4 * mode.more**2
    run = mode.roofline.measure(harness.compiled("strided_gather.c"), repeats, options=mode.options)
    assert run.function("gather")["bytes"]["l2"] / repeats == mode.about(3 / 4 * 8 * LARGE)

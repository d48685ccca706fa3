"""Programs and libraries from the distribution, as they are."""

import re
from pathlib import Path

import pytest

import harness

HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def with_most_flops(run):
    return max(run["functions"], key=lambda scope: scope["flops"]["total"])


@pytest.mark.parametrize("kernels, features", [
    ("HASWELL", ["avx2", "fma"]), ("SKYLAKEX", ["avx512f", "avx512vl", "avx512bw", "avx512dq"])])
def test_numpy_matmul_on_two_openblas_threads(roofline, kernels, features):
    harness.need_cpu(*features)
    n = 1200
    script = f"import numpy; a = numpy.ones(({n}, {n})); print((a @ a.copy())[3, 5])"
    run = roofline.measure(harness.PYTHON, "-c", script,
                           env={"OPENBLAS_CORETYPE": kernels, "OPENBLAS_NUM_THREADS": "2"})
    assert run.stdout == f"{n}.0\n"
    assert run["program"]["flops"]["fp64"] == pytest.approx(2 * n**3, rel=0.01)
    assert with_most_flops(run)["name"] == f"dgemm_kernel_{kernels}"
    assert with_most_flops(run)["flops"]["fp64"] == pytest.approx(2 * n**3, rel=0.01)


def test_fftw_agrees_with_its_own_count(roofline):
    program = harness.compiled("fftw_transform.c", "-O2 -lfftw3")
    planning, whole = roofline.measure(program, 0), roofline.measure(program, 100)
    assert whole.stdout == roofline.native(program, 100).stdout
    assert (whole["program"]["flops"]["total"] - planning["program"]["flops"]["total"]
            == 100 * int(whole.stdout))


def test_gfortran_with_openmp(roofline):
    program = harness.compiled("smoothing.f90", "-O3 -g -fopenmp -fno-inline")
    threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    run = roofline.measure(program, env=threads, status=3)
    assert run.stdout == roofline.native(program, env=threads).stdout
    flops = 3 * 100001 * 20
    assert run.function("smooth_")["flops"]["fp64"] == flops
    [loop] = run.loops("smooth_")
    assert loop["flops"]["fp64"] == flops
    # In a parallel loop, gfortran may give every instruction the line of the body.
    assert loop["line"] - harness.line_of("smoothing.f90", "points") in (0, 1)


def test_hpcc_passes_its_own_checks(roofline):
    harness.need_program("hpcc")
    if not HPCC_INPUT.exists():
        pytest.skip("hpcc's example input is not installed")
    n = 400
    one_rank = re.sub(r"(?m)^2(?= +[PQ]s)", "1", HPCC_INPUT.read_text())
    (roofline.folder / "hpccinf.txt").write_text(re.sub(r"(?m)^1000(?= +Ns)", str(n), one_rank))
    # One rank needs neither a daemon nor a network.
    run = roofline.measure("hpcc", env={
        "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1",
        "OPENBLAS_NUM_THREADS": "1"})
    report = (roofline.folder / "hpccoutf.txt").read_text()
    assert "Success=1" in report
    dgemm_n = int(re.search(r"DGEMM_N=(\d+)", report)[1])
    # It factors one matrix, and multiplies two pairs; its other tests add to that.
    assert run["program"]["flops"]["fp64"] > 2 / 3 * n**3 + 2 * 2 * dgemm_n**3
    assert with_most_flops(run)["name"].startswith("dgemm_")

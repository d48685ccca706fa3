"""The programs that bench_overhead.py measures, and the three ways to run one."""

import dataclasses
import functools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("ROOFLINE_BUILD_DIR", HERE.parents[2] / "build"))
ROOFLINE = BUILD / "bin" / "roofline"
CACHE = BUILD / "bench-overhead"  # the builds and the probed machine
CPU_FEATURES = set(Path("/proc/cpuinfo").read_text().split())

# Flags, and the CPU feature that they need.
BUILDS = {
    "scalar": ("-O2 -fno-tree-vectorize", "sse2"),
    "vector": ("-O3 -mavx2 -mfma -fno-math-errno", "avx2"),
    "wide": ("-O3 -march=skylake-avx512 -mprefer-vector-width=512", "avx512vl"),
    "openmp": ("-O3 -mavx2 -mfma -fno-math-errno -fopenmp", "avx2"),
}


@dataclasses.dataclass(frozen=True)
class Program:
    name: str
    kind: str  # numeric, calls or python: the row of targets that it falls under
    build: str  # a key of BUILDS, or python
    workload: str
    size: int
    threads: int = 1

    @property
    def runs_here(self):
        return self.build == "python" or BUILDS[self.build][1] in CPU_FEATURES

    @property
    def function(self):
        """The one that takes all the time which the program measures itself, if there is one."""
        alone = self.kind == "numeric" and self.build != "python" and self.workload != "fftw"
        return self.workload if alone else None

    def job(self, repeats):
        start = [sys.executable, HERE / "workloads.py"] if self.build == "python" else [
            executable(self.build)]
        threads = str(self.threads)
        return Job([*start, self.workload, self.size, repeats],
                   {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads})

    def lasting(self, seconds):
        """The job whose timed part takes about that long without us."""
        return self.job(math.ceil(seconds / seconds_per_repeat(self)))


PROGRAMS = [
    Program("triad-l1-scalar", "numeric", "scalar", "triad", 1000),
    Program("triad-l1-vector", "numeric", "vector", "triad", 1000),
    Program("triad-l1-avx512", "numeric", "wide", "triad", 1000),
    Program("triad-dram", "numeric", "vector", "triad", 6_000_000),
    Program("matmul-naive", "numeric", "scalar", "matmul_ijk", 300),
    Program("matmul-vector", "numeric", "vector", "matmul_ikj", 300),
    Program("stencil", "numeric", "openmp", "stencil", 2000),
    Program("stencil-2-threads", "numeric", "openmp", "stencil", 2000, 2),
    Program("spmv", "numeric", "scalar", "spmv", 3_000_000),
    Program("gather", "numeric", "scalar", "gather", 4_000_000),
    Program("butterflies", "numeric", "vector", "butterflies", 1 << 18),
    Program("nbody", "numeric", "openmp", "nbody", 2000),
    Program("nbody-2-threads", "numeric", "openmp", "nbody", 2000, 2),
    Program("mandelbrot", "numeric", "scalar", "mandelbrot", 100_000),
    Program("branchy", "numeric", "scalar", "branchy", 100_000),
    Program("fftw", "numeric", "scalar", "fftw", 1 << 17),
    Program("numpy-dgemm", "numeric", "python", "dgemm", 600),
    Program("numpy-dgemm-2-threads", "numeric", "python", "dgemm", 600, 2),
    Program("numpy-solve", "numeric", "python", "solve", 500),
    Program("libm", "calls", "scalar", "libm", 1000),
    Program("pointers", "calls", "scalar", "pointers", 1000),
    Program("qsort", "calls", "scalar", "sort", 20_000),
    Program("python-loop", "python", "python", "loop", 100_000),
]


@functools.cache
def executable(build):
    source, path = HERE / "workloads.c", CACHE / build
    if not path.exists() or path.stat().st_mtime < source.stat().st_mtime:
        CACHE.mkdir(exist_ok=True)
        subprocess.run(["gcc", "-g", *BUILDS[build][0].split(), source, "-o", path, "-lfftw3",
                        "-lm"], check=True)
    return path


@functools.cache
def machine():
    path = CACHE / "machine.json"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        subprocess.run([ROOFLINE, "probe", "-o", path], check=True, stdout=subprocess.DEVNULL)
    return path


@functools.cache
def seconds_per_repeat(program):
    repeats = 2
    while (seconds := program.job(repeats).native().own_seconds) < 0.03:
        repeats = math.ceil(repeats * min(100, 0.05 / max(seconds, 1e-6)))
    return seconds / repeats


@dataclasses.dataclass
class Outcome:
    seconds: float  # of the whole command
    output: str
    run: dict = None

    @property
    def own_seconds(self):
        return float(self.output)

    def function(self, name):
        return next(scope for scope in self.run["functions"] if scope["name"] == name)


@dataclasses.dataclass
class Job:
    """In each way to run it, `watch` is called with the process's id until that has ended."""

    words: list
    environment: dict = dataclasses.field(default_factory=dict)

    def _start(self, prefix, watch=None, timeout=None):
        words = [str(word) for word in [*prefix, *self.words]]
        start = time.monotonic()
        with subprocess.Popen(words, env={**os.environ, **self.environment}, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            while watch and process.poll() is None:
                watch(process.pid)
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                return None
        if process.returncode:
            sys.exit(f"{' '.join(words)} ended with status {process.returncode}:\n{errors}")
        return Outcome(time.monotonic() - start, output)

    def native(self, watch=None):
        return self._start([], watch)

    def measured(self, *options, watch=None):
        with tempfile.TemporaryDirectory() as folder:
            result = Path(folder) / "result"
            outcome = self._start(
                [ROOFLINE, "run", "-o", result, "--machine", machine(), *options, "--"], watch)
            outcome.run = json.loads((result / "run.json").read_text())
        return outcome

    def cachegrind(self, timeout):
        """None if it takes longer than `timeout` seconds."""
        return self._start(["valgrind", "--tool=cachegrind", "--cache-sim=yes",
                            "--cachegrind-out-file=/dev/null"], timeout=timeout)

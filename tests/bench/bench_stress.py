"""Crowds of threads and processes, long runs and many repeats: exact counts in bounded memory.

Usage: bench_stress.py [crowds] [repeats] [random] [cpython] [long]; all but the last by default.
Exits 1 on a miscount, a difference from the native run, a hang, or memory past its bound.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness  # noqa: E402
import hazards  # noqa: E402
import random_code  # noqa: E402

MEMORY_BOUND_MIB = 400
REPEATS, SEEDS = 200, 40
CPYTHON_TESTS = ["signal", "threading", "subprocess", "mmap", "os"]
# These use sockets.
CPYTHON_LEFT_OUT = ["TestSendfile", "WakeupSocketSignalTests", "test_*socket*"]


def held_mib(tool):
    """Of the tool, its command, and all of their shared segment."""
    segments = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()]
    shared = sum(int(words[14]) for words in segments if words[4] == str(tool)) >> 20
    try:
        children = Path(f"/proc/{tool}/task/{tool}/children").read_text().split()
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in [tool, *children]]
    except OSError:
        return 0
    return shared + (sum(map(int, re.findall(r"RssAnon:\s+(\d+)", "".join(statuses)))) >> 10)


def crowd(roofline, kind, count):
    folder = roofline.folder / f"{kind}-{count}"
    command = [harness.PROGRAM, "run", "-o", folder, "--machine", harness.MACHINE, "--",
               hazards.program("crowd"), kind, str(count)]
    start, peak_mib = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=roofline.folder, stderr=subprocess.DEVNULL) as tool:
        while tool.poll() is None:
            peak_mib = max(peak_mib, held_mib(tool.pid))
            time.sleep(0.02)
    seconds = time.perf_counter() - start
    run = harness.Result(folder, subprocess.CompletedProcess(command, tool.returncode, "", ""))
    error = hazards.flops(run) - hazards.take_tally(roofline)
    print(f"  {count:6} {kind:14} {seconds:6.1f} s {peak_mib:5} MiB at most, FLOPs off by {error}")
    return (run.status == 0 and error == 0 and run["partial"] == (kind == "killed")
            and not run["unmeasured"] and peak_mib < MEMORY_BOUND_MIB)


def crowds(roofline):
    return all([crowd(roofline, "threads", 1000), crowd(roofline, "short-threads", 10000),
                crowd(roofline, "forks", 2000), crowd(roofline, "execs", 2000),
                crowd(roofline, "killed", 6000)])


def long(roofline):
    return crowd(roofline, "bursts", 600)


def count_failures(name, cases, check):
    failures = 0
    for case in cases:
        try:
            check(case)
        except (AssertionError, subprocess.TimeoutExpired) as cause:
            print(f"  {name} {case}: {cause!r:.300}")
            failures += 1
    print(f"  {name}: {failures} of {len(cases)} failed")
    return failures


def repeats(roofline):
    def check(name):
        (roofline.folder / "tally").unlink(missing_ok=True)
        run = roofline.measure(hazards.program(name))
        assert hazards.flops(run) == hazards.take_tally(roofline)
        hazards.assert_whole(run)

    return not sum(count_failures(name, range(REPEATS), lambda _: check(name))
                   for name in ("signal_storm", "signals_between_threads"))


def random(roofline):
    def check(seed):
        for mode in random_code.MODES:
            random_code.check(roofline, seed, mode)

    return not count_failures("random code, seed", range(100, 100 + SEEDS), check)


def cpython(roofline):
    """Needs the package libpython3.11-testsuite."""
    def outcomes(text):
        return re.findall(r"(?m)\.\.\. (ok|FAIL|ERROR|skipped)|^(FAIL|ERROR): (.*)", text)

    same = True
    for name in CPYTHON_TESTS:
        command = [harness.PYTHON, "-B", "-m", "test", "-v", f"test_{name}",
                   *(word for left in CPYTHON_LEFT_OUT for word in ("-i", left))]
        native = outcomes(roofline.native(*command, stdin=subprocess.DEVNULL).stdout)
        measured = outcomes(roofline.measure(*command, status=None,
                                             stdin=subprocess.DEVNULL).stdout)
        print(f"  test_{name}: {measured.count(('ok', '', ''))} passed, "
              f"{native.count(('ok', '', ''))} natively")
        for _, _, test in set(native) ^ set(measured):
            print(f"    {test}")
        same &= bool(native) and native == measured
    return same


def main():
    parts = {part.__name__: part for part in (crowds, repeats, random, cpython, long)}
    chosen = sys.argv[1:] or list(parts)[:-1]
    if not set(chosen) <= set(parts):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        return not all([parts[name](harness.Roofline(Path(folder))) for name in chosen])


if __name__ == "__main__":
    sys.exit(main())

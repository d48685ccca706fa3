"""What the counters engine costs with sampling on, beside `perf record`. Needs no PMU: two timer
events and page faults stand in for a recipe's. Exits 1 if a target is missed."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

HERE = Path(__file__).resolve().parent
ROOFLINE = Path(os.environ.get("ROOFLINE_BUILD_DIR", HERE.parents[1] / "build")) / "bin/roofline"
MACHINE = HERE.parent / "e2e" / "machine.json"
EVENTS = "cpu-clock,task-clock,page-faults"
MOST_OVERHEAD = 0.02
START_THREADS = """
import threading, time
start = time.perf_counter()
for _ in range(1000):
    thread = threading.Thread()
    thread.start()
    thread.join()
print((time.perf_counter() - start) / 1000)
"""


def timed(command):
    """The whole command's seconds, then those that the program prints."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return [time.perf_counter() - start, *map(float, done.stdout.split())]


def counted(folder, command):
    result = Path(tempfile.mkdtemp(dir=folder)) / "result"
    seconds = timed([ROOFLINE, "run", "-o", result, "--machine", MACHINE, "--engine", "counters",
                     "--event", EVENTS, "--", *command])
    return seconds, json.loads((result / "run.json").read_text())


def summary(ratios):
    low, middle, high = quantiles([ratio - 1 for ratio in ratios], n=4)
    return f"{middle:+6.2%} (quartiles {low:+.2%} to {high:+.2%})"


def compare(folder, command, rounds):
    """Returns whether the target is met."""
    ours, theirs, time_errors = [], [], []
    for _ in range(rounds):
        native = timed(command)[1]
        (_, whole, longer), run = counted(folder, command)
        ours.append(whole / native)
        time_errors += [each["thread_seconds"] / int(command[1]) / longer
                        for each in run["functions"] if each["name"] == "longer"]
        if shutil.which("perf"):
            theirs.append(timed(["perf", "record", "-q", "--no-buildid", "--no-bpf-event", "-o",
                                 folder / "perf.data", "-e", EVENTS, *command])[1] / native)
    met = median(ours) - 1 <= MOST_OVERHEAD
    print(f"  roofline     {summary(ours)}, target {MOST_OVERHEAD:.0%}{'' if met else '  MISSED'}")
    print(f"  perf record  {summary(theirs) if theirs else 'is not installed'}")
    print(f"  error of a function's sampled time {summary(time_errors)}")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="runs of each kind (default 9)")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["cc", "-O2", "-g", "-pthread", HERE / "counters_work.c", "-o",
                        folder / "work"], check=True)
        for threads in options.threads:
            print(f"Slowdown of the program by its own clock, {threads} thread(s)")
            met &= compare(folder, [folder / "work", threads, 100], options.rounds)
        starter = [sys.executable, "-c", START_THREADS]
        added = median(counted(folder, starter)[0][1] - timed(starter)[1]
                       for _ in range(options.rounds))
        print(f"Added to the start of each thread: {added * 1e6:.0f} µs")
        fixed = median(counted(folder, ["true"])[0][0] for _ in range(options.rounds))
        print(f"Whole command for 'true', chart included: {fixed:.3f} s")
    return 0 if met else 1


sys.exit(main())

"""What markers cost, and how well a brief region is timed. Exits 1 if a target is missed."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
ROOFLINE = Path(os.environ.get("ROOFLINE_BUILD_DIR", HERE.parents[1] / "build")) / "bin/roofline"
MACHINE = HERE.parent / "e2e" / "machine.json"
MILLION = 1000000


def printed(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return float(done.stdout)


def measured(work, *arguments, options=("--engine", "instrument")):
    """The nanoseconds a pair by the program's own clock, and its region."""
    result = Path(tempfile.mkdtemp(dir=work.parent)) / "result"
    each_ns = printed(ROOFLINE, "run", "-o", result, "--machine", MACHINE, *options, "--", work,
                      *arguments, 1)
    [region] = json.loads((result / "run.json").read_text())["regions"]
    return each_ns, region


def show(what, value, most, unit):
    met = abs(value) <= most
    print(f"{what:<58}{value:7.1f} {unit:<2}  target {most}{'' if met else '  MISSED'}")
    return met


def time_regions(work, pairs, length_ns, most_percent, rounds):
    steps = round(length_ns * 1000 / printed(work, 20000, 1000, 0))
    errors = []
    for _ in range(rounds):
        native_ns = printed(work, pairs, steps, 0)
        _, region = measured(work, pairs, steps)
        if (region["calls"], region["flops"]["total"]) != (pairs, pairs * steps):
            sys.exit(f"miscounted: {region}")
        errors.append(100 * (region["seconds"] * 1e9 / pairs / native_ns - 1))
    return show(f"Error in the time of {pairs:,} regions of {length_ns:,} ns", median(errors),
                most_percent, "%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="runs of each kind (default 5)")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        work = Path(name) / "work"
        subprocess.run(["cc", "-O2", "-g", f"-I{HERE.parents[1] / 'include'}",
                        HERE / "regions_work.c", "-o", work], check=True)
        inert = median(printed(work, 20 * MILLION, 0, 1) for _ in range(rounds))
        empty = [measured(work, MILLION, 0) for _ in range(rounds)]
        met = [
            show("A pair without the tool", inert, 3, "ns"),
            show("A pair under the instrument engine", median(ns for ns, _ in empty), 100, "ns"),
            show("Left in an empty region's time",
                 median((each["seconds"] or 0) * 1e9 / MILLION for _, each in empty), 25, "ns"),
            time_regions(work, MILLION, 200, 10, rounds),
            time_regions(work, 100000, 2000, 5, rounds),
        ]
        counted = median(
            measured(work, 2000, 0, options=("--engine", "counters", "--event", "page-faults"))[0]
            for _ in range(rounds))
        print(f"{'A pair under the counters engine':<58}{counted / 1000:7.1f} µs")
    return 0 if all(met) else 1


sys.exit(main())

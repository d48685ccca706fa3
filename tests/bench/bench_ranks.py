"""MPI jobs: how counts scale with ranks, and what merging costs."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness  # noqa: E402
import mpi  # noqa: E402

REPEATS = 100000
MOST_MERGING_SECONDS = 5


def scaling(folder: Path) -> bool:
    print("MPI      form             ranks  triad FLOPs   FLOP/B at L1: triad  program")
    exact = True
    for kind, launcher in mpi.LAUNCHERS.items():
        if not shutil.which(launcher[0]):
            print(f"{kind} is not installed")
            continue
        for form in (mpi.around_launcher, mpi.under_launcher):
            for ranks in (1, 2, 4):
                roofline = harness.Roofline(Path(tempfile.mkdtemp(dir=folder)))
                result = form(roofline, kind, ranks, mpi.program(kind), REPEATS)
                scopes = result.function("triad"), result["program"]
                flops = scopes[0]["flops"]["total"]
                triad, program = (each["flops"]["total"] / each["bytes"]["l1"] for each in scopes)
                exact &= flops == ranks * REPEATS * mpi.FLOPS_EACH_REPEAT
                print(f"{kind:8} {form.__name__:16} {ranks:5} {flops:12} {triad:21.6f} "
                      f"{program:8.4f}")
    return exact


def time_merge(folder: Path, part: dict[str, Any], ranks: int) -> tuple[float, float]:
    """Seconds and megabytes for one process to merge parts that no rank has folded."""
    parts = Path(tempfile.mkdtemp(dir=folder)) / ".parts"
    parts.mkdir()
    (parts / "size").write_text(str(ranks))
    text = json.dumps(part | {"ranks": "RANKS"}, separators=(",", ":"))
    for rank in range(ranks):
        own = [{"rank": rank, "host": f"node{rank // 64}", "flops": part["program"]["flops"]}]
        (parts / f"{rank}+1.json").write_text(text.replace('"RANKS"', json.dumps(own)))

    start = time.monotonic()
    report = subprocess.Popen([harness.PROGRAM, "report", parts.parent],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(report.pid, 0)
    seconds = time.monotonic() - start
    merged = json.loads((parts / "recovered.json").read_text())
    assert status == 0 and not merged["partial"]
    assert merged["program"]["flops"]["total"] == ranks * part["program"]["flops"]["total"]
    shutil.rmtree(parts)
    return seconds, usage.ru_maxrss / 1024


def merging(folder: Path) -> bool:
    real = harness.Roofline(folder).measure(
        harness.compiled("steady_work.c"), stdin=subprocess.DEVNULL)
    print("ranks  functions  seconds  peak MB")
    quick = True
    for ranks, functions in ((256, 100), (4096, 100), (16, 6000)):
        part = real | {"loops": [], "functions": [
            real.function("add") | {"name": f"f{i}", "address": 16 + i} for i in range(functions)]}
        seconds, megabytes = time_merge(folder, part, ranks)
        quick &= seconds < MOST_MERGING_SECONDS
        print(f"{ranks:5} {functions:10} {seconds:8.2f} {megabytes:8.0f}")
    return quick


def main() -> int:
    sections = {"scaling": scaling, "merging": merging}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=" or ".join(sections))
    with tempfile.TemporaryDirectory() as folder:
        met = [sections[name](Path(folder)) for name in parser.parse_args().sections or sections]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

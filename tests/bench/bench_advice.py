"""Whether advice is given where it is due, helps when followed, and is then withdrawn.

Each pair in tests/programs/advice/ has a kernel that should get one kind of advice, and the same
kernel after following it. Name pairs to run only those. Exits 1 if a pair fails.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ROOFLINE_BUILD_DIR", SOURCE / "build")) / "bin" / "roofline"
FEATURES = set(Path("/proc/cpuinfo").read_text().split())
LEAST_SPEED_UP = 1.15

# The program, the pair in it, and the advice.
PAIRS = [
    ("instructions", "vectorise", "vectorise"),
    ("instructions", "widen", "widen"),
    ("instructions", "fuse", "fuse"),
    ("instructions", "fill_lanes", "fill-lanes"),
    ("instructions", "avoid_divides", "avoid-divides"),
    ("instructions", "split_chains", "hide-latency"),
    ("memory", "use_whole_lines", "use-whole-lines"),
    ("memory", "avoid_write_allocate", "avoid-write-allocate"),
    ("memory", "block", "block"),
    ("memory", "overlap_loads", "hide-latency"),
    ("memory", "cut_system_time", "cut-system-time"),
    ("threads", "use_threads", "use-threads"),
    ("threads", "balance", "balance"),
]


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def advice_for(program, pair, side):
    """The share of its time that each kind of advice promises the kernel, and its verdict."""
    name = f"{pair}_{side}"
    output_of(PROGRAM, "run", "-o", name, "--", program, pair, side)
    run = json.loads(Path(name, "run.json").read_text())
    [kernel] = [scope for scope in run["functions"] if scope["name"] == name]
    return {each["kind"]: (each["gain_seconds"] or 0) / kernel["seconds"]
            for each in run["advice"] if each["scope"].startswith(name)}, kernel["verdict"]


def check(source, pair, kind):
    program = Path(source).resolve()
    if not program.exists():
        output_of("gcc", "-O3", "-g", "-mavx2", "-mfma", "-fopenmp", "-o", program,
                  SOURCE / "tests" / "programs" / "advice" / f"{source}.c")
    speed_up = median(float(output_of(program, pair, "before"))
                      / float(output_of(program, pair, "after")) for _ in range(3))
    (before, _), (after, verdict) = (advice_for(program, pair, side)
                                     for side in ("before", "after"))
    # Wider vectors than the example's own are still there to be had.
    withdrawn = kind not in after or (kind == "widen" and "avx512f" in FEATURES)
    met = kind in before and withdrawn and speed_up >= LEAST_SPEED_UP
    promised = f"{before[kind]:.0%}" if kind in before else "none"
    print(f"  {pair:22}{promised:>9}{1 - 1 / speed_up:7.0%}   {verdict['share'] or 0:4.0%} of its "
          f"ceiling; {', '.join(after) or 'none'}{'' if met else '  MISSED'}", flush=True)
    return met


def obstacle(source, pair):
    needed = {"avx2", "fma"} | ({"avx512f"} if pair == "fill_lanes" else set())
    if needed - FEATURES:
        return f"this CPU lacks {' and '.join(sorted(needed - FEATURES))}"
    return "it needs two CPUs" if source == "threads" and len(os.sched_getaffinity(0)) < 2 else ""


def main():
    met = True
    print(f"  {'pair':22}{'promised':>9}{'saved':>7}   verdict and advice afterwards")
    for source, pair, kind in PAIRS:
        if pair not in (sys.argv[1:] or [pair]):
            continue
        if obstacle(source, pair):
            print(f"  {pair:22}skipped: {obstacle(source, pair)}")
        else:
            met &= check(source, pair, kind)
    return 0 if met else 1


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    sys.exit(main())

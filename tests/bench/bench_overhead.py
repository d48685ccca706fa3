"""What `roofline run` costs and how true its times and bytes are, beside native and cachegrind.

Name sections, programs or both to run only those; a program's name may be a pattern, as in
'triad-*'. Exits 1 if a target is missed. Every ratio is of runs that took turns.
"""

import argparse
import dataclasses
import fnmatch
import functools
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

from overhead.programs import PROGRAMS, Job

MOST_SLOWDOWN = {"numeric": 1.5, "calls": 1.6, "python": 2.0}
BRIEF_SECONDS = 0.02
PEER_SECONDS = 0.05  # of native work: cachegrind takes 25 to 1,000 times as long
PEER_TIMEOUT_SECONDS = 20
TRAFFIC_SECONDS = 0.3
REAL_TRAFFIC_SHARE = 0.01  # of the bytes at L1

missed = []


def report(name, text, met=True):
    print(f"  {name:24}{text}{'' if met else '  MISSED'}", flush=True)
    if not met:
        missed.append(name)


def in_turns(job, rounds):
    """The native outcomes and the measured ones."""
    return zip(*[(job.native(), job.measured()) for _ in range(rounds)])


@functools.cache
def outcomes(program, seconds):
    return tuple(in_turns(program.lasting(seconds), options.rounds))


def slowdown_of(program):
    native, measured = outcomes(program, options.seconds)
    return median(ours.seconds / plain.seconds for plain, ours in zip(native, measured))


def slowdown(programs):
    """Whole command against native"""
    for program in programs:
        native = median(each.seconds for each in outcomes(program, options.seconds)[0])
        ratio, most = slowdown_of(program), MOST_SLOWDOWN[program.kind]
        report(program.name, f"{ratio:5.2f}x of {native:.2f} s (target {most}x)", ratio <= most)
    numeric = [slowdown_of(program) for program in programs if program.kind == "numeric"]
    if len(numeric) > 1:
        mean = geometric_mean(numeric)
        report("numeric, geometric mean", f"{mean:5.2f}x (target 1.15x)", mean <= 1.15)


def threads(programs):
    """Slowdown on two threads against that on one (target: within 10%)"""
    for program in programs:
        if program.threads == 2:
            alone = dataclasses.replace(program, name=program.name[:-len("-2-threads")], threads=1)
            two, one = slowdown_of(program), slowdown_of(alone)
            report(program.name, f"{two:5.2f}x against {one:.2f}x", two / one <= 1.1)


def startup(_):
    """Fixed costs"""
    _, measured = in_turns(Job(["true"]), 3 * options.rounds)
    seconds = median(each.seconds for each in measured)
    report("true", f"{seconds:.3f} s (target 0.1 s)", seconds <= 0.1)
    native, measured = in_turns(Job([sys.executable, "-c", "import numpy, scipy.linalg"]),
                                options.rounds)
    added = median(ours.seconds - plain.seconds for plain, ours in zip(native, measured))
    report("import numpy, scipy", f"{added:.3f} s added (target 0.5 s)", added <= 0.5)


def times(programs):
    """A numeric function's time against the program's own timer, natively (target: 10%)"""
    errors = []
    for program in filter(lambda each: each.function, programs):
        native, measured = outcomes(program, options.seconds)
        truth = median(each.own_seconds for each in native)
        ours = median(each.function(program.function)["seconds"] for each in measured)
        errors.append(abs(ours / truth - 1))
        report(program.name, f"{ours / truth - 1:+6.1%} of {truth:.3f} s", errors[-1] <= 0.1)
    if len(errors) > 1:
        report("median", f"{median(errors):6.1%} (target 5%)", median(errors) <= 0.05)


def report_interval(name, truths, scopes):
    truth, ours = median(truths), median(scope["seconds"] for scope in scopes)
    margin = median(scope.get("uncertainty", {}).get("seconds", 0) for scope in scopes)
    report(name, f"{ours:.4f} ± {margin:.4f} s; native {truth:.4f} s, from {min(truths):.4f} to "
           f"{max(truths):.4f}", abs(ours - truth) <= margin)


def intervals(programs):
    """Call-heavy and brief code (target: the native time is inside the stated uncertainty)"""
    for program in programs:
        if program.kind != "numeric":
            native, measured = outcomes(program, options.seconds)
            report_interval(program.name, [each.seconds for each in native],
                            [each.run["program"] for each in measured])
        elif program.function:
            native, measured = outcomes(program, BRIEF_SECONDS)
            report_interval(program.name, [each.own_seconds for each in native],
                            [each.function(program.function) for each in measured])


def traffic(programs):
    """Sampled bytes against --exact-traffic, at the levels that carry traffic (target: 5%)"""
    for program in filter(lambda each: each.kind == "numeric", programs):
        job = program.lasting(min(TRAFFIC_SECONDS, options.seconds))
        sampled, exact = [
            (each.function(program.function) if program.function else each.run["program"])["bytes"]
            for each in (job.measured(), job.measured("--exact-traffic"))]
        errors = {level: (sampled[level] or 0) / exact[level] - 1 for level in ("l2", "l3", "dram")
                  if (exact[level] or 0) >= REAL_TRAFFIC_SHARE * exact["l1"]}
        text = "  ".join(f"{level} {error:+6.1%}" for level, error in errors.items())
        report(program.name, text or "stays in L1", all(abs(e) <= 0.05 for e in errors.values()))


def peer(programs):
    """The timed part under us, under --exact-traffic and under cachegrind, against native"""
    print(f"  {'':24}default    exact  cachegrind  (target: exact is 3x faster than cachegrind)")
    for program in filter(lambda each: each.build != "wide", programs):  # valgrind lacks AVX-512
        job = program.lasting(PEER_SECONDS)
        native = job.native().own_seconds
        default, exact = job.measured(), job.measured("--exact-traffic")
        theirs = job.cachegrind(PEER_TIMEOUT_SECONDS)
        lead = (theirs.seconds if theirs else PEER_TIMEOUT_SECONDS) / exact.seconds
        text = f"{theirs.own_seconds / native:10.1f}x" if theirs else "    stopped"
        report(program.name,
               f"{default.own_seconds / native:6.2f}x {exact.own_seconds / native:7.1f}x {text}"
               f"  whole command {'' if theirs else 'over '}{lead:.1f}x faster", lead >= 3)


def family_bytes(pid):
    """Proportional set size, so that memory which the processes share counts once."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        children = [child for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
        return 1024 * int(rollup[rollup.index("Pss:") + 1]) + sum(map(family_bytes, children))
    except (OSError, ValueError):  # it has just ended
        return 0


def peak_bytes(run):
    readings = [0]

    def watch(pid):
        readings.append(family_bytes(pid))
        time.sleep(0.002)

    run(watch=watch)
    return max(readings)


def memory(programs):
    """Peak memory added, over all processes (target: 64 MB + 4 MB a thread)"""
    crowds = [dataclasses.replace(program, name=f"{program.name}, 16 threads", threads=16)
              for program in programs if program.name == "stencil"]
    for program in programs + crowds:
        job = program.lasting(options.seconds)
        added = (peak_bytes(job.measured) - peak_bytes(job.native)) / 1e6
        report(program.name, f"{added:6.1f} MB", added <= 64 + 4 * program.threads)


SECTIONS = {section.__name__: section for section in (
    slowdown, threads, times, intervals, startup, traffic, peer, memory)}

parser = argparse.ArgumentParser(
    description=__doc__,
    epilog=f"Sections: {' '.join(SECTIONS)}. Programs: {' '.join(p.name for p in PROGRAMS)}.")
parser.add_argument("names", nargs="*", metavar="SECTION|PROGRAM")
parser.add_argument("--rounds", type=int, default=3, help="runs of each kind (default 3)")
parser.add_argument("--seconds", type=float, default=1.0, help="native time of a run (default 1)")
options = parser.parse_intermixed_args()


def main():
    patterns = [name for name in options.names if name not in SECTIONS]
    for pattern in patterns:
        if not fnmatch.filter([program.name for program in PROGRAMS], pattern):
            parser.error(f"no section or program is called {pattern}; --help lists them")
    programs = [program for program in PROGRAMS if program.runs_here and any(
        fnmatch.fnmatch(program.name, pattern) for pattern in patterns or ["*"])]
    for name in [name for name in options.names if name in SECTIONS] or SECTIONS:
        print(SECTIONS[name].__doc__)
        SECTIONS[name](programs)
    return 1 if missed else 0


sys.exit(main())

"""How high, how steady and how quick the probe's roofs are, beside likwid-bench and OpenBLAS.

Name sections to run only those. Exits 1 if a target is missed. Needs an idle machine.
"""

import argparse
import functools
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ROOFLINE_BUILD_DIR", SOURCE / "build")) / "bin" / "roofline"
CPU_INFO = Path("/proc/cpuinfo").read_text()
VECTOR = "avx512" if "avx512f" in CPU_INFO else "avx"
LEVELS = ("l1", "l2", "l3", "dram")

# Per core and cycle, by vendor and family: FP64 FLOPs of the FMA pipes, of those and the adders
# together, and bytes through the L1 ports.
LIMITS = {
    ("AuthenticAMD", 25): (16, 24, 96),  # Zen 3 and 4
    ("AuthenticAMD", 26): (32, 48, 192),  # Zen 5, with its full-width data path
}

# likwid-bench counts loads and stores. Each kernel has the levels where it does best, and the
# factor that adds write-allocate there.
LIKWID_KERNELS = {
    f"load_{VECTOR}": (("l1",), 1),
    f"stream_{VECTOR}_fma": (("l1",), 1),
    f"copy_{VECTOR}": (("l1",), 1),
    f"daxpy_{VECTOR}_fma": (LEVELS, 1),
    f"update_{VECTOR}": (("l2", "l3", "dram"), 1),
    f"store_{VECTOR}": (("l2", "l3", "dram"), 2),
    "clstore": (("l2", "l3"), 2),
    f"stream_mem_{VECTOR}": (("dram",), 1),
}

DGEMM = """
import time, numpy
a = numpy.random.rand(2000, 2000)
def once():
    start = time.perf_counter()
    a @ a
    return time.perf_counter() - start
print(2 * 2000**3 / min(once() for _ in range(4)) / 1e9)
"""

scratch = tempfile.TemporaryDirectory(prefix="roofline-bench-")
missed = []


def report(name, text, met=True):
    print(f"  {name:24}{text}{'' if met else '  MISSED'}", flush=True)
    if not met:
        missed.append(name)


def output_of(*command, **environment):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True,
                          env={**os.environ, **environment}).stdout


@functools.cache
def probed(number=0, *options):
    path = Path(scratch.name) / f"{number}.json"
    start = time.perf_counter()
    output_of(PROGRAM, "probe", "-o", path, *options, XDG_DATA_HOME=scratch.name)
    return dict(json.loads(path.read_text()), seconds=time.perf_counter() - start, path=path)


def rate(roof):
    return roof.get("gflops") or roof["gb_per_s"]


def best(machine, kind, **wanted):
    return max((roof for roof in machine[kind] if wanted.items() <= roof.items()), key=rate)


def thread_counts():
    return options.threads or sorted({1, min(probed()["cores"], probed()["usable_cpus"])})


def highest_roofs(machine):
    """The roofs that a chart draws, by name, each with its kind."""
    for threads in thread_counts():
        for precision in "fp64", "fp32":
            yield (f"{precision}, {threads} thr", "compute",
                   rate(best(machine, "compute", precision=precision, threads=threads)))
        for level in LEVELS:
            yield (f"{level}, {threads} thr", "bandwidth",
                   rate(best(machine, "bandwidth", level=level, threads=threads)))


def likwid(kernel, size_bytes, threads, gb_per_s):
    """Runs for a fifth of a second at that rate, and returns GFLOP/s and GB/s."""
    iterations = max(4, round(0.2e9 * gb_per_s / size_bytes))
    text = output_of("sh", "-c", f"likwid-bench -t {kernel} -i {iterations} "
                     f"-W N:{size_bytes // 1000}kB:{threads} 2>&1")
    return [float(re.search(rf"^{label}/s:\s+(\S+)", text, re.M)[1]) / 1000
            for label in ("MFlops", "MByte")]


def not_above(name, roof, peer, text):
    report(name, f"{rate(roof):7.1f} is {rate(roof) / peer:.2f}x {text} ({peer:.1f})",
           rate(roof) >= peer * (1 - (roof["spread"] or 0)))


def limits():
    """Time, and roofs against pipes x lanes x measured clock"""
    machine = probed()
    report("probe", f"{machine['seconds']:.2f} s (target 3 s)", machine["seconds"] <= 3)
    vendor, family = re.search(r"vendor_id\s*: (\w+)\ncpu family\s*: (\d+)", CPU_INFO).groups()
    if (vendor, int(family)) not in LIMITS:
        print(f"  no limits are listed for {vendor} family {family}")
        return
    fma, mixed, l1_bytes = LIMITS[vendor, int(family)]
    for threads in thread_counts():
        for precision, lanes in ("fp64", 1), ("fp32", 2):
            for op, limit in ("fma", fma * lanes), ("fma+add", mixed * lanes):
                roof = best(machine, "compute", precision=precision, op=op, threads=threads)
                share = roof["flops_per_cycle"] / limit
                report(f"{precision} {op}, {threads} thr",
                       f"{share:.1%} of {limit} FLOP/cycle (target 99%)", 0.99 <= share <= 1.01)
        roof = best(machine, "bandwidth", level="l1", threads=threads)
        share = roof["bytes_per_cycle"] / l1_bytes
        report(f"l1, {threads} thr", f"{share:.1%} of {l1_bytes} B/cycle (target 90%)",
               0.9 <= share <= 1.01)


def compute():
    """FP64 GFLOP/s beside likwid-bench and OpenBLAS"""
    for threads in thread_counts():
        roof = best(probed(), "compute", precision="fp64", threads=threads)
        kernel = f"peakflops_{VECTOR}_fma"
        not_above(f"{threads} thr", roof, likwid(kernel, 16000 * threads, threads, 15)[0], kernel)
        dgemm = output_of("/usr/bin/python3", "-c", DGEMM, OPENBLAS_NUM_THREADS=str(threads))
        not_above(f"{threads} thr", roof, float(dgemm), "dgemm")


def bandwidth():
    """GB/s beside likwid-bench's best kernel, with write-allocate added to its bytes"""
    for threads in thread_counts():
        for level in LEVELS:
            roof = best(probed(), "bandwidth", level=level, threads=threads)
            size = max(roof["working_set_bytes"], 10**9 * (level == "dram"))
            peer, kernel = max(
                (likwid(kernel, size, threads, rate(roof))[1] * factor, kernel)
                for kernel, (levels, factor) in LIKWID_KERNELS.items() if level in levels)
            not_above(f"{level}, {threads} thr", roof, peer, kernel)


def agreement():
    """Highest over lowest of five probes"""
    machines = [probed(number) for number in range(5)]
    for same in zip(*map(highest_roofs, machines)):
        name, kind, _ = same[0]
        rates = [each[2] for each in same]
        apart, most = max(rates) / min(rates) - 1, 0.02 if kind == "compute" else 0.05
        report(name, f"{apart:5.1%} (target {most:.0%}): {min(rates):.1f} to {max(rates):.1f}",
               apart <= most)
    slowest = max(machine["seconds"] for machine in machines)
    report("slowest", f"{slowest:.2f} s (target 3 s)", slowest <= 3)


def thorough():
    """What --thorough gains over the mean of a default probe before it and one after"""
    machines = probed(5), probed(6, "--thorough"), probed(7)
    for (name, _, before), (_, _, longer), (_, _, after) in zip(*map(highest_roofs, machines)):
        gain = longer / ((before + after) / 2) - 1
        report(name, f"{gain:+5.1%} (target under 3%): {before:.1f}, {longer:.1f}, {after:.1f}",
               gain < 0.03)
    report("takes", f"{machines[1]['seconds']:.1f} s")


def outline():
    """Kernels of rising intensity under `roofline run`, against the FMA and DRAM roofs"""
    machine, folder = probed(), Path(scratch.name)
    output_of("cc", "-O2", "-march=native", "-D_GNU_SOURCE", "-o", folder / "intensities",
              Path(__file__).parent / "probe" / "intensities.c")
    subprocess.run([PROGRAM, "run", "-o", folder / "run", "--machine", machine["path"], "--",
                    folder / "intensities"], check=True, capture_output=True)
    scopes = json.loads((folder / "run" / "run.json").read_text())["functions"]
    fma = best(machine, "compute", precision="fp64", op="fma", threads=1)
    dram = best(machine, "bandwidth", level="dram", threads=1)
    for flops in (2**power for power in range(11)):
        scope = next(scope for scope in scopes if scope["name"] == f"flops_{flops}")
        intensity = scope["flops"]["total"] / (scope["bytes"]["dram"] or math.nan)
        height, spread = min((rate(fma), fma["spread"]), (flops / 16 * rate(dram), dram["spread"]))
        share = scope["flops"]["total"] / scope["seconds"] / 1e9 / height
        # At the ridge, memory and arithmetic never overlap perfectly.
        least = 0.6 if 1 / 4 < flops / 16 * rate(dram) / rate(fma) < 4 else 0.8
        report(f"{flops / 16:g} FLOP/B",
               f"measured {intensity:.3g} FLOP/B, at {share:.0%} of the roof",
               least <= share <= 1.02 + (spread or 0) and abs(intensity * 16 / flops - 1) < 0.1)


SECTIONS = {each.__name__: each
            for each in (limits, compute, bandwidth, agreement, thorough, outline)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
parser.add_argument("--threads", type=int, action="append", help="default: one, and all cores")
options = parser.parse_args()
if set(options.sections) - set(SECTIONS):
    parser.error(f"the sections are {', '.join(SECTIONS)}")
for section in options.sections or SECTIONS:
    print(SECTIONS[section].__doc__)
    SECTIONS[section]()
sys.exit(f"missed: {', '.join(missed)}" if missed else 0)

"""Advice on measured programs.

The counts are real. The time is set, to a chosen share of the kernel's ceiling on a bundled
machine, so that the speed of this one does not matter. bench_advice.py uses real times.
"""

import json

import pytest

import harness

TITLES = {"not vectorised", "narrow vectors", "no FMA", "idle lanes", "divide-bound",
          "wasted cache lines", "write-allocate", "needs blocking", "latency-bound", "at the roof"}


def small_machine(folder):
    bundled = harness.SOURCE / "machines" / "bundled" / "epyc-zen3-vm.json"
    machine = json.loads(bundled.read_text())
    machine["caches"][2]["bytes"] = 2 << 20
    for kind in "compute", "bandwidth":
        machine[kind] = [roof for roof in machine[kind] if roof["threads"] == 1]
    (folder / "machine.json").write_text(json.dumps(machine))
    return folder / "machine.json"


def advice_at(roofline, source, pair, side, share):
    program = harness.compiled(f"advice/{source}.c", "-O3 -g -mavx2 -mfma -fopenmp -DBRIEF=1")
    run = roofline.measure(program, pair, side, options=["--exact-traffic"],
                           machine=small_machine(roofline.folder))
    kernel = run.function(f"{pair}_{side}")
    seconds = kernel["flops"]["total"] / 1e9 / kernel["verdict"]["attainable_gflops"] / share
    kernel.update(seconds=seconds, thread_seconds=seconds, system_seconds=0, waiting_seconds=0,
                  threads=1)
    run.update(program=kernel, functions=[kernel], loops=[])
    (run.folder / "run.json").write_text(json.dumps(run))
    summary = roofline("report", run.folder).stdout
    return {title for title in TITLES if f": {title}" in summary}


@pytest.mark.parametrize("source, pair, title", [
    ("instructions", "vectorise", "not vectorised"),
    ("instructions", "widen", "narrow vectors"),
    ("instructions", "fuse", "no FMA"),
    ("instructions", "fill_lanes", "idle lanes"),
    ("instructions", "avoid_divides", "divide-bound"),
    ("memory", "use_whole_lines", "wasted cache lines"),
    ("memory", "avoid_write_allocate", "write-allocate"),
    ("memory", "block", "needs blocking"),
])
def test_advice_names_the_one_fault_and_goes_once_it_is_followed(roofline, source, pair, title):
    harness.need_cpu("avx2", "fma", *["avx512f"] * (pair == "fill_lanes"))
    assert advice_at(roofline, source, pair, "before", 0.7) == {title}
    assert advice_at(roofline, source, pair, "after", 0.9) == {"at the roof"}


def test_a_slow_chain_is_latency_bound(roofline):
    harness.need_cpu("avx2", "fma")
    assert advice_at(roofline, "instructions", "split_chains", "before", 0.16) == {"latency-bound"}

"""`roofline probe`, `roofline machines`, and how a run comes by its machine.

Other tests run beside these, so nothing here depends on how high a roof is.
"""

import fcntl
import json
import os
import pty
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import jsonschema
import pytest

import harness

SCHEMA = json.loads((harness.SOURCE / "docs" / "schemas" / "machine.schema.json").read_text())
BUNDLED = sorted((harness.SOURCE / "machines" / "bundled").glob("*.json"))
CPUS = sorted(os.sched_getaffinity(0))[-2:]
ONE_CPU = CPUS[-1:]


def on(cpus):
    return {"preexec_fn": lambda: os.sched_setaffinity(0, cpus)}


def store_of(roofline):
    return roofline.folder / "data" / "roofline" / "machines"


def stored(roofline):
    (path,) = store_of(roofline).iterdir()
    return path, json.loads(path.read_text())


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    roofline = harness.Roofline(tmp_path_factory.mktemp("probed"))
    roofline.output = roofline("probe", "--sweep", "sweep.svg", **on(CPUS))
    roofline.path, roofline.machine = stored(roofline)
    return roofline


def give_store(roofline, probed, **changes):
    """Copies the probe into another store, as if nothing had disturbed it."""
    store_of(roofline).mkdir(parents=True)
    path = store_of(roofline) / probed.path.name
    path.write_text(json.dumps({**probed.machine, "disturbed": False, "warnings": [], **changes}))
    return path


def test_a_probe_has_every_roof_for_one_thread_and_for_all(probed):
    machine = probed.machine
    jsonschema.validate(machine, SCHEMA)
    flags = {"scalar": "sse2", "sse": "sse2", "avx2": "avx2", "avx512": "avx512f"}
    units = {isa for isa, flag in flags.items() if harness.has_cpu(flag)}
    ops = {"add", "mul", "mul+add", "div", "sqrt"}
    ops |= {"fma", "fma+add"} if harness.has_cpu("fma") else set()
    levels = [cache["level"] for cache in machine["caches"]] + ["dram"]
    patterns = {"read", "write", "copy", "update", "triad", "daxpy"}

    for threads in {1, machine["usable_cpus"]}:
        compute = {(roof["precision"], roof["isa"], roof["op"])
                   for roof in machine["compute"] if roof["threads"] == threads}
        bandwidth = {(roof["level"], roof["pattern"])
                     for roof in machine["bandwidth"] if roof["threads"] == threads}
        assert compute >= set(product(("fp64", "fp32"), units, ops))
        assert bandwidth >= {*product(levels, patterns), ("dram", "triad-nt")}
    assert machine["cpus"] == len(CPUS)
    assert all(machine["latency_ns"][level] for level in levels)


def test_a_probe_shows_its_roofs_and_charts_its_sweep(probed):
    assert "FP64 scalar" in probed.output.stdout and "triad-nt" in probed.output.stdout
    assert str(probed.path) in probed.output.stderr
    assert "\x1b" not in probed.output.stderr
    assert "<svg" in (probed.folder / "sweep.svg").read_text()
    assert probed("machines", probed.path.stem).stdout == probed.output.stdout


def test_the_list_marks_the_machine_in_use_and_the_theoretical_ones(probed):
    lines = probed("machines", **on(CPUS)).stdout.splitlines()
    rows = {line[2:].split()[0]: line for line in lines if line}
    assert rows[probed.path.stem].startswith("*")
    for path in BUNDLED:
        machine = json.loads(path.read_text())
        jsonschema.validate(machine, SCHEMA)
        assert machine["source"] and machine["theoretical"] != ("probed_at" in machine)
        kind = "theoretical" if machine["theoretical"] else "measured"
        assert rows[path.stem].split()[1] == kind


def test_the_list_survives_damaged_and_hostile_files(roofline, probed):
    give_store(roofline, probed, name="a\x1b[2Jb")
    (store_of(roofline) / "cut.json").write_text("{")
    done = roofline("machines")
    assert "a\\x1b[2Jb" in done.stdout and "epyc-9654" in done.stdout
    assert "cut.json' is truncated" in done.stderr


def test_a_stored_probe_serves_a_run_on_some_of_its_cpus(roofline, probed):
    give_store(roofline, probed, name="from the store")
    done = roofline("run", "-o", "out", "--", "true", **on(ONE_CPU))
    assert "probing" not in done.stderr
    assert harness.Result(roofline.folder / "out", done)["machine"]["name"] == "from the store"


def test_a_bundled_name_or_a_typed_file_serves_a_run(roofline):
    (roofline.folder / "typed.json").write_text(json.dumps({
        "format": "roofline-machine", "version": 1, "name": "typed",
        "compute": [
            {"precision": "fp64", "isa": "avx512", "op": "fma", "threads": 1, "gflops": 144.9}],
        "bandwidth": [{"level": "dram", "pattern": "triad", "threads": 1, "gb_per_s": 47.0}]}))
    assert roofline.measure("true", machine="typed.json")["machine"]["name"] == "typed"
    assert roofline.measure("true", machine="epyc-9654")["machine"]["theoretical"]
    assert not store_of(roofline).exists()


def test_runs_that_start_together_share_one_probe_and_inherit_nothing_from_it(roofline):
    command = ["sh", "-c", "grep -E '^(SigIgn|Cpus_allowed_list)' /proc/$$/status; ls /proc/$$/fd"]
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(
            lambda name: roofline("run", "-o", name, "--", *command, **on(ONE_CPU)), "abc"))
    _, machine = stored(roofline)
    assert sum("probing this machine" in run.stderr for run in runs) == 1
    assert {run.stdout for run in runs} == {roofline.native(*command, **on(ONE_CPU)).stdout}
    assert machine["cpu_list"] == str(ONE_CPU[0])
    assert {roof["threads"] for roof in machine["compute"] + machine["bandwidth"]} == {1}


def test_a_run_gives_up_on_a_probe_that_never_ends(roofline):
    store_of(roofline).mkdir(parents=True)
    store = os.open(store_of(roofline), os.O_RDONLY)
    fcntl.flock(store, fcntl.LOCK_EX)
    with subprocess.Popen([harness.PROGRAM, "run", "--", "true"], cwd=roofline.folder, text=True,
                          env=roofline.environment, stderr=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(signal.SIGALRM, signal.SIG_IGN)) as run:
        try:
            assert "waiting for another probe" in run.stderr.readline()
            waiter = int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text())
            os.kill(waiter, signal.SIGALRM)  # as its timer would, minutes later
            assert run.wait(60) == 125
        finally:
            os.close(store)
        assert "has not ended in 180 s" in run.stderr.read()


def test_a_disturbed_probe_says_so_and_is_made_again(roofline):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"], **on(ONE_CPU)) as neighbour:
        try:
            done = roofline("probe", **on(ONE_CPU))
        finally:
            neighbour.kill()
    _, first = stored(roofline)
    assert "warning: other work took" in done.stderr and first["disturbed"]
    assert "disturbed" in roofline("machines").stdout

    assert "again" in roofline("run", "--", "true", **on(ONE_CPU)).stderr
    assert stored(roofline)[1]["sweep"] != first["sweep"]


def test_little_memory_costs_the_dram_roof_and_not_the_probe(roofline):
    def confine():
        os.sched_setaffinity(0, ONE_CPU)
        resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))

    # The same caches on every machine: too large to get past with that memory.
    topology = f"l3:1(size=32MiB) l2:{ONE_CPU[0] + 1}(size=512KiB) l1d:1(size=32KiB) core:1 pu:1"
    done = roofline("probe", "-o", "m.json", preexec_fn=confine,
                    env={"HWLOC_SYNTHETIC": topology, "HWLOC_THISSYSTEM": "1"})
    machine = json.loads((roofline.folder / "m.json").read_text())
    assert "DRAM roofs are missing" in done.stderr
    assert {roof["level"] for roof in machine["bandwidth"]} == {"l1", "l2", "l3"}
    assert machine["latency_ns"]["dram"] is None
    assert not list(store_of(roofline).iterdir())


def test_a_terminal_shows_progress_and_an_interrupt_leaves_no_file(roofline):
    screen, terminal = pty.openpty()
    with subprocess.Popen([harness.PROGRAM, "probe", "--thorough", "-o", "m.json"], stderr=terminal,
                          cwd=roofline.folder, env={**roofline.environment, "TERM": "xterm"},
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as probe:
        os.close(terminal)
        shown = os.read(screen, 100)
        probe.send_signal(signal.SIGINT)
    os.close(screen)
    assert b"probing" in shown and probe.returncode == -signal.SIGINT
    assert not [path for path in roofline.folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("words, environment, cause", [
    (["probe", "-o", "absent/m.json"], {}, "No such file"),
    (["probe", "-o", "."], {}, "Is a directory"),
    (["probe", "m.json"], {}, "-o FILE"),
    (["probe", "--sweep", "sweep.bmp"], {}, ".svg"),
    (["probe"], {"XDG_DATA_HOME": "/dev/null"}, "set XDG_DATA_HOME"),
    (["probe"], {"HWLOC_SYNTHETIC": f"core:{CPUS[-1] + 1} pu:1"}, "another machine"),
    (["machines", "epyc-1"], {}, "'roofline machines' lists"),
])
def test_a_mistake_is_refused_before_any_probing(roofline, words, environment, cause):
    done = roofline(*words, env=environment, status=2)
    assert cause in done.stderr and "\n  fix: " in done.stderr and not done.stdout

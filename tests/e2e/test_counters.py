"""The counters engine against the real kernel, with breakpoints and software events for a PMU."""

import csv
import json
import os
import re
import subprocess

import pytest

import harness

WORKERS = 6
RECIPE = """
[cpu breakpoints]
cpus = .*
event.sums = breakpoint={in_sums:#x} {period}
event.products = breakpoint={in_products:#x} {period}
event.faults = libpfm=perf::PAGE-FAULTS {period}
flops.fp64.scalar = sums
flops.fp32.scalar = 7 * products
bytes.l2 = 64 * faults
"""
NO_EVENTS = "[cpu bare]\ncpus = .*\n[memory none]\ncpus = .*\n"


@pytest.fixture(scope="module")
def program():
    return harness.compiled("counted_events.c", "-O1 -g -no-pie")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    tool = harness.Roofline(tmp_path_factory.mktemp("counters"))
    if not re.search(r"--event +yes", tool("doctor").stdout):
        pytest.skip("perf_event_open is not permitted here")
    return tool


def with_recipe(tool, text):
    (tool.folder / "recipe.ini").write_text(text)
    return {"ROOFLINE_RECIPES": str(tool.folder / "recipe.ini")}


def breakpoints(tool, program, period="period=1"):
    table = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    addresses = {name: int(at, 16) for at, name in re.findall(r"^(\w+) . (in_\w+)$", table, re.M)}
    return with_recipe(tool, RECIPE.format(period=period, **addresses))


@pytest.fixture(scope="module")
def probed(shared, program):
    """This machine's file, with the checks of a recipe that cannot count the probe's kernels."""
    shared("probe", "-o", "probed.json", env=breakpoints(shared, program))
    machine = json.loads((shared.folder / "probed.json").read_text())
    if not any(each["quantity"] == "flops-by-precision" for each in machine["counter_checks"]):
        pytest.skip("this machine has no hardware breakpoints")
    return machine


@pytest.fixture(scope="module")
def trusting(shared, probed):
    checks = [{**each, "passed": True} for each in probed["counter_checks"]
              if each["recipe"].startswith("breakpoints@")]
    (shared.folder / "trusting.json").write_text(json.dumps({**probed, "counter_checks": checks}))
    return shared.folder / "trusting.json"


def count(tool, *command, engine="counters", options=(), **rest):
    return tool.measure(*command, options=("--engine", engine, *options), **rest)


@pytest.fixture(scope="module")
def counted(shared, program, trusting):
    return count(shared, program, machine=trusting, env=breakpoints(shared, program), status=3)


def test_totals_are_exact_over_threads_fork_and_exec(counted):
    assert (counted["engine"], counted.stdout) == ("counters", "done\n")
    flops = counted["program"]["flops"]
    assert (flops["fp64"], flops["fp32"]) == (WORKERS * 300, WORKERS * 700)
    assert flops["total"] == WORKERS * 1000
    assert counted["program"]["bytes"]["l1"] is None
    assert "took turns" not in counted.stderr


def test_every_event_is_attributed_to_its_function_and_loop(counted):
    for name, flops, operation in (("sums", 300, "add"), ("products", 700, "mul")):
        for scope in (counted.function(name), *counted.loops(name)):
            assert scope["flops"]["total"] == scope["ops"][operation] == WORKERS * flops
        assert len(counted.loops(name)) == 1
    for name, pages in (("touch_many", 6000), ("touch_few", 2000)):
        assert counted.function(name)["bytes"]["l2"] == 64 * pages
        assert counted.function(name)["flops"]["total"] == 0
        assert counted.function(name)["file"].endswith("counted_events.c")


def test_sparse_samples_give_shares_with_an_uncertainty(shared, program, trusting):
    run = count(shared, "sh", "-c", f"{program}; true", machine=trusting,
                env=breakpoints(shared, program, "period=37"))
    assert run["program"]["flops"]["total"] == WORKERS * 1000
    for name, pages in (("touch_many", 6000), ("touch_few", 2000)):
        assert run.function(name)["bytes"]["l2"] == pytest.approx(64 * pages, rel=0.15)
        assert run.function(name)["uncertainty"]["bytes.l2"] > 0


def test_probe_stores_that_a_wrong_recipe_failed(probed):
    checks = {each["quantity"]: each for each in probed["counter_checks"]}
    assert checks["flops-by-precision"]["error"] == -1
    assert not checks["flops-by-precision"]["passed"] and not checks["l2"]["passed"]


def test_unchecked_recipe_is_checked_and_refused_before_the_program_starts(shared, program, probed):
    if len(probed["counter_checks"]) > 2:
        pytest.skip("this machine's memory controllers are usable by themselves")
    done = shared("run", "--machine", harness.MACHINE, "--engine", "counters", "--", "touch", "ran",
                  env=breakpoints(shared, program), status=125)
    assert "failed the self-check, by -100.0%" in done.stderr
    assert not (shared.folder / "ran").exists()


def test_without_counters_auto_says_why_and_goes_on(roofline):
    env = with_recipe(roofline, NO_EVENTS)
    done = roofline("run", "--machine", harness.MACHINE, "--engine", "counters", "--", "touch",
                    "ran", env=env, status=125)
    assert re.search(r"no hardware counters: .*\n  fix: ", done.stderr)
    assert not (roofline.folder / "ran").exists()

    run = count(roofline, "true", engine="auto", env=env)
    assert run["engine"] == "instrument"
    assert run.stderr.count("no hardware counters: ") == 1


def events(scope):
    return {each["name"]: each["count"]["value"] for each in scope["events"]}


def test_named_events_become_columns(shared, program):
    run = count(shared, program, options=("--event", "page-faults,minor-faults"), status=3,
                env=with_recipe(shared, NO_EVENTS))
    assert 8000 < events(run["program"])["page-faults"] < 9000
    assert run["program"]["flops"]["total"] is None
    shared("report", run.folder, "-o", "table.csv")
    table = list(csv.DictReader((shared.folder / "table.csv").read_text().splitlines()))
    assert int(table[0]["event minor-faults"]) == events(run["program"])["minor-faults"]


def test_event_of_the_kernel_is_unknown_in_functions(shared, program):
    if os.geteuid() != 0:
        pytest.skip("counting in the kernel needs privileges")
    run = count(shared, program, options=("--event", "page-faults,context-switches"), status=3)
    assert events(run["program"])["context-switches"] >= 20
    assert {events(each)["context-switches"] for each in run["functions"]} == {None}


def test_auto_reads_events_beside_the_instrument_engine(shared, program):
    run = count(shared, program, engine="auto", options=("--event", "page-faults"), status=3)
    assert run["engine"] == "both"
    assert events(run["program"])["page-faults"] > 8000
    assert run.function("sums")["flops"]["total"] == WORKERS * 300


@pytest.fixture(scope="module")
def papi_events(shared):
    """An environment in which PAPI defines events of its own from software ones."""
    done = shared("run", "--machine", harness.MACHINE, "--event", "PAPI_TOT_INS", "--", "true",
                  status=None)
    recipes = "".join(path.read_text() for path in harness.SOURCE.glob("machines/recipes/*.ini"))
    tables = " ".join(re.findall(r"^libpfm = (.*)", recipes, re.M)).split()
    if "PAPI does not" in done.stderr:
        pytest.skip("PAPI does not know this CPU")
    (shared.folder / "papi.csv").write_text("".join(f"CPU,{table}\n" for table in tables) + """\
EVENT,WEIGHED,DERIVED_POSTFIX,N0|6|*|2|/|N1|-|,perf::PAGE-FAULTS,perf::MINOR-FAULTS
EVENT,ADDED,DERIVED_ADD,perf::PAGE-FAULTS,perf::MINOR-FAULTS
EVENT,RATIO,DERIVED_POSTFIX,N0|N1|/|,perf::PAGE-FAULTS,perf::MINOR-FAULTS
""")
    return {"PAPI_USER_EVENTS_FILE": "papi.csv"}


def test_papi_events_go_through_the_real_library(shared, program, papi_events):
    run = count(shared, program, options=("--event", "WEIGHED,ADDED,page-faults,minor-faults"),
                env=papi_events, status=3)
    read = events(run["program"])
    assert read["WEIGHED"] == 3 * read["page-faults"] - read["minor-faults"] > 16000
    assert read["ADDED"] == read["page-faults"] + read["minor-faults"]

    done = shared("run", "--machine", harness.MACHINE, "--event", "RATIO", "--", "true",
                  env=papi_events, status=125)
    assert "not a weighted sum" in done.stderr


def test_program_sees_its_own_files_limits_and_environment(shared, papi_events):
    command = ("sh", "-c", "ls /proc/$$/fd; ulimit -Sn; env; "
               "grep -E 'Cpus_allowed|Sig(Blk|Ign)' /proc/self/status")
    run = count(shared, *command, options=("--event", "ADDED"), env=papi_events)
    assert re.sub(r"(?m)^ROOFLINE_MARKERS=.*\n", "", run.stdout) == \
        shared.native(*command, env=papi_events).stdout


@pytest.mark.parametrize("engine", ["auto", "counters"])
def test_unknown_event_stops_the_run(roofline, engine):
    done = roofline("run", "--machine", harness.MACHINE, "--engine", engine, "--event", "no\033[2J",
                    "--", "touch", "ran", status=125)
    assert re.search(r"cannot count the event 'no\\x1b\[2J'.*\n  fix: ", done.stderr)
    assert not (roofline.folder / "ran").exists()


def test_doctor_gives_each_engine_and_a_fix_for_what_is_missing(roofline):
    report = roofline("doctor", env=with_recipe(roofline, NO_EVENTS)).stdout
    assert re.search(r"^instrument: ", report, re.M)
    assert re.search(r"^counters: does not work here .*recipe bare\)\n +FLOPs +no .*\n +fix: ",
                     report, re.M)


def test_doctor_reads_the_users_folder_and_names_a_broken_recipe(roofline):
    folder = roofline.folder / "config" / "roofline" / "recipes"
    os.makedirs(folder)
    (folder / "mine.ini").write_text("[cpu mine]\ncpus = .*\nflops = 2 * typo\n")
    done = roofline("doctor", env={"XDG_CONFIG_HOME": str(folder.parents[1])}, status=2)
    assert "mine.ini, [cpu mine], 'flops': there is no 'event.typo'" in done.stderr

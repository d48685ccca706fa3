"""Result folders, and the file in them."""

import fcntl
import json
import os
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

import harness

FILES = harness.SOURCE / "tests" / "imports"
POINTS = FILES / "points.csv"
SCHEMA = json.loads((harness.SOURCE / "docs" / "schemas" / "run.schema.json").read_text())


def folders(roofline):
    return {path.name for path in (roofline.folder / "roofline-results").iterdir()}


def test_results_that_start_at_once_get_a_folder_each(roofline):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: roofline("import", POINTS), range(8)))
    assert folders(roofline) == {f"points-{n}" for n in range(1, 9)}
    assert len(list(roofline.folder.glob("roofline-results/*/run.json"))) == 8


def test_numbers_go_on_from_the_highest_and_names_are_easy_to_type(roofline):
    (roofline.folder / "roofline-results" / "_my_points-9").mkdir(parents=True)
    (roofline.folder / "-my points.csv").write_text(POINTS.read_text())
    roofline("import", "./-my points.csv")
    assert folders(roofline) == {"_my_points-9", "_my_points-10"}


def test_the_newest_result_is_the_default(roofline):
    assert "no result" in roofline("report", status=2).stderr
    roofline("import", POINTS)
    roofline("import", FILES / "ncu.csv")
    (roofline.folder / "roofline-results" / "unfinished-1").mkdir()
    assert "axpy" in roofline("report").stdout
    os.utime(roofline.folder / "roofline-results" / "ncu-1" / "run.json", (0, 0))
    assert "triad" in roofline("report").stdout


@pytest.mark.parametrize("name", ["run.json", "roofline.svg", "report.html"])
def test_no_file_is_overwritten(roofline, name):
    (roofline.folder / name).write_text("mine")
    assert name in roofline("import", POINTS, "-o", ".", status=2).stderr
    assert (roofline.folder / name).read_text() == "mine"


def test_a_folder_that_another_run_holds_is_refused(roofline):
    held = os.open(roofline.folder, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    assert "another run" in roofline("import", POINTS, "-o", ".", status=2).stderr
    os.close(held)
    roofline("import", POINTS, "-o", ".")


def test_a_failure_gives_back_the_folders_that_it_made(roofline):
    for output in [], ["-o", "a/b/c/"]:
        roofline("import", POINTS, "--machine", "absent.json", *output, status=2)
    assert list(roofline.folder.iterdir()) == []
    assert "cannot write" in roofline("import", POINTS, "-o", POINTS / "in", status=2).stderr


def undocumented(value, schema):
    """The keys in `value` that the schema does not describe."""
    if "$ref" in schema:
        schema = SCHEMA["$defs"][schema["$ref"].split("/")[-1]]
    if isinstance(value, list):
        return {key for item in value for key in undocumented(item, schema.get("items", {}))}
    if not isinstance(value, dict) or "properties" not in schema:
        return set()
    known = schema["properties"]
    return set(value) - set(known) | {
        key for name in known if name in value for key in undocumented(value[name], known[name])}


def check_against_schema(run):
    jsonschema.validate(run, SCHEMA)
    assert undocumented(run, SCHEMA) == set()


@pytest.mark.parametrize("name", ["points.csv", "likwid.csv", "sde.txt", "ncu.csv"])
def test_the_schema_describes_imported_results(roofline, name):
    roofline("import", FILES / name, "-o", "out", "--machine", harness.MACHINE)
    check_against_schema(json.loads((roofline.folder / "out" / "run.json").read_text()))


def test_the_schema_describes_measured_results(roofline):
    run = roofline.measure("awk", "BEGIN { for (i = 0; i < 1e6; i++) sum += i / 3 }")
    assert run["loops"] and run["program"]["mix"]
    run["functions"], run["loops"] = run["functions"][:20], run["loops"][:20]
    check_against_schema(dict(run))


def run_shell(roofline, script):
    return roofline("run", "--machine", harness.MACHINE, "-o", "out", "--", "sh", "-c", script)


def test_a_file_that_the_command_wrote_stays_and_the_result_moves(roofline):
    assert "roofline-results/sh-1" in run_shell(roofline, "echo mine > out/run.json").stderr
    assert (roofline.folder / "out" / "run.json").read_text() == "mine\n"
    assert (roofline.folder / "roofline-results" / "sh-1" / "run.json").exists()


def test_a_folder_that_the_command_removed_is_made_again(roofline):
    run_shell(roofline, "rmdir out")
    assert (roofline.folder / "out" / "run.json").exists()

"""roofline compare: its table, its files and its gates."""

import json

import pytest

import harness


def result(roofline, name, *rows, machine=harness.MACHINE):
    (roofline.folder / f"{name}.csv").write_text("\n".join(["name,flops,bytes,seconds", *rows]))
    roofline("import", f"{name}.csv", "-o", name, "--machine", machine)


def edit(roofline, name, change):
    path = roofline.folder / name / "run.json"
    run = json.loads(path.read_text())
    change(run)
    path.write_text(json.dumps(run))


@pytest.fixture
def pair(roofline):
    """From `old` to `new`, matmul gets 4 times as fast and triad 10% slower."""
    result(roofline, "old", "matmul,8e9,16e9,4", "triad,2e9,32e9,2", "gone,1e9,1e9,0.5")
    result(roofline, "new", "triad,2e9,32e9,2.2", "matmul,8e9,2e9,1", "added,1e9,1e9,0.05")
    return roofline


def test_the_change_in_time_comes_first_and_then_each_scope(pair):
    lines = [line.split() for line in pair("compare", "old", "new/run.json").stdout.splitlines()]
    assert " ".join(lines[0]) == "new.csv is 2.00 times as fast: 6.50 s, then 3.25 s"
    matmul = next(i for i, line in enumerate(lines) if line[:1] == ["matmul"])
    assert lines[matmul + 1] == ["new", "1.00", "s", "8.00", "GFLOP", "2.00", "GB", "4.00", "8.00"]
    assert lines[matmul + 2] == ["-75%", "same", "-88%", "×8.00", "×4.00"]
    assert {("gone", "gone"), ("added", "added")} <= {tuple(line[:2]) for line in lines}


@pytest.mark.parametrize("words, status", [
    ("old new --fail-if-slower 5", 1), ("old new --fail-if-slower 10", 0),
    ("old new --fail-if-slower 15%", 0), ("old old --fail-if-slower 0", 0),
    ("old new --fail-if-more-work 0", 0), ("new old --fail-if-more-work 100", 1),
    ("old new --fail-if-slower 5 --fail-if-more-work 5", 1),
])
def test_a_gate_exits_1_when_any_region_is_past_its_limit(pair, words, status):
    assert ("failed" in pair("compare", *words.split(), status=status).stdout) == (status == 1)


def test_a_gate_is_refused_across_origins_but_the_table_is_not(pair):
    def as_measured(run):
        run["engine"] = "instrument"
        for scope in run["regions"]:
            scope["origin"] = {"seconds": "sampled", "flops": "counted", "bytes.dram": "simulated"}

    edit(pair, "new", as_measured)
    assert "different origin" in pair("compare", "old", "new").stdout
    for gate in "--fail-if-slower", "--fail-if-more-work":
        assert "different origin" in pair("compare", "old", "new", gate, 50, status=2).stderr


def test_different_machines_are_noted(pair):
    assert "machines" not in pair("compare", "old", "new").stdout
    edit(pair, "new", lambda run: run["machine"].update(name="elsewhere", hardware=None))
    assert "different machines" in pair("compare", "old", "new").stdout


def test_it_writes_a_chart_or_a_table_even_when_the_gate_fails(pair):
    pair("compare", "old", "new", "-o", "change.svg", "--fail-if-slower", 5, status=1)
    pair("compare", "old", "new", "-o", "change.md", "--fail-if-slower", 5, status=1)
    assert "<svg" in (pair.folder / "change.svg").read_text()
    assert "| `matmul` |" in (pair.folder / "change.md").read_text()


@pytest.mark.parametrize("words, cause", [
    ("old", "two results"), ("old absent", "absent"), ("old .", "holds no run.json"),
    ("old new.csv", "not valid JSON"), ("old new --fail-if-slower=-1", "percentage"),
    ("old new --fail-if-slower soon", "percentage"), ("old new -o change.doc", "change.doc"),
])
def test_bad_input_exits_2(pair, words, cause):
    message = pair("compare", *words.split(), status=2).stderr
    assert cause in message and "\n  fix: " in message


SUMS = """
static double x[1000];
volatile double result;
int main(void)
{{{padding}
    for (int round = 0; round < 20000; round++)
        for (int i = 0; i < {count}; i++)
            result += x[i];
}}
"""


def test_a_rebuilt_program_passes_the_work_gate_unless_it_does_more(roofline):
    def measured(name, **parts):
        source = roofline.folder / f"{name}.c"
        source.write_text(SUMS.format(**parts))
        return roofline.measure(harness.compiled(source)).folder

    old = measured("old", padding="", count=500)
    moved = measured("moved", padding="\n" * 7, count=500)
    more = measured("more", padding="", count=550)
    roofline("compare", old, moved, "--fail-if-more-work", 1)
    assert "FLOPs went from 10.0 M to 11.0 M" in roofline(
        "compare", old, more, "--fail-if-more-work", 5, status=1).stdout

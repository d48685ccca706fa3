"""roofline import: typed points, and other tools' files."""

import json

import pytest
from pytest import approx

import harness

FILES = harness.SOURCE / "tests" / "imports"
HEADER = "name,flops,bytes,seconds\n"


def imported(roofline, source, *options):
    """`source` is a path, or the text or bytes of a file."""
    if isinstance(source, (str, bytes)):
        content = source.encode() if isinstance(source, str) else source
        source = roofline.folder / "input.csv"
        source.write_bytes(content)
    folder = roofline.folder / f"out-{len(list(roofline.folder.glob('out-*')))}"
    return harness.Result(folder, roofline("import", source, "-o", folder, *options))


def refusal(roofline, content, *options):
    (roofline.folder / "input.csv").write_bytes(
        content.encode() if isinstance(content, str) else content)
    message = roofline("import", "input.csv", *options, status=2).stderr
    assert "\n  fix: " in message
    assert not (roofline.folder / "roofline-results").exists()
    return message


def point(scope, level="dram"):
    return scope["flops"]["total"], scope["bytes"][level], scope["seconds"]


def sample(name):
    if not harness.SAMPLES.exists():
        pytest.skip("../shared/samples is absent")
    return harness.SAMPLES / name


def test_each_row_becomes_a_region_and_the_program_is_their_sum(roofline):
    result = imported(roofline, FILES / "points.csv")
    triad, dgemm = result["regions"]
    assert point(triad) == (2e9, 32e9, 1.25) and triad["bytes"]["l1"] == 24e9
    assert (dgemm["name"], dgemm["threads"]) == ("dgemm, blocked", 2)
    assert dgemm["flops"]["fp32"] == 128e9 and dgemm["bytes"]["l1"] is None
    assert point(result["program"]) == (130e9, 33.536e9, 3.75)
    assert result["engine"] == "import"
    assert {path.name for path in result.folder.iterdir()} == {
        "run.json", "roofline.svg", "report.html"}


def test_imported_data_has_roofs_only_when_a_machine_is_named(roofline):
    assert imported(roofline, FILES / "points.csv")["machine"] is None
    assert not (roofline.folder / "data").exists()
    result = imported(roofline, FILES / "points.csv", "--machine", harness.MACHINE)
    assert result["machine"]["name"] == json.loads(harness.MACHINE.read_text())["name"]


@pytest.mark.parametrize("content", [
    "\ufeffname,flops,bytes,seconds\r\nå,2500000000,1234000,0.5\r\n",
    "name,flops,bytes,seconds\rå,2.5E+09,1234000,.5",
    "sep=;\nName;FLOPs;Bytes;Seconds\nå;2,5E+09;1.234.000;0,5\n;;;\n",
    "name\tflops\tbytes\tseconds\r\nå\t2 500 000 000\t1\u00a0234\u00a0000\t0,5".encode("utf-16"),
    'Run "7, of March\n\n,SECONDS, Bytes ,notes,NAME,flops\n\n,0.5,"1,234,000",x,å,"2.5e9"\n',
    "Kernel,GFLOP,DRAM bytes [MB],time (ms)\nå,2.5,1.234,500\n",
    "name,flops,bytes,time\n,GFLOP,kB,ms\nå,2.5,1234,500\n# a comment, with 2 cells\n",
    "name,flops,bytes,seconds,time\nå,2.5 GFLOP,1234 kB,500 ms,12:30\n",
    "| name | flops | bytes | seconds |\n|---|---|---|---|\n| å | 2.5e9 | 1234000 | 0.5 |\n",
])
def test_points_read_the_same_however_they_were_saved(roofline, content):
    [region] = imported(roofline, content)["regions"]
    assert (region["name"], *point(region)) == ("å", 2.5e9, 1234000, 0.5)


@pytest.mark.parametrize("content, cause", [
    ("name;flops;bytes;seconds\na;1;1;1.234\n", "line 2, column 'seconds': '1.234' is ambiguous"),
    (HEADER + 'a,1,1,"1,234"\n', "'1,234' is ambiguous"),
    (HEADER + "a,1.500,1,1\n", "'1.500' is ambiguous"),
    (HEADER + "a,1,1,1\nb,1,1,0,5\n", "line 3 has 5 cells"),
    (HEADER + "a,1,1\n", "line 2 has 3 cells"),
    (HEADER + "a,2.5,1,1\n", "not a whole count"),
    (HEADER + "a,-1,1,1\n", "line 2, column 'flops'"),
    (HEADER + "a,1,#DIV/0!,1\n", "column 'bytes'"),
    (HEADER + "a,1,1,0\n", "above 0"),
    (HEADER + "a,1e19,1,1\n", "too large"),
    (HEADER + '"a,1,1,1\n', "never closed"),
    (HEADER, "no points"),
    ("name,gflops,bytes,seconds\na,1,1,1\n", "no column 'flops'"),
    ("name,flops,bytes (GB/s),seconds\na,1,1,1\n", "totals, not rates"),
    ("name,flops,flops,bytes,seconds\na,1,1,1,1\n", "columns 2 and 3"),
    ((HEADER + "café,1,1,1\n").encode("cp1252"), "line 2 is not UTF-8"),
    ("", "empty"),
    (b"PK\3\4\0\0", "not text"),
    ("Dear diary\n", "not one that roofline reads"),
    ('{"format": "roofline-run"}', "own files"),
])
def test_what_is_ambiguous_or_wrong_gets_its_line_and_cause(roofline, content, cause):
    assert cause in refusal(roofline, content)


def test_another_number_or_an_option_settles_the_decimal_mark(roofline):
    table = "name;flops;bytes;seconds\na;1;1;1.234\n"
    assert imported(roofline, table + "b;1;1;0.5\n").region("a")["seconds"] == 1.234
    assert imported(roofline, table + "b;1;1;0,5\n").region("a")["seconds"] == 1234
    assert imported(roofline, table, "--decimal", "point").region("a")["seconds"] == 1.234


def test_names_and_large_counts_are_kept_exactly(roofline):
    name = '=A1 <&>"\'`\x1b[31m\n行列\u00a0' + "x" * 2000
    quoted = name.replace('"', '""')
    result = imported(roofline, f'{HEADER}"{quoted}",{2**63 - 1},,n/a\n')
    assert point(result.region(name)) == (2**63 - 1, None, None)
    assert "\x1b" not in result.stdout
    legacy = (HEADER + "café,1,1,1\n").encode("cp1252")
    assert imported(roofline, legacy, "--encoding", "windows-1252").region("café")


def test_a_total_row_is_no_point_and_namesakes_are_numbered(roofline):
    result = imported(roofline, HEADER + "a,1,1,1\na,2,1,1\nTotal,3,2,2\n")
    assert [region["name"] for region in result["regions"]] == ["a", "a #2"]


def test_likwid_groups_of_one_run_are_merged_by_their_times(roofline):
    program = imported(roofline, FILES / "likwid.csv")["program"]
    assert point(program) == (300 + 4 * 3000, 2 * 40 * 64, 2)
    assert program["threads"] == 2 and program["origin"]["bytes.dram"] == "estimated"


def test_likwid_metrics_stand_in_for_events_that_no_recipe_knows(roofline):
    region = imported(roofline, FILES / "likwid-metrics.txt").region("solve, part 2")
    assert point(region) == (2 * 100e6 + 50e6, 2 * 400e6, 2) and region["calls"] == 6


def german(text):
    return text.replace(",", "\0").replace(".", ",").replace("\0", ".").replace("d,", "d.")


PERF_PLAIN, PERF_CSV = (FILES / "perf.txt").read_text(), (FILES / "perf.csv").read_text()


@pytest.mark.parametrize("content", [
    PERF_PLAIN, german(PERF_PLAIN), PERF_PLAIN.replace(",", "\u202f"),
    PERF_PLAIN.replace(" ", "\u00a0").replace("(50", "\x1b[35m(50"),
    PERF_CSV, PERF_CSV.replace(",", ";"), PERF_CSV.replace(".00", ",00"),
    "".join(f"S0,8,{line}\n" for line in PERF_CSV.splitlines()),
    PERF_CSV + PERF_CSV.splitlines()[1],
], ids=["plain", "german", "french", "pasted", "x", "semicolons", "x-german", "socket", "twice"])
def test_perf_stat_gives_the_same_in_every_form(roofline, content):
    program = imported(roofline, content)["program"]
    assert point(program) == (1_000_000 + 8 * 2000, 1536 << 20, 2)
    assert program["flops"]["fp32"] == 16000 and program["threads"] == 2


def test_perf_intervals_are_summed_and_an_idle_one_counts_nothing(roofline):
    event = "fp_arith_inst_retired.scalar_double"
    content = (f"  1.000000000,7,,{event},1,100.00,,\n"
               f"  2.000000000,<not counted>,,{event},0,100.00,,\n"
               f"  2.500000000,5,,{event},1,100.00,,\nsummary,12,,{event},2,100.00,,\n")
    assert point(imported(roofline, content)["program"]) == (12, None, 2.5)


def test_perf_without_a_pmu_is_refused_and_seconds_fill_only_a_gap(roofline):
    line = "{},,fp_arith_inst_retired.scalar_double,0,100.00,,\n"
    assert "was not counted" in refusal(roofline, line.format("<not supported>"))
    assert "its own times" in refusal(roofline, PERF_PLAIN, "--seconds", "1")
    assert imported(roofline, line.format(5))["program"]["seconds"] is None
    assert imported(roofline, line.format(5), "--seconds", "20ms")["program"]["seconds"] == 0.02


def test_sde_counts_fma_twice_x87_apart_and_no_compares(roofline):
    program = imported(roofline, FILES / "sde.txt", "--seconds", "2")["program"]
    assert program["flops"] == {
        "total": 1692, "fp64": 1605, "fp32": 80, "fp16": 0, "bf16": 0, "fp80": 7}
    assert program["ops"] == {"add": 4, "mul": 80, "fma": 1600, "div": 0, "sqrt": 8, "other": 0}
    assert point(program, "l1") == (1692, 80 + 6400 + 32, 2) and program["bytes"]["dram"] is None


def test_sde_without_iform_is_exact_only_with_one_vector_width(roofline):
    counts = ("# $global-dynamic-counts\n*elements_fp_double_2 5\n*elements_fp_double_4 10\n{}"
              "ADDPD 5\nVFMADD213PD {}\n*total 99\n")
    exact = imported(roofline, counts.format("", 10))["program"]
    mixed = imported(roofline, counts.format("*elements_fp_double_8 10\n", 20))["program"]
    assert (exact["flops"]["total"], exact["origin"]["flops"]) == (10 + 80, "imported")
    assert (mixed["flops"]["total"], mixed["origin"]["flops"]) == (10 + 240, "estimated")
    assert "cut short" in refusal(roofline, counts.format("", 10).replace("*total 99\n", ""))


def test_ncu_sums_a_kernels_launches_and_does_not_guess_tensor_work(roofline):
    result = imported(roofline, FILES / "ncu.csv")
    axpy, gemm = result["regions"]
    assert point(axpy) == approx((2 * 3e6 * 2010, 2e9, 0.004)) and axpy["calls"] == 2
    assert point(gemm) == (None, 1e8, 0.001)
    assert any("tensor" in warning for warning in result["warnings"])
    resaved = (FILES / "ncu.csv").read_text().replace('","', '"\t"').replace('""', "")
    assert len(imported(roofline, resaved, "--each-launch")["regions"]) == 3


def roofs(roofline, source, *options):
    roofline("import", source, "-o", "machine.json", *options)
    machine = json.loads((roofline.folder / "machine.json").read_text())
    return {**{roof["precision"]: roof["gflops"] for roof in machine["compute"]},
            **{roof["level"]: roof["gb_per_s"] for roof in machine["bandwidth"]}}


def test_ert_becomes_a_machine_that_other_imports_can_use(roofline):
    assert roofs(roofline, FILES / "ert.json", "--data-sheet") == {"fp64": 128}
    assert roofs(roofline, FILES / "ert.json") == {
        "fp64": 100, "fp32": 200.5, "l1": 800, "dram": 50}
    triad = imported(roofline, FILES / "points.csv", "--machine", "machine.json").region("triad")
    assert triad["verdict"]["share"] == approx(32 / 1.25 / 50)


def test_a_machine_file_replaces_neither_its_source_nor_an_unnamed_file(roofline):
    assert "would replace" in refusal(roofline, (FILES / "ert.json").read_text(), "-o", "input.csv")
    assert "'L4'" in roofline("import", FILES / "ert.json").stderr
    assert "ert-machine.json" in roofline("import", FILES / "ert.json", status=2).stderr


# The answers are those of the samples' own README.
@pytest.mark.parametrize("name, region, expected", [
    ("likwid/icelake-mem_dp-marker.txt", 0, (3567845440000, 34527.8165e9, 3684.694)),
    ("likwid/icelake-mem_dp-marker.txt", 2, (3567845784800, 30215.1767e9, 108.5928)),
    ("likwid/zen2-mem_dp-flops_dp-marker.txt", 1, (2e8, 817420480, 0.093733)),
    ("likwid/zen2-mem_dp-flops_dp-marker.txt", 3, (2e8, None, 0.094029)),
    ("likwid/rocketlake-flops_dp-nomarker.txt", None, (8940, None, 0.4696)),
    ("likwid/i5-7500-flops_dp-marker.csv", 0, (928968, None, 0.000292)),
    ("likwid/i5-7500-flops_dp-marker.csv", 1, (28934, None, 1.044319e-05)),
    ("likwid/haswell-mem-marker.csv", 33, (None, 37030592, 1.996775)),
    ("perf/tigerlake-fp_arith.txt", None, (4508490963095, None, 39.428329959)),
    ("perf/intel-interval-cgroup.csv", None, (6335375, None, 1.002481419)),
    ("sde/8.35-macos-iform.txt", None, (200000, 1013101309, None)),
    ("sde/8.35-windows-x87-iform.txt", None, (460000 + 1200056, 1034934624, None)),
    ("sde/9.24-linux-8threads.txt", None, (7712 + 35 + 16, 118234915, None)),
    ("ncu/cc89-fp64.csv", 0, (2596746282959, 516327794816, 30.4926)),
    ("ncu/v100-tensor.csv", 1, (2546073600 + 2 * 20480**3, 202869983360, 0.470221)),
    ("ncu/old-columns-fp32.csv", 0, (655360 + 131072, 128, 5.568e-6)),
])
def test_real_files_give_their_known_answers(roofline, name, region, expected):
    result = imported(roofline, sample(name))
    scope = result["program"] if region is None else result["regions"][region]
    flops, traffic, seconds = point(scope, "l1" if name.startswith("sde") else "dram")
    assert flops == expected[0]
    assert traffic == approx(expected[1], rel=1e-8) and seconds == approx(expected[2], rel=2e-6)


@pytest.mark.parametrize("name, expected", [
    ("ivybridge-with-spec", dict(fp64=355.79, l1=1723.23, l2=1075.56, l3=669.08, dram=83)),
    ("gpu", dict(fp64=1225.48, l1=559.14, dram=160.66)),
    ("a64fx-fp64", dict(fp64=2761.3, l1=5802.6, l2=2597.6, dram=840.6)),
])
def test_real_ert_files_give_their_known_roofs(roofline, name, expected):
    assert roofs(roofline, sample(f"ert/{name}.json")) == expected

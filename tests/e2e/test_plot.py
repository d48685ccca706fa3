"""`roofline plot`: every format, read back by an independent tool."""

import math
import re
import struct
import subprocess
from statistics import mean
from xml.etree import ElementTree

import pytest

import harness
import made_up

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def result(tmp_path):
    return made_up.save(tmp_path / "run.json", made_up.three_kernels())


def words(path):
    return ["".join(text.itertext()).strip()
            for text in ElementTree.parse(path).iter(SVG + "text")]


def chart(roofline, content, *options):
    roofline("plot", made_up.save(roofline.folder / "in.json", content), "-o", "c.svg", *options)
    return words(roofline.folder / "c.svg")


def test_default_chart_names_roofs_ridge_scopes_and_what_it_leaves_out(roofline):
    assert set(chart(roofline, made_up.three_kernels())) >= {
        "./app", "FP64 peak 72.0 GFLOP/s", "L1 240 GB/s", "L2 110 GB/s", "L3 70.0 GB/s",
        "DRAM 20.0 GB/s", "3.60 FLOP/B", "triad", "80% of its DRAM ceiling", "gemm",
        "90% of its compute ceiling", "No FLOPs, so not drawn: clear (14% of the time)."}


def test_printed_point_reads_true_against_the_printed_ticks(roofline):
    harness.need_program("pdftoppm")
    point = made_up.scope("point", 2.0, 6 * 10**9, [2 * 10**10] * 4)
    made_up.save(roofline.folder / "in.json", made_up.run([point], machine=None))
    roofline("plot", "in.json", "--levels", "l3", "-o", "c.pdf")
    boxes = re.findall(r'xMin="(.*)" yMin="(.*)" xMax="(.*)" yMax="(.*)">([\d.]+)<',
                       roofline.native("pdftotext", "-bbox", "c.pdf", "-").stdout)
    ticks = [((float(left) + float(right)) / 2, (float(top) + float(bottom)) / 2, float(label))
             for left, top, right, bottom, label in boxes]
    lowest = max(tick[1] for tick in ticks)
    x_ticks = [(x, label) for x, y, label in ticks if y == lowest]
    y_ticks = [(y, label) for x, y, label in ticks if y != lowest]

    roofline.native("pdftoppm", "-r", "144", "-singlefile", "c.pdf", "c")
    _, size, _, pixels = (roofline.folder / "c.ppm").read_bytes().split(b"\n", 3)
    width = int(size.split()[0])
    blue = [divmod(found.start() // 3, width) for found in re.finditer(b"\x1c\x68\xc0", pixels)]
    rows, columns = zip(*[(row, column) for row, column in blue if row > 150])  # not the key

    def reading(places, scale):
        (start, low), (end, high) = scale[0], scale[-1]
        return low * (high / low) ** (((mean(places) + 0.5) / 2 - start) / (end - start))

    assert reading(columns, x_ticks) == pytest.approx(0.3, rel=0.01)
    assert reading(rows, y_ticks) == pytest.approx(3, rel=0.01)


def test_roofs_fit_the_precision_and_threads_of_the_scopes(roofline):
    single = made_up.scope("single", 1.0, 10**10, [10**10] * 4, [("fp32", "fma", 256, 10**10)], 2)
    shown = chart(roofline, made_up.run([single]))
    assert {"FP32 peak 288 GFLOP/s", "DRAM 40.0 GB/s"} <= set(shown)
    assert not any("FP64" in text for text in shown)

    both = made_up.run([single, made_up.three_kernels()["functions"][0]])
    assert {"FP32 peak 288 GFLOP/s, 2 threads", "FP64 peak 72.0 GFLOP/s, 1 thread",
            "DRAM 20.0 GB/s, 1 thread"} <= set(chart(roofline, both))
    shown = chart(roofline, both, "--precision", "FP64", "--threads", "2", "--levels", "dram")
    assert {"FP64 peak 144 GFLOP/s", "triad"} <= set(shown) and "single" not in shown
    assert not any("L1" in text for text in shown)


def test_roofs_scale_with_the_nodes(roofline):
    wide = made_up.scope("wide", 1.0, 10**10, [10**10] * 4, threads=8)
    assert {"FP64 peak 576 GFLOP/s", "DRAM 160 GB/s"} <= set(
        chart(roofline, made_up.run([wide], nodes=4)))


def test_scopes_are_chosen_by_kind_name_and_rank(roofline):
    def shown(*options):
        names = ("step", "solve", "exp", "other", "solve (solve.c:10)", "solve (solve.c:12)")
        labels = chart(roofline, made_up.nested(), *options)
        return [name for name in names if name in labels]

    assert shown("--kind", "loops") == ["solve (solve.c:10)", "solve (solve.c:12)"]
    assert shown("--top", "2") == ["step", "solve"]
    assert shown("--scope", "e*", "-s", "*:12)") == ["exp", "solve (solve.c:12)"]


def test_scopes_without_a_point_are_listed_with_the_reason(roofline):
    shown = chart(roofline, made_up.run(machine=None, regions=[
        made_up.scope("in_registers", 1.0, 100, [0] * 4),
        made_up.scope("untimed", None, 100, [8] * 4),
        made_up.scope("unseen", 1.0, 100, [None] * 4)]))
    assert {"No bytes moved, so not drawn: in_registers.", "Not timed, so not drawn: untimed.",
            "Bytes not measured, so not drawn: unseen.",
            "No roofs: the result names no machine."} <= set(shown)


def test_point_above_a_roof_is_flagged_not_clipped(roofline):
    shown = chart(roofline, made_up.run([made_up.scope("wild", 1.0, 10**14, [10**12] * 4)]))
    assert {"wild", "above the roof", "100000"} <= set(shown)


def test_machines_alone_and_several_runs(roofline, result):
    assert {"FP64 peak 144 GFLOP/s", "FP32 peak 288 GFLOP/s"} <= set(
        chart(roofline, made_up.machine()))
    assert {"L2 512 KiB", "L2 110 GB/s", "1 MiB"} <= set(
        chart(roofline, made_up.machine(), "--sweep"))
    other = {**made_up.three_kernels(), "machine": made_up.machine("Faster", 2)}
    assert {"triad [old]", "triad [new]", "DRAM 40.0 GB/s, Faster"} <= set(
        chart(roofline, other, result, "--label", "new", "--label", "old"))


def test_comparison_says_how_each_scope_changed(roofline, result):
    later = made_up.three_kernels()
    later["functions"][1]["seconds"] *= 4
    roofline("compare", result, made_up.save(roofline.folder / "later.json", later), "-o", "c.svg")
    assert {"gemm", "4.00× slower", "no change in time"} <= set(words(roofline.folder / "c.svg"))


def test_png_and_pdf_have_the_size_asked_for(roofline, result):
    roofline("plot", result, "--size", "400x300", "--dark", "-o", "c.PNG")
    assert struct.unpack(">II", (roofline.folder / "c.PNG").read_bytes()[16:24]) == (800, 600)
    harness.need_program("pdftotext")
    roofline("plot", result, "--size", "7x4in", "--title", "Größe", "-o", "c.pdf")
    text = subprocess.check_output(["pdftotext", "-bbox", "c.pdf", "-"], cwd=roofline.folder,
                                   text=True)
    assert 'width="504.000000" height="288.000000"' in text and ">Größe<" in text


def test_gnuplot_script_holds_the_points_as_data(roofline, result):
    roofline("plot", result, "-o", "c.gp")
    script = (roofline.folder / "c.gp").read_text()
    x, y = re.search(r'^(\S+) (\S+) .* # dram "triad"$', script, re.M).groups()
    assert math.isclose(float(x), 1 / 16) and math.isclose(float(y), 1)


@pytest.mark.parametrize("content", [made_up.hostile(), made_up.run(machine=None)],
                         ids=["hostile", "empty"])
def test_gnuplot_draws_the_same_words_and_runs_none(roofline, content):
    harness.need_program("gnuplot")
    names = {text for text in chart(roofline, content) if not re.fullmatch(r"[\d.]+", text)}
    roofline("plot", "in.json", "-o", "|it's `id`.gp")
    done = subprocess.run(["gnuplot", "./|it's `id`.gp"], cwd=roofline.folder, text=True,
                          capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert names <= set(words(roofline.folder / "|it's `id`.gp.svg"))
    assert not (roofline.folder / "pwned").exists()


def test_hostile_names_stay_text_in_svg(roofline):
    shown = chart(roofline, made_up.hostile(), "--size", "1400x900")
    for name in made_up.HOSTILE_NAMES[:-1]:
        assert made_up.printable(name) in shown
    assert "solve<…>(Grid const&)" in shown
    tree = ElementTree.parse(roofline.folder / "c.svg")
    tags = {node.tag.removeprefix(SVG) for node in tree.iter()}
    assert tags <= {"svg", "defs", "g", "symbol", "path", "use", "rect", "text", "clipPath"}


def test_terminal_chart_puts_the_faster_scope_higher_and_the_denser_one_right(roofline, result):
    lines = roofline("plot", result).stdout.splitlines()
    cells = {symbol: (row, line.index(symbol, 8)) for row, line in enumerate(lines[1:17])
             for symbol in "12" if symbol in line[8:]}
    assert cells["2"][0] < cells["1"][0] and cells["2"][1] > cells["1"][1]
    assert any(re.match(r"  1  DRAM +triad", line) for line in lines)


@pytest.mark.parametrize("options, cause", [
    (["-o", "c.jpg"], "c.jpg"), (["-o", "no/such/c.svg"], "no/such"), (["--top", "0"], "'0'"),
    (["--size", "big"], "'big'"), (["--size", "7x4"], "7x4 pixels"), (["--levels", "l4"], "'l4'"),
    (["--size", "99999x999"], "4000x4000"), (["--scope", "tria"], "'tria'"),
    (["--kind", "loops"], "no scope of that kind"), (["--machine", "nowhere"], "nowhere"),
    (["missing"], "missing"), (["run.json"] * 8, "at most 8")])
def test_bad_options_get_a_cause_and_a_fix(roofline, result, options, cause):
    done = roofline("plot", result, *options, status=2)
    assert cause in done.stderr and "\n  fix: " in done.stderr and not done.stdout


def test_templates_that_shorten_alike_are_told_apart(roofline):
    content = made_up.three_kernels()
    for index, function in enumerate(content["functions"][:2]):
        function["name"] = made_up.HOSTILE_NAMES[-1].replace("<31,", f"<{index},")
    assert {"solve<…>(Grid const&)", "solve<…>(Grid const&) [2]"} <= set(chart(roofline, content))
    assert "\n  solve<…>(Grid const&) [2]  " in roofline("report", "in.json").stdout


def test_a_region_around_one_function_is_one_point(roofline):
    content = made_up.three_kernels()
    content["regions"] = [{**content["functions"][0], "name": "marked"}]
    assert {"marked", "triad", "gemm"} & set(chart(roofline, content)) == {"marked", "gemm"}
    assert {"marked", "triad"} <= set(chart(roofline, content, "--top", "5"))


def test_run_leaves_the_chart_that_plot_draws(roofline):
    result = roofline.measure("awk", "BEGIN { for (i = 1; i < 1e6; i++) s += 1 / i }")
    roofline("plot", result.folder, "-o", "c.svg")
    assert (roofline.folder / "c.svg").read_text() == (result.folder / "roofline.svg").read_text()
    assert "Arithmetic intensity (FLOP/B)" in words(roofline.folder / "c.svg")

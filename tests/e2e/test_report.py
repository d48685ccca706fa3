"""`roofline report`: the summary, Markdown and CSV."""

import csv
import html.parser
import os
import pty
import re
import subprocess
import termios

import pytest

import harness
import made_up


def report(roofline, content, *options):
    return roofline("report", made_up.save(roofline.folder / "in.json", content), *options).stdout


def flat(text):
    return " ".join(text.split())


def test_summary_opens_with_the_verdict_and_its_evidence(roofline):
    content = made_up.three_kernels()
    content["functions"][0].update(file="/src/stream.c", line=41, uncertainty={"seconds": 0.02})
    lines = [flat(line) for line in report(roofline, content).splitlines()]
    assert lines[0] == "triad (stream.c:41) is memory-bound, at 80% of its DRAM ceiling"
    assert lines[1].startswith("rate 1.00 ± 0.02 GFLOP/s DRAM allows 1.25,")
    assert lines[2] == "time 1.00 ± 0.02 s 57% of the program, 1 thread; sampled"
    assert "DRAM 16.0 GB 0.0625 FLOP/B, 16.0 GB/s, 80% of its ceiling; simulated" in lines
    assert "clear 250 ms 14% 0 DRAM 20%" in lines


def test_flops_are_split_by_precision_class_and_width(roofline):
    mixed = made_up.scope("mixed", 1.0, 1000, [800] * 4, [
        ("fp64", "fma", 512, 400), ("fp64", "add", 256, 300), ("fp32", "mul", 0, 150),
        ("fp32", "div", 0, 100), ("fp32", "sqrt", 0, 50)])
    mixed["mix"][0]["unmasked_flops"] = 1400
    text = flat(report(roofline, made_up.run([mixed])))
    assert "FP64 70%, FP32 30%; 512-bit 40%, 256-bit 30%, scalar 30%; counted" in text
    assert ("add 300 (30%), multiply 150 (15%), FMA 400 (40%), divide 100 (10%), "
            "square root 50 (5%)") in text
    assert "lanes 50% active" in text


def test_no_flops_is_said_with_its_likely_cause(roofline):
    text = flat(report(roofline, made_up.run([made_up.scope("main", 0.001, 0, [80] * 4)])))
    assert text.startswith("./app has no FLOPs: none were executed")
    assert "the compiler may have folded or removed the work" in text


def test_unknown_figures_are_never_zero_and_give_their_reason(roofline):
    blind = made_up.scope("blind", 1.0, 10**9, [10**9, None, None, None],
                          note={f"bytes.{level}": "never traced" for level in made_up.LEVELS[1:]})
    assert "L2-DRAM n/a never traced" in flat(report(roofline, made_up.run([blind], machine=None)))
    roofline("report", "in.json", "-o", "r.csv")
    row = list(csv.DictReader((roofline.folder / "r.csv").open()))[1]
    assert [row[key] for key in ("bytes_l1", "bytes_dram", "intensity_dram", "bound")] == [
        "1000000000", "", "", ""]


def test_regions_nested_loops_and_callees_are_tabled(roofline):
    text = report(roofline, made_up.nested())
    assert re.search(r"^  region .*\n  step +900 ms", text, re.M)
    assert re.search(r"^  solve +600 ms.*\n    loop at solve.c:10 +550 ms +55% +100 .*\n"
                     r"      loop at solve.c:12 +500 ms +50% +256 ", text, re.M)
    assert re.search(r"^  with callees .*\n  solve +900 ms", text, re.M)


def test_ranks_lost_time_events_and_warnings_are_shown(roofline):
    slow = made_up.scope("slow", 1.0, 10**9, [10**9] * 4, system_seconds=0.2, waiting_seconds=0.1,
                         events=[{"name": "BR_MISP", "count": {"value": 1500}}])
    text = flat(report(roofline, made_up.run(
        [slow], partial=True, exit_status=137, warnings=["it was killed\n  fix: give it memory"],
        unmeasured=["/bin/su: setuid"],
        ranks=[{"rank": rank, "host": "node", "seconds": 3, "waiting_seconds": waiting}
               for rank, waiting in enumerate((0, 2))])))
    assert text.startswith("partial result: slow")
    for part in ("system 200 ms", "waiting 100 ms", "event 1.50 k BR_MISP", "status 137",
                 "2 ranks; imbalance: the busiest works 1.50× the average", "1 node 3.00 s 2.00 s",
                 "warning: it was killed fix: give it memory", "unmeasured: /bin/su: setuid"):
        assert part in text


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_colour_unless_refused_and_lines_that_fit(roofline, no_colour):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    path = made_up.save(roofline.folder / "in.json", made_up.hostile())
    with subprocess.Popen([harness.PROGRAM, "report", path], stdout=theirs,
                          env={"TERM": "xterm", "NO_COLOR": no_colour}):
        os.close(theirs)
        output = b""
        with pytest.raises(OSError):  # how a terminal reports that its writer has ended
            while True:
                output += os.read(ours, 1 << 16)
    os.close(ours)
    text = output.decode().replace("\r\n", "\n")
    assert ("\x1b[1m" in text) != bool(no_colour)
    assert "\x1b[31m" not in text and "\r" not in text
    assert max(map(len, re.sub(r"\x1b\[[\d;]*m", "", text).splitlines())) <= 80


def test_csv_has_exact_counts_and_no_formulas(roofline):
    content = made_up.hostile()
    content["functions"][0]["bytes"]["l1"] = 2**62 + 1
    report(roofline, content, "-o", "r.csv")
    header, *rows = csv.reader((roofline.folder / "r.csv").open(newline=""))
    assert [row[0] for row in rows[1:]] == [
        "'=1+2" if name == "=1+2" else made_up.printable(name).replace("\\n", "\n")
        for name in made_up.HOSTILE_NAMES]
    assert all(len(row) == len(header) for row in rows)
    assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows for cell in row)
    first = dict(zip(header, rows[1]))
    assert int(first["bytes_l1"]) == 2**62 + 1
    assert float(first["gflops"]) == pytest.approx(content["functions"][0]["flops"]["total"] / 1e9)
    assert (first["origin_dram"], first["uncertainty_seconds"]) == ("simulated", "0.02")


class Rendered(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_markdown_renders_names_as_text_beside_its_chart(roofline):
    harness.need_program("cmark-gfm")
    report(roofline, made_up.hostile(), "-o", "my report.md")
    text = subprocess.check_output(
        ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough",
         "my report.md"], cwd=roofline.folder, text=True)
    rendered = Rendered(text)
    for name in made_up.HOSTILE_NAMES[:-1]:
        assert made_up.printable(name) in rendered.texts
    assert not {"a", "em", "script", "del", "pre"} & set(rendered.tags)
    assert rendered.tags.count("img") == 1 and 'src="my%20report.md.svg"' in text
    assert (roofline.folder / "my report.md.svg").exists()


def test_page_quotes_only_source_code_that_is_unchanged(roofline):
    def quoted(file, *options):
        content = made_up.three_kernels()
        content["functions"][0].update(file=str(file), line=2, module=str(program))
        report(roofline, content, "-o", "r.html", *options)
        return "a[i] = b[i]" in (roofline.folder / "r.html").read_text()

    source, secret, program = (roofline.folder / name for name in ("a.c", "id_rsa", "app"))
    for age, file in ((100, source), (100, secret), (50, program)):
        file.write_text("for (;;)\r\n\ta[i] = b[i];\r\n")
        os.utime(file, (file.stat().st_mtime - age,) * 2)
    assert quoted(source) and not quoted(source, "--no-source") and not quoted(secret)
    os.utime(source)
    assert not quoted(source)


def test_outputs_repeat_exactly_even_under_a_decimal_comma_locale(roofline):
    if not os.path.exists("/usr/share/i18n/locales/de_DE"):
        pytest.skip("the sources of the locales are not installed")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE"], check=True,
                   cwd=roofline.folder)
    german = {"LOCPATH": str(roofline.folder), "LC_ALL": "de_DE"}
    assert roofline.native("printf", "%.1f", "1", env=german).stdout == "1,0"
    made_up.save(roofline.folder / "in.json", made_up.hostile())

    def outputs(env):
        for ending in ("svg", "png", "gp", "html", "md", "csv", "txt"):
            roofline("plot" if ending in ("svg", "png", "gp") else "report", "in.json", "--size",
                     "8.5x5.5in", "-o", f"out.{ending}", env=env)
        return {path.name: path.read_bytes() for path in roofline.folder.glob("out.*")}

    assert outputs({"LC_ALL": "C.UTF-8"}) == outputs(german)


@pytest.mark.parametrize("options, cause", [(["-o", "r.docx"], "r.docx"), (["in.json"], "2 were")])
def test_bad_options_get_a_cause_and_a_fix(roofline, options, cause):
    path = made_up.save(roofline.folder / "in.json", made_up.three_kernels())
    done = roofline("report", path, *options, status=2)
    assert cause in done.stderr and "\n  fix: " in done.stderr

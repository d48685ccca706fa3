"""report.html in a real browser."""

import re
import subprocess
from xml.etree import ElementTree

import pytest

import harness
import made_up
from browser import Browser

NAMES = "#rows td.n"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    harness.need_program("chromium")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium, roofline):
    """Opens a result's page. Afterwards, it must have had no error and loaded nothing else."""
    def show(result, *options):
        roofline("report", made_up.save(roofline.folder / "run.json", result), "-o", "page.html",
                 *options)
        chromium.open(roofline.folder / "page.html")
        return chromium

    yield show
    assert not chromium.seen("Runtime.exceptionThrown")
    assert not chromium.seen("Log.entryAdded")
    assert [each["request"]["url"] for each in chromium.seen("Network.requestWillBeSent")
            if not each["request"]["url"].startswith(("blob:", "data:"))] == [
        (roofline.folder / "page.html").as_uri()]


def marker(subject, level):
    return f"#chart .marker[data-subject='{subject}'][data-layer={level}]"


def test_table_sorts_both_ways_and_filters(page):
    browser = page(made_up.three_kernels())
    assert browser.texts(NAMES) == ["triad", "gemm", "clear"]
    browser.click("#rows th:nth-child(5) button")
    assert browser.texts("#rows th[aria-sort]") == ["GFLOP/s"]
    assert browser.texts(NAMES) == ["gemm", "triad", "clear"]
    browser.press("Enter")
    assert browser.texts(NAMES) == ["clear", "triad", "gemm"]
    browser.click("input[type=search]")
    browser.call("Input.insertText", text="GEM")
    assert browser.texts(NAMES) == ["gemm"]


def test_points_rows_and_detail_are_linked(page):
    browser = page(made_up.three_kernels())
    browser.hover(marker(1, "dram"))
    assert "43.2 GFLOP/s, 43.2 FLOP/B at DRAM" in browser.texts("#tip")[0]
    browser.click(marker(1, "dram"))
    assert browser.texts("#rows tr[aria-selected=true] .n") == ["gemm"]
    assert "FP64 256-bit FMA21.6 GFLOP100%" in browser.texts("#detail tr")

    browser.click("#rows tbody tr:first-child")
    assert browser.texts("#detail h2") == ["triad"]
    assert "DRAM16.0 GB0.062516.080%" in browser.texts("#detail tr")
    assert browser.texts("#detail .advice")
    assert browser.centre("#highlight .marker") == pytest.approx(
        browser.centre(marker(0, "dram")), abs=0.5)


def test_levels_and_ceilings_can_be_hidden(page):
    browser = page(made_up.three_kernels())
    for layer, label in (("l2", "L2 110 GB/s"), ("ceilings", "AVX2 FMA 48.0 GFLOP/s")):
        assert label in browser.texts("#chart text")
        browser.click(f"input[name={layer}]")
        assert label not in browser.texts("#chart text")
    assert not browser.texts(marker(0, "l2")) and browser.texts(marker(0, "l1"))


def test_after_a_zoom_points_still_read_true_on_the_axes(page):
    browser = page(made_up.three_kernels())
    before = browser.centre(marker(0, "dram"))
    browser.evaluate("document.getElementById('chart').focus()")
    for key in ("+", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowDown"):
        browser.press(key)
    ticks = browser.evaluate("""Object.fromEntries([...chart.ticks.querySelectorAll(
        'text[text-anchor=middle]')].map(node => [node.textContent,
        node.getBoundingClientRect().x + node.getBoundingClientRect().width / 2]))""")
    after = browser.centre(marker(0, "dram"))
    assert after != before
    assert 0.1 * 10 ** ((after["x"] - ticks["0.1"]) / (ticks["1"] - ticks["0.1"])) == (
        pytest.approx(1 / 16, rel=0.01))
    browser.press("0")
    assert browser.centre(marker(0, "dram")) == before


def test_keyboard_alone_reaches_a_scope(page):
    browser = page(made_up.three_kernels())
    for _ in range(40):
        browser.press("Tab")
        if browser.texts("tr:focus"):
            break
    browser.press("ArrowDown")
    assert browser.texts("#detail h2") == ["gemm"]


def test_chart_downloads_and_page_prints(page, tmp_path):
    browser = page(made_up.three_kernels())
    for kind in ("SVG", "PNG"):
        browser.events = [each for each in browser.events if "download" not in each["method"]]
        browser.click(f"button[title$={kind}]")
        browser.wait_for("Page.downloadProgress", state="completed")
    picture = (browser.downloads / "roofline.svg").read_text()
    assert "triad" in ElementTree.fromstring(picture).itertext() and "var(" not in picture
    assert (browser.downloads / "roofline.png").read_bytes().startswith(b"\x89PNG")

    harness.need_program("pdftotext")
    (tmp_path / "page.pdf").write_bytes(browser.fetch("Page.printToPDF"))
    text = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True)
    assert all(word in text for word in ("Arithmetic intensity", "clear", "Machine", "Method"))
    assert "Reset" not in text


def test_hostile_names_stay_text(page):
    browser = page(made_up.hostile())
    expected = [made_up.printable(name) for name in made_up.HOSTILE_NAMES]
    assert browser.texts(NAMES) == expected
    for index, name in enumerate(expected):
        browser.click(f"#rows tbody tr:nth-child({index + 1})")
        assert browser.texts("#detail h2") == [name]
    assert browser.evaluate("document.querySelectorAll('img, a, script').length") == 2
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_loops_nest_and_callees_are_one_click_away(page):
    browser = page(made_up.nested())
    browser.click("#scopes .bar button:nth-child(4)")
    assert browser.texts(NAMES) == ["solve (solve.c:10)", "↳ solve (solve.c:12)"]
    browser.click("#scopes .bar button:nth-child(5)")
    browser.click("#rows tbody tr")
    assert "with all that it calls" in browser.texts("#detail p")[0]
    browser.click("#detail button")
    assert browser.texts("#detail p")[0].startswith("This function is")


def test_a_large_result_renders_one_page_of_rows_and_can_plot_them(page):
    browser = page(made_up.run(made_up.random_scopes(3000)))
    browser.click("#scopes .bar button:nth-child(2)")
    assert len(browser.texts(NAMES)) == 100
    browser.click("input[name=listed]")
    assert len(browser.texts("#listed .marker")) + len(
        browser.texts(".marker[data-subject][data-layer=l1]")) == 100
    browser.click("input[type=search]")
    browser.call("Input.insertText", text="_2999")
    browser.click("#rows tbody tr")
    assert re.fullmatch(r"\w+_2999", browser.texts("#detail h2")[0])


def test_a_run_with_nothing_known_has_a_page(page):
    browser = page({"format": "roofline-run", "version": 1, "command": ["x"], "engine": "import",
                    "program": {"name": "x"}})
    assert "n/a" in browser.texts("#detail")[0]

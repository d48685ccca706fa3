"""How long charts and reports take, through the command line, and how a large page responds.

The peers draw the same chart: gnuplot, as ERT uses it, from our own exported script, and
Matplotlib where it is installed. Exits 1 if a target is missed.
"""

import importlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ROOFLINE_BUILD_DIR", SOURCE / "build")) / "bin" / "roofline"
sys.path.insert(0, str(SOURCE / "tests" / "e2e"))
made_up = importlib.import_module("made_up")
Browser = importlib.import_module("browser").Browser

GNUPLOT_TERMINALS = {"svg": "svg size 800,540", "pdf": "pdfcairo size 8.33,5.62",
                     "png": "pngcairo size 1600,1080 fontscale 1.5"}
MATPLOTLIB = """
import json, sys
from matplotlib.figure import Figure
run = json.load(open(sys.argv[1]))
figure = Figure(figsize=(8, 5.4), dpi=200)
axes = figure.subplots()
for roof in run["machine"]["bandwidth"][:4]:
    axes.loglog([0.01, 72 / roof["gb_per_s"], 100], [0.01 * roof["gb_per_s"], 72, 72])
for rank, scope in enumerate(run["functions"]):
    flops = scope["flops"]["total"]
    point = flops / scope["bytes"]["dram"], flops / scope["seconds"] / 1e9
    axes.plot(*point, "o")
    if rank < 12:
        axes.annotate(scope["name"], point)
figure.savefig(sys.argv[2])
"""

missed = []


def seconds(*command, rounds=5):
    def once():
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return median(once() for _ in range(rounds))


def show(name, taken, target=None, peers=None):
    late = target is not None and taken > target
    ratios = "".join(f"  {peer} {theirs / taken:.1f}x" for peer, theirs in (peers or {}).items())
    print(f"  {name:32}{taken * 1e3:6.0f} ms{ratios}{'  MISSED' if late else ''}", flush=True)
    if late:
        missed.append(name)


def result(count):
    return made_up.save(Path(f"{count}.json"), made_up.run(made_up.random_scopes(count)))


def peers_of(path, count, kind):
    peers = {}
    if shutil.which("gnuplot"):
        subprocess.run([PROGRAM, "plot", path, "--top", str(count), "-o", "peer.gp"], check=True)
        Path("peer.gp").write_text(re.sub(
            r"set terminal svg size \S+", f"set terminal {GNUPLOT_TERMINALS[kind]}",
            Path("peer.gp").read_text().replace("fontscale 1 ", "")))
        peers["gnuplot"] = seconds("gnuplot", "peer.gp")
    if importlib.util.find_spec("matplotlib"):
        peers["Matplotlib"] = seconds(sys.executable, "-c", MATPLOTLIB, path, f"peer.{kind}",
                                      rounds=1)
    return peers


def charts():
    print("Charts (target 100 ms), and how many times as long the peers take")
    for count in (10, 200):
        path = result(count)
        for kind in ("svg", "pdf", "png", "gp"):
            show(f"{count} scopes, .{kind}",
                 seconds(PROGRAM, "plot", path, "--top", str(count), "-o", f"chart.{kind}"), 0.1,
                 peers_of(path, count, kind) if kind in GNUPLOT_TERMINALS else None)


def reports():
    print("Reports (target 1 s), with the reading of the result")
    for count in (10, 5000, 50000):
        path = result(count)
        for kind in ("txt", "md", "csv", "html"):
            show(f"{count} scopes, .{kind}",
                 seconds(PROGRAM, "report", path, "-o", f"report.{kind}", rounds=3), 1)


def page():
    print("The page of 50,000 scopes in Chromium, until it is laid out (target 200 ms an action)")
    if not shutil.which("chromium"):
        print("  skipped: chromium is not installed")
        return
    browser = Browser(Path.cwd())

    def timed(name, action, target):
        start = time.perf_counter()
        action()
        browser.evaluate("document.body.offsetHeight")
        show(name, time.perf_counter() - start, target)

    timed("open", lambda: browser.open(Path("report.html").resolve()), None)
    for name, selector in (("list all functions", "#scopes .bar button:nth-child(2)"),
                           ("sort by name", "#rows th button"),
                           ("sort by rate", "#rows th:nth-child(5) button"),
                           ("select a row", "#rows tbody tr:nth-child(3)"),
                           ("zoom", "button[title='Zoom in']")):
        timed(name, lambda: browser.click(selector), 0.2)
    browser.click("input[type=search]")
    timed("filter", lambda: browser.call("Input.insertText", text="s"), 0.2)
    browser.close()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    charts()
    reports()
    page()
sys.exit(1 if missed else 0)

"""How the time to import, save, load and compare grows with the size of a result.

Exits 1 if ten times the input takes over fifteen times as long, or if comparing two results takes
longer than Python takes only to parse them.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ROOFLINE_BUILD_DIR", SOURCE / "build")) / "bin" / "roofline"
MACHINE = SOURCE / "tests" / "e2e" / "machine.json"
SIZES = (10, 5000, 50000)
PARSE = "import json, sys; [json.load(open(path)) for path in sys.argv[1:]]"


def seconds(*command):
    def once():
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start

    return median(once() for _ in range(3))


def points(count):
    return "name,flops,bytes,seconds\n" + "".join(
        f"kernel {i},{1000 * i + 1},{6400 * i + 64},{1 / (i + 1)}\n" for i in range(count))


def ncu(count):
    """`count` launches of 100 kernels."""
    header, units, row = (SOURCE / "tests" / "imports" / "ncu.csv").read_text().splitlines()[:3]
    return "\n".join([header, units] + [
        row.replace('"0","axpy', f'"{i}","axpy{i % 100}', 1) for i in range(count)])


def importing(make, count):
    path = Path(f"{make.__name__}{count}.csv")
    path.write_text(make(count))
    return seconds(PROGRAM, "import", path, "--machine", MACHINE)


def results(count):
    return [f"roofline-results/points{count}-{n}/run.json" for n in (1, 2)]


def main():
    rows = {
        "import typed points": [importing(points, count) for count in SIZES],
        "import ncu launches": [importing(ncu, count) for count in SIZES],
        "compare": [seconds(PROGRAM, "compare", *results(count)) for count in SIZES],
    }
    peer = [seconds(sys.executable, "-c", PARSE, *results(count)) for count in SIZES]
    print(f"  {'':24}" + "".join(f"{count:>10}" for count in SIZES))
    for name, times in {**rows, "Python, parsing alone": peer}.items():
        print(f"  {name:24}" + "".join(f"{each * 1e3:7.0f} ms" for each in times))
    linear = all(times[2] <= 15 * times[1] for times in rows.values())
    return 0 if linear and rows["compare"][2] <= peer[2] else 1


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    sys.exit(main())

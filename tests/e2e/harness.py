"""Runs the built program as a user would."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROOFLINE_BUILD_DIR", SOURCE / "build"))
PROGRAM = BUILD / "bin" / "roofline"
SAMPLES = SOURCE.parent / "shared" / "samples"
PROGRAMS = SOURCE / "tests" / "programs"
PYTHON = "/usr/bin/python3"  # the one that sees the distribution's NumPy

# Its roofs are above any real rate, and its caches small, so that little data overflows them.
MACHINE = SOURCE / "tests" / "e2e" / "machine.json"
CACHE_BYTES = {each["level"]: each["bytes"] for each in json.loads(MACHINE.read_text())["caches"]}

_COMPILERS = {".c": "gcc", ".S": "gcc", ".cpp": "g++", ".f90": "gfortran"}
_compiled = tempfile.TemporaryDirectory(prefix="roofline-tests-")


@functools.cache
def compiled(source, flags="-O2 -g", compiler=None):
    """Builds a file of tests/programs/, or one given by its full path, and returns the program.

    `flags` are split at spaces and follow the source, so they may name libraries. Tests that ask
    for the same build share it, and must not change it.
    """
    source = PROGRAMS / source
    compiler = compiler or _COMPILERS[source.suffix]
    need_program(compiler)
    folder = Path(tempfile.mkdtemp(dir=_compiled.name))
    done = subprocess.run(
        [compiler, "-D_GNU_SOURCE", f"-I{SOURCE / 'include'}", source, "-o", source.stem,
         *flags.split(), "-pthread", "-lm"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / source.stem


def line_of(source, loop):
    """The number of the line in a file of tests/programs/ whose comment is "loop: LOOP"."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [i for i, line in enumerate(lines, 1) if f"loop: {loop}" in line]
    return number


def need_program(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")


def has_cpu(*features):
    """Features go by their names in /proc/cpuinfo."""
    return set(features) <= set(Path("/proc/cpuinfo").read_text().split())


def need_cpu(*features):
    if not has_cpu(*features):
        pytest.skip(f"this CPU lacks {' or '.join(features)}")


class Result(dict):
    """A run.json, with the `folder` that holds it and the command's `stdout` and `stderr`."""

    def __init__(self, folder, done):
        super().__init__(json.loads((folder / "run.json").read_text()))
        self.folder = folder
        self.stdout, self.stderr, self.status = done.stdout, done.stderr, done.returncode

    def _only(self, kind, name):
        found = [scope for scope in self[kind] if scope["name"] == name]
        assert len(found) == 1, f"{name} among {[scope['name'] for scope in self[kind]][:40]}"
        return found[0]

    def function(self, name):
        return self._only("functions", name)

    def region(self, name):
        return self._only("regions", name)

    def loops(self, function):
        return [loop for loop in self["loops"] if loop["function"] == function]


class Roofline:
    def __init__(self, folder):
        self.folder = folder
        self.command = [PROGRAM]
        self.environment = dict(os.environ, XDG_DATA_HOME=str(folder / "data"))

    def __call__(self, *words, status=0, env=None, **options):
        """Runs one command and checks its exit status, unless that is None."""
        done = subprocess.run(
            [*self.command, *map(str, words)], cwd=self.folder, capture_output=True, text=True,
            errors="replace", env={**self.environment, **(env or {})}, timeout=300, **options)
        assert status is None or done.returncode == status, done.stderr
        return done

    def measure(self, *command, options=(), machine=MACHINE, **rest):
        """Runs `command` under the instrument engine; takes the keywords of a plain call too."""
        folder = Path(tempfile.mkdtemp(dir=self.folder, prefix="result-")) / "out"
        done = self("run", "-o", folder, "--machine", machine, "--engine", "instrument", *options,
                    "--", *command, **rest)
        assert (folder / "run.json").exists(), done.stderr
        return Result(folder, done)

    def native(self, *command, env=None, **options):
        """Runs `command` without the tool, in the same folder and environment."""
        return subprocess.run(
            list(map(str, command)), cwd=self.folder, capture_output=True, text=True,
            errors="replace", env={**self.environment, **(env or {})}, timeout=300, **options)

"""Runs the built program as a user would."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROOFLINE_BUILD_DIR", SOURCE / "build"))
PROGRAM = BUILD / "bin" / "roofline"
SAMPLES = SOURCE.parent / "shared" / "samples"


class Roofline:
    def __init__(self, folder):
        self.folder = folder
        self.environment = dict(os.environ, XDG_DATA_HOME=str(folder / "data"))

    def __call__(self, *words, status=0, env=None, **options):
        """Runs one command and checks its exit status, unless that is None."""
        done = subprocess.run(
            [str(PROGRAM), *map(str, words)], cwd=self.folder, capture_output=True, text=True,
            errors="replace", env={**self.environment, **(env or {})}, timeout=300, **options)
        assert status is None or done.returncode == status, done.stderr
        return done

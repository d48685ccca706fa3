"""Rewrites the list of commands in the man page and in docs/commands.md from the program's --help.

Usage: python3 packaging/manual.py build/bin/roofline
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[1]


class Command(NamedTuple):
    name: str
    usage: str
    summary: str
    options: list[tuple[str, str]]
    examples: list[str]


def read_commands(program: Path) -> list[Command]:
    def help_of(*words: str) -> str:
        return subprocess.check_output([str(program), *words, "--help"], text=True,
                                       env={"LC_ALL": "C"})

    commands = []
    for name, summary in re.findall(r"^  ([a-z]+)  +(.*)", help_of(), re.M):
        text, examples = help_of(name).split("Examples:\n")
        options = re.findall(r"^  ((?:-\w, )?--\S+) +(.*)", text, re.M)
        commands.append(Command(
            name, text.splitlines()[1].strip().replace("?]", "...]"), summary,
            [option for option in options if option[0] != "-h, --help"],
            [line[2:] for line in examples.splitlines() if line]))
    return commands


def as_roff(command: Command) -> list[str]:
    def text(words: str) -> str:
        return r"\&" + words.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")

    lines = [f".SS {text(command.usage)}", text(command.summary) + "."]
    for option, meaning in command.options:
        lines += [".TP", f".B {text(option)}", text(meaning)]
    return [*lines, ".PP", ".EX", *map(text, command.examples), ".EE"]


def as_markdown(command: Command) -> list[str]:
    lines = ["", f"### {command.name}", "", f"`{command.usage}`", "", f"{command.summary}.", ""]
    if command.options:
        rows = [(f"`{option}`".replace("|", r"\|"), meaning.replace("*", r"\*"))
                for option, meaning in command.options]
        lines += ["| Option | Meaning |", "|---|---|", *(f"| {a} | {b} |" for a, b in rows), ""]
    return [*lines, "```text", *command.examples, "```"]


def pages(program: Path) -> dict[Path, str]:
    """Each page as it should be. The text outside its two marked lines is kept."""
    commands = read_commands(program)
    result = {}
    for name, render in (("packaging/roofline.1", as_roff), ("docs/commands.md", as_markdown)):
        lines = (SOURCE / name).read_text().splitlines()
        first, last = (i for i, line in enumerate(lines) if "packaging/manual.py" in line)
        lines[first + 1:last] = [line for command in commands for line in render(command)]
        result[SOURCE / name] = "\n".join(lines) + "\n"
    return result


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for path, content in pages(Path(sys.argv[1]).resolve()).items():
        path.write_text(content)

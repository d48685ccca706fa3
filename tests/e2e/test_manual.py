"""The manual's commands work, and the man page and completions keep in step with --help."""

import json
import re
import runpy
import shlex
import shutil
import subprocess

import pytest

import harness

PACKAGING = harness.SOURCE / "packaging"
DOCS = harness.SOURCE / "docs"
COMMANDS = sorted(path.stem for path in (harness.SOURCE / "cli" / "commands").glob("*.c"))


def options_of(roofline, command):
    text = roofline(command, "--help").stdout.split("Examples:")[0]
    return set(re.findall(r"(?:^  |, )(--[a-z-]+)", text, re.M))


def bash_offers(roofline, *words):
    script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
              '_roofline "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    done = roofline.native("bash", "-c", script, "bash", PACKAGING / "completion.bash",
                           harness.PROGRAM, *words)
    assert done.stderr == ""
    return set(done.stdout.split())


def zsh_offers(roofline, *words):
    """What a real interactive zsh lists for these words."""
    harness.need_program("zsh")
    shutil.copy(PACKAGING / "completion.zsh", roofline.folder / "_roofline")
    (roofline.folder / ".zshrc").write_text("""
        fpath=($PWD ${(M)fpath:#*/(Base|Unix|Zsh|Completion|functions)}); autoload compinit
        compinit -u; : >offers
        compadd() { local -a all; builtin compadd -O all "$@"; print -l -- $all >>offers
                    builtin compadd "$@" }
        finish() { zle complete-word; exit }
        zle -N finish; bindkey '^I' finish
        """)
    script = 'zmodload zsh/zpty; zpty shell zsh -di; zpty -wn shell "$1\t"; zpty -r shell'
    roofline.native("zsh", "-fc", script, "zsh", " ".join([str(harness.PROGRAM), *words]),
                    env={"ZDOTDIR": str(roofline.folder), "TERM": "xterm"})
    return set((roofline.folder / "offers").read_text().split())


def test_the_man_page_and_the_reference_are_those_of_this_program():
    pages = runpy.run_path(PACKAGING / "manual.py")["pages"](harness.PROGRAM)
    for path, content in pages.items():
        assert path.read_text() == content, "run: python3 packaging/manual.py build/bin/roofline"


def test_the_man_page_shows_every_option_under_its_command(roofline):
    harness.need_program("groff")
    done = roofline.native("groff", "-man", "-ww", "-Tascii", "-P-cbou", PACKAGING / "roofline.1")
    assert done.stderr == ""
    sections = dict(re.findall(r"^   roofline (\w+)(.*?)(?=^ {0,3}\S)", done.stdout, re.M | re.S))
    assert sorted(sections) == COMMANDS
    for command, text in sections.items():
        assert set(re.findall(r"--[a-z-]+", text)) | {"--help"} >= options_of(roofline, command)


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers])
def test_completion_offers_every_command_and_option(roofline, offers):
    assert offers(roofline, "") == {*COMMANDS, "--help", "--version"}
    for command in COMMANDS:
        assert offers(roofline, command, "--") == options_of(roofline, command)
    assert offers(roofline, "run", "--engine", "i") == {"instrument"}
    assert "--machine" not in offers(roofline, "run", "--", "ls", "--")


@pytest.mark.parametrize("name", ["completion.bash", "completion.zsh"])
def test_completion_offers_the_values_that_the_help_names(roofline, name):
    helps = "".join(roofline(command, "--help").stdout for command in COMMANDS)
    lists = re.findall(r"""^ +(?:--)?(\w+)(?:\) _roofline_offer)? ['"]([\w ]+)['"]""",
                       (PACKAGING / name).read_text(), re.M)
    assert len(lists) >= 6
    for option, values in lists:
        [line] = set(re.findall(f"--{option}=(.*)", helps))
        assert set(values.split()) <= set(re.findall(r"\w+", line))


def test_the_tutorial_works_as_typed(roofline):
    (roofline.folder / "examples").symlink_to(harness.SOURCE / "examples")
    # Given roofs spare the test a probe.
    machine = shlex.quote(str(harness.MACHINE))
    script = f"""roofline() {{
        [ "$1" != run ] || {{ shift; set -- run --machine {machine} "$@"; }}
        {shlex.quote(str(harness.PROGRAM))} "$@"
    }}
    """ + "".join(re.findall(r"```sh\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.S))
    done = roofline.native("sh", "-ec", script, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr

    checksums = re.findall(r"checksum (\d+)", done.stdout)
    expected = 10 * sum((i + 2 * k) % 7 * ((3 * k + i * 7 % 480) % 5)
                        for i in range(480) for k in range(480))
    assert checksums == [str(expected)] * 4
    for step in "start", "step1", "step2", "step3":
        run = json.loads((roofline.folder / step / "run.json").read_text())
        [scope] = [each for each in run["functions"] if each["name"] == "multiply"]
        assert scope["flops"]["total"] == pytest.approx(10 * 2 * 480**3, rel=0.01)
    assert "<svg" in (roofline.folder / "steps.svg").read_text()


def test_the_examples_of_the_reference_work(roofline):
    """Those that need a probe, an MPI launcher or another tool's output are only parsed."""
    program = harness.compiled(harness.SOURCE / "examples/multiply.c", "-O3 -g -DVERSION=3")
    result = roofline.measure(program).folder
    for name in "roofline-results/app-1 roofline-results/app-2 baseline new gcc clang".split():
        shutil.copytree(result, roofline.folder / name)
    shutil.copy(harness.MACHINE, roofline.folder)

    blocks = re.findall(r"```text\n(.*?)```", (DOCS / "commands.md").read_text(), re.S)
    assert len(blocks) == len(COMMANDS)
    for line in "".join(blocks).splitlines():
        words = shlex.split(line.split("  ")[0].replace("solve*", "mult*"))
        words = words[words.index("roofline") + 1:]
        if words[0] in ("compare", "machines", "plot", "report"):
            roofline(*words)
        else:
            end = words.index("--") if "--" in words else len(words)
            assert "Usage:" in roofline(*words[:end], "--help").stdout


def test_the_exit_statuses_are_those_listed(roofline):
    run = "run", "--machine", harness.MACHINE, "--"
    (roofline.folder / "text").touch()
    for status, words in {2: ["report"], 125: ["run", "--wrong"], 126: [*run, "./text"],
                          127: [*run, "./absent"]}.items():
        assert f"\n| {status} |" in (DOCS / "commands.md").read_text()
        roofline(*words, status=status)

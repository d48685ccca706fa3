"""The program inherits what it would have inherited without us."""

import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import harness
from hazards import assert_whole, flops, program, same_as_native, take_tally

RUN = f"{harness.PROGRAM} run -o out --machine {harness.MACHINE} --"

SETTINGS = {
    "no environment": "env -i",
    "linker variables": "env LD_PRELOAD=libm.so.6 LD_LIBRARY_PATH=/nowhere LD_BIND_NOW=1 "
                        "GLIBC_TUNABLES=glibc.malloc.check=0 MALLOC_ARENA_MAX=2",
    "descriptors": "exec 7</dev/null 9>/dev/null <&-;",
    "address space": "ulimit -v 4000000;",
    "data": "ulimit -d 700000;",
    "stack and files": "ulimit -s 512; ulimit -n 24;",
    "signals": "env --ignore-signal=INT,CHLD,SEGV,STKFLT,PIPE --block-signal=TERM,BUS,STKFLT",
    "scheduling": f"umask 27; nice -n 3 taskset -c {min(os.sched_getaffinity(0))}",
}


def result_in(roofline, done):
    assert done.returncode == 0, done.stdout + done.stderr
    return harness.Result(roofline.folder / "out", done)


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize("order", ["sh -c '{setting} {run} {program}'",
                                   "{run} sh -c '{setting} {program}'"], ids=["before", "inside"])
def test_inheritance(roofline, setting, order):
    def outcome(run):
        line = order.format(setting=setting, run=run, program=program("inheritance"))
        return roofline.native("sh", "-c", line)

    native = outcome("")
    take_tally(roofline)
    run = result_in(roofline, outcome(RUN))
    assert run.stdout == native.stdout
    assert flops(run) == take_tally(roofline)
    assert_whole(run)


def test_a_preloaded_library_is_loaded_once_and_counted(roofline):
    (roofline.folder / "hello.c").write_text(
        "#include <unistd.h>\nvolatile double x;\n"
        '__attribute__((constructor)) void hello(void) { x += write(1, "hello\\n", 6); }\n')
    library = harness.compiled(roofline.folder / "hello.c", "-shared -fPIC")
    run = roofline.measure("env", f"LD_PRELOAD={library}", "true")
    assert run.stdout == "hello\n"
    assert flops(run) == 1


def test_a_script_whose_interpreter_is_a_script(roofline):
    for name, line in [("inner", f"#! {program('inheritance')}  two words "),
                       ("outer", "#!./inner -x")]:
        (roofline.folder / name).write_text(line + "\n")
        (roofline.folder / name).chmod(0o755)
    assert "argument two words\n" in same_as_native(roofline, "./outer", "", "last").stdout


def test_a_program_without_a_spare_descriptor_runs_natively(roofline):
    run = roofline.measure("sh", "-c", "ulimit -n 4; exec echo fine")
    assert run.stdout == "fine\n"
    assert len(run["unmeasured"]) == 1


def test_a_program_keeps_a_tight_limit_on_memory_to_itself(roofline):
    run = result_in(roofline, roofline.native(
        "sh", "-c", f"ulimit -d 180000; {RUN} dd if=/dev/zero of=/dev/null bs=100M count=1"))
    assert len(run["unmeasured"]) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="changing users takes root")
def test_children_of_another_user_run_natively_and_are_listed(roofline):
    shutil.chown(shutil.copy("/usr/bin/id", roofline.folder / "setuid"), 65534)
    (roofline.folder / "setuid").chmod(0o4755)
    script = "./setuid -u; setpriv --reuid 65534 /usr/bin/id -u"
    run = roofline.measure("sh", "-c", script)
    assert run.stdout == roofline.native("sh", "-c", script).stdout
    assert {line.split(":")[0] for line in run["unmeasured"]} == {"./setuid", "/usr/bin/id"}
    assert not run["warnings"]


def test_an_ordinary_user_without_ptrace_or_perf_events():
    with tempfile.TemporaryDirectory() as name:
        roofline = harness.Roofline(Path(name))
        roofline.folder.chmod(0o777)
        for part in ("bin", "libexec"):
            shutil.copytree(harness.BUILD / part, roofline.folder / part)
        for path in (harness.MACHINE, program("signals_between_threads")):
            shutil.copy(path, name)
        run = result_in(roofline, roofline.native(
            program("confined"), "bin/roofline", "run", "-o", "out", "--machine", "machine.json",
            "--engine", "instrument", "--", "./signals_between_threads", env={"HOME": name}))
        assert flops(run) == take_tally(roofline)
        assert_whole(run)


class Terminal:
    """An interactive shell."""

    def __init__(self, roofline):
        self.side, other = os.openpty()
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal", "bash", "--norc", "-i"], stdin=other,
            stdout=other, stderr=other, cwd=roofline.folder,
            env={**roofline.environment, "PS1": "ready> ", "HISTFILE": "", "LC_ALL": "C"})
        os.close(other)
        self.type("", "ready> ")

    def type(self, keys, expected):
        os.write(self.side, keys.encode())
        screen = b""
        while expected.encode() not in screen:
            assert select.select([self.side], [], [], 60)[0], screen
            screen += os.read(self.side, 1)

    def close(self):
        os.close(self.side)
        self.shell.send_signal(signal.SIGHUP)
        self.shell.wait()


@pytest.fixture
def terminal(roofline):
    terminal = Terminal(roofline)
    yield terminal
    terminal.close()


def test_ctrl_z_then_ctrl_c(roofline, terminal):
    terminal.type(f"{RUN} {program('endings')} wait\n", "waiting")
    terminal.type("\x1a", "Stopped")
    terminal.type("", "ready> ")
    stopped_at = (roofline.folder / "tally").read_bytes()
    terminal.type("fg\n", "wait\r\n")
    while (roofline.folder / "tally").read_bytes() == stopped_at:
        time.sleep(0.005)
    terminal.type("\x03", "ready> ")
    terminal.type("echo status $?\n", "status 130")
    run = result_in(roofline, subprocess.CompletedProcess([], 0, "", ""))
    assert flops(run) - take_tally(roofline) in (0, 1)
    assert_whole(run)


def test_a_program_that_suspends_itself(terminal):
    terminal.type(f"{RUN} sh -c 'kill -TSTP $$; echo resumed $((6 * 7))'\n", "Stopped")
    terminal.type("fg\n", "resumed 42")
    terminal.type("", "ready> ")


def test_a_program_that_ignores_ctrl_z_keeps_the_terminal(terminal):
    terminal.type(f"{RUN} sh -c 'trap \"\" TSTP; echo at $((6 * 7)); read x; echo got $x'\n",
                  "at 42")
    terminal.type("\x1aline\n", "got line")
    terminal.type("", "ready> ")
    terminal.type("echo jobs: $(jobs | wc -l)\n", "jobs: 0")

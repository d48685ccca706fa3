"""However the program ends, the result holds its work up to then."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from hazards import assert_whole, flops, program, take_tally


def assert_all_counted(roofline, run):
    assert flops(run) - take_tally(roofline) in (0, 1)
    assert_whole(run)


@pytest.mark.parametrize("how", [
    "exit", "_exit", "exec", "abort", "trap", "stack-overflow", "null-call", "fault",
    "blocked-fault", "ignored-fault", "fault-in-handler", int(signal.SIGTERM),
    int(signal.SIGSTKFLT)])
def test_ending(roofline, how):
    status = roofline.native(program("endings"), how).returncode
    take_tally(roofline)
    run = roofline.measure(program("endings"), how, status=status if status > 0 else 128 - status)
    assert_all_counted(roofline, run)


def test_a_killed_program_keeps_its_earlier_work_and_is_marked(roofline):
    run = roofline.measure(program("endings"), int(signal.SIGKILL), status=128 + signal.SIGKILL)
    assert run.function("work")["flops"]["total"] == 3000000
    assert run.function("add_for_ever")["flops"]["total"] > 0
    assert flops(run) <= take_tally(roofline) + 1
    assert run["partial"] and any("killed" in warning for warning in run["warnings"])


def test_killed_children_give_their_places_back(roofline):
    """Under this limit there are 128 places, and each child takes two."""
    done = roofline.native("prlimit", f"--as={4 << 30}", harness.PROGRAM, "run", "-o", "out",
                           "--machine", harness.MACHINE, "--", program("crowd"), "killed", 100)
    run = harness.Result(roofline.folder / "out", done)
    assert flops(run) == take_tally(roofline)
    assert run["partial"] and not run["unmeasured"]
    assert any("100 of its processes were killed" in warning for warning in run["warnings"])


@pytest.mark.parametrize("number, send", [
    (signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg), (signal.SIGRTMIN, os.killpg)])
def test_a_signal_from_outside(roofline, number, send):
    command = [harness.PROGRAM, "run", "-o", "out", "--machine", harness.MACHINE, "--",
               program("endings"), "wait"]
    with subprocess.Popen(command, cwd=roofline.folder, env=roofline.environment, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as tool:
        assert tool.stdout.readline() == "waiting\n"
        send(tool.pid, number)
        output = tool.communicate(timeout=60)
    assert tool.returncode == 128 + number
    done = subprocess.CompletedProcess(command, tool.returncode, *output)
    assert_all_counted(roofline, harness.Result(roofline.folder / "out", done))


def test_a_child_that_outlives_the_command_is_reported_and_unharmed(roofline):
    os.mkfifo(roofline.folder / "gate")
    with open(roofline.folder / "late", "w+") as late:
        run = roofline.measure("sh", "-c", "cat gate >late 2>&1 &")
        assert run["partial"] and any("still ran" in warning for warning in run["warnings"])
        (roofline.folder / "gate").write_text("unharmed")
        assert roofline.native("sh", "-c", "until test -s late; do :; done").returncode == 0
        assert late.read() == "unharmed"


def test_a_disk_that_fills_up_leaves_the_program_unharmed(roofline):
    (roofline.folder / "small").mkdir()
    mount = "mount -t tmpfs -o size=256k none small"
    if roofline.native("unshare", "-rm", "sh", "-c", mount).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    fill = f"cat /dev/zero >small/filler 2>&-; exec {program('first_thread_ends_first')}"
    done = roofline.native("unshare", "-rm", "sh", "-c", f'{mount}; "$@"', "sh", harness.PROGRAM,
                           "run", "-o", "small/out", "--machine", harness.MACHINE, "--",
                           "sh", "-c", fill)
    assert (done.stdout, done.returncode) == ("still here\n", 125)
    assert "No space left" in done.stderr and "\n  fix: " in done.stderr


def test_nothing_is_left_behind(roofline):
    with tempfile.TemporaryDirectory() as scratch:
        run = roofline.measure("sh", "-c", "echo $PPID; cat /proc/sysvipc/shm; kill -9 $$",
                               status=137, env={"TMPDIR": scratch})
        assert not os.listdir(scratch)
    tool, *during = run.stdout.splitlines()

    def modes(table):
        return [line.split()[2] for line in table if line.split()[4] == tool]

    assert modes(during) == ["1600"]  # private, and marked for removal
    assert modes(Path("/proc/sysvipc/shm").read_text().splitlines()) == []

"""What is left when roofline itself is killed, or the disk fills."""

import os
import signal
import subprocess
import time

import harness
import mpi
import pytest


def await_checkpoints(folder, count):
    deadline = time.monotonic() + 60
    while len(list(folder.glob("**/*.checkpoint"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("ranks", [1, 2])
def test_report_recovers_the_work_of_a_killed_run(roofline, ranks):
    work = harness.compiled("steady_work.c")
    tasks = [mpi.start_task(roofline, rank, ranks, work, options=()) for rank in range(ranks)]
    await_checkpoints(roofline.folder, ranks)
    for task in tasks:
        os.killpg(task.pid, signal.SIGKILL)
    mpi.finish(tasks)
    folder = roofline.folder / "roofline-results" / "steady_work-1"

    assert "recovering" in roofline("report").stderr
    assert f"{ranks}.00 kFLOP" in roofline("report", folder).stdout
    assert (folder / ".parts").stat().st_mode & 0o777 == 0o700
    assert "was killed" in roofline("run", "-o", folder, "--", "true", status=125).stderr


def test_a_clean_run_leaves_no_checkpoint(roofline):
    task = mpi.start_task(roofline, 0, 1, harness.compiled("steady_work.c"))
    await_checkpoints(roofline.folder, 1)
    roofline("report", "out")
    result = harness.Result(roofline.folder / "out", mpi.finish([task]))

    assert not result["partial"] and result.function("add")["flops"]["total"] == 1000
    assert sorted(os.listdir(result.folder)) == ["report.html", "roofline.svg", "run.json"]


@pytest.mark.parametrize("launch, statuses", [
    ('"$@"; echo $?', ["125"]),
    ('for r in 0 1; do (PMI_RANK=$r PMI_SIZE=2 "$@"; echo $?) & done; wait', ["0", "125"])])
def test_a_disk_that_fills_gives_an_error_after_the_program_has_run(roofline, launch, statuses):
    harness.need_program("unshare")
    mount = "mkdir -p disk && mount -t tmpfs -o size=2m none disk"
    if roofline.native("unshare", "-rm", "sh", "-c", mount).returncode:
        pytest.skip("file systems cannot be mounted here")
    fill = (f"touch started-$$; until [ $(ls started-* | wc -l) = {len(statuses)} ]; do sleep 0.02;"
            " done; cat /dev/zero > disk/filler-$$ 2> /dev/null; echo ran")
    done = roofline.native("unshare", "-rm", "sh", "-c", f"{mount}; {launch}", "sh", *mpi.RUN,
                           "-o", "disk/out", "--", "sh", "-c", fill, stdin=subprocess.DEVNULL)

    assert sorted(done.stdout.split()) == statuses + ["ran"] * len(statuses)
    assert "No space left on device" in done.stderr and "fix: " in done.stderr

"""MPI jobs, in both forms, give one result."""

import os
import signal
import subprocess

import harness
import mpi
import pytest

FILES = ["report.html", "roofline.svg", "run.json"]
both_mpis = pytest.mark.parametrize("kind", mpi.LAUNCHERS)
both_forms = pytest.mark.parametrize("form", [mpi.around_launcher, mpi.under_launcher])


@pytest.fixture
def work():
    return harness.compiled("steady_work.c")


@both_mpis
@both_forms
@pytest.mark.parametrize("ranks", [1, 4])
def test_flops_scale_with_ranks_and_intensity_does_not(roofline, kind, form, ranks):
    repeats = 50000
    result = form(roofline, kind, ranks, mpi.program(kind), repeats, "skewed")
    calls = repeats * ranks * (ranks + 1) // 2
    triad = result.function("triad")

    assert (result.status, result.stdout) == (0, f"{ranks} ranks, sum {4 * ranks}\n")
    assert triad["flops"]["total"] == calls * mpi.FLOPS_EACH_REPEAT
    assert triad["bytes"]["l1"] == calls * (24 * 1000 + 8)
    assert [loop["flops"] for loop in result.loops("triad")] == [triad["flops"]]
    # The dynamic linker and MPI_Init are all the rest, however long the early ranks poll.
    assert result["program"]["bytes"]["l1"] - triad["bytes"]["l1"] < ranks * 1e8
    assert [(rank["rank"], rank["complete"]) for rank in result["ranks"]] == [
        (number, True) for number in range(ranks)]
    flops = [rank["flops"]["total"] for rank in result["ranks"]]
    assert sum(flops) == result["program"]["flops"]["total"]
    assert [round(each / repeats / mpi.FLOPS_EACH_REPEAT) for each in flops] == [
        number + 1 for number in range(ranks)]
    assert not [each for each in result["functions"]
                if "orterun" in each["module"] or "hydra" in each["module"]]
    assert not result["partial"] and result["nodes"] == 1
    assert sorted(os.listdir(result.folder)) == FILES
    assert not list(result.folder.parent.glob(".*"))
    assert result.stderr.count("run.json are in") == 1


@both_mpis
def test_a_rank_that_crashes_leaves_a_partial_result_of_all(roofline, kind):
    result = mpi.under_launcher(roofline, kind, 2, mpi.program(kind), 1000, "crash")

    assert result.status != 0 and result["partial"]
    assert result.function("triad")["flops"]["total"] == 2 * 1000 * mpi.FLOPS_EACH_REPEAT
    assert not result["ranks"][1]["complete"]


def test_ranks_that_a_launcher_starts_elsewhere_are_named(roofline, work):
    result = roofline.measure(
        "env", "PMI_RANK=1", "PMI_SIZE=3", work, stdin=subprocess.DEVNULL)

    assert result["partial"] and "mpirun -n 4 roofline run" in result.stderr
    assert [rank["complete"] for rank in result["ranks"]] == [False, True, False]


def test_two_hosts_merge_their_regions(roofline, work):
    harness.need_program("unshare")
    if roofline.native("unshare", "-rnu", "true").returncode:
        pytest.skip("namespaces cannot be made here")
    done = mpi.finish([
        mpi.start_task(roofline, rank, 4, work, prefix=[
            "unshare", "-rnu", "sh", "-c", f'hostname node{rank // 2} && exec "$@"', "sh"])
        for rank in range(4)])
    result = harness.Result(roofline.folder / "out", done)

    assert result["nodes"] == 2 and not result["partial"]
    assert [rank["host"] for rank in result["ranks"]] == ["node0", "node0", "node1", "node1"]
    assert result.region("adding")["flops"]["total"] == 4000
    assert result.region("adding")["calls"] == 4


def test_a_rank_whose_roofline_is_killed_is_not_waited_for(roofline, work):
    tasks = [mpi.start_task(roofline, rank, 2, work, ROOFLINE_RANK_TIMEOUT="1") for rank in (0, 1)]
    assert [task.stdout.readline() for task in tasks] == ["added\n"] * 2
    os.killpg(tasks[0].pid, signal.SIGKILL)
    result = harness.Result(roofline.folder / "out", mpi.finish(tasks))

    assert result["partial"] and result.status == [-signal.SIGKILL, 0]
    assert [rank["complete"] for rank in result["ranks"]] == [False, True]
    assert sorted(os.listdir(result.folder)) == FILES


def test_ranks_that_outlive_a_failed_one_replace_its_partial_result(roofline, work):
    tasks = [mpi.start_task(roofline, 0, 2, work, 3), mpi.start_task(roofline, 1, 2, work)]
    assert [task.stdout.readline() for task in tasks] == ["added\n"] * 2
    early = harness.Result(roofline.folder / "out", mpi.finish(tasks[:1]))
    late = harness.Result(roofline.folder / "out", mpi.finish(tasks[1:]))

    assert early["partial"] and early.status == [3]
    assert not late["partial"] and late["exit_status"] == 3
    assert late.function("add")["flops"]["total"] == 2000
    assert sorted(os.listdir(late.folder)) == FILES


def test_jobs_side_by_side_and_runs_in_turn_stay_apart(roofline, work):
    again = ["sh", "-c", 'exec < /dev/null; "$@" && "$@"', "sh"]
    mpi.finish([mpi.start_task(roofline, rank, 2, work, prefix=again, options=(), SLURM_JOB_ID=job)
                for job in "12" for rank in (0, 1)])
    folders = sorted((roofline.folder / "roofline-results").iterdir())

    assert [folder.name for folder in folders] == [f"steady_work-{n}" for n in (1, 2, 3, 4)]
    for folder in folders:
        assert harness.Result(folder, mpi.finish([])).function("add")["flops"]["total"] == 2000


def test_no_rank_starts_its_program_if_the_folder_is_taken(roofline, work):
    (roofline.folder / "out").mkdir()
    (roofline.folder / "out" / "run.json").write_text("mine")
    done = mpi.finish([mpi.start_task(roofline, rank, 2, work) for rank in (0, 1)])

    assert (done.returncode, done.stdout) == ([125, 125], "")
    assert os.listdir(roofline.folder / "out") == ["run.json"]


def test_a_rank_can_have_a_result_of_its_own(roofline, work):
    done = mpi.finish([mpi.start_task(roofline, 2, 4, work, options=["-o", "out", "--alone"])])
    result = harness.Result(roofline.folder / "out", done)

    assert not result["partial"] and [rank["rank"] for rank in result["ranks"]] == [2]


def test_a_batch_script_is_no_rank(roofline):
    assert roofline.measure("true", env={"SLURM_PROCID": "0", "SLURM_NTASKS": "4"})["ranks"] == []

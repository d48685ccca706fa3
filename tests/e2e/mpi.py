"""Starts jobs with Debian's two MPIs, with all their traffic on loopback or in shared memory."""

import subprocess
import types

import harness

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1",
                "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"],
    "mpich": ["mpirun.mpich", "-iface", "lo", "-hosts", "127.0.0.1", "-genv", "UCX_TLS", "self,sm"],
}
RUN = [harness.PROGRAM, "run", "--machine", harness.MACHINE, "--engine", "instrument"]
FLOPS_EACH_REPEAT = 2000


def program(mpi):
    harness.need_program(LAUNCHERS[mpi][0])
    return harness.compiled("mpi_ranks.c", compiler=f"mpicc.{mpi}")


def around_launcher(roofline, mpi, ranks, *command):
    return roofline.measure(*LAUNCHERS[mpi], "-n", ranks, *command, status=None)


def under_launcher(roofline, mpi, ranks, *command):
    done = roofline.native(*LAUNCHERS[mpi], "-n", ranks, *RUN, "--", *command)
    folders = list((roofline.folder / "roofline-results").glob("[!.]*"))
    assert len(folders) == 1 and (folders[0] / "run.json").exists(), done.stderr
    return harness.Result(folders[0], done)


def start_task(roofline, rank, size, *command, prefix=(), options=("-o", "out"), **variables):
    """One task of a step, with the variables that srun sets."""
    environment = dict(
        roofline.environment, SLURM_PROCID=str(rank), SLURM_NTASKS=str(size), SLURM_JOB_ID="7",
        SLURM_STEP_ID="0", ROOFLINE_RANK_TIMEOUT="5")
    return subprocess.Popen(
        list(map(str, [*prefix, *RUN, *options, "--", *command])), cwd=roofline.folder, text=True,
        env=environment | variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        stderr=subprocess.PIPE, start_new_session=True)


def finish(tasks):
    """Ends the input of each in turn, and returns what they did together."""
    outputs = [task.communicate(timeout=120) for task in tasks]
    return types.SimpleNamespace(
        stdout="".join(out for out, _ in outputs), stderr="".join(err for _, err in outputs),
        returncode=[task.returncode for task in tasks])

#include "measure/ranks/launchers.h"

#include <string.h>

/* MPI's launchers come first, since they pass on the variables of the scheduler around them. */
const RlLauncher rl_launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", .local_size = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .job = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", .local_size = "MV2_COMM_WORLD_LOCAL_SIZE",
     .job = {"MPIRUN_ID"}},
    /* Hydra, of MPICH and Intel MPI. */
    {"PMI_RANK", "PMI_SIZE", .mark = "MPI_LOCALNRANKS", .local_size = "MPI_LOCALNRANKS",
     .job = {"I_MPI_HYDRA_UUID"}, .job_option = "--control-port"},
    {"PALS_RANKID", "PMI_SIZE", .local_size = "PALS_LOCAL_SIZE", .job = {"PALS_APID"}},
    /* A batch script has the first two as well. */
    {"SLURM_PROCID", "SLURM_NTASKS", .mark = "SLURM_STEP_ID",
     .local_size = "SLURM_STEP_TASKS_PER_NODE", .node = "SLURM_NODEID",
     .job = {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
     .interactive = "SLURM_PTY_PORT"},
    {"PMI_RANK", "PMI_SIZE", .job = {"PMI_JOBID", "PMI_KVSNAME", "FLUX_JOB_ID"}},
};

static const char *const launcher_names[] = {
    "mpirun",
    "mpiexec",
    "orterun",
    "orted",
    "prterun",
    "prte",
    "prted",
    "mpispawn",
    "srun",
    "hydra_pmi_proxy",
    "palsd",
    "mpirun_rsh",
    "hydra_bstrap_proxy",
    "mpiexec.hydra",
};

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static const char *value_in(char *const *environment, const char *name)
{
    size_t length = name ? strlen(name) : 0;

    for (; name && *environment; environment++) {
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    }
    return NULL;
}

/* -1 unless it is a number of ranks. */
static int number_in(char *const *environment, const char *name)
{
    const char *text = value_in(environment, name);
    int number = 0;

    if (!text || !*text)
        return -1;
    for (; *text >= '0' && *text <= '9' && number <= RL_MAX_RANKS; text++)
        number = number * 10 + *text - '0';
    return *text || number > RL_MAX_RANKS ? -1 : number;
}

RlJobPlace rl_job_place_in(char *const *environment)
{
    for (int index = 0; index < COUNT(rl_launchers); index++) {
        const RlLauncher *launcher = &rl_launchers[index];
        int rank = number_in(environment, launcher->rank);
        int size = rank < 0 ? 0 : number_in(environment, launcher->size);

        if (rank < 0 || rank >= size || (launcher->mark && !value_in(environment, launcher->mark)))
            continue;
        return value_in(environment, launcher->interactive) ? (RlJobPlace){0}
                                                            : (RlJobPlace){size, rank, index};
    }
    return (RlJobPlace){0};
}

bool rl_is_launcher(const char *path)
{
    const char *name = path;

    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    for (int index = 0; index < COUNT(launcher_names); index++) {
        if (strcmp(name, launcher_names[index]) == 0)
            return true;
    }
    return false;
}

#include "probe/job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/topology.h"

static char *read_process_file(pid_t process, const char *name, gsize *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", process, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, length, NULL) ? text : NULL;
}

/* Another user's environment cannot be read, and such a process is no rank of ours. */
static bool is_rank(pid_t process, const char *rank_variable)
{
    gsize length = 0;
    g_autofree char *environment = read_process_file(process, "environ", &length);
    g_autofree char *start = g_strconcat(rank_variable, "=", NULL);

    for (gsize at = 0; at < length; at += strlen(environment + at) + 1)
        if (g_str_has_prefix(environment + at, start))
            return true;
    return false;
}

/* 0 if it is out of sight. */
static pid_t parent_of(pid_t process)
{
    g_autofree char *status = read_process_file(process, "status", NULL);
    g_auto(GStrv) parts = g_strsplit(status ? status : "", "\nPPid:", 2);

    return g_strv_length(parts) == 2 ? (pid_t)strtol(parts[1], NULL, 10) : 0;
}

hwloc_cpuset_t rl_job_cpus(const char *rank_variable)
{
    pid_t launcher = getppid();

    while (launcher > 0 && is_rank(launcher, rank_variable))
        launcher = parent_of(launcher);

    hwloc_cpuset_t own = rl_topology_affinity(0);
    hwloc_cpuset_t wanted = rl_topology_affinity(launcher);

    /* Only the kernel knows which of them this process's cpuset allows. */
    hwloc_bitmap_or(wanted, wanted, own);
    rl_topology_bind(wanted);

    hwloc_cpuset_t granted = rl_topology_affinity(0);

    rl_topology_bind(own);
    hwloc_bitmap_free(own);
    hwloc_bitmap_free(wanted);
    return granted;
}

#include "measure/ranks/job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "measure/ranks/launchers.h"

enum { MOST_ANCESTORS = 64 };

static const char *value_of(char *const *environment, const char *name)
{
    const char *value = name ? g_environ_getenv((char **)environment, name) : NULL;

    return value ? value : "";
}

/* `list` is a number, or as Slurm has it: "4(x2),3" for three nodes. */
static long ranks_on_node(const char *list, long node)
{
    while (*list) {
        char *end = NULL;
        long count = strtol(list, &end, 10), repeats = 1;

        if (g_str_has_prefix(end, "(x"))
            repeats = strtol(end + 2, &end, 10);
        if (node < repeats)
            return count;
        node -= MAX(0, repeats);
        if (!(end = strchr(end, ',')))
            break;
        list = end + 1;
    }
    return 0;
}

static char *process_file(long pid, const char *name, gsize *bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%ld/%s", pid, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, bytes, NULL) ? text : NULL;
}

static long parent_of(long pid)
{
    g_autofree char *status = process_file(pid, "status", NULL);
    const char *line = status ? strstr(status, "\nPPid:") : NULL;

    return line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

static void add_ancestors_option(GString *identity, const char *option)
{
    long pid = getppid();

    for (int depth = 0; pid > 0 && depth < MOST_ANCESTORS; depth++, pid = parent_of(pid)) {
        gsize bytes = 0;
        g_autofree char *words = process_file(pid, "cmdline", &bytes);

        for (gsize at = 0; words && at < bytes; at += strlen(words + at) + 1) {
            if (strcmp(words + at, option) == 0 && at + strlen(option) < bytes) {
                g_string_append(identity, words + at + strlen(option) + 1);
                return;
            }
        }
    }
}

RlJob rl_job_in(char *const *environment)
{
    RlJobPlace place = rl_job_place_in(environment);

    if (!place.size)
        return (RlJob){0};

    const RlLauncher *launcher = &rl_launchers[place.launcher];
    long local_size = ranks_on_node(value_of(environment, launcher->local_size),
                                    strtol(value_of(environment, launcher->node), NULL, 10));
    RlJob job = {place.rank, place.size, (int)CLAMP(local_size, 0, place.size), launcher->rank};
    g_autoptr(GString) identity = g_string_new(NULL);

    g_string_printf(identity, "%d %d ", place.launcher, place.size);
    for (size_t i = 0; i < G_N_ELEMENTS(launcher->job); i++)
        g_string_append_printf(identity, "%s\n", value_of(environment, launcher->job[i]));
    if (launcher->job_option)
        add_ancestors_option(identity, launcher->job_option);

    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity->str, -1);
    g_strlcpy(job.key, digest, sizeof job.key);
    return job;
}

bool rl_job_share_caches(const RlJob *job, RlCache caches[RL_DRAM])
{
    bool cut = false;

    for (RlCache *cache = &caches[RL_L2]; cache < &caches[RL_DRAM]; cache++) {
        int instances = MAX(1, cache->instances);
        int sharers = MIN((job->local_size + instances - 1) / instances, cache->shared_by_cpus);

        if (sharers > 1) {
            cache->bytes /= sharers;
            cut = true;
        }
    }
    return cut;
}

#include "probe/noise.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "probe/team.h"

enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, INTERRUPTS, SOFT_INTERRUPTS, STOLEN, COLUMN_COUNT };

void rl_usage_add_statistics(RlUsage *usage, const char *statistics, hwloc_const_cpuset_t cpus)
{
    g_auto(GStrv) lines = g_strsplit(statistics, "\n", -1);
    double tick_seconds = 1.0 / sysconf(_SC_CLK_TCK);

    for (char **line = lines; *line; line++) {
        char *at = *line;

        if (!g_str_has_prefix(at, "cpu") || !g_ascii_isdigit(at[3]) ||
            !hwloc_bitmap_isset(cpus, strtoul(at + 3, &at, 10)))
            continue;
        for (int column = 0; column < COLUMN_COUNT; column++) {
            double seconds = strtoull(at, &at, 10) * tick_seconds;

            if (column == STOLEN)
                usage->stolen_seconds += seconds;
            else if (column != IDLE && column != IO_WAIT)
                usage->busy_seconds += seconds;
        }
    }
}

RlUsage rl_usage_now(hwloc_const_cpuset_t cpus)
{
    g_autofree char *statistics = NULL;
    struct timespec own;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);

    RlUsage usage = {rl_now_seconds(), own.tv_sec + 1e-9 * own.tv_nsec};

    if (g_file_get_contents("/proc/stat", &statistics, NULL, NULL))
        rl_usage_add_statistics(&usage, statistics, cpus);
    return usage;
}

double rl_noise_share(RlUsage before, RlUsage after, int threads, int watched_cpus,
                      double cpu_quota)
{
    double wall = after.wall_seconds - before.wall_seconds;
    double own = after.own_seconds - before.own_seconds;
    double others = after.busy_seconds - before.busy_seconds - own;
    double stolen = after.stolen_seconds - before.stolen_seconds;
    double lost = 1 - own / (wall * fmin(threads, cpu_quota));

    /* Under a quota, the other CPUs are other people's, and always will be. */
    if (cpu_quota < watched_cpus)
        return fmax(0, lost);
    return fmin(1, fmax(lost, (fmax(0, others) + stolen) / (wall * watched_cpus)));
}

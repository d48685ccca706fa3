/* noise.h: how much of the CPUs went to others while a team worked.
 * A team never sleeps, so time that it did not get was taken by other processes or the hypervisor.
 * Work on the allowed CPUs that it leaves idle counts too, since they share caches and memory. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

typedef struct {
    double wall_seconds;
    double own_seconds;                  /* of this process */
    double busy_seconds, stolen_seconds; /* summed over the CPUs that are watched */
} RlUsage;

RlUsage rl_usage_now(hwloc_const_cpuset_t cpus);

/* Adds up the lines of /proc/stat for `cpus`. */
void rl_usage_add_statistics(RlUsage *usage, const char *statistics, hwloc_const_cpuset_t cpus);

/* From 0 to 1. What a CPU quota withholds from the team is not counted. */
double rl_noise_share(RlUsage before, RlUsage after, int threads, int watched_cpus,
                      double cpu_quota);

/* allowance.h: how much of the machine this process may use. Reads a few small files. */
#pragma once

#include <stdint.h>

typedef struct {
    double cpu_quota;     /* in CPUs' worth of time; INFINITY if there is none */
    int64_t memory_bytes; /* that can be touched without swapping or being killed */
} RlAllowance;

/* Heeds control groups of versions 1 and 2, their ancestors included, and resource limits.
 * `root` is "/", or a folder with the shape of one. */
RlAllowance rl_allowance_read(const char *root);

/* How many of `cpus` it takes to spend the quota. */
int rl_allowance_usable_cpus(RlAllowance allowance, int cpus);

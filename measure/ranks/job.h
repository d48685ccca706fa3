/* job.h: the parallel job that this process is a rank of, from its launcher's environment. */
#pragma once

#include <stdbool.h>

#include "model/machine.h"

typedef struct {
    int rank, size; /* `size` is 0 outside any job */
    int local_size; /* ranks on this node; 0 if the launcher does not say */
    const char *rank_variable;
    char key[17]; /* the same in all its ranks, and in no other job that runs now */
} RlJob;

RlJob rl_job_in(char *const *environment);

/* Cuts each cache that the node's ranks share down to one rank's part of it, if they are spread
 * evenly. Returns whether it cut any. */
bool rl_job_share_caches(const RlJob *job, RlCache caches[RL_DRAM]);

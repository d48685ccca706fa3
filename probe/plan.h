/* plan.h: which thread counts a probe measures, on what working sets, and for how long.
 * Pure arithmetic on a topology, which need not be this machine's. */
#pragma once

#include "probe/allowance.h"
#include "probe/topology.h"

/* A cache is tried with a working set near each end of its range. */
typedef enum { RL_SMALL_SET, RL_LARGE_SET, RL_SET_COUNT } RlSetSize;

typedef struct {
    size_t working_set_bytes[RL_LEVEL_COUNT][RL_SET_COUNT];
    size_t cached_bytes; /* its share of all the caches */
    size_t arena_bytes;
} RlThreadPlan;

typedef struct {
    int size;
    RlThreadPlan *threads;
    bool has_level[RL_LEVEL_COUNT]; /* DRAM is left out if there is too little memory to reach it */
    bool short_of_memory;
    bool searches;  /* tries every kernel, and not only those that did best so far */
    double seconds; /* allowed; no less than slow memory needs for one round */
} RlTeamPlan;

typedef struct {
    RlTeamPlan *teams; /* one thread first, then those that search, then the others */
    int team_count;
    double seconds; /* with the sweep */
} RlProbePlan;

/* `caches` are the first CPU's, with whatever a sweep has corrected. */
RlProbePlan *rl_probe_plan_new(const RlTopology *topology, const RlCache caches[RL_DRAM],
                               RlAllowance allowance, bool thorough);
void rl_probe_plan_free(RlProbePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlProbePlan, rl_probe_plan_free)

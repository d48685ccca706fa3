/* packing.h: puts a plan's counters into groups that the PMU can run at once.
 * It tries each group on the calling thread, so a watchdog, a hypervisor or an event's own
 * constraints need no table. */
#pragma once

#include <sched.h>

#include "measure/counters/plan.h"

/* Sets every counter's `leader`. Returns the most groups that take turns on one kind of core. */
int rl_pmu_plan_pack(RlPmuPlan *plan);

/* Keeps the calling thread on one kind of core until it is cleared. */
typedef struct {
    bool bound;
    cpu_set_t before[RL_CPU_SETS];
} RlBinding;

/* Does nothing for RL_NO_KIND, or if none of those cores is allowed. */
RlBinding rl_binding_to_kind(const RlPmuPlan *plan, int kind);
void rl_binding_clear(RlBinding *binding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RlBinding, rl_binding_clear)

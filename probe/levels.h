/* levels.h: the sizes of the caches, from the steps in a working-set sweep. Pure arithmetic. */
#pragma once

#include "model/machine.h"

/* Sets `measured_bytes` of each level if the sweep shows a clear step for all of them. Where that
 * is far from the reported size, or none is reported, it becomes `bytes` too. */
void rl_levels_find(const GArray *sweep, RlCache caches[RL_DRAM]);

/* The latency at the sweep's largest working set up to `bytes`; NAN if there is none. */
double rl_levels_latency_ns(const GArray *sweep, int64_t bytes);

/* sweep.h: one thread reads ever larger working sets, to see where each level of cache ends. */
#pragma once

#include "probe/team.h"

/* Appends RlSweepPoints from 4 KiB to `most_bytes`, which the arena of this team of one holds. */
void rl_sweep_measure(RlTeam *team, const RlStreamKernel *kernel, RlStreamFunction function,
                      size_t most_bytes, GArray *sweep);

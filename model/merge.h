/* merge.h: one run out of those of ranks that ran side by side.
 * Counts and the threads' times are summed; a scope's wall time is that of its slowest rank.
 * Regions match by name, functions and loops by module and address. A merged run can be merged
 * again, and memory grows with the different scopes plus the ranks, never with their product. */
#pragma once

#include "model/run.h"

typedef struct RlMerger RlMerger;

RlMerger *rl_merger_new(void);
void rl_merger_free(RlMerger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlMerger, rl_merger_free)

/* Takes `part`. The first one gives the command and the machine. */
void rl_merger_add(RlMerger *merger, RlRun *part);
/* Hands over the sum, or NULL if nothing was added. The merger can then only be freed. */
RlRun *rl_merger_finish(RlMerger *merger);

/* Sorts the run's ranks, lists those below `size` that it lacks as incomplete, and sets `nodes`. */
void rl_run_complete_ranks(RlRun *run, int size);

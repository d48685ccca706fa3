/* stints.h: how fast each function runs while counting, and so what its time would be natively.
 *
 * Time in a tracing window is replaced by the window's instructions at the function's speed in the
 * counting around it. From that goes what the counting code itself costs. */
#pragma once

#include "measure/instrument/collector/atlas.h"

/* Books `routine->fresh`, out of a sheet with `sheet_user_ns` in all. A change of speed or of loop
 * lengths starts a new phase. `telling` says of a window that it lasted long enough. Returns
 * whether the routine is busy and its phase still lacks such a window. */
bool rl_stints_add(RlRoutine *routine, uint32_t period, double sheet_user_ns, bool telling);

/* What `routine->fresh` would have taken while counting, or NAN if that is not known yet. */
double rl_stints_counting_ns(const RlRoutine *routine);

/* Once the run has ended: sets every stint's native share. */
void rl_stints_finish(GPtrArray *routines, double clock_ghz);

/* NULL if the routine was never sampled in that period and phase. */
const RlStint *rl_stints_find(const RlRoutine *routine, uint32_t period, uint32_t phase);

static inline bool rl_period_is_traced(uint32_t period)
{
    return period % 2;
}

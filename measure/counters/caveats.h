/* caveats.h: the notes and warnings that say how the counters measured, and how far to trust them.
 */
#pragma once

#include "measure/counters/shares.h"

/* Of the totals. If `alone`, no other engine makes up for what the counters lack. */
void rl_caveats_of_counting(const RlPmuPlan *plan, const RlEstimate *totals, const RlScope *counted,
                            bool alone, RlRun *run);

void rl_caveats_of_sampling(const RlProfile *profile, double coverage, RlRun *run);

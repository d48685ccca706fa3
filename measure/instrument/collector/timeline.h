/* timeline.h: the run on the clock that it would have had without us.
 *
 * At each instant, the native clock runs slower than the real one by the share of the working
 * threads' time that is ours. So while all threads wait it runs at full speed, and a thread that
 * waits for a slowed one has its wait shortened with it. */
#pragma once

#include "measure/instrument/collector/account.h"

/* Sorts `moments` by their starts and returns an RlNativeMoment for each. `is_waiting` says
 * whether time at a site is only spinning. */
GArray *rl_timeline_build(GArray *moments, bool (*is_waiting)(const RlSite *site, void *data),
                          void *data);

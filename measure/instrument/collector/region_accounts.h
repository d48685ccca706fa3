/* region_accounts.h: the regions' scopes, from what was counted in each context.
 *
 * A region's time is read from the cycle counter at its markers, so even a brief one has it. The
 * samples that fall inside say how much of that is ours, and how far its threads overlapped. */
#pragma once

#include "measure/instrument/collector/account.h"

typedef struct RlRegionAccounts RlRegionAccounts;

/* Adds a scope to the run for each region that was entered, and the warnings about markers. */
RlRegionAccounts *rl_region_accounts_open(const RlCollection *collection, RlRun *run);

/* Appends the RlAccounts that work in `context` belongs to. */
void rl_region_accounts_find(RlRegionAccounts *regions, uint32_t context, GPtrArray *found);
/* For each moment, in order, besides adding it to those. */
void rl_region_accounts_time(RlRegionAccounts *regions, const RlMoment *moment,
                             const RlNativeMoment *native);

/* Writes the figures, and frees `regions`. */
void rl_region_accounts_close(RlRegionAccounts *regions, const RlAccount *program);

/* search.h: finds the roofs of one team.
 * Heats thin out each roof's kernels. The finalists then run in rounds until the time is up, so
 * that the trials of every roof are spread over all of it. A roof is its best trial, and its
 * spread is how far the median round falls below that. */
#pragma once

#include "probe/catalog.h"
#include "probe/team.h"

typedef struct RlSearch RlSearch;

/* Borrows its arguments. Searches of one catalog take turns, and later ones learn from earlier. */
RlSearch *rl_search_new(RlCatalog *catalog, const RlCode *code, const RlTeamPlan *plan);
void rl_search_free(RlSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlSearch, rl_search_free)

/* Ends near `deadline`, but not before every roof has a figure. Running again can only raise the
 * roofs. Calls `tick` between trials, several times a second. */
void rl_search_run(RlSearch *search, RlTeam *team, double deadline, void (*tick)(void *data),
                   void *data);

void rl_search_append_roofs(const RlSearch *search, RlMachine *machine);
double rl_search_clock_ghz(const RlSearch *search);

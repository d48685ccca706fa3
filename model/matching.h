/* matching.h: which scope of one run is which of another, across rebuilds. */
#pragma once

#include "model/run.h"

/* Maps regions, functions and loops of `before` to those of `after`, one to one. A scope with no
 * counterpart is absent. The caller frees the table. */
GHashTable *rl_match_scopes(const RlRun *before, const RlRun *after);

/* selection.h: which scopes of a run to show. */
#pragma once

#include "model/run.h"

/* All zero is the default: the few scopes that matter. */
typedef struct {
    unsigned kinds;  /* bits by RlScopeKind; 0 lets the other fields decide */
    char **patterns; /* names, which may hold * and ?; NULL for any */
    guint top;       /* at most this many; 0 for the default */
    bool inclusive;  /* functions with all that they call */
} RlSelection;

bool rl_selection_is_default(const RlSelection *selection);

/* The chosen RlScope pointers, the most important first, borrowed from the run. `left_out`, which
 * may be NULL, gets the number that only the limit kept out. The caller frees the array. */
GPtrArray *rl_selection_apply(const RlSelection *selection, const RlRun *run, guint *left_out);

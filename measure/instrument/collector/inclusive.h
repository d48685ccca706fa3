/* inclusive.h: a function's figures with all that it calls.
 *
 * Calls are counted, but not what each one cost. So a callee with several callers is shared among
 * them by their numbers of calls, and figures that rest on such a share are marked as estimated. */
#pragma once

#include "measure/instrument/collector/outline.h"

/* Sets `inclusive` in the scope of each function whose callees matter. */
void rl_inclusive_fill(GHashTable *outlines, const GPtrArray *list, const RlAccount *program,
                       const RlSegment *segment);

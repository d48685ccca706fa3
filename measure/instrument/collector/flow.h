/* flow.h: the counts of a fragment's blocks and edges, from the few counters that it has. */
#pragma once

#include "measure/instrument/collector/ledger.h"

typedef struct {
    int64_t blocks[RL_MAX_FRAGMENT_BLOCKS];
    int64_t edges[3 * RL_MAX_FRAGMENT_BLOCKS];
} RlFlowCounts;

/* `stops` are those in this fragment. Returns false if the counts cannot all be right, as after a
 * kill in the middle of the fragment; none is then left negative. A counter that has reached
 * `impossible_count` was overwritten. */
bool rl_flow_solve(const RlFragment *fragment, const uint64_t *counters, const RlStop *stops,
                   uint32_t stop_count, uint64_t impossible_count, RlFlowCounts *counts);

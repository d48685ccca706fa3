/* copies.h: which cycles of the machine code are copies of one source loop.
 * A set of copies goes by the index of one of them, its leader. */
#pragma once

#include "measure/symbols/flow_graph.h"
#include "measure/symbols/source.h"

typedef struct {
    const RlFlowGraph *graph;
    int *towards_leader; /* for each cycle: itself, or another of its set */
    int *of_step;        /* for each step: a cycle of the innermost set that holds it, or -1 */
} RlCopies;

/* With NULL for `positions`, every cycle is a set of its own. */
RlCopies *rl_copies_find(const RlFlowGraph *graph, const RlPositions *positions);
void rl_copies_free(RlCopies *copies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlCopies, rl_copies_free)

/* Both give -1 for none, and the first takes it too. */
int rl_copies_leader(const RlCopies *copies, int cycle);
int rl_copies_parent(const RlCopies *copies, int leader);

/* flow_graph.h: one function's basic blocks, and the cycles among them.
 *
 * The targets of indirect jumps are not known. So one extra block, the switchboard, stands between
 * all such jumps and all blocks that ran more often than their other edges explain. */
#pragma once

#include "measure/symbols/loops.h"

typedef struct {
    int to;
    bool back;     /* to the header of a cycle, from inside it */
    int64_t count; /* without counts, every edge has 1 */
} RlEdge;

typedef struct {
    int first_step, step_count; /* the switchboard has no steps */
    int first_edge, edge_count;
    int64_t executions; /* without counts, the number of ways to get here */
    int cycle;          /* its innermost, or -1 */
} RlBlock;

/* A loop of the machine code. */
typedef struct {
    int parent; /* lower than its own index, or -1 */
    int header;
    int first_member, member_count; /* its blocks, with those of the cycles inside it */
    int64_t entries, iterations, repeats;
} RlCycle;

typedef struct {
    const RlStep *steps;
    int step_count;
    bool counted;

    int block_count;
    int switchboard; /* -1 without indirect jumps */
    RlBlock *blocks;
    RlEdge *edges;

    GArray *cycles; /* RlCycle */
    int *members;   /* all blocks, so ordered that each cycle's stand together */
} RlFlowGraph;

/* Keeps `steps`, of which there is at least one. */
RlFlowGraph *rl_flow_graph_new(RlModule *module, const RlStep *steps, int count, bool counted);
void rl_flow_graph_free(RlFlowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlFlowGraph, rl_flow_graph_free)

void rl_flow_graph_find_cycles(RlFlowGraph *graph);
bool rl_cycle_holds(const RlFlowGraph *graph, int cycle, int block);

static inline RlCycle *rl_cycle(const RlFlowGraph *graph, int index)
{
    return &g_array_index(graph->cycles, RlCycle, index);
}

#define RL_FOR_EACH_EDGE(edge, graph, block)                                                       \
    for (RlEdge * (edge) = (graph)->edges + (graph)->blocks[block].first_edge,                     \
                  *end_ = (edge) + (graph)->blocks[block].edge_count;                              \
         (edge) < end_; (edge)++)

#include "measure/instrument/collector/flow.h"

enum { MAX_NODES = 1 + 2 * RL_MAX_FRAGMENT_BLOCKS, MAX_ARCS = 4 * RL_MAX_FRAGMENT_BLOCKS };

/* Node 0 is the outside; each block is an arc from its top to its bottom. */
typedef struct {
    uint16_t from, to;
    int64_t *count;
} Arc;

typedef struct {
    Arc arcs[MAX_ARCS];
    int arc_count;
    int64_t surplus[MAX_NODES]; /* known inflow less known outflow */
    uint16_t open_arcs[MAX_NODES];
    uint16_t open_sum[MAX_NODES]; /* of their indices, by XOR: the last one, when one is left */
    uint64_t impossible_count;
    bool sound;
} Network;

static void add_arc(Network *network, Arc arc, bool known, uint64_t count)
{
    if (!known) {
        *arc.count = 0;
        network->open_arcs[arc.from]++;
        network->open_arcs[arc.to]++;
        network->open_sum[arc.from] ^= network->arc_count;
        network->open_sum[arc.to] ^= network->arc_count;
        network->arcs[network->arc_count++] = arc;
        return;
    }
    network->sound &= count < network->impossible_count;
    *arc.count = count < network->impossible_count ? count : 0;
    network->surplus[arc.from] -= *arc.count;
    network->surplus[arc.to] += *arc.count;
}

/* The unknown arcs form a tree, so there is always a node with just one, which must balance it. */
static void prune_from(Network *network, int node)
{
    while (node != 0 && network->open_arcs[node] == 1) {
        int index = network->open_sum[node];
        const Arc *arc = &network->arcs[index];
        int other = arc->from == node ? arc->to : arc->from;
        int64_t count = arc->from == node ? network->surplus[node] : -network->surplus[node];

        network->sound &= count >= 0;
        *arc->count = MAX(count, 0);
        network->surplus[other] += network->surplus[node];
        network->open_arcs[node] = 0;
        network->open_arcs[other]--;
        network->open_sum[other] ^= index;
        node = other;
    }
}

bool rl_flow_solve(const RlFragment *fragment, const uint64_t *counters, const RlStop *stops,
                   uint32_t stop_count, uint64_t impossible_count, RlFlowCounts *counts)
{
    static _Thread_local Network network;
    const RlEdgeRecord *edges = rl_fragment_edges(fragment);
    int nodes = 1 + 2 * fragment->block_count;

    network.arc_count = 0;
    network.impossible_count = impossible_count;
    network.sound = true;
    for (int node = 0; node < nodes; node++)
        network.surplus[node] = network.open_arcs[node] = network.open_sum[node] = 0;

    for (int index = 0; index < fragment->block_count; index++) {
        const RlLedgerBlock *block = &fragment->blocks[index];
        uint64_t count = counters[block->counter];

        add_arc(&network, (Arc){1 + 2 * index, 2 + 2 * index, &counts->blocks[index]},
                block->counter, block->step ? count / block->step : count);
    }
    for (int index = 0; index < fragment->edge_count; index++) {
        RlEdgeRecord edge = edges[index];

        add_arc(&network,
                (Arc){edge.from == RL_OUTSIDE ? 0 : 2 + 2 * edge.from,
                      edge.to == RL_OUTSIDE ? 0 : 1 + 2 * edge.to, &counts->edges[index]},
                edge.counter, counters[edge.counter]);
    }
    for (const RlStop *stop = stops; stop < stops + stop_count; stop++)
        network.surplus[1 + 2 * (stop->block - fragment->first_block) + (stop->counted != 0)]--;
    for (int node = 1; node < nodes && network.arc_count; node++)
        prune_from(&network, node);
    return network.sound;
}

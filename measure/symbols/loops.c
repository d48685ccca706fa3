/* From steps to loops: blocks, then cycles, then sets of copies, each of which is one loop. */
#include "measure/symbols/copies.h"
#include "measure/symbols/loop_statement.h"

enum { NONE = -1, UNDECIDED = -2 };

typedef struct {
    RlModule *module;
    const RlFlowGraph *graph;
    const RlPositions *positions;
    const RlCopies *copies;
    GPtrArray *sets; /* for each cycle that leads a set, a GArray of the set's cycles */
    int *loop_of;    /* for each leader, its loop; if it is left out, the loop around it */
    RlLoopForest *forest;
} Forester;

/* Marks the blocks that run after these cycles' headers, before any cycle starts over. */
static bool *blocks_after(const RlFlowGraph *graph, const GArray *cycles)
{
    bool *reached = g_new0(bool, graph->block_count);
    g_autofree int *pending = g_new(int, graph->block_count + cycles->len);
    int count = 0;

    for (guint i = 0; i < cycles->len; i++)
        pending[count++] = rl_cycle(graph, g_array_index(cycles, int, i))->header;
    while (count) {
        int block = pending[--count];

        RL_FOR_EACH_EDGE (edge, graph, block) {
            if (edge->count && !edge->back && !reached[edge->to]) {
                reached[edge->to] = true;
                pending[count++] = edge->to;
            }
        }
    }
    return reached;
}

/* A remainder continues the entry of its vector body; versions are entered in each other's place.
 */
static int64_t count_entries(const RlFlowGraph *graph, const GArray *cycles)
{
    g_autofree bool *follows = cycles->len > 1 ? blocks_after(graph, cycles) : NULL;
    int64_t of_first_copies = 0, most = 0;

    for (guint i = 0; i < cycles->len; i++) {
        const RlCycle *cycle = rl_cycle(graph, g_array_index(cycles, int, i));

        if (follows && !follows[cycle->header])
            of_first_copies += cycle->entries;
        most = MAX(most, cycle->entries);
    }
    return MAX(of_first_copies, most);
}

static uint64_t header_address(const RlFlowGraph *graph, const RlCycle *cycle)
{
    int block = cycle->header;

    for (int i = 0; i < cycle->member_count && cycle->header == graph->switchboard; i++)
        block = MIN(block, graph->members[cycle->first_member + i]);
    return graph->steps[graph->blocks[block].first_step].address;
}

/* A cycle that never repeated is mostly a retry that was not needed. But an innermost one may be a
 * vector body that is as wide as its loop is long. */
static bool did_loop(const RlFlowGraph *graph, int index)
{
    bool innermost =
        index + 1 == (int)graph->cycles->len || rl_cycle(graph, index + 1)->parent != index;

    return rl_cycle(graph, index)->repeats || (innermost && rl_cycle(graph, index)->iterations > 1);
}

/* Returns the index of the new loop, or `parent` if none of these cycles did loop. */
static int add_loop(Forester *forester, const GArray *cycles, int parent)
{
    const RlFlowGraph *graph = forester->graph;
    const RlCycle *busiest = rl_cycle(graph, g_array_index(cycles, int, 0));
    int64_t iterations = 0;
    bool looped = false;

    for (guint i = 0; i < cycles->len; i++) {
        const RlCycle *cycle = rl_cycle(graph, g_array_index(cycles, int, i));

        iterations += cycle->iterations;
        looped |= did_loop(graph, g_array_index(cycles, int, i));
        if (graph->counted && cycle->iterations > busiest->iterations)
            busiest = cycle;
    }
    if (!looped)
        return parent;

    RlLoop *loop = &forester->forest->loops[forester->forest->count];
    *loop = (RlLoop){parent, header_address(graph, busiest)};
    if (graph->counted) {
        loop->entries = count_entries(graph, cycles);
        loop->iterations = iterations;
    }
    if (forester->positions)
        rl_loop_find_statement(loop, forester->module, graph, forester->positions, cycles);
    return forester->forest->count++;
}

/* Adds the cycle's loop on first use, after the loops around it. */
static int loop_of(Forester *forester, int cycle)
{
    int leader = rl_copies_leader(forester->copies, cycle);

    if (leader == NONE)
        return NONE;
    if (forester->loop_of[leader] == UNDECIDED) {
        int parent = loop_of(forester, rl_copies_parent(forester->copies, leader));

        forester->loop_of[leader] = add_loop(forester, forester->sets->pdata[leader], parent);
    }
    return forester->loop_of[leader];
}

static void fill_forest(RlLoopForest *forest, RlModule *module, const RlFlowGraph *graph,
                        bool with_source)
{
    int cycle_count = graph->cycles->len;
    g_autoptr(RlPositions) positions =
        with_source ? rl_positions_read(module, graph->steps, graph->step_count) : NULL;
    g_autoptr(RlCopies) copies = rl_copies_find(graph, positions);
    g_autoptr(GPtrArray) sets = g_ptr_array_new_full(cycle_count, (GDestroyNotify)g_array_unref);
    g_autofree int *loops = g_new(int, cycle_count);
    Forester forester = {module, graph, positions, copies, sets, loops, forest};

    for (int i = 0; i < cycle_count; i++) {
        g_ptr_array_add(sets, g_array_new(false, false, sizeof(int)));
        loops[i] = UNDECIDED;
    }
    for (int i = 0; i < cycle_count; i++)
        g_array_append_val(sets->pdata[rl_copies_leader(copies, i)], i);

    forest->loops = g_new(RlLoop, cycle_count);
    for (int i = 0; i < graph->step_count; i++)
        forest->innermost[i] = loop_of(&forester, copies->of_step[i]);
}

static bool may_cycle(const RlStep *steps, int count)
{
    for (const RlStep *step = steps; step < steps + count; step++) {
        bool direct = step->flow == RL_FLOW_BRANCH || step->flow == RL_FLOW_JUMP;

        if (step->flow == RL_FLOW_JUMP_INDIRECT ||
            (direct && step->target <= step->address && step->target >= steps->address))
            return true;
    }
    return false;
}

static bool any_did_loop(const RlFlowGraph *graph)
{
    for (guint i = 0; i < graph->cycles->len; i++)
        if (did_loop(graph, i))
            return true;
    return false;
}

RlLoopForest *rl_loops_find(RlModule *module, const RlStep *steps, int count, RlLoopFlags flags)
{
    RlLoopForest *forest = g_new0(RlLoopForest, 1);

    forest->innermost = g_new(int, count);
    for (int i = 0; i < count; i++)
        forest->innermost[i] = NONE;
    if (count == 0 || !may_cycle(steps, count))
        return forest;

    g_autoptr(RlFlowGraph) graph =
        rl_flow_graph_new(module, steps, count, flags & RL_LOOPS_COUNTED);
    rl_flow_graph_find_cycles(graph);
    if (any_did_loop(graph))
        fill_forest(forest, module, graph, flags & RL_LOOPS_WITH_SOURCE);
    return forest;
}

void rl_loop_forest_free(RlLoopForest *forest)
{
    if (!forest)
        return;
    g_free(forest->innermost);
    g_free(forest->loops);
    g_free(forest);
}

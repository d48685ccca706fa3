/* The jumps that repeat or leave a loop come from its condition, or from a break in its body.
 * So the loop statement is the first of their lines, in the function that holds the whole loop. */
#include "measure/symbols/loop_statement.h"

static int depth_of(const RlInlining *inlining)
{
    return inlining ? inlining->depth : 0;
}

static bool is_inside(const RlInlining *inner, const RlInlining *outer)
{
    while (depth_of(inner) > depth_of(outer))
        inner = inner->caller;
    return !outer || (inner && inner->key == outer->key);
}

/* The line of `outer` that the position is on, or is called from. */
static RlSourceLine line_within(const RlPosition *position, const RlInlining *outer)
{
    RlSourceLine source = position->source;

    for (const RlInlining *at = position->inlining; depth_of(at) > depth_of(outer); at = at->caller)
        source = at->call;
    return source;
}

static bool controls(const RlFlowGraph *graph, int cycle, int block)
{
    if (graph->blocks[block].cycle != cycle)
        return false;
    RL_FOR_EACH_EDGE (edge, graph, block)
        if (edge->to == rl_cycle(graph, cycle)->header || !rl_cycle_holds(graph, cycle, edge->to))
            return true;
    return false;
}

/* Gathers the known positions of a cycle's steps, and apart from them those of its controls. */
static void gather(const RlFlowGraph *graph, const RlPositions *positions, int index,
                   GPtrArray *body, GPtrArray *branches)
{
    const RlCycle *cycle = rl_cycle(graph, index);

    for (int i = 0; i < cycle->member_count; i++) {
        int member = graph->members[cycle->first_member + i];
        const RlBlock *block = &graph->blocks[member];

        for (int k = 0; k < block->step_count; k++) {
            RlPosition *position = &positions->of_step[block->first_step + k];

            if (position->line_key)
                g_ptr_array_add(body, position);
            if (position->line_key && k == block->step_count - 1 && controls(graph, index, member))
                g_ptr_array_add(branches, position);
        }
    }
}

static guint count_inside(const GPtrArray *positions, const RlInlining *inlining)
{
    guint count = 0;

    for (guint i = 0; i < positions->len; i++)
        count += is_inside(((RlPosition *)positions->pdata[i])->inlining, inlining);
    return count;
}

void rl_loop_find_statement(RlLoop *loop, RlModule *module, const RlFlowGraph *graph,
                            const RlPositions *positions, const GArray *cycles)
{
    g_autoptr(GPtrArray) body = g_ptr_array_new();
    g_autoptr(GPtrArray) branches = g_ptr_array_new();

    for (guint i = 0; i < cycles->len; i++)
        gather(graph, positions, g_array_index(cycles, int, i), body, branches);
    const GPtrArray *candidates = branches->len ? branches : body;
    if (!candidates->len)
        return;

    /* Not all of the body: reloads of the caller's values keep the caller's positions. */
    const RlInlining *holder = ((RlPosition *)candidates->pdata[0])->inlining;
    while (count_inside(candidates, holder) < candidates->len ||
           3 * count_inside(body, holder) < 2 * body->len)
        holder = holder->caller;

    for (guint i = 0; i < candidates->len; i++) {
        RlSourceLine source = line_within(candidates->pdata[i], holder);

        if (!loop->source.file ||
            (source.line < loop->source.line && g_strcmp0(source.file, loop->source.file) == 0))
            loop->source = source;
    }
    if (holder)
        loop->inlined_from = rl_inlining_name(module, holder);
}

#include "measure/symbols/flow_graph.h"

static bool jumps_directly(const RlStep *step)
{
    return step->flow == RL_FLOW_BRANCH || step->flow == RL_FLOW_JUMP;
}

static int target_of(const RlFlowGraph *graph, int step)
{
    const RlStep *from = &graph->steps[step];

    return jumps_directly(from) ? rl_steps_index(graph->steps, graph->step_count, from->target)
                                : -1;
}

/* Not always step + 1: code can jump into the middle of an instruction, past a prefix. */
static int successor_of(const RlFlowGraph *graph, int step)
{
    const RlStep *from = &graph->steps[step];
    uint64_t end = from->address + from->length;

    if (!rl_flow_continues(from->flow))
        return -1;
    if (step + 1 < graph->step_count && from[1].address == end)
        return step + 1;
    return rl_steps_index(graph->steps, graph->step_count, end);
}

/* Returns each step's block. */
static int *split_into_blocks(RlFlowGraph *graph)
{
    const RlStep *steps = graph->steps;
    g_autofree bool *leads = g_new0(bool, graph->step_count + 1);
    int *block_of = g_new(int, graph->step_count);

    leads[0] = true;
    for (int i = 0; i < graph->step_count; i++) {
        int target = target_of(graph, i), successor = successor_of(graph, i);

        if (target >= 0)
            leads[target] = true;
        if (successor != i + 1 || steps[i].flow == RL_FLOW_BRANCH ||
            steps[i].executions != steps[i + 1].executions) {
            leads[i + 1] = true;
            leads[MAX(successor, 0)] = true;
        }
    }
    for (int i = 0; i < graph->step_count; i++) {
        graph->block_count += leads[i];
        block_of[i] = graph->block_count - 1;
    }
    graph->blocks = g_new0(RlBlock, graph->block_count + 1);
    for (int i = 0; i < graph->step_count; i++) {
        RlBlock *block = &graph->blocks[block_of[i]];

        if (leads[i])
            *block = (RlBlock){i, .executions = steps[i].executions, .cycle = -1};
        block->step_count++;
    }
    return block_of;
}

static void add_edge(RlFlowGraph *graph, int from, int to, int64_t count, int64_t *inflow)
{
    RlBlock *block = &graph->blocks[from];

    count = graph->counted ? MAX(count, 0) : 1;
    graph->edges[block->first_edge + block->edge_count++] = (RlEdge){to, .count = count};
    inflow[to] += count;
}

static int last_step(const RlFlowGraph *graph, int block)
{
    return graph->blocks[block].first_step + graph->blocks[block].step_count - 1;
}

static bool may_not_return(const RlFlowGraph *graph, const RlStep *step)
{
    return graph->counted && (step->flow == RL_FLOW_CALL || step->flow == RL_FLOW_CALL_INDIRECT ||
                              step->flow == RL_FLOW_SYSTEM_CALL);
}

/* Edges that were never taken stay in: they make a loop of a copy that ran only once. */
static void add_direct_edges(RlFlowGraph *graph, const int *block_of, int64_t *inflow)
{
    for (int block = 0; block < graph->block_count; block++) {
        int last = last_step(graph, block);
        const RlStep *step = &graph->steps[last];
        int target = target_of(graph, last), successor = successor_of(graph, last);
        int64_t taken = step->flow == RL_FLOW_BRANCH ? step->taken
                        : step->flow == RL_FLOW_JUMP ? step->executions
                                                     : 0;

        graph->blocks[block].first_edge = 2 * block;
        if (target >= 0)
            add_edge(graph, block, block_of[target], taken, inflow);
        if (successor >= 0 && !may_not_return(graph, step))
            add_edge(graph, block, block_of[successor], step->executions - taken, inflow);
    }
    /* A call returned only as often as the other ways to the next block leave unexplained. */
    for (int block = 0; block < graph->block_count; block++) {
        int last = last_step(graph, block), successor = successor_of(graph, last);

        if (successor < 0 || !may_not_return(graph, &graph->steps[last]))
            continue;
        int next = block_of[successor];
        int64_t unexplained = graph->blocks[next].executions - inflow[next];
        if (unexplained > 0)
            add_edge(graph, block, next, MIN(unexplained, graph->steps[last].executions), inflow);
    }
}

static bool is_called(RlModule *module, uint64_t address)
{
    const RlPiece *piece = rl_module_piece(module, address);

    return piece->start == address && piece->kind != RL_PIECE_COLD;
}

static void add_switchboard(RlFlowGraph *graph, RlModule *module, int64_t *inflow)
{
    int board = graph->block_count;

    for (int block = 0; block < board; block++) {
        const RlStep *step = &graph->steps[last_step(graph, block)];

        if (step->flow == RL_FLOW_JUMP_INDIRECT) {
            graph->switchboard = board;
            add_edge(graph, block, board, step->executions, inflow);
        }
    }
    if (graph->switchboard < 0)
        return;
    graph->blocks[graph->block_count++] =
        (RlBlock){.first_edge = 2 * board, .executions = inflow[board], .cycle = -1};
    for (int block = 1; block < board; block++) {
        int64_t unexplained =
            (graph->counted ? graph->blocks[block].executions : 1) - inflow[block];

        if (unexplained > 0 &&
            !is_called(module, graph->steps[graph->blocks[block].first_step].address))
            add_edge(graph, board, block, unexplained, inflow);
    }
}

RlFlowGraph *rl_flow_graph_new(RlModule *module, const RlStep *steps, int count, bool counted)
{
    RlFlowGraph *graph = g_new(RlFlowGraph, 1);

    *graph = (RlFlowGraph){steps, count, counted, .switchboard = -1,
                           .cycles = g_array_new(false, false, sizeof(RlCycle))};
    g_autofree int *block_of = split_into_blocks(graph);
    g_autofree int64_t *inflow = g_new0(int64_t, graph->block_count + 1);

    /* Two out of each block, and one into it from the switchboard. */
    graph->edges = g_new(RlEdge, 3 * graph->block_count);
    add_direct_edges(graph, block_of, inflow);
    add_switchboard(graph, module, inflow);
    for (int block = 0; block < graph->block_count && !counted; block++)
        graph->blocks[block].executions = inflow[block] + (block == 0);
    return graph;
}

void rl_flow_graph_free(RlFlowGraph *graph)
{
    g_free(graph->members);
    g_array_unref(graph->cycles);
    g_free(graph->edges);
    g_free(graph->blocks);
    g_free(graph);
}

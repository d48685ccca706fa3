/* Finds nested cycles by peeling: each strongly connected set of blocks is a cycle, its header is
 * where most control enters it, and the sets that remain without that header are the cycles inside
 * it. Unlike dominators, this also copes with a cycle that has several ways in. */
#include "measure/symbols/flow_graph.h"

enum { DEEPEST_NESTING = 32 }; /* bounds the time that a tangle of gotos can take */
enum { OUTSIDE = -1, UNSEEN = 0 };

/* A stretch of the graph's `members`. */
typedef struct {
    int first, count;
} Set;

/* For each block. The first three are those of Tarjan's algorithm. */
typedef struct {
    int order, lowest, next_edge;
    int64_t inner_inflow;
    const int *weighed_with; /* the first member of the cycle that was last weighed with it */
} Mark;

/* Reorders `set` so that each strongly connected part stands together, and returns the parts. */
static GArray *split_connected(RlFlowGraph *graph, Mark *marks, Set set)
{
    GArray *parts = g_array_new(false, false, sizeof(Set));
    g_autofree int *roots = g_memdup2(graph->members + set.first, set.count * sizeof(int));
    g_autofree int *path = g_new(int, set.count);
    g_autofree int *waiting = g_new0(int, set.count);
    int path_length = 0, waiting_count = 0, seen = 0, placed = set.first;

    for (int i = 0; i < set.count; i++)
        marks[roots[i]] = (Mark){UNSEEN};
    for (int i = 0; i < set.count; i++) {
        if (marks[roots[i]].order == UNSEEN)
            path[path_length++] = roots[i];
        while (path_length) {
            int block = path[path_length - 1];
            Mark *mark = &marks[block];

            if (mark->order == UNSEEN) {
                mark->order = mark->lowest = ++seen;
                waiting[waiting_count++] = block;
            }
            if (mark->next_edge < graph->blocks[block].edge_count) {
                int to = graph->edges[graph->blocks[block].first_edge + mark->next_edge].to;

                if (marks[to].order == UNSEEN) {
                    path[path_length++] = to; /* the edge is looked at again on the way back */
                    continue;
                }
                if (marks[to].order != OUTSIDE)
                    mark->lowest = MIN(mark->lowest, marks[to].lowest);
                mark->next_edge++;
                continue;
            }
            path_length--;
            if (mark->lowest < mark->order)
                continue;
            Set part = {placed};
            for (; mark->order != OUTSIDE; part.count++) {
                graph->members[placed] = waiting[--waiting_count];
                marks[graph->members[placed++]].order = OUTSIDE;
            }
            g_array_append_val(parts, part);
        }
    }
    return parts;
}

static bool is_cyclic(const RlFlowGraph *graph, Set part)
{
    int block = graph->members[part.first];

    RL_FOR_EACH_EDGE (edge, graph, block)
        if (edge->to == block)
            return true;
    return part.count > 1;
}

static int64_t entries_at(const RlFlowGraph *graph, const Mark *marks, int block)
{
    return MAX(graph->blocks[block].executions - marks[block].inner_inflow, 0);
}

/* Sets the cycle's header and entries. */
static void weigh_entries(const RlFlowGraph *graph, Mark *marks, RlCycle *cycle)
{
    const int *members = graph->members + cycle->first_member;

    for (int i = 0; i < cycle->member_count; i++) {
        marks[members[i]].inner_inflow = 0;
        marks[members[i]].weighed_with = members;
    }
    for (int i = 0; i < cycle->member_count; i++)
        RL_FOR_EACH_EDGE (edge, graph, members[i])
            marks[edge->to].inner_inflow += edge->count;

    cycle->header = members[0];
    for (int i = 0; i < cycle->member_count; i++) {
        int64_t here = entries_at(graph, marks, members[i]);
        int64_t most = entries_at(graph, marks, cycle->header);

        cycle->entries += here;
        if (here > most || (here == most && members[i] < cycle->header))
            cycle->header = members[i];
    }
    cycle->entries = MAX(cycle->entries, 1);
}

/* Two switches in a row look like a cycle, since the second seems to lead to the cases of the
 * first. An interpreter's dispatch looks the same, but there one jump runs many times per entry. */
static bool is_made_by_switchboard(const RlFlowGraph *graph, const Mark *marks,
                                   const RlCycle *cycle)
{
    bool entered_there = false, repeats = false;

    for (int i = 0; i < cycle->member_count; i++) {
        int block = graph->members[cycle->first_member + i];

        entered_there |= block == graph->switchboard && entries_at(graph, marks, block) > 0;
        RL_FOR_EACH_EDGE (edge, graph, block)
            repeats |= edge->to == graph->switchboard && edge->count > cycle->entries;
    }
    return entered_there && !repeats;
}

static bool header_may_exit(const RlFlowGraph *graph, int index)
{
    int header = rl_cycle(graph, index)->header;
    const RlBlock *block = &graph->blocks[header];

    RL_FOR_EACH_EDGE (edge, graph, header)
        if (!rl_cycle_holds(graph, index, edge->to))
            return true;
    /* The side of a branch that never ran may be the way out. */
    return block->step_count && block->edge_count < 2 &&
           graph->steps[block->first_step + block->step_count - 1].flow == RL_FLOW_BRANCH;
}

/* A compiler may copy the first test of a loop's body to its end, and so give the loop a second
 * way round. That one looks like an inner cycle, but each of its rounds passes the loop's own exit
 * test, and all that it leads to is the loop's end or its next round. */
static bool is_second_way_round(const RlFlowGraph *graph, const Mark *marks, const RlCycle *cycle)
{
    const int *members = graph->members + cycle->first_member;
    int64_t exit_tests = 0;

    if (cycle->parent < 0 || header_may_exit(graph, cycle->parent))
        return false;
    for (int i = 0; i < cycle->member_count; i++) {
        RL_FOR_EACH_EDGE (edge, graph, members[i]) {
            if (!rl_cycle_holds(graph, cycle->parent, edge->to))
                exit_tests += graph->blocks[members[i]].executions;
            else if (!edge->back && marks[edge->to].weighed_with != members)
                return false;
        }
    }
    return graph->counted ? exit_tests >= MAX(cycle->repeats, 1) : exit_tests > 0;
}

/* Marks the edges that close the cycle, and returns how often they were taken. */
static int64_t close_cycle(const RlFlowGraph *graph, const RlCycle *cycle)
{
    int64_t repeats = 0;

    for (int i = 0; i < cycle->member_count; i++) {
        RL_FOR_EACH_EDGE (edge, graph, graph->members[cycle->first_member + i]) {
            if (edge->to == cycle->header) {
                edge->back = true;
                repeats += edge->count;
            }
        }
    }
    return repeats;
}

/* A header that only tests the condition runs once more than the body. One that is most of the
 * cycle is the body, which compilers also enter in the middle. */
static int64_t count_iterations(const RlFlowGraph *graph, int index)
{
    const RlCycle *cycle = rl_cycle(graph, index);
    const RlBlock *header = &graph->blocks[cycle->header];
    int64_t iterations = header->executions;
    int step_count = 0;

    for (int i = 0; i < cycle->member_count; i++)
        step_count += graph->blocks[graph->members[cycle->first_member + i]].step_count;
    RL_FOR_EACH_EDGE (edge, graph, cycle->header)
        if (2 * header->step_count <= step_count && graph->blocks[edge->to].cycle != index)
            iterations -= edge->count;
    return iterations;
}

static Set without(RlFlowGraph *graph, Set set, int block)
{
    for (int i = set.first; i < set.first + set.count; i++) {
        if (graph->members[i] == block) {
            graph->members[i] = graph->members[set.first];
            graph->members[set.first] = block;
            break;
        }
    }
    return (Set){set.first + 1, set.count - 1};
}

static void peel(RlFlowGraph *graph, Mark *marks, Set set, int parent, int depth)
{
    if (set.count == 0 || depth == DEEPEST_NESTING)
        return;
    g_autoptr(GArray) parts = split_connected(graph, marks, set);

    /* Tarjan's algorithm finds the parts that run last first. */
    for (int i = parts->len - 1; i >= 0; i--) {
        Set part = g_array_index(parts, Set, i);
        RlCycle cycle = {parent, .first_member = part.first, .member_count = part.count};
        int index = graph->cycles->len;

        if (!is_cyclic(graph, part))
            continue;
        weigh_entries(graph, marks, &cycle);
        if (is_made_by_switchboard(graph, marks, &cycle)) {
            peel(graph, marks, without(graph, part, graph->switchboard), parent, depth);
            continue;
        }
        cycle.repeats = close_cycle(graph, &cycle);
        if (is_second_way_round(graph, marks, &cycle)) {
            RlCycle *loop = rl_cycle(graph, parent);

            loop->repeats += cycle.repeats;
            loop->iterations = loop->entries + loop->repeats;
            peel(graph, marks, without(graph, part, cycle.header), parent, depth + 1);
            continue;
        }
        g_array_append_val(graph->cycles, cycle);
        for (int k = 0; k < part.count; k++)
            graph->blocks[graph->members[part.first + k]].cycle = index;
        rl_cycle(graph, index)->iterations = count_iterations(graph, index);
        peel(graph, marks, without(graph, part, cycle.header), index, depth + 1);
    }
}

void rl_flow_graph_find_cycles(RlFlowGraph *graph)
{
    g_autofree Mark *marks = g_new0(Mark, graph->block_count);

    graph->members = g_new(int, graph->block_count);
    for (int block = 0; block < graph->block_count; block++)
        graph->members[block] = block;
    peel(graph, marks, (Set){0, graph->block_count}, -1, 0);
}

bool rl_cycle_holds(const RlFlowGraph *graph, int cycle, int block)
{
    int at = graph->blocks[block].cycle;

    while (at > cycle)
        at = rl_cycle(graph, at)->parent;
    return at == cycle;
}

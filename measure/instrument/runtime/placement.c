/* Chooses the counters of a hot fragment.
 *
 * What enters a block leaves it. So if the blocks and edges that have no counter form a spanning
 * tree, the collector can deduce their counts from the rest. We put the busiest ones in the tree.
 * A loop always needs a counter, but where a register steps by a constant, that register is one:
 * it is read on the way in and on the way out, and the loop's body stays as it was. */
#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/plan.h"

/* Each tick empties the register into the counter. These steps cannot wrap around in between. */
enum { MAX_STEP = UINT16_MAX, MAX_NARROW_STEP = 64 };

/* Relative costs of running a counter. */
enum { IN_BLOCK = 4, ON_EDGE = 5, ON_BRANCH = 12, WITH_LIVE_FLAGS = 8 };

typedef struct {
    uint16_t from, to; /* 0 is outside; then each block's top and bottom */
    uint64_t cost;
    uint32_t *counter;
} Arc;

static int top(int block)
{
    return block == RL_NOWHERE ? 0 : 1 + 2 * block;
}

static int bottom(int block)
{
    return 2 + 2 * block;
}

static bool can_count_steps(const RlOperation *operation)
{
    int32_t size = operation->step < 0 ? -operation->step : operation->step;

    return operation->stepped_register != RL_NO_REGISTER &&
           operation->stepped_register != RL_STACK_REGISTER &&
           size <= (operation->step_bits == 64 ? MAX_STEP : MAX_NARROW_STEP);
}

/* Any run of blocks will do, if nothing in it but one step writes the register. */
static void count_by_register(RlPlan *plan, int first, int last)
{
    uint32_t written = 0, written_again = 0;
    RlPlannedBlock *best = NULL;
    int best_at = 0;

    for (RlPlannedBlock *block = &plan->blocks[first]; block <= &plan->blocks[last]; block++) {
        if (rl_planned_leaves(block) || rl_planned_last(block)->does.flow == RL_FLOW_TRAP)
            return;
        for (int at = 0; at < block->count; at++) {
            written_again |= written & block->operations[at].registers_written;
            written |= block->operations[at].registers_written;
        }
    }
    for (RlPlannedBlock *block = &plan->blocks[first]; block <= &plan->blocks[last]; block++) {
        for (int at = 0; at < block->count; at++) {
            const RlOperation *operation = &block->operations[at];

            if (can_count_steps(operation) && !(written_again >> operation->stepped_register & 1) &&
                (!best || block->weight > best->weight)) {
                best = block;
                best_at = at;
            }
        }
    }
    /* Reading the register on the way out costs about as much as counting three rounds. */
    if (!best || best->weight < 3 * plan->blocks[last].fall.weight)
        return;
    best->step_at = best_at;
    best->counter = rl_plan_new_counter();
    for (int index = first; index <= last; index++)
        plan->blocks[index].loop = first;
}

/* The last block that branches back to the same place as `latch`, with no other loop between. */
static int last_latch(const RlPlan *plan, int latch)
{
    int last = latch;

    for (int index = latch + 1; index < plan->block_count; index++) {
        int to = plan->blocks[index].taken.to;

        if (to == RL_NOWHERE || to > index)
            continue;
        /* An outer loop can share the head; it runs far less often. */
        if (to != plan->blocks[latch].taken.to ||
            plan->blocks[index].taken.weight < plan->blocks[latch].taken.weight / 2)
            break;
        last = index;
    }
    return last;
}

static void find_innermost_loops(RlPlan *plan)
{
    int free_from = 0;

    for (int latch = 0; latch < plan->block_count; latch++) {
        const RlPlannedEdge *back = &plan->blocks[latch].taken;

        /* A rare jump back, as from an unlikely path to the main one, is no loop worth having. */
        if (back->to < free_from || back->to > latch ||
            (back->to < latch && back->weight < plan->blocks[back->to].weight / 8))
            continue;
        RlPlannedBlock *head = &plan->blocks[back->to];
        latch = last_latch(plan, latch);
        head->loop_bytes = plan->blocks[latch].fall.address - head->operations[0].address;
        count_by_register(plan, back->to, latch);
        free_from = latch + 1;
    }
}

static Arc edge_arc(int from, int to, RlPlannedEdge *edge, int cost)
{
    cost += rl_back_end_counts_cheaply(edge->flags_live) ? 0 : WITH_LIVE_FLAGS;
    return (Arc){from, to, (edge->weight + 1) * cost, &edge->counter};
}

static int list_arcs(RlPlan *plan, Arc *arcs)
{
    int count = 0;

    for (int index = 0; index < plan->block_count; index++) {
        RlPlannedBlock *block = &plan->blocks[index];
        int cost = IN_BLOCK + (rl_planned_cheap_place(block) == RL_NOWHERE ? WITH_LIVE_FLAGS : 0);

        if (!block->counter)
            arcs[count++] =
                (Arc){top(index), bottom(index), (block->weight + 1) * cost, &block->counter};
        arcs[count++] = edge_arc(0, top(index), &block->enter, ON_EDGE);
        if (block->fall.exists)
            arcs[count++] = edge_arc(bottom(index), top(block->fall.to), &block->fall, ON_EDGE);
        if (!block->taken.exists)
            continue;
        arcs[count++] = edge_arc(bottom(index), top(block->taken.to), &block->taken,
                                 block->fall.exists ? ON_BRANCH : ON_EDGE);
        /* A loop that ran once in the profile may run long later, so its way back is kept clear. */
        if (block->taken.to != RL_NOWHERE && block->taken.to <= index)
            arcs[count - 1].cost += (block->weight + 1) * (IN_BLOCK + 1);
    }
    return count;
}

static void sort_dearest_first(Arc *arcs, int count)
{
    for (int gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (int i = gap; i < count; i++) {
            Arc moved = arcs[i];
            int place = i;

            for (; place >= gap && arcs[place - gap].cost < moved.cost; place -= gap)
                arcs[place] = arcs[place - gap];
            arcs[place] = moved;
        }
    }
}

static int root_of(uint16_t *parents, int node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

void rl_plan_place_counters(RlPlan *plan)
{
    static Arc arcs[4 * RL_MAX_FRAGMENT_BLOCKS];
    uint16_t parents[1 + 2 * RL_MAX_FRAGMENT_BLOCKS];

    find_innermost_loops(plan);
    for (size_t node = 0; node < RL_COUNT_OF(parents); node++)
        parents[node] = node;
    /* There is no place for a counter after a call or a return. */
    for (int index = 0; index < plan->block_count; index++) {
        if (rl_planned_leaves(&plan->blocks[index]))
            parents[bottom(index)] = 0;
    }

    int count = list_arcs(plan, arcs);
    sort_dearest_first(arcs, count);
    for (const Arc *arc = arcs; arc < arcs + count; arc++) {
        int from = root_of(parents, arc->from), to = root_of(parents, arc->to);

        if (from == to)
            *arc->counter = rl_plan_new_counter();
        else
            parents[from] = to;
    }
}

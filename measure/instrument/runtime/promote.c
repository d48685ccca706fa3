/* Picks the blocks of a hot fragment: all that ran lately and are joined to a sampled block by
 * branches, jumps and returns from calls. That is most often the busy part of one function. */
#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/plan.h"
#include "measure/instrument/runtime/translate.h"

enum {
    MIN_EXECUTIONS = 64,
    SMALL_FRAGMENT_BLOCKS = 96,
    DETOURS_TO_RECONSIDER = 3,
    MAX_PROMOTIONS = 8, /* keeps neighbouring fragments from taking each other apart for ever */
};

typedef struct {
    const uint64_t *counters;
    RlMapping mapping;
    uint32_t blocks[RL_MAX_FRAGMENT_BLOCKS]; /* cold ones */
    int count;
    uint32_t hot_neighbour;
    bool takes_idle; /* blocks that have run, though not lately */
} Selection;

static uint64_t executions(const Selection *selection, uint32_t block)
{
    return selection->counters[rl_code.blocks[block].counter] + rl_code.blocks[block].past_weight;
}

static void consider(Selection *selection, uint32_t entry_index)
{
    const RlEntry *entry = &rl_code.entries[entry_index];

    if (!entry_index || entry->block == RL_NO_BLOCK || entry->address < selection->mapping.start ||
        entry->address >= selection->mapping.end || selection->count == RL_MAX_FRAGMENT_BLOCKS)
        return;
    if (entry->hot_block != RL_NO_BLOCK) {
        if (!selection->takes_idle && rl_code.blocks[entry->block].promotions < MAX_PROMOTIONS &&
            rl_code.blocks[entry->hot_block].fragment_blocks < RL_MAX_FRAGMENT_BLOCKS / 2)
            selection->hot_neighbour = entry->hot_block;
        return;
    }
    for (int i = 0; i < selection->count; i++) {
        if (selection->blocks[i] == entry->block)
            return;
    }
    /* A hook changes sheets, and flow must add up within each. */
    if ((executions(selection, entry->block) ||
         (selection->takes_idle && selection->count < SMALL_FRAGMENT_BLOCKS)) &&
        !rl_code.blocks[entry->block].after_hook)
        selection->blocks[selection->count++] = entry->block;
}

/* Not so for a block that only took a thread back in after a signal or a change of sheet. */
static bool is_jumped_to(const RlEntry *entry)
{
    return entry->first_link || entry->landing;
}

static void consider_neighbours(Selection *selection, const RlBlock *block)
{
    if (block->flow == RL_FLOW_BRANCH || block->flow == RL_FLOW_JUMP)
        consider(selection,
                 rl_code_entry(rl_block_end(block) + block->branch_distance, false, false));
    if (rl_flow_continues(block->flow))
        consider(selection, rl_code_entry(rl_block_end(block), false, false));

    for (uint32_t link = rl_code.entries[block->entry].first_link; link;
         link = rl_code.links[link].next) {
        uint32_t from = rl_code.links[link].from_block;

        if (from != RL_NO_BLOCK && is_jumped_to(&rl_code.entries[rl_code.blocks[from].entry]))
            consider(selection, rl_code.blocks[from].entry);
    }
}

static void sort_by_address(Selection *selection)
{
    for (int i = 1; i < selection->count; i++) {
        uint32_t moved = selection->blocks[i];
        int place = i;

        for (; place > 0 &&
               rl_code.blocks[selection->blocks[place - 1]].address > rl_code.blocks[moved].address;
             place--)
            selection->blocks[place] = selection->blocks[place - 1];
        selection->blocks[place] = moved;
    }
}

/* Cold blocks overlap, since one runs on through the start of the next. Hot ones are cut there. */
static void decode_blocks(const Selection *selection, RlPlan *plan)
{
    for (int i = 0; i < selection->count; i++) {
        RlBlock *cold = &rl_code.blocks[selection->blocks[i]];
        uint64_t limit = rl_block_end(cold);

        if (i + 1 < selection->count)
            limit = RL_MIN(limit, rl_code.blocks[selection->blocks[i + 1]].address);
        RlPlannedBlock *block = rl_plan_add_block(plan, cold->entry, limit);
        if (!block)
            return;
        cold->promotions++;
        for (int j = i;
             j >= 0 && rl_block_end(&rl_code.blocks[selection->blocks[j]]) > cold->address; j--)
            block->weight += executions(selection, selection->blocks[j]);
    }
}

static int planned_at(const RlPlan *plan, uint64_t address)
{
    int low = 0, high = plan->block_count - 1;

    while (low < high) {
        int middle = (low + high) / 2;

        if (plan->blocks[middle].operations[0].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return plan->blocks[low].operations[0].address == address ? low : RL_NOWHERE;
}

static void connect(RlPlan *plan, RlPlannedEdge *edge, uint8_t *predecessors)
{
    if (!edge->exists)
        return;
    edge->to = planned_at(plan, edge->address);
    if (edge->to == RL_NOWHERE)
        edge->flags_live = rl_plan_flags_live_at(plan, edge->address);
    else if (predecessors[edge->to] < UINT8_MAX)
        predecessors[edge->to]++;
}

/* At most this much went along an edge: no more than arrived at its far end. */
static uint64_t capacity_of(const RlPlan *plan, const RlPlannedEdge *edge)
{
    if (edge->to != RL_NOWHERE)
        return plan->blocks[edge->to].weight;

    const RlEntry *entry = &rl_code.entries[rl_code_entry(edge->address, false, false)];
    return entry->address == edge->address && entry->hot_block != RL_NO_BLOCK ? UINT64_MAX : 0;
}

static void weigh_edges(RlPlan *plan, const uint8_t *predecessors)
{
    for (int index = 0; index < plan->block_count; index++)
        plan->blocks[index].enter.weight = plan->blocks[index].weight;
    for (RlPlannedBlock *block = plan->blocks; block < plan->blocks + plan->block_count; block++) {
        RlPlannedEdge *surer = &block->fall, *other = &block->taken;

        if (!block->fall.exists ||
            (other->exists && capacity_of(plan, other) < capacity_of(plan, surer) &&
             (surer->to == RL_NOWHERE || predecessors[surer->to] > 1) &&
             other->to != block - plan->blocks)) {
            surer = &block->taken;
            other = &block->fall;
        }
        if (rl_planned_leaves(block))
            continue;
        surer->weight =
            other->exists ? RL_MIN(block->weight, capacity_of(plan, surer)) : block->weight;
        other->weight = block->weight - surer->weight;
        for (RlPlannedEdge *edge = &block->fall; edge <= &block->taken; edge++) {
            if (edge->to != RL_NOWHERE) {
                uint64_t *entering = &plan->blocks[edge->to].enter.weight;

                *entering -= RL_MIN(*entering, edge->weight);
            }
        }
    }
}

static void build_fragment(void *data)
{
    Selection *selection = data;
    RlPlan *plan = rl_plan_begin(RL_TIER_HOT, &selection->mapping);
    uint8_t predecessors[RL_MAX_FRAGMENT_BLOCKS] = {0};

    sort_by_address(selection);
    decode_blocks(selection, plan);
    for (int i = 0; i < selection->count; i++)
        rl_code.blocks[selection->blocks[i]].past_weight =
            RL_MIN(executions(selection, selection->blocks[i]), UINT32_MAX);
    if (plan->block_count == 0)
        return;
    for (RlPlannedBlock *block = plan->blocks; block < plan->blocks + plan->block_count; block++) {
        connect(plan, &block->fall, predecessors);
        connect(plan, &block->taken, predecessors);
        if (rl_planned_last(block)->does.flow == RL_FLOW_CALL)
            block->flags_live_out =
                rl_plan_flags_live_at(plan, rl_planned_last(block)->does.target);
    }
    weigh_edges(plan, predecessors);
    rl_plan_find_live_flags(plan);
    rl_plan_place_counters(plan);
    rl_plan_park_registers(plan);
    rl_plan_lay_out(plan);
}

static bool select_blocks(Selection *selection, uint32_t block)
{
    const RlBlock *sampled = &rl_code.blocks[block];
    const RlEntry *entry = &rl_code.entries[sampled->entry];
    bool mapped;

    if (entry->block != block || entry->hot_block != RL_NO_BLOCK || !rl_translations_have_room())
        return false;
    const RlMapping *mapping = rl_hooks_mapping_at(sampled->address, &mapped);
    if (!mapping || mapping->changeable)
        return false;
    selection->mapping = *mapping;
    consider(selection, sampled->entry);
    for (int pass = 0; pass < 2; pass++) {
        selection->takes_idle = pass;
        for (int i = 0; i < selection->count; i++)
            consider_neighbours(selection, &rl_code.blocks[selection->blocks[i]]);
    }
    return true;
}

bool rl_promote(RlThread *thread, uint32_t block)
{
    Selection selection = {.counters = thread->sheet->counters, .hot_neighbour = RL_NO_BLOCK};
    bool demoted = false;

    if (rl_code.blocks[block].checked ||
        selection.counters[rl_code.blocks[block].counter] < MIN_EXECUTIONS)
        return false;
    rl_lock(&rl_code.lock);
    if (select_blocks(&selection, block)) {
        demoted = selection.hot_neighbour != RL_NO_BLOCK;
        if (demoted)
            rl_code_demote(selection.hot_neighbour);
        else
            rl_cpu_call_library(build_fragment, &selection);
    }
    rl_unlock(&rl_code.lock);
    return demoted;
}

bool rl_reconsider(uint32_t hot_block)
{
    RlBlock *block = &rl_code.blocks[hot_block], *first = block - block->fragment_index;
    const RlEntry *entry = &rl_code.entries[block->entry];

    if (++first->detours != DETOURS_TO_RECONSIDER)
        return false;
    rl_lock(&rl_code.lock);
    bool demotes =
        entry->hot_block == hot_block && rl_code.blocks[entry->block].promotions < MAX_PROMOTIONS;
    if (demotes)
        rl_code_demote(hot_block);
    rl_unlock(&rl_code.lock);
    return demotes;
}

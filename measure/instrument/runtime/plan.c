#include "measure/instrument/runtime/plan.h"

#include <string.h>

#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/hooks.h"
#include "measure/isa/memo.h"

enum { LOOK_AHEAD_OPERATIONS = 12 };

RlPlan *rl_plan_begin(RlTier tier, const RlMapping *mapping)
{
    static RlPlan plan;

    plan.tier = tier;
    plan.mapping = mapping;
    plan.block_count = plan.operation_count = plan.extra_count = 0;
    plan.first_block = rl_code.block_count;
    plan.first_counter = rl_code.counter_count;
    return &plan;
}

static void copy_to(const RlOperation *like, uint64_t address, RlOperation *operation)
{
    const uint8_t *code = (const uint8_t *)address;

    memcpy(operation, like, sizeof *operation);
    operation->address = address;
    if (!like->does.target)
        return;
    memcpy(operation->encoding.bytes, code, like->does.length);
    operation->does.target = address + rl_memo_target_distance(&like->does, 0, code);
}

static bool decode(const RlPlan *plan, uint64_t address, RlOperation *operation)
{
    static RlMemo memo;
    static RlOperation remembered[RL_MEMO_PLACES];
    const RlMapping *mapping = plan->mapping;
    const uint8_t *code = (const uint8_t *)address;

    if (address < mapping->start || address >= mapping->end)
        return false;
    size_t available = mapping->readable_end - address;
    int place = mapping->changeable ? -1 : rl_memo_find(&memo, code, available);
    if (place >= 0) {
        copy_to(&remembered[place], address, operation);
        return true;
    }
    if (!rl_operation_decode(address, available, operation))
        return false;
    if (!mapping->changeable && operation->movable &&
        (place = rl_memo_add(&memo, code, available, &operation->does)) >= 0)
        memcpy(&remembered[place], operation, sizeof *operation);
    return true;
}

/* Code that rewrites itself may change the very next instruction. */
static bool may_write_code(const RlPlan *plan, const RlOperation *operation)
{
    const RlMemoryUse *use = &operation->uses[operation->use_count ? operation->use_count - 1 : 0];

    return plan->mapping->changeable && operation->use_count && use->writes &&
           use->base == RL_NO_REGISTER && use->index == RL_NO_REGISTER;
}

RlPlannedBlock *rl_plan_add_block(RlPlan *plan, uint32_t entry, uint64_t limit)
{
    if (plan->block_count == RL_MAX_FRAGMENT_BLOCKS ||
        plan->operation_count + RL_MAX_BLOCK_OPERATIONS > RL_MAX_PLAN_OPERATIONS)
        return NULL;

    RlOperation *operations = &plan->operations[plan->operation_count];
    uint64_t address = rl_code.entries[entry].address;
    RlFlow flow = RL_FLOW_NEXT;
    int count = 0;

    while (flow == RL_FLOW_NEXT && count < RL_MAX_BLOCK_OPERATIONS && address < limit &&
           !(count && rl_hooks_have(address)) && decode(plan, address, &operations[count])) {
        flow = operations[count].does.flow;
        address = rl_operation_end(&operations[count]);
        if (may_write_code(plan, &operations[count++]))
            break;
    }
    if (count == 0)
        return NULL;

    RlPlannedBlock *block = &plan->blocks[plan->block_count++];
    plan->operation_count += count;
    *block = (RlPlannedBlock){
        .operations = operations,
        .count = count,
        .entry = entry,
        .fall = {.exists = flow == RL_FLOW_NEXT || flow == RL_FLOW_BRANCH || flow == RL_FLOW_TRAP,
                 .to = RL_NOWHERE,
                 .address = address,
                 .flags_live = RL_ALL_FLAGS},
        .taken = {.exists = flow == RL_FLOW_BRANCH || flow == RL_FLOW_JUMP,
                  .to = RL_NOWHERE,
                  .address = operations[count - 1].does.target,
                  .flags_live = RL_ALL_FLAGS},
        .flags_live_out = RL_ALL_FLAGS,
        .loop = RL_NOWHERE,
        .step_at = RL_NOWHERE,
    };
    return block;
}

uint8_t rl_plan_flags_live_at(const RlPlan *plan, uint64_t address)
{
    uint8_t live = 0, undecided = RL_ALL_FLAGS;
    RlOperation operation;

    for (int i = 0; i < LOOK_AHEAD_OPERATIONS && undecided && !plan->mapping->changeable; i++) {
        if (!decode(plan, address, &operation))
            break;
        live |= operation.flags_read & undecided;
        undecided &= ~(operation.flags_read | operation.flags_written);
        if (operation.does.flow == RL_FLOW_JUMP || operation.does.flow == RL_FLOW_CALL)
            address = operation.does.target;
        else if (operation.does.flow == RL_FLOW_NEXT)
            address = rl_operation_end(&operation);
        else
            break;
    }
    return live | undecided;
}

static uint8_t live_on(const RlPlan *plan, RlPlannedEdge *edge)
{
    if (edge->to != RL_NOWHERE)
        edge->flags_live = plan->blocks[edge->to].operations[0].flags_live;
    return edge->exists ? edge->flags_live : 0;
}

void rl_plan_find_live_flags(RlPlan *plan)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int index = plan->block_count - 1; index >= 0; index--) {
            RlPlannedBlock *block = &plan->blocks[index];
            uint8_t before = block->operations[0].flags_live;

            if (!rl_planned_leaves(block))
                block->flags_live_out = live_on(plan, &block->fall) | live_on(plan, &block->taken);
            uint8_t live = block->flags_live_out;
            for (RlOperation *at = block->operations + block->count; at-- > block->operations;)
                at->flags_live = live = (live & ~at->flags_written) | at->flags_read;
            block->enter.flags_live = live;
            changed |= live != before && plan->tier == RL_TIER_HOT;
        }
    }
}

int rl_planned_cheap_place(const RlPlannedBlock *block)
{
    for (int at = 0; at < block->count; at++) {
        if (rl_back_end_counts_cheaply(block->operations[at].flags_live))
            return at;
    }
    return RL_NOWHERE;
}

uint32_t rl_planned_registers(const RlPlannedBlock *block)
{
    uint32_t used = 0;

    for (int at = 0; at < block->count; at++)
        used |= block->operations[at].registers_used;
    return used;
}

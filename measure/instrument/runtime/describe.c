/* Writes a fragment's log record, from which the collector learns what its counters mean. */
#include <string.h>

#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/plan.h"

static uint16_t end_of(int block)
{
    return block == RL_NOWHERE ? RL_OUTSIDE : block;
}

static RlEdgeRecord *put_edges(const RlPlan *plan, RlEdgeRecord *next)
{
    bool hot = plan->tier == RL_TIER_HOT;

    for (int index = 0; index < plan->block_count; index++) {
        const RlPlannedBlock *block = &plan->blocks[index];

        if (block->fall.exists && (hot || block->fall.counter))
            *next++ = (RlEdgeRecord){index, end_of(block->fall.to), block->fall.counter, true};
        if (!hot)
            continue;
        *next++ = (RlEdgeRecord){RL_OUTSIDE, index, block->enter.counter};
        if (block->taken.exists || rl_planned_leaves(block))
            *next++ = (RlEdgeRecord){index, end_of(block->taken.to), block->taken.counter};
    }
    return next;
}

void rl_plan_describe(const RlPlan *plan)
{
    RlFragmentRecord *fragment = rl_image_next_record();
    RlBlockRecord *blocks = (RlBlockRecord *)(fragment + 1);
    RlEdgeRecord *edges = (RlEdgeRecord *)(blocks + plan->block_count);
    RlExtraRecord *extras = (RlExtraRecord *)put_edges(plan, edges);
    uint8_t *bytes = (uint8_t *)(extras + plan->extra_count);

    memcpy(extras, plan->extras, plan->extra_count * sizeof *extras);
    for (int index = 0; index < plan->block_count; index++) {
        const RlPlannedBlock *block = &plan->blocks[index];
        int32_t step = block->step_at == RL_NOWHERE ? 0 : block->operations[block->step_at].step;

        blocks[index] = (RlBlockRecord){block->operations[0].address, block->counter,
                                        rl_planned_bytes(block), step < 0 ? -step : step};
        for (int at = 0; at < block->count; at++) {
            memcpy(bytes, block->operations[at].encoding.bytes, block->operations[at].does.length);
            bytes += block->operations[at].does.length;
        }
    }
    *fragment = (RlFragmentRecord){
        .mapping = plan->mapping->number,
        .counters = rl_code.counter_count - plan->first_counter,
        .tier = plan->tier,
        .blocks = plan->block_count,
        .edges = (RlEdgeRecord *)extras - edges,
        .extras = plan->extra_count,
    };
    rl_image_add_record(RL_RECORD_FRAGMENT, bytes - (uint8_t *)fragment);
}

/* Chooses where a hot fragment leaves registers in the scratch.
 *
 * Returns and indirect jumps borrow RL_TRANSFER_REGISTERS. Loading those back at each landing and
 * storing them again at the next transfer makes one long chain through memory. So they stay parked
 * until the program needs them, and each block is entered as its busiest way in leaves them. */
#include "measure/instrument/runtime/plan.h"

static bool is_return_site(const RlPlan *plan, int index)
{
    const RlOperation *before = rl_planned_last(&plan->blocks[RL_MAX(index - 1, 0)]);

    return (before->does.flow == RL_FLOW_CALL || before->does.flow == RL_FLOW_CALL_INDIRECT) &&
           rl_operation_end(before) == plan->blocks[index].operations[0].address;
}

/* A register that a loop uses is not parked anywhere in it. */
static void find_loops_registers(const RlPlan *plan, uint32_t *needed)
{
    for (int latch = 0; latch < plan->block_count; latch++) {
        int head = plan->blocks[latch].taken.to;
        uint32_t used = 0;

        if (head == RL_NOWHERE || head > latch)
            continue;
        for (int index = head; index <= latch && used != UINT32_MAX; index++)
            used = rl_planned_leaves(&plan->blocks[index])
                       ? UINT32_MAX
                       : used | rl_planned_registers(&plan->blocks[index]);
        for (int index = head; index <= latch && used != UINT32_MAX; index++)
            needed[index] |= used;
    }
}

void rl_plan_park_registers(RlPlan *plan)
{
    uint32_t needed[RL_MAX_FRAGMENT_BLOCKS] = {0};
    uint64_t busiest[RL_MAX_FRAGMENT_BLOCKS];

    find_loops_registers(plan, needed);
    for (int index = 0; index < plan->block_count; index++) {
        RlPlannedBlock *block = &plan->blocks[index];

        block->lands = is_return_site(plan, index) || rl_code.entries[block->entry].landing;
        block->parked = block->lands ? RL_TRANSFER_REGISTERS : 0;
        busiest[index] = block->enter.weight;
    }
    for (int index = 0; index < plan->block_count; index++) {
        RlPlannedBlock *block = &plan->blocks[index];

        /* The register that counts a loop is read on the way in and out. */
        block->parked &= block->loop == RL_NOWHERE ? ~needed[index] : 0;
        for (const RlPlannedEdge *edge = &block->fall; edge <= &block->taken; edge++) {
            if (edge->to > index && edge->weight >= busiest[edge->to]) {
                busiest[edge->to] = edge->weight;
                plan->blocks[edge->to].parked = block->parked & ~rl_planned_registers(block);
            }
        }
    }
}

/* plan.h: a fragment on its way from original code to translated code.
 *
 * translate.c (one block) or promote.c (a hot part of a function) decodes the blocks; placement.c
 * chooses a hot fragment's counters; layout.c writes the code, and describe.c tells the collector.
 * There is one plan at a time, under the code cache's lock. */
#pragma once

#include "measure/instrument/runtime/code_cache.h"
#include "measure/instrument/runtime/mappings.h"
#include "measure/instrument/runtime/operation.h"

enum {
    RL_MAX_BLOCK_OPERATIONS = 96,
    RL_MAX_PLAN_OPERATIONS = 4096,
    RL_NOWHERE = -1,
};

typedef struct {
    bool exists;
    int to;           /* a block of the plan, or RL_NOWHERE if it leaves the fragment */
    uint64_t address; /* where it leads */
    uint64_t weight;  /* about how often it ran */
    uint8_t flags_live;
    uint32_t counter;
} RlPlannedEdge;

typedef struct {
    RlOperation *operations;
    int count;
    uint32_t entry;
    uint64_t weight;
    /* A direct jump is a taken edge. Calls, returns and system calls leave by neither. */
    RlPlannedEdge fall, taken, enter;
    uint8_t flags_live_out;
    bool lands;      /* returns or indirect jumps come here */
    uint32_t parked; /* registers that stay in the scratch as it is entered */

    uint32_t counter;
    int loop;            /* the first block of the loop that counts by a register, or RL_NOWHERE */
    int step_at;         /* the operation that steps that register, or RL_NOWHERE */
    uint32_t loop_bytes; /* of the innermost loop that starts here, or 0 */
} RlPlannedBlock;

typedef struct {
    RlTier tier;
    const RlMapping *mapping;
    RlPlannedBlock blocks[RL_MAX_FRAGMENT_BLOCKS];
    int block_count;
    RlOperation operations[RL_MAX_PLAN_OPERATIONS];
    int operation_count;

    uint32_t first_block, first_counter;
    RlExtraRecord extras[2 * RL_MAX_PLAN_OPERATIONS];
    int extra_count;
} RlPlan;

/* Starts the one plan afresh. */
RlPlan *rl_plan_begin(RlTier tier, const RlMapping *mapping);

/* Decodes from an entry's address to the first transfer of control, or to `limit`. NULL if the
 * first instruction cannot be translated or the plan is full. */
RlPlannedBlock *rl_plan_add_block(RlPlan *plan, uint32_t entry, uint64_t limit);

/* Works out which flags are live before each operation, and on each edge. */
void rl_plan_find_live_flags(RlPlan *plan);
/* The same for code outside the plan, by reading a little way ahead. */
uint8_t rl_plan_flags_live_at(const RlPlan *plan, uint64_t address);

static inline uint32_t rl_plan_new_counter(void)
{
    return rl_code.counter_count++;
}

static inline const RlOperation *rl_planned_last(const RlPlannedBlock *block)
{
    return &block->operations[block->count - 1];
}

static inline uint32_t rl_planned_bytes(const RlPlannedBlock *block)
{
    return rl_operation_end(rl_planned_last(block)) - block->operations[0].address;
}

static inline bool rl_planned_leaves(const RlPlannedBlock *block)
{
    return !block->fall.exists && !block->taken.exists;
}

/* All that its operations use. */
uint32_t rl_planned_registers(const RlPlannedBlock *block);
/* The first operation before which a counter is cheap, or RL_NOWHERE. */
int rl_planned_cheap_place(const RlPlannedBlock *block);

void rl_plan_place_counters(RlPlan *plan);
void rl_plan_park_registers(RlPlan *plan);
/* Writes the code and the log record, then sends the blocks' entries there. */
void rl_plan_lay_out(RlPlan *plan);
void rl_plan_describe(const RlPlan *plan);

/* A landing outside any fragment, for an entry that has none. */
void rl_lay_out_landing(uint32_t entry);

/* loops.h: the loops of one function, from its control flow.
 *
 * With source positions, the copies that a compiler makes of one source loop (vector body,
 * remainder, peeled and versioned copies) are one loop. Without them each machine loop stands
 * alone, since nothing sound ties them together. */
#pragma once

#include "measure/isa/instruction.h"
#include "measure/symbols/module.h"

typedef struct {
    uint64_t address;
    uint64_t target; /* of a direct branch or jump */
    uint8_t length;
    RlFlow flow;
    int64_t executions;
    int64_t taken; /* of a branch */
} RlStep;

typedef struct {
    int parent;               /* index of the enclosing loop, which is lower; or -1 */
    uint64_t header;          /* where an iteration starts, in its busiest copy */
    int64_t entries;          /* times that it was entered; 0 without counts */
    int64_t iterations;       /* of the machine code, summed over its copies; 0 without counts */
    RlSourceLine source;      /* of the loop statement */
    const char *inlined_from; /* the inlined function that it is written in, or NULL */
} RlLoop;

typedef struct {
    int count;
    RlLoop *loops;
    int *innermost; /* for each step, the index of its innermost loop, or -1 */
} RlLoopForest;

typedef enum {
    RL_LOOPS_COUNTED = 1,     /* the steps have counts; a cycle that did not loop is left out */
    RL_LOOPS_WITH_SOURCE = 2, /* read the debug information, if there is any loop */
} RlLoopFlags;

/* `steps` are the instructions of one function, of all its pieces or of some: sorted, with each
 * address once. The strings in the result belong to the module. */
RlLoopForest *rl_loops_find(RlModule *module, const RlStep *steps, int count, RlLoopFlags flags);
void rl_loop_forest_free(RlLoopForest *forest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlLoopForest, rl_loop_forest_free)

/* The RlSteps of a piece as its file has them, without counts and without padding. Empty if the
 * module has no file. */
GArray *rl_steps_read(RlModule *module, const RlPiece *piece);

/* The index of the step at `address`, or -1. */
int rl_steps_index(const RlStep *steps, int count, uint64_t address);
/* The index of the first step at or after `address`, or `count`. */
int rl_steps_first_from(const RlStep *steps, int count, uint64_t address);

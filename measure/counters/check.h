/* check.h: the self-check. It counts work of known size with the groups that a run would use, one
 * group at a time, and decides which quantities may be shown. */
#pragma once

#include "measure/counters/plan.h"
#include "model/machine.h"

typedef struct {
    void (*run)(void *data, int index); /* on the calling thread */
    void *data;
    int index;

    RlPrecision precision;
    int width_bits;                    /* 0 for scalar */
    int64_t flops;                     /* may be 0 */
    int64_t read_bytes, written_bytes; /* at every level below L1; both 0 if not known */
} RlCheckKernel;

/* Whether some quantity of the plan has no entry among `checks` (RlCounterCheck). */
bool rl_check_is_due(const RlPmuPlan *plan, const GArray *checks);

/* Replaces `checks` with one for each quantity of the plan. A quantity that no kernel exercises,
 * or that cannot be read, fails with an error of NAN. */
void rl_check_run(RlPmuPlan *plan, const RlCheckKernel *kernels, int count, GArray *checks);

/* The entry for a quantity of the plan, or NULL. */
const RlCounterCheck *rl_check_find(const RlPmuPlan *plan, RlQuantity quantity,
                                    const GArray *checks);

/* Drops the quantities that have not passed. */
void rl_check_apply(RlPmuPlan *plan, const GArray *checks);

/* machine_roofs.h: a machine's roofs for one number of threads.
 * Each kind of roof that the machine has appears once. Where that number was not probed but lies
 * between two that were, the roof is the most that they allow: no more per thread than the lower
 * count reached, and no more in all than the better of the two. Outside the probed range it is the
 * nearest count's, unscaled, and its `threads` says which that is. */
#pragma once

#include "model/machine.h"

typedef struct {
    int threads; /* of the roofs' counts, the nearest to that asked for; 0 if the file does not say
                  */
    bool interpolated; /* some roof lies between two probed counts */
    GArray *compute;   /* RlComputeRoof, in the machine's order */
    GArray *bandwidth; /* RlBandwidthRoof, likewise */
} RlRoofs;

/* `threads` 0 asks for the whole machine. Takes some microseconds per roof: keep the result. */
RlRoofs *rl_machine_roofs(const RlMachine *machine, int threads);
void rl_roofs_free(RlRoofs *roofs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlRoofs, rl_roofs_free)

enum { RL_ANY_WIDTH = -2 };

/* The highest roof that matches, or NULL. A NULL `op` or `pattern` matches any. */
const RlComputeRoof *rl_roofs_compute(const RlRoofs *roofs, RlPrecision precision, int width_bits,
                                      const char *op);
const RlBandwidthRoof *rl_roofs_bandwidth(const RlRoofs *roofs, RlLevel level, const char *pattern);

/* The thread counts that have roofs, rising, as `int`. The caller frees the array. */
GArray *rl_machine_thread_counts(const RlMachine *machine);

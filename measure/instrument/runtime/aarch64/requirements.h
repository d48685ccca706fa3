/* requirements.h: what the runtime needs of the processor, for the collector to check first. */
#pragma once

#include <stddef.h>
#include <sys/prctl.h>

#include "registers.h"

/* NULL if it lacks nothing. */
static inline const char *rl_processor_lacks(void)
{
    int setting = prctl(PR_SVE_GET_VL);

    return setting > 0 && (setting & PR_SVE_VL_LEN_MASK) > RL_MAX_VECTOR_BYTES
               ? "SVE vectors of at most 512 bits"
               : NULL;
}

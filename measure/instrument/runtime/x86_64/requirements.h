/* requirements.h: what the runtime needs of the processor, for the collector to check first. */
#pragma once

#include <stddef.h>

/* NULL if it lacks nothing. Every processor with AVX has XSAVE, POPCNT and 64-bit LAHF. */
static inline const char *rl_processor_lacks(void)
{
    return __builtin_cpu_supports("avx") ? NULL : "a processor with AVX";
}

/* cycles.h: the cheapest clock there is. It ticks at a constant rate, which callers calibrate. */
#pragma once

#include <stdint.h>

static inline uint64_t rl_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* Waits for the instructions before it to finish. */
static inline uint64_t rl_cycles_in_order(void)
{
    __asm__ volatile("lfence");
    return rl_cycles();
}

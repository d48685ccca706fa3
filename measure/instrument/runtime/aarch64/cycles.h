/* cycles.h: the cheapest clock there is. It ticks at a constant rate, which callers calibrate. */
#pragma once

#include <stdint.h>

/* The counter may run as slowly as 24 MHz. Scaled, its unit is about one processor cycle. */
static inline uint64_t rl_cycles(void)
{
    uint64_t count, hertz;

    __asm__ volatile("mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(count), "=r"(hertz));
    return count * (3000000000U / (uint32_t)(hertz | 1) + 1);
}

/* Waits for the instructions before it to finish. */
static inline uint64_t rl_cycles_in_order(void)
{
    __asm__ volatile("isb");
    return rl_cycles();
}

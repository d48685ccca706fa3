/* Work with a known count, the same at every optimisation level. */
#pragma once

#include <roofline.h>

/* One addition each. */
static inline __attribute__((always_inline)) void flops(long count)
{
    double sum = 1;

    for (long i = 0; i < count; i++) {
        ROOFLINE_KEEP(sum);
        sum += 1;
    }
    ROOFLINE_KEEP(sum);
}

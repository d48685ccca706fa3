/* compute_choices.h: the arithmetic loops worth trying on one unit of any CPU. */
#pragma once

#include "probe/backend.h"

/* A precision at a width. */
typedef struct {
    RlPrecision precision;
    const char *isa;
    int width_bits;
    int accumulators;
    bool three_operands; /* a result need not replace an operand */
    bool has_fma, has_divider;
    int dot_forms; /* BF16 has only dot products, in so many instructions */
} RlComputeUnit;

/* Appends RlComputeKernels, in the order that rl_backend_compute_kernels promises. */
void rl_compute_choices_append(GArray *kernels, RlComputeUnit unit);

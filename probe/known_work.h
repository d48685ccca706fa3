/* known_work.h: generated kernels whose work is known, for checking hardware counters.
 * They run on the calling thread, wherever it is bound. */
#pragma once

#include "model/error.h"
#include "model/machine.h"

typedef struct {
    const char *name; /* interned, such as "fp64 avx2 fma" or "dram triad" */
    RlPrecision precision;
    int width_bits; /* 0 for scalar */
    RlOp op;        /* of every FLOP; means nothing in a streaming kernel */
    int64_t flops;  /* of one run */
    /* Of one run of a streaming kernel; 0 in the others. Every line comes from DRAM, so the same
     * bytes cross each level below L1. Reads include write-allocate. */
    int64_t dram_read_bytes, dram_written_bytes;
} RlKnownWork;

typedef struct RlKnownKernels RlKnownKernels;

/* Add, multiply and FMA in FP64 and FP32 at each width that this CPU has, of about a millisecond
 * each; then "dram read", "dram update" and "dram triad", of some tens of milliseconds each, over
 * memory that is already touched and several times the size of `caches`. */
RlKnownKernels *rl_known_kernels_new(const RlCache caches[RL_DRAM], GError **error);
void rl_known_kernels_free(RlKnownKernels *kernels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlKnownKernels, rl_known_kernels_free)

int rl_known_kernels_count(const RlKnownKernels *kernels);
const RlKnownWork *rl_known_kernels_work(const RlKnownKernels *kernels, int index);

/* Does that work and no other floating-point arithmetic, and makes no system call. */
void rl_known_kernels_run(const RlKnownKernels *kernels, int index);

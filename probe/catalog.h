/* catalog.h: every roof that a probe looks for, each with the kernels that may reach it. */
#pragma once

#include "probe/backend.h"
#include "probe/code.h"
#include "probe/plan.h"

typedef struct {
    union {
        RlComputeKernel compute;
        RlStreamKernel stream;
    };
    RlSetSize set;
    guint offset;  /* of its function in the code */
    int64_t yield; /* FLOPs per iteration, or bytes per step at its roof's level */

    double score;    /* its best rate with the present team; 0 if it has not run */
    bool has_placed; /* was a finalist with some team */
} RlCandidate;

typedef struct {
    bool is_compute;
    RlLevel level;      /* of a bandwidth roof */
    GArray *candidates; /* RlCandidate; at first, the likeliest leads */
} RlContest;

typedef struct {
    GArray *contests; /* RlContest: compute from narrow to wide, then L1 to DRAM */
    GByteArray *code;
    guint clock_offset;
    int clock_cycles; /* per iteration */
} RlCatalog;

/* It has no contests if there is no back end for this architecture. */
RlCatalog *rl_catalog_new(RlFeatures features, bool thorough);
void rl_catalog_free(RlCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlCatalog, rl_catalog_free)

/* One stream for each array, in the widest vectors, with no tricks. */
RlStreamKernel rl_catalog_plain_stream(const RlPattern *pattern, RlFeatures features);

/* In words, such as "256-bit, 4 streams, prefetch 512 B ahead into L1". Interned. */
const char *rl_catalog_describe(const RlStreamKernel *kernel);

/* comparison.h: two runs, scope by scope. Scopes are matched across rebuilds, compiler clones and
 * moved lines. A comparison borrows both runs. */
#pragma once

#include "model/run.h"

/* One figure, before and after. What is unknown is NAN. */
typedef struct {
    double before, after;
    double ratio;       /* after / before; 1 if both are 0, INFINITY if only `before` is */
    double uncertainty; /* of after - before: half of a 95% interval */
    bool same_origin;   /* both known, and obtained in ways that can be held against each other */
} RlChange;

typedef struct {
    const RlScope *before, *after; /* one is NULL if the scope is new, or gone */
    RlChange seconds, flops, gflops;
    RlChange bytes[RL_LEVEL_COUNT], intensity[RL_LEVEL_COUNT];
} RlScopePair;

typedef struct {
    const RlRun *before, *after;
    RlScopePair program;
    GArray *regions, *functions, *loops; /* RlScopePair, the longest in either run first */
    GPtrArray *notes; /* strings: other differences between the runs, such as the machine */
} RlComparison;

RlComparison *rl_comparison_new(const RlRun *before, const RlRun *after);
void rl_comparison_free(RlComparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlComparison, rl_comparison_free)

/* At most `limit` borrowed RlScopePair pointers: those with a scope that rl_ranking_hot chooses in
 * either run. The caller frees the array. */
GPtrArray *rl_comparison_hot(const RlComparison *comparison, guint limit);

/* The pair's scope in the later run, or in the earlier one if it is gone. */
const RlScope *rl_scope_pair_latest(const RlScopePair *pair);

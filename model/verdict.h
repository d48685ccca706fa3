/* verdict.h: what limits a scope, and how near it comes to that limit.
 *
 * A *roof* is the best that the machine does with the scope's threads, nodes and precision.
 * A *ceiling* is the best that it does with the scope's own instructions, or its own mix of reads
 * and writes; it is never above the roof. Whatever the figures do not justify is NAN. Shares are
 * fractions, and are never clipped at 1. */
#pragma once

#include "model/ceilings.h"
#include "model/run.h"

typedef enum {
    RL_BOUND_UNKNOWN,
    RL_BOUND_COMPUTE,
    RL_BOUND_MEMORY,  /* at the verdict's `level` */
    RL_BOUND_SYSTEM,  /* most of the time went on page faults and system calls */
    RL_BOUND_WAITING, /* most of it went on sleeping, blocking or spinning */
    RL_BOUND_COUNT
} RlBound;

extern const char *const rl_bound_names[RL_BOUND_COUNT]; /* as spelled in files */

/* Arithmetic in GFLOP/s, or one level's traffic in GB/s. */
typedef struct {
    double rate;
    double rate_uncertainty; /* half of a 95% interval */
    double roof;
    double ceiling;
    double share;    /* rate / ceiling */
    bool above_roof; /* by more than the roof's spread and the figures' uncertainty */
} RlResource;

typedef struct {
    RlPrecision precision; /* of most of the FLOPs; FP64 stands in for FP80 and for unknown */
    int threads;           /* that the roofs are for; 0 if there are no roofs */
    int nodes;             /* that those threads are spread over, evenly */

    RlResource compute;
    RlResource levels[RL_LEVEL_COUNT];
    double intensity[RL_LEVEL_COUNT]; /* FLOP/B; INFINITY for FLOPs without bytes */

    RlBound bound;
    RlLevel level;            /* the level nearest its ceiling, else the farthest that has bytes:
                                 where to draw a single point. RL_LEVEL_COUNT if none has bytes */
    double share;             /* of the ceiling that binds; with system time or waiting as the
                                 bound, of the nearest ceiling */
    double share_uncertainty; /* half of a 95% interval */
    double attainable_gflops; /* at that ceiling */
    double roof_share;        /* the largest rate / roof: its height under the chart's roofline */
    double system_share;      /* of its wall time */
    double waiting_share;     /* of its wall time, that in which none of its threads worked */
    double time_share;        /* of the program's time */

    bool above_roof;    /* any resource is */
    bool far_below;     /* far below every known ceiling, so `bound` is only the nearest one */
    bool incomplete;    /* something unmeasured, such as DRAM traffic, may be the real limit */
    const char *reason; /* why `bound` is unknown, or what is `incomplete`; a literal, or NULL */
} RlVerdict;

/* Remembers a run's roofs between scopes. The run must outlive it and stay unchanged. */
typedef struct RlJudge RlJudge;

RlJudge *rl_judge_new(const RlRun *run);
void rl_judge_free(RlJudge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlJudge, rl_judge_free)
const RlRun *rl_judge_run(const RlJudge *judge);
/* The ceilings of that many threads, spread over the run's nodes; 0 means all that there are.
 * The judge owns them. NULL without a machine. */
const RlCeilings *rl_judge_ceilings(RlJudge *judge, int threads);

/* Cheap enough for every scope of a large run. Works without a machine, too. */
RlVerdict rl_judge_scope(RlJudge *judge, const RlScope *scope);

/* A word or two for a table: "compute", "L2", "DRAM", "system", "waiting" or "n/a". */
const char *rl_verdict_label(const RlVerdict *verdict);
/* What follows a scope's name in a sentence, such as "is memory-bound, at 92% of its DRAM
 * ceiling". The caller frees it. */
char *rl_verdict_phrase(const RlVerdict *verdict, const RlScope *scope);
/* What to tell the user about a scope that is above a roof, ending in "\n  fix: ...". */
char *rl_verdict_above_roof_warning(const RlVerdict *verdict, const RlScope *scope,
                                    const RlRun *run);

/* advice.h: what to change in a scope, from the evidence in its figures, and what that may gain.
 * A rule whose evidence was not measured stays silent. */
#pragma once

#include "model/verdict.h"

typedef enum {
    RL_ADVICE_VECTORISE,
    RL_ADVICE_WIDEN,
    RL_ADVICE_FUSE,
    RL_ADVICE_FILL_LANES,
    RL_ADVICE_AVOID_DIVIDES,
    RL_ADVICE_USE_WHOLE_LINES,
    RL_ADVICE_AVOID_WRITE_ALLOCATE,
    RL_ADVICE_BLOCK,
    RL_ADVICE_HIDE_LATENCY,
    RL_ADVICE_USE_THREADS,
    RL_ADVICE_BALANCE,
    RL_ADVICE_CUT_SYSTEM_TIME,
    RL_ADVICE_AT_ROOF,
    RL_ADVICE_COUNT
} RlAdviceKind;

extern const char *const rl_advice_names[RL_ADVICE_COUNT];  /* in files: "vectorise" */
extern const char *const rl_advice_titles[RL_ADVICE_COUNT]; /* for people: "not vectorised" */

/* The texts are plain, start in lower case, have no full stop, and hold none of the user's text. */
typedef struct {
    RlAdviceKind kind;
    const RlScope *scope;
    char *evidence;      /* "100% of its FLOPs are scalar, and this machine has 256-bit vectors" */
    char *action;        /* "compile with -O3 -march=native, and ..." */
    double gain_seconds; /* up to about this much wall time; 0 at the roof; NAN if unknown */
    double gain_share;   /* the same, as a share of the program's time */
} RlAdvice;

/* Both return RlAdvice pointers, the largest gain first, in an array that owns them. */
GPtrArray *rl_advice_for_scope(RlJudge *judge, const RlScope *scope);
/* `scopes` is usually from rl_ranking_hot. Leaves out gains that the program would not notice,
 * and adds what concerns the run as a whole. */
GPtrArray *rl_advice_for_scopes(RlJudge *judge, const GPtrArray *scopes);

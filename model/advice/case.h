/* case.h: one scope under examination, and the rules that examine it.
 * Each rule pictures the scope after one change, and asks the ceilings how long that would take.
 * The gain assumes that the scope then keeps its present share of its ceiling. */
#pragma once

#include "model/advice.h"

#define RL_LEAST_SAVING 0.15 /* of the scope's time */
/* Below this share of its ceiling, arithmetic is too small a part of the work for other
 * instructions to matter. */
#define RL_LEAST_ARITHMETIC_SHARE 0.08

/* The seconds that each resource needs at its ceiling; 0 where that is not known. */
typedef struct {
    double compute;
    double levels[RL_LEVEL_COUNT];
} RlNeeds;

typedef struct {
    RlJudge *judge;
    const RlRun *run;
    const RlCeilings *ceilings;
    const RlScope *scope;
    RlVerdict verdict;
    RlNeeds needs;
    GPtrArray *advice;
} RlCase;

RlNeeds rl_needs_of(const RlCeilings *ceilings, const RlScope *scope, RlPrecision precision);
double rl_needs_longest(RlNeeds needs);

/* The share of its time that the scope would save with those needs, or those figures. */
double rl_case_saving_with(const RlCase *it, RlNeeds changed);
double rl_case_saving_as(const RlCase *it, const RlScope *changed);

/* Adds advice, unless `saving` is too small. That may be NAN if it cannot be told. */
void rl_case_advise(RlCase *it, RlAdviceKind kind, double saving, const char *action,
                    const char *evidence, ...) G_GNUC_PRINTF(5, 6);
bool rl_case_advised(const RlCase *it, RlAdviceKind kind);
void rl_advice_free(void *data);

/* These need a scope that is compute-bound or memory-bound. */
void rl_check_instructions(RlCase *it);
void rl_check_traffic(RlCase *it);
void rl_check_latency(RlCase *it);
void rl_check_threads(RlCase *it);
/* For the program. */
void rl_check_ranks(RlCase *it);

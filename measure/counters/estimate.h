/* estimate.h: from raw readings to the values of a plan's formulas, and to a scope's figures. */
#pragma once

#include "measure/counters/counting.h"

/* How often one counter's event happened. A presence counter's is its time, in nanoseconds. */
typedef struct {
    long double value;    /* scaled for multiplexing, and without the background */
    double uncertainty;   /* half a 95% interval */
    double running_share; /* of the time in which it should have counted */
    bool without_kernel;  /* part of it is in kernel mode, and left out */
    const char *why_not;  /* NULL if it is known */
} RlEstimate;

/* One for each of the plan's counters. The caller frees them. */
RlEstimate *rl_estimate_counters(const RlCounting *counting, const RlTally *interval);

/* One for each of the plan's formulas. The caller frees them. */
RlCount *rl_estimate_formulas(const RlPmuPlan *plan, const RlEstimate *estimates);

/* Sets the FLOPs, the bytes at every level and the named events, or the reason for their lack. */
void rl_estimate_fill_scope(const RlPmuPlan *plan, const RlCount *values, RlScope *scope);

/* Sets the DRAM bytes from the memory controllers. Leaves the scope alone if they are unknown, and
 * returns why. */
const char *rl_estimate_uncore(const RlPmuPlan *plan, const RlCount *values, RlScope *scope);

/* The share of the threads' time that they spent on these kinds of core. */
double rl_estimate_time_on_kinds(const RlPmuPlan *plan, const RlEstimate *estimates,
                                 unsigned kinds);

/* Beyond this share of time on cores that lack an event, its figure is unknown. */
#define RL_MOST_BLIND_TIME 0.02

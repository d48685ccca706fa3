/* shares.h: a function's or loop's figures, as its share of the samples times the counted totals.
 */
#pragma once

#include "measure/counters/estimate.h"
#include "measure/counters/profile.h"

/* The whole run. */
typedef struct {
    const RlPmuPlan *plan;
    const RlProfile *profile;
    const RlEstimate *totals; /* of each counter */
    const RlScope *program;   /* with its counted figures */
    double coverage;          /* from rl_share_coverage */
} RlWhole;

/* The share of the time in user mode that the samples stand for. It falls short where records were
 * lost, and where threads are brief, since each starts its sampling periods afresh. */
double rl_share_coverage(const RlProfile *profile, double user_seconds);

/* Below this, the samples do not speak for the run. */
#define RL_LEAST_COVERAGE 0.5

/* The events of one counter that these samples of it stand for. */
double rl_share_events(const RlWhole *whole, int counter, RlWeight weight);

/* Sets the thread time, FLOPs, bytes and named events. `weights` are by counter. */
void rl_share_fill_scope(const RlWhole *whole, const RlWeight *weights, RlScope *scope);

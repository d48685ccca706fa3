/* sampler.h: samples a packed plan's counters in a process tree, into a profile.
 * These events are apart from the counting ones: the kernel may throttle them, or lose their
 * records, and the totals must not suffer. */
#pragma once

#include "measure/counters/plan.h"
#include "measure/counters/profile.h"

typedef struct RlSampler RlSampler;

/* `pid` is a held child. A thread of ours empties the kernel's buffers until rl_sampler_finish. */
RlSampler *rl_sampler_start(const RlPmuPlan *plan, pid_t pid, GError **error);

/* Frees the sampler. The profile's counters are the plan's, up to the last that is sampled. */
RlProfile *rl_sampler_finish(RlSampler *sampler);

bool rl_sampler_covers(const RlCounter *counter);

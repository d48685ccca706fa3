/* counting.h: the open counters of a packed plan, and their raw readings. */
#pragma once

#include "measure/counters/counters.h"
#include "measure/counters/plan.h"

typedef struct {
    uint64_t count, enabled_ns, running_ns;
    const char *fault; /* why it cannot be believed, or NULL */
} RlRawReading;

struct RlTally {
    guint length;
    RlRawReading readings[]; /* one for each of the plan's counters */
};

/* What a socket-wide counter counts while the program is not running, per nanosecond. */
typedef struct {
    double rate, uncertainty;
} RlBackground;

typedef struct {
    const RlPmuPlan *plan;
    int *descriptors;          /* -1 for an unused counter */
    RlBackground *backgrounds; /* 0 for a counter that is not socket-wide */
} RlCounting;

/* Counts the held child `pid` and its descendants from its exec, or with 0 the calling thread once
 * switched on. Socket-wide counters start at once, and this watches them idle for 20 ms. */
RlCounting *rl_counting_open(const RlPmuPlan *plan, pid_t pid, GError **error);
void rl_counting_free(RlCounting *counting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlCounting, rl_counting_free)

void rl_counting_switch(const RlCounting *counting, int leader, bool on);
RlTally *rl_counting_read(const RlCounting *counting);

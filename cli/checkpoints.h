/* checkpoints.h: saves a partial run now and then, in case roofline itself is killed.
 * A forked copy does the work, after one second and then at doubling intervals, so the cost is a
 * falling share of the run. A checkpoint that fails is silently done without. */
#pragma once

#include "cli/measurement.h"
#include "measure/ranks/meeting.h"

typedef struct RlCheckpoints RlCheckpoints;

/* Starts a thread. They go among the parts in the result's `folder`. `meeting` may be NULL. */
RlCheckpoints *rl_checkpoints_start(RlMeasurement *measurement, const char *folder,
                                    const RlJob *job, RlMeeting *meeting);
/* Abandons one that is under way, and frees. */
void rl_checkpoints_stop(RlCheckpoints *checkpoints);

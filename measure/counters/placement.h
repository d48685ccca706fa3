/* placement.h: from one event to the counters of a plan that add up to it. */
#pragma once

#include "measure/counters/plan.h"

/* Both append RlTerms over the plan's counters, adding those that it lacks, or say why not. */
RlObstacle rl_place_event(RlPmuPlan *plan, const RlRecipe *recipe, const RlEventSpec *event,
                          GArray *terms);
RlObstacle rl_place_named(RlPmuPlan *plan, const char *name, GArray *terms);

/* Adds the clocks and each kind of core's presence counter, and sets `plan->core`. */
void rl_place_references(RlPmuPlan *plan);

/* Opens and closes it. Returns 0 or the errno. */
int rl_try_counter(const RlCounter *counter);

/* The obstacle to an event whose PMU, or whose name in that PMU, is not in sysfs. */
extern const RlObstacle rl_obstacle_absent;

/* results.h: the last touches to a probe's roofs. Pure arithmetic. */
#pragma once

#include "model/machine.h"

/* Sorts the roofs by thread count, raises each to that of fewer threads (some could stand idle),
 * and rounds all figures to five digits. */
void rl_results_tidy(RlMachine *machine);

/* Adds a warning if one of the highest roofs was unsteady. */
void rl_results_warn_of_spread(RlMachine *machine);

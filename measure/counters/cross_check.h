/* cross_check.h: holds the hardware's totals against the instrument engine's, for the same run. */
#pragma once

#include "model/run.h"

/* Adds a note for each figure that both have, or a warning where they disagree. `uncore` says
 * whether the hardware's DRAM bytes are from the memory controllers. */
void rl_cross_check(const RlScope *hardware, bool uncore, RlRun *run);

/* attribution.h: from a profile to the functions and loops of a run. */
#pragma once

#include "measure/counters/shares.h"

/* `run->program` is the whole's program. It gains the mix that the samples suggest. */
void rl_attribute(const RlWhole *whole, RlRun *run);

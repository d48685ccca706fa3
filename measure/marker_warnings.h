/* marker_warnings.h: what both engines say of markers that were not used as meant. */
#pragma once

#include "model/run.h"

void rl_warn_of_stray_end(RlRun *run, const char *name);
void rl_warn_of_missing_end(RlRun *run, const char *name);
void rl_warn_of_region_limits(RlRun *run);

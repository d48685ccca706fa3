/* gaps.h: tells the user what ran outside the measurement, and why. */
#pragma once

#include "measure/instrument/collector/collection.h"
#include "measure/launch.h"

/* Sets the error for a command that could only run natively. Returns false. */
bool rl_gaps_refuse(const char *path, RlNoticeKind kind, GError **error);

/* Fills in the run's unmeasured programs, its warnings of lost work, and whether it is partial. */
void rl_gaps_report(const RlCollection *collection, int still_running, const RlOutcome *outcome,
                    RlRun *run);

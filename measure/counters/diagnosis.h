/* diagnosis.h: what the counters can measure here, why not the rest, and the fix, as a table. */
#pragma once

#include "measure/counters/counters.h"

void rl_diagnosis_add_row(GString *text, const char *subject, const char *answer,
                          const char *detail);

/* Trusts `counters` by `checks` (RlCounterCheck). Returns whether anything is usable. */
bool rl_diagnosis_add_counters(GString *text, RlCounters *counters, const GArray *checks);

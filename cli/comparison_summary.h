/* comparison_summary.h: a comparison in words and a table, the change in time first. */
#pragma once

#include "model/gate.h"
#include "plot/report/document.h"

/* Shows at most `limit` scopes beside the program. */
void rl_comparison_summary(RlDocument *document, const RlComparison *comparison, guint limit);

/* The outcome of one gate: a line for each RlRegression, or one that says that it passed. */
void rl_comparison_summary_gate(RlDocument *document, RlGate gate, double percent,
                                const GArray *regressions);

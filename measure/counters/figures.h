/* figures.h: from the values of formulas to the figures of a scope. */
#pragma once

#include "measure/counters/formula.h"

/* `values` has one entry for each of `formulas`, here and below. */

/* The sum of a quantity's formulas. Unknown if one of them is, or, with no note, if it has none. */
RlCount rl_figures_total(const GArray *formulas, const RlCount *values, RlQuantity quantity);

/* Sets the FLOPs and their precisions, by the split formulas if they are known. */
void rl_figures_set_flops(const GArray *formulas, const RlCount *values, RlScope *scope);

/* Sets the bytes and written bytes at the level of `quantity`. Where the formulas see traffic in
 * only one direction, the figure is an estimate that says so. */
void rl_figures_set_bytes(const GArray *formulas, const RlCount *values, RlQuantity quantity,
                          RlScope *scope);

void rl_figures_set_named_events(const GArray *formulas, const RlCount *values, RlScope *scope);

/* The nearest count: never below 0, and unknown past the range of one. */
RlCount rl_figures_count(RlOrigin origin, long double value, double uncertainty, const char *note);

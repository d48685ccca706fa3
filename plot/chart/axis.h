/* axis.h: a logarithmic axis and its ticks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *title; /* a literal, with the unit */
    const char *unit;  /* stands for the title where that is too long */
    bool in_bytes;     /* ticks at powers of two, as "32 KiB" */
    double low, high;  /* both 0 until it covers something */
} RlAxis;

typedef struct {
    double value;
    char label[24]; /* empty for a minor tick */
} RlTick;

/* Whether a logarithmic axis has a place for the value: not for 0, infinity or NAN. */
bool rl_axis_can_show(double value);
/* Widens the axis to hold value / below and value * above. Ignores what it cannot show. */
void rl_axis_cover(RlAxis *axis, double value, double below, double above);

/* Between values and their share of the axis' length: 0 at `low`, 1 at `high`. */
double rl_axis_share(const RlAxis *axis, double value);
double rl_axis_value(const RlAxis *axis, double share);

/* RlTick, ascending. Labels are at least 1 / `most_labels` of the axis apart. */
GArray *rl_axis_ticks(const RlAxis *axis, double most_labels);

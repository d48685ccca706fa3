/* roofs.h: the roofs of a chart.
 * Each machine is drawn whole for the most threads that a scope used on it. A scope with fewer
 * threads adds, dashed, its own compute roof and the roof of the level at which it is shown. */
#pragma once

#include "plot/charts.h"

/* What one scope, or a machine alone, needs drawn. */
typedef struct {
    const RlMachine *machine;
    int nodes;
    int threads;         /* on one node; 0 for the whole machine */
    unsigned precisions; /* bits by RlPrecision */
    unsigned levels;     /* bits by RlLevel */
    RlInk ink;           /* where there are several machines */
} RlRoofNeed;

bool rl_roofs_same_machine(const RlMachine *one, const RlMachine *other);

/* Widens the axes, which cover the subjects already, to their final range. Then adds the roofs,
 * their ridge points, and the subtitle that says whose they are. `needs` holds RlRoofNeed. */
void rl_roofs_draw(RlChart *chart, const GArray *needs, const RlChartOptions *options);

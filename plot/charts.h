/* charts.h: charts of runs, machines, comparisons and sweeps, and their files.
 * A chart borrows the runs that it shows. What cannot be drawn is named
 * in a note on the chart. The same input gives the same chart. */
#pragma once

#include "model/comparison.h"
#include "model/error.h"
#include "plot/chart/chart.h"
#include "plot/selection.h"
#include "plot/terminal.h"

typedef enum { RL_CEILINGS_USUAL, RL_CEILINGS_NONE, RL_CEILINGS_ALL } RlLowerRoofs;

/* All zero is the default. */
typedef struct {
    const char *title;    /* "" for no heading at all */
    double width, height; /* within the limits in chart.h */
    bool dark;
    unsigned precisions;   /* bits by RlPrecision: only these roofs, and the scopes that they fit */
    unsigned levels;       /* bits by RlLevel */
    int threads;           /* that the roofs are for */
    RlLowerRoofs ceilings; /* the lower compute roofs: scalar, without FMA... */
    RlSelection selection;
} RlChartOptions;

/* A run under its own machine, or a machine alone. */
typedef struct {
    const RlRun *run;
    const RlMachine *machine; /* only without a run */
    const char *name;         /* tells several runs apart */
} RlChartSource;

/* At most RL_SERIES_COUNT sources. `options` may be NULL. */
RlChart *rl_chart_of_sources(const RlChartSource *sources, int count,
                             const RlChartOptions *options);
RlChart *rl_chart_of_run(const RlRun *run);
RlChart *rl_chart_of_comparison(const RlComparison *comparison, const RlChartOptions *options);
/* Fails if the machine is NULL or has no sweep. */
RlChart *rl_chart_of_sweep(const RlMachine *machine, const RlChartOptions *options, GError **error);

/* A small chart in character cells. The caller frees it. */
char *rl_chart_text(const RlChart *chart, RlTerminal terminal);

/* Whether the path ends in .svg, .png, .pdf or .gp. Ask before doing slow work. */
bool rl_chart_check_path(const char *path, GError **error);
/* In the format that the path's ending names. The file appears whole or not at all. */
bool rl_chart_write(const RlChart *chart, const char *path, GError **error);

/* The same, with default options. */
bool rl_chart_write_comparison(const RlComparison *comparison, const char *path, GError **error);
bool rl_chart_write_sweep(const RlMachine *machine, const char *path, GError **error);

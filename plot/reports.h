/* reports.h: a run as terminal text, Markdown, CSV or one self-contained page.
 * Any figure may be unknown, and the machine NULL. Users' text stays text in every format. */
#pragma once

#include "plot/charts.h"
#include "plot/terminal.h"

/* All zero is the default. */
typedef struct {
    RlChartOptions chart; /* its selection holds for the text too */
    /* The page quotes source files that have not changed since this time, in seconds of the epoch.
     * 0 quotes none. */
    int64_t measured_at;
} RlReportOptions;

/* Each appends to `out`. The brief summary leaves out the small chart and the lesser advice. */
void rl_report_summary(const RlRun *run, const RlReportOptions *options, RlTerminal terminal,
                       bool brief, GString *out);
/* `picture` is the name of the chart's file, beside the report. */
void rl_report_markdown(const RlRun *run, const RlReportOptions *options, const char *picture,
                        GString *out);
/* Every scope, unless the options select some. */
void rl_report_csv(const RlRun *run, const RlReportOptions *options, GString *out);

/* In the format that the path's ending names: .html, .md, .csv or .txt. Markdown gets its chart as
 * a second file, with .svg added to the name. Each file appears whole or not at all. */
bool rl_report_write(const RlRun *run, const RlReportOptions *options, const char *path,
                     GError **error);

/* page.h: report.html, one file that loads nothing else.
 * The verdict, chart, advice, machine and method are plain HTML. The scripts beside this header
 * add the table, the details of a scope and the chart's controls, from the page's data. */
#pragma once

#include "plot/chart/scene.h"
#include "plot/report/digest.h"
#include "plot/reports.h"

void rl_page_write(const RlRun *run, const RlReportOptions *options, const RlScene *scene,
                   GString *out);

/* Every scope, as JSON that is safe inside a <script> element. data.js reads it. */
void rl_page_data(const RlDigest *digest, const RlChart *chart, int64_t measured_at, GString *out);

/* The lines around a scope's own, printable; `first` gets the number of the first. NULL unless the
 * file is source code that has not changed since `measured_at`. The caller frees the lines. */
GStrv rl_page_source(const RlScope *scope, int64_t measured_at, int *first);

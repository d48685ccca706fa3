/* ranking.h: which few scopes matter. The summary, the chart and the advice share this choice. */
#pragma once

#include "model/run.h"

enum { RL_RANKING_DEFAULT_LIMIT = 8 };

/* The scope's part of the program's time, from 0 to 1; NAN if either time is unknown. */
double rl_ranking_time_share(const RlRun *run, const RlScope *scope);

/* Sorts RlScope pointers, the most important first: by time, then FLOPs, then bytes, then name.
 * Time that a function or loop only waits through does not count. */
void rl_ranking_sort(GPtrArray *scopes);

/* At most `limit` scopes, borrowed from the run: its regions, then the functions that hold a real
 * share of the time or of the FLOPs, each group sorted. A function whose time is split between
 * several loops gives way to those loops. Scopes without FLOPs are included. With nothing else to
 * show, it is the program alone. The caller frees the array. */
GPtrArray *rl_ranking_hot(const RlRun *run, guint limit);

/* chart_options.h: the options that `plot` and `report` share. */
#pragma once

#include "plot/charts.h"

/* As they were typed. Words are taken as file names are, so that no locale converts them. */
typedef struct {
    char *machine, *title, *size, *precisions, *levels, *threads, *ceilings, *kinds, *top;
    char **scopes;
    gboolean dark, inclusive;
} RlChartWords;

/* clang-format off */
#define RL_CHART_OPTION_ENTRIES(words)                                                             \
    {"scope", 's', 0, G_OPTION_ARG_FILENAME_ARRAY, &(words).scopes,                                \
     "Show the scopes of this name; * and ? match anything; repeatable", "NAME"},                  \
    {"kind", 0, 0, G_OPTION_ARG_FILENAME, &(words).kinds,                                          \
     "Show these kinds of scope: program, regions, functions, loops", "LIST"},                     \
    {"top", 'n', 0, G_OPTION_ARG_FILENAME, &(words).top, "Show the N longest scopes", "N"},        \
    {"inclusive", 0, 0, G_OPTION_ARG_NONE, &(words).inclusive,                                     \
     "Show functions with all that they call", NULL},                                              \
    {"levels", 0, 0, G_OPTION_ARG_FILENAME, &(words).levels,                                       \
     "Draw these memory levels: l1, l2, l3, dram", "LIST"},                                        \
    {"precision", 0, 0, G_OPTION_ARG_FILENAME, &(words).precisions,                                \
     "Draw the roofs and scopes of these precisions: fp64, fp32, fp16, bf16", "LIST"},             \
    {"threads", 0, 0, G_OPTION_ARG_FILENAME, &(words).threads,                                     \
     "Draw the roofs for N threads, not for those that the scopes used", "N"},                     \
    {"ceilings", 0, 0, G_OPTION_ARG_FILENAME, &(words).ceilings,                                   \
     "Lower compute roofs to draw: usual, none or all", "WHICH"},                                  \
    {"machine", 0, 0, G_OPTION_ARG_FILENAME, &(words).machine,                                     \
     "Hold the results against this machine, not their own", "FILE|NAME"},                         \
    {"title", 0, 0, G_OPTION_ARG_FILENAME, &(words).title,                                         \
     "The chart's title; an empty one removes the heading", "TEXT"},                               \
    {"size", 0, 0, G_OPTION_ARG_FILENAME, &(words).size,                                           \
     "The chart's size, such as 800x540, 3.5x2.8in or 17x11cm", "WxH"},                            \
    {"dark", 0, 0, G_OPTION_ARG_NONE, &(words).dark, "Light on dark", NULL}
/* clang-format on */

/* The options borrow the words. */
bool rl_chart_options_parse(const RlChartWords *words, RlChartOptions *options, GError **error);

/* Gives the run the machine that --machine names, if any. */
bool rl_chart_options_apply_machine(const RlChartWords *words, RlRun *run, GError **error);

/* Fails if scopes were asked for by name or kind, and none of the runs has one. */
bool rl_chart_options_check_selection(const RlChartOptions *options, const GPtrArray *runs,
                                      GError **error);

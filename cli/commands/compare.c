#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/comparison_summary.h"
#include "cli/result_choice.h"
#include "model/json_file.h"
#include "model/ranking.h"
#include "plot/charts.h"

enum { EXIT_GATE_FAILED = 1, GATE_COUNT = RL_GATE_WORK + 1 };

static char *output, *limits[GATE_COUNT];
static int top = RL_RANKING_DEFAULT_LIMIT;

static const GOptionEntry options[] = {
    [RL_GATE_TIME] = {"fail-if-slower", 0, 0, G_OPTION_ARG_STRING, &limits[RL_GATE_TIME],
                      "Exit 1 if the program or a region takes this much longer", "PERCENT"},
    [RL_GATE_WORK] = {"fail-if-more-work", 0, 0, G_OPTION_ARG_STRING, &limits[RL_GATE_WORK],
                      "Exit 1 if its FLOPs, or its bytes at any level, rise this much", "PERCENT"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Also write a chart (.svg, .png, .pdf, .gp) or the table (.md)", "FILE"},
    {"top", 0, 0, G_OPTION_ARG_INT, &top, "List this many scopes (default: 8)", "N"},
    {NULL}};

typedef struct {
    double percent;
    GArray *regressions; /* NULL if the gate was not asked for, or was refused */
} Gate;

static bool read_limit(RlGate gate, double *percent, GError **error)
{
    char *end;

    if (!limits[gate])
        return true;
    *percent = g_ascii_strtod(limits[gate], &end);
    return (end != limits[gate] && (!*end || strcmp(end, "%") == 0) && *percent >= 0 &&
            isfinite(*percent)) ||
           rl_fail(error, RL_ERROR_USAGE,
                   "--%s is '%s'\n  fix: give a percentage of 0 or more, such as 5 or 2.5",
                   options[gate].long_name, limits[gate]);
}

static bool wants_table(void)
{
    return output && g_str_has_suffix(output, ".md");
}

static bool check_usage(int count, Gate *gates, GError **error)
{
    if (count != 2)
        return rl_fail(error, RL_ERROR_USAGE,
                       "compare takes two results, and got %d\n  fix: roofline compare OLD NEW",
                       count);
    if (top < 1)
        return rl_fail(error, RL_ERROR_USAGE, "--top is %d\n  fix: give 1 or more", top);
    return read_limit(RL_GATE_TIME, &gates[RL_GATE_TIME].percent, error) &&
           read_limit(RL_GATE_WORK, &gates[RL_GATE_WORK].percent, error) &&
           (!output || wants_table() || rl_chart_check_path(output, error));
}

static GString *describe(const RlComparison *comparison, const Gate *gates, RlFormat format)
{
    RlDocument document = {format,
                           rl_terminal_of(format == RL_FORMAT_TERMINAL ? STDOUT_FILENO : -1),
                           g_string_new(NULL)};

    rl_comparison_summary(&document, comparison, top);
    for (RlGate gate = 0; gate <= RL_GATE_WORK; gate++) {
        if (gates[gate].regressions)
            rl_comparison_summary_gate(&document, gate, gates[gate].percent,
                                       gates[gate].regressions);
    }
    return document.out;
}

static bool write_output(const RlComparison *comparison, const Gate *gates, GError **error)
{
    if (!wants_table())
        return !output || rl_chart_write_comparison(comparison, output, error);

    g_autoptr(GString) table = describe(comparison, gates, RL_FORMAT_MARKDOWN);
    return rl_file_save(output, table->str, table->len, error);
}

/* A refused gate is an error, but the table that shows why is still printed. */
static int compare(const RlRun *before, const RlRun *after, Gate *gates, GError **error)
{
    g_autoptr(RlComparison) comparison = rl_comparison_new(before, after);
    int status = 0;

    for (RlGate gate = 0; gate <= RL_GATE_WORK && status != RL_EXIT_ERROR; gate++) {
        if (!limits[gate])
            continue;
        gates[gate].regressions = rl_gate_check(comparison, gate, gates[gate].percent / 100, error);
        if (!gates[gate].regressions)
            status = RL_EXIT_ERROR;
        else if (gates[gate].regressions->len > 0)
            status = EXIT_GATE_FAILED;
    }

    g_autoptr(GString) summary = describe(comparison, gates, RL_FORMAT_TERMINAL);
    fputs(summary->str, stdout);
    fflush(stdout);
    if (!write_output(comparison, gates, status == RL_EXIT_ERROR ? NULL : error))
        status = RL_EXIT_ERROR;
    for (RlGate gate = 0; gate <= RL_GATE_WORK; gate++)
        g_clear_pointer(&gates[gate].regressions, g_array_unref);
    return status;
}

static int execute(int count, char **words, GError **error)
{
    Gate gates[GATE_COUNT] = {0};

    if (!check_usage(count, gates, error))
        return RL_EXIT_ERROR;

    g_autoptr(RlRun) before = rl_result_load(words[0], error);
    g_autoptr(RlRun) after = before ? rl_result_load(words[1], error) : NULL;
    return after ? compare(before, after, gates, error) : RL_EXIT_ERROR;
}

const RlCommand rl_command_compare = {
    .name = "compare",
    .arguments = "OLD NEW",
    .summary = "Show what changed between two results, and gate on it",
    .examples = "  roofline compare roofline-results/app-1 roofline-results/app-2 -o change.svg\n"
                "  roofline compare baseline/ new/ --fail-if-slower 5\n"
                "  roofline compare baseline/ new/ --fail-if-more-work 2    steady on noisy CI\n",
    .options = options,
    .execute = execute,
};

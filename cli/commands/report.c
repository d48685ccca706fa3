#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/chart_options.h"
#include "cli/command.h"
#include "cli/result_choice.h"
#include "model/run_json.h"
#include "plot/reports.h"

static RlChartWords chart_words;
static char *output;
static gboolean no_source;

static const GOptionEntry entries[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Write a .html, .md, .csv or .txt file, not a summary in the terminal", "FILE"},
    RL_CHART_OPTION_ENTRIES(chart_words),
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source, "Quote no source lines in the page", NULL},
    {NULL}};

static bool report(const char *word, GError **error)
{
    RlReportOptions options = {0};

    if (!rl_chart_options_parse(&chart_words, &options.chart, error))
        return false;

    g_autofree char *path = rl_result_find(word, error);
    g_autoptr(RlRun) run = path ? rl_run_load(path, error) : NULL;
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    struct stat status;

    g_ptr_array_add(runs, run);
    if (!run || !rl_chart_options_apply_machine(&chart_words, run, error) ||
        !rl_chart_options_check_selection(&options.chart, runs, error))
        return false;
    if (!no_source && stat(path, &status) == 0)
        options.measured_at = status.st_mtime;
    if (output)
        return rl_report_write(run, &options, output, error);

    g_autoptr(GString) text = g_string_new(NULL);
    rl_report_summary(run, &options, rl_terminal_of(STDOUT_FILENO), false, text);
    fputs(text->str, stdout);
    return true;
}

static int execute(int count, char **words, GError **error)
{
    if (count > 1) {
        rl_fail(error, RL_ERROR_USAGE,
                "a report is of one result, and %d were named\n"
                "  fix: 'roofline compare' takes two, and 'roofline plot' several; a file to write "
                "follows -o",
                count);
        return RL_EXIT_ERROR;
    }
    return report(count ? words[0] : NULL, error) ? 0 : RL_EXIT_ERROR;
}

const RlCommand rl_command_report = {
    .name = "report",
    .arguments = "[RESULT]",
    .summary = "Summarise a result in the terminal, or as HTML, Markdown or CSV",
    .examples = "  roofline report                       the newest result\n"
                "  roofline report --scope 'solve*'      some scopes in detail\n"
                "  roofline report roofline-results/app-1 -o report.md\n"
                "  roofline report -o scopes.csv\n",
    .options = entries,
    .execute = execute,
};

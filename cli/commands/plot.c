#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/chart_options.h"
#include "cli/command.h"
#include "cli/machine_choice.h"
#include "cli/result_choice.h"
#include "model/machine_json.h"
#include "model/run_json.h"

enum { MOST_MACHINE_BYTES = 16 << 20 };

static RlChartWords chart_words;
static char *output;
static char **labels;
static gboolean sweep;

static const GOptionEntry entries[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Write a .svg, .png, .pdf or .gp (gnuplot) file, not a small chart in the terminal", "FILE"},
    RL_CHART_OPTION_ENTRIES(chart_words),
    {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &labels,
     "What to call each result, in their order; repeatable", "TEXT"},
    {"sweep", 0, 0, G_OPTION_ARG_NONE, &sweep,
     "Draw the machine's bandwidth against the size of the working set", NULL},
    {NULL}};

/* Owns what the sources point to. */
typedef struct {
    RlChartSource sources[RL_SERIES_COUNT];
    int count;
    GPtrArray *runs, *machines, *names;
} Inputs;

static bool add_machine(Inputs *inputs, RlMachine *machine)
{
    if (!machine)
        return false;
    g_ptr_array_add(inputs->machines, machine);
    inputs->sources[inputs->count++] = (RlChartSource){.machine = machine};
    return true;
}

/* A result is called after its folder, or after its file if that has a name of its own. */
static char *name_of_result(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);

    if (g_str_has_suffix(absolute, "/run.json"))
        *strrchr(absolute, '/') = '\0';
    else if (g_str_has_suffix(absolute, ".json"))
        *strrchr(absolute, '.') = '\0';
    return g_path_get_basename(absolute);
}

static bool is_machine_file(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;

    json_auto_t *root = rl_json_load(path, NULL, MOST_MACHINE_BYTES, NULL);
    return g_strcmp0(json_string_value(json_object_get(root, "format")), RL_MACHINE_FORMAT) == 0;
}

/* `word` is a result, a machine file, a stored machine's name, or NULL for the newest result. */
static bool add_input(Inputs *inputs, const char *word, GError **error)
{
    if (word && access(word, F_OK) != 0 && add_machine(inputs, rl_cli_machine(word, NULL)))
        return true;

    g_autofree char *path = rl_result_find(word, error);
    RlRun *run = path ? rl_run_load(path, error) : NULL;

    if (!run) {
        if (!path || !is_machine_file(path))
            return false;
        g_clear_error(error);
        return add_machine(inputs, rl_machine_load(path, error));
    }

    guint position = inputs->runs->len;
    char *name = labels && position < g_strv_length(labels) ? g_strdup(labels[position])
                                                            : name_of_result(path);
    g_ptr_array_add(inputs->runs, run);
    g_ptr_array_add(inputs->names, name);
    inputs->sources[inputs->count++] = (RlChartSource){.run = run, .name = name};
    return rl_chart_options_apply_machine(&chart_words, run, error);
}

static bool add_inputs(Inputs *inputs, int count, char **words, GError **error)
{
    int most = sweep ? 1 : RL_SERIES_COUNT;

    if (count > most)
        return rl_fail(error, RL_ERROR_USAGE,
                       "%d inputs are too many for one chart\n  fix: name at most %d", count, most);
    if (count == 0 && sweep)
        return add_machine(inputs, rl_cli_machine(chart_words.machine, error));
    for (int i = 0; i < MAX(count, 1); i++)
        if (!add_input(inputs, count ? words[i] : NULL, error))
            return false;
    return true;
}

static RlChart *compose(const Inputs *inputs, const RlChartOptions *options, GError **error)
{
    const RlChartSource *first = inputs->sources;

    if (sweep)
        return rl_chart_of_sweep(first->run ? first->run->machine : first->machine, options, error);
    if (!rl_chart_options_check_selection(options, inputs->runs, error))
        return NULL;
    return rl_chart_of_sources(inputs->sources, inputs->count, options);
}

static int execute(int count, char **words, GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)rl_run_free);
    g_autoptr(GPtrArray) machines = g_ptr_array_new_with_free_func((GDestroyNotify)rl_machine_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    Inputs inputs = {.runs = runs, .machines = machines, .names = names};
    RlChartOptions options;

    if (!rl_chart_options_parse(&chart_words, &options, error) ||
        (output && !rl_chart_check_path(output, error)) ||
        !add_inputs(&inputs, count, words, error))
        return RL_EXIT_ERROR;

    g_autoptr(RlChart) chart = compose(&inputs, &options, error);
    if (!chart)
        return RL_EXIT_ERROR;
    if (output)
        return rl_chart_write(chart, output, error) ? 0 : RL_EXIT_ERROR;

    g_autofree char *text = rl_chart_text(chart, rl_terminal_of(STDOUT_FILENO));
    fputs(text, stdout);
    return 0;
}

const RlCommand rl_command_plot = {
    .name = "plot",
    .arguments = "[RESULT|MACHINE...]",
    .summary = "Draw results or machines on one chart",
    .examples = "  roofline plot -o chart.pdf                      the newest result\n"
                "  roofline plot --kind loops --top 20 -o loops.png\n"
                "  roofline plot gcc clang --levels dram -o both.svg\n"
                "  roofline plot --title '' --size 3.5x2.8in -o figure.pdf\n"
                "  roofline plot machine.json -o roofs.svg         the bare roofs\n",
    .options = entries,
    .execute = execute,
};

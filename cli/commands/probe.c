#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/machine_summary.h"
#include "cli/probing.h"
#include "plot/charts.h"
#include "probe/store.h"

static char *output, *sweep_chart;
static gboolean thorough;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Write the machine file here, not to the store", "FILE"},
    {"thorough", 0, 0, G_OPTION_ARG_NONE, &thorough, "Try more kernels, for eight times as long",
     NULL},
    {"sweep", 0, 0, G_OPTION_ARG_FILENAME, &sweep_chart,
     "Chart bandwidth and latency by working set (.svg, .png, .pdf or .gp)", "FILE"},
    {0},
};

/* So that a mistake does not cost a probe. */
static bool check_destination(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *inside = g_build_filename(folder, ".", NULL);
    bool special =
        g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR);
    int cause = !*path                                  ? ENOENT
                : g_file_test(path, G_FILE_TEST_IS_DIR) ? EISDIR
                : access(special ? path : inside, W_OK) == 0 ? 0
                                                             : errno;

    return cause == 0 ||
           rl_fail(error, RL_ERROR_SYSTEM,
                   "cannot write '%s': %s\n  fix: name a file in a folder that you can write to",
                   path, g_strerror(cause));
}

static bool check_store(GError **error)
{
    g_autofree char *folder = rl_store_folder();

    return (g_mkdir_with_parents(folder, 0777) == 0 && access(folder, W_OK) == 0) ||
           rl_fail(error, RL_ERROR_SYSTEM,
                   "cannot write to the store '%s': %s\n  fix: set XDG_DATA_HOME to a folder that "
                   "you can write to, or give '-o FILE'",
                   folder, g_strerror(errno));
}

static bool probe(GError **error)
{
    if (output ? !check_destination(output, error) : !check_store(error))
        return false;
    if (sweep_chart &&
        !(rl_chart_check_path(sweep_chart, error) && check_destination(sweep_chart, error)))
        return false;
    rl_cli_probe_turn();

    g_autoptr(RlMachine) machine = rl_cli_probe(thorough, error);

    if (!machine)
        return false;

    /* Before the summary: a reader that has closed its pipe must not cost the roofs. */
    bool saved =
        output ? rl_cli_save_machine(machine, output, error) : rl_cli_store_machine(machine, error);
    g_autofree char *summary = rl_cli_machine_summary(machine);

    fputs(summary, stdout);
    return saved && (!sweep_chart || rl_chart_write_sweep(machine, sweep_chart, error));
}

static int execute(int count, char **words, GError **error)
{
    if (count > 0) {
        rl_fail(error, RL_ERROR_USAGE,
                "'roofline probe' takes no argument, but got '%s'\n  fix: name the machine file "
                "with '-o FILE'",
                words[0]);
        return RL_EXIT_ERROR;
    }
    return probe(error) ? 0 : RL_EXIT_ERROR;
}

const RlCommand rl_command_probe = {
    .name = "probe",
    .arguments = "",
    .summary = "Measure this machine's roofs, and store them",
    .examples = "  roofline probe\n"
                "  roofline probe -o node.json --sweep caches.svg\n"
                "  taskset -c 0-7 roofline probe --thorough\n",
    .options = options,
    .execute = execute,
};

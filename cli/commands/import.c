#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/machine_choice.h"
#include "cli/result_choice.h"
#include "measure/import/import.h"
#include "measure/import/number.h"
#include "model/machine_json.h"
#include "plot/outputs.h"

static char *output, *machine_name, *seconds, *decimal, *encoding;
static int threads;
static gboolean this_machine, each_launch, data_sheet;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The result's folder, or the machine file (default: a new one)", "PATH"},
    {"machine", 0, 0, G_OPTION_ARG_FILENAME, &machine_name,
     "The machine that the data comes from (default: no roofs)", "FILE|NAME"},
    {"this-machine", 0, 0, G_OPTION_ARG_NONE, &this_machine, "The data comes from this machine"},
    {"seconds", 0, 0, G_OPTION_ARG_STRING, &seconds, "The program's time, if the file has none",
     "TIME"},
    {"threads", 0, 0, G_OPTION_ARG_INT, &threads, "The number of threads that it ran on", "N"},
    {"decimal", 0, 0, G_OPTION_ARG_STRING, &decimal, "The decimal mark, where it is ambiguous",
     "point|comma"},
    {"encoding", 0, 0, G_OPTION_ARG_STRING, &encoding, "The file's encoding, if it is not UTF-8",
     "NAME"},
    {"each-launch", 0, 0, G_OPTION_ARG_NONE, &each_launch,
     "Nsight Compute: a point for each launch, not for each kernel"},
    {"data-sheet", 0, 0, G_OPTION_ARG_NONE, &data_sheet,
     "ERT: take its data-sheet roofs, not its measured ones"},
    {NULL}};

static bool read_options(RlImportOptions *chosen, GError **error)
{
    *chosen = (RlImportOptions){0, threads, RL_DECIMAL_UNKNOWN, encoding, each_launch, data_sheet};
    if (g_strcmp0(decimal, "point") == 0 || g_strcmp0(decimal, "comma") == 0)
        chosen->decimal = *decimal == 'p' ? RL_DECIMAL_POINT : RL_DECIMAL_COMMA;
    else if (decimal)
        return rl_fail(error, RL_ERROR_USAGE, "--decimal is '%s'\n  fix: give 'point' or 'comma'",
                       decimal);
    if (seconds) {
        RlNumber number = rl_number_scan(seconds);

        chosen->seconds =
            (double)(rl_number_value(number,
                                     strchr(seconds, ',') ? chosen->decimal : RL_DECIMAL_POINT) *
                     rl_unit_scale(RL_UNIT_SECONDS, number.rest));
        if (!(chosen->seconds > 0 && isfinite(chosen->seconds)))
            return rl_fail(error, RL_ERROR_USAGE,
                           "--seconds is '%s'\n  fix: give a time above 0, such as 1.5 or 20ms",
                           seconds);
    }
    if (threads < 0)
        return rl_fail(error, RL_ERROR_USAGE, "--threads is %d\n  fix: give 1 or more", threads);
    if (machine_name && this_machine)
        return rl_fail(error, RL_ERROR_USAGE,
                       "--machine and --this-machine both name the machine\n  fix: leave one out");
    return true;
}

static char *stem_of(const char *path)
{
    char *stem = g_path_get_basename(path), *dot = strrchr(stem, '.');

    if (dot && dot > stem)
        *dot = '\0';
    return stem;
}

static bool save_machine(const RlMachine *machine, const char *input, GError **error)
{
    g_autofree char *stem = stem_of(input);
    g_autofree char *name = g_strconcat(stem, "-machine.json", NULL);
    bool named = output && !g_file_test(output, G_FILE_TEST_IS_DIR);
    g_autofree char *path =
        named ? g_strdup(output) : g_build_filename(output ? output : "", name, NULL);
    struct stat from, to;

    if (machine_name || this_machine)
        return rl_fail(error, RL_ERROR_USAGE,
                       "'%s' describes a machine itself\n  fix: leave --machine out", input);
    if (stat(path, &to) == 0 && (!named || (stat(input, &from) == 0 && from.st_dev == to.st_dev &&
                                            from.st_ino == to.st_ino)))
        return rl_fail(error, RL_ERROR_USAGE,
                       "the machine file would replace '%s'\n  fix: name another file with -o",
                       path);
    if (!rl_machine_save(machine, path, error))
        return false;
    for (guint i = 0; i < machine->warnings->len; i++)
        rl_cli_warn("%s", (const char *)machine->warnings->pdata[i]);
    rl_cli_inform("wrote %u roofs to '%s'; give it to --machine, or to 'roofline plot'",
                  machine->compute->len + machine->bandwidth->len, path);
    return true;
}

static bool save_run(RlRun *run, const char *input, GError **error)
{
    g_autofree char *stem = stem_of(input);
    g_autoptr(RlResultFolder) folder = rl_result_folder_claim(output, stem, error);

    if (!folder)
        return false;
    if (!machine_name && !this_machine)
        rl_run_say(run->warnings,
                   "no machine was named, so there are no roofs\n  fix: import again "
                   "with --machine FILE|NAME, or --this-machine if it ran here");
    else if (!(run->machine = rl_cli_machine(machine_name, error)))
        return false;
    if (!rl_result_folder_write(folder, run, error))
        return false;

    g_autofree char *summary = rl_outputs_summary(run, STDOUT_FILENO);
    fputs(summary, stdout);
    fflush(stdout);
    rl_cli_inform("the result is in '%s'", rl_result_folder_path(folder));
    return true;
}

static int execute(int count, char **words, GError **error)
{
    g_autoptr(RlRun) run = NULL;
    g_autoptr(RlMachine) machine = NULL;
    RlImportOptions chosen;

    if (count != 1) {
        rl_fail(error, RL_ERROR_USAGE,
                "import takes one file, and got %d\n  fix: see 'roofline import --help'", count);
        return RL_EXIT_ERROR;
    }

    const char *input = strcmp(words[0], "-") == 0 ? "/dev/stdin" : words[0];
    bool done = read_options(&chosen, error) && rl_import(input, &chosen, &run, &machine, error) &&
                (run ? save_run(run, input, error) : save_machine(machine, input, error));
    return done ? 0 : RL_EXIT_ERROR;
}

const RlCommand rl_command_import = {
    .name = "import",
    .arguments = "FILE",
    .summary = "Read typed points, or the output of LIKWID, perf, SDE, Nsight Compute or ERT",
    .examples =
        "  roofline import points.csv --this-machine      columns: name, flops, bytes, seconds\n"
        "  roofline import roofline.json -o cluster.json  ERT's roofs, as a machine file\n"
        "  roofline import likwid.txt --machine cluster.json\n"
        "  roofline import sde-mix-out.txt --seconds 2.4\n",
    .options = options,
    .execute = execute,
};

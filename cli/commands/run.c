#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/machine_choice.h"
#include "cli/result_choice.h"
#include "cli/self_check.h"
#include "measure/instrument/instrument.h"
#include "measure/markers.h"
#include "plot/outputs.h"

/* As env and timeout have them. */
enum { OWN_FAILURE = 125, CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

static char *output, *machine_name, *engine_name;
static char **event_names, **region_symbols;
static gboolean exact_traffic;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The folder for the result (default: a new one under ./roofline-results/)", "DIR"},
    {"machine", 0, 0, G_OPTION_ARG_FILENAME, &machine_name,
     "The roofs and caches to use (default: this machine's, probed if need be)", "FILE|NAME"},
    {"engine", 0, 0, G_OPTION_ARG_FILENAME, &engine_name,
     "auto (the default), counters or instrument", "ENGINE"},
    {"region", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &region_symbols,
     "Make each call of this function a region; * and ? match as in a shell", "SYMBOL"},
    {"exact-traffic", 0, 0, G_OPTION_ARG_NONE, &exact_traffic,
     "Simulate every access; slow, and times are then not reported", NULL},
    {"event", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &event_names,
     "Also count this libpfm4 or PAPI event", "NAME"},
    {NULL},
};

typedef struct {
    bool may_instrument, may_count;
    RlRun *run;
    RlCounters *counters;
    RlInstrument *instrument;
    RlLaunch *launch;
} Measurement;

static void clear_measurement(Measurement *measurement)
{
    rl_launch_free(measurement->launch);
    rl_instrument_free(measurement->instrument);
    rl_counters_free(measurement->counters);
    rl_run_free(measurement->run);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measurement, clear_measurement)

static bool choose_engines(Measurement *measurement, GError **error)
{
    bool automatic = !engine_name || g_str_equal(engine_name, "auto");

    measurement->may_instrument = automatic || g_str_equal(engine_name, "instrument");
    measurement->may_count = automatic || g_str_equal(engine_name, "counters");
    if (!measurement->may_instrument && !measurement->may_count)
        return rl_fail(error, RL_ERROR_USAGE,
                       "'%s' is not an engine\n  fix: use auto, counters or instrument",
                       engine_name);
    if (exact_traffic && !measurement->may_instrument)
        return rl_fail(
            error, RL_ERROR_USAGE,
            "--exact-traffic needs the instrument engine\n  fix: leave out '--engine counters'");
    if (region_symbols && !measurement->may_instrument)
        return rl_fail(error, RL_ERROR_USAGE,
                       "--region needs the instrument engine\n"
                       "  fix: leave out '--engine counters', or put markers in the source");
    if (event_names && !measurement->may_count)
        return rl_fail(error, RL_ERROR_USAGE,
                       "--event needs counters\n  fix: leave out '--engine instrument'");
    return true;
}

/* Beside the instrument engine, counters that cannot be used are worth one line and no more. */
static bool do_without_counters(Measurement *measurement, GError *cause, GError **error)
{
    g_clear_pointer(&measurement->counters, rl_counters_free);
    if (!measurement->may_instrument || event_names || cause->code == RL_ERROR_INPUT) {
        g_propagate_error(error, cause);
        return false;
    }
    rl_run_say(measurement->run->notes, "%.*s", (int)strcspn(cause->message, "\n"), cause->message);
    g_error_free(cause);
    return true;
}

static bool hold_instrumented(Measurement *measurement, const char *path, char **command,
                              GError **error)
{
    const RlMachine *machine = measurement->run->machine;
    RlInstrumentOptions settings = {.clock_ghz = machine->clock_ghz,
                                    .exact_traffic = exact_traffic,
                                    .region_symbols = region_symbols};
    g_autoptr(GError) cause = NULL;
    bool runs_natively = true;

    if (measurement->counters)
        settings.listener = rl_counters_listen(measurement->counters, false, measurement->run);
    memcpy(settings.caches, machine->caches, sizeof settings.caches);
    if (!settings.caches[RL_L1].bytes)
        rl_cli_local_caches(settings.caches);
    measurement->instrument = rl_instrument_new(&settings, &cause);
    if (measurement->instrument)
        measurement->launch =
            rl_instrument_hold(measurement->instrument, path, command, &runs_natively, &cause);
    if (measurement->launch)
        return true;
    if (!runs_natively || !measurement->counters || exact_traffic || region_symbols) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    rl_run_say(measurement->run->warnings, "measured with counters alone: %s", cause->message);
    g_clear_pointer(&measurement->instrument, rl_instrument_free);
    measurement->may_instrument = false;
    return true;
}

static bool hold_untouched(Measurement *measurement, const char *path, char **command,
                           GError **error)
{
    const char *listener = rl_counters_listen(measurement->counters, true, measurement->run);
    g_auto(GStrv) environment = g_get_environ();

    if (listener)
        environment = g_environ_setenv(environment, RL_MARKERS_VARIABLE, listener, TRUE);
    measurement->launch = rl_launch_hold(path, command, environment, error);
    return measurement->launch != NULL;
}

static bool prepare(Measurement *measurement, const char *path, char **command, GError **error)
{
    RlRun *run = measurement->run;
    GError *cause = NULL;

    if (!(run->machine = rl_cli_machine(machine_name, error)))
        return false;
    if (measurement->may_count) {
        measurement->counters = rl_self_check_prepare_counters(run->machine, event_names, &cause);
        if (cause && !do_without_counters(measurement, g_steal_pointer(&cause), error))
            return false;
    }
    if (measurement->may_instrument && !hold_instrumented(measurement, path, command, error))
        return false;
    if (!measurement->launch && !hold_untouched(measurement, path, command, error))
        return false;
    if (measurement->counters &&
        !rl_counters_attach(measurement->counters, rl_launch_pid(measurement->launch),
                            !measurement->instrument, &cause))
        return do_without_counters(measurement, cause, error);
    return true;
}

static void *warm_up_outputs(void *unused)
{
    rl_outputs_warm_up();
    return unused;
}

static bool measure(Measurement *measurement, GError **error)
{
    RlRun *run = measurement->run;
    RlOutcome outcome;

    if (measurement->instrument)
        rl_instrument_start(measurement->instrument);
    if (!rl_launch_run(measurement->launch, &outcome, error))
        return false;
    if (measurement->counters)
        rl_counters_stop(measurement->counters);

    /* Not before, so that the program has the machine to itself. */
    GThread *warming = g_thread_new("fonts", warm_up_outputs, NULL);
    run->exit_status = outcome.exit_status;
    run->elapsed = (RlSeconds){RL_ORIGIN_COUNTED, outcome.seconds};
    run->resident_bytes = rl_counted(outcome.usage.ru_maxrss * 1024);
    run->engine = measurement->instrument ? RL_ENGINE_INSTRUMENT : RL_ENGINE_COUNTERS;
    if (measurement->instrument)
        rl_instrument_finish(measurement->instrument, &outcome, run);
    if (measurement->counters && measurement->instrument)
        rl_counters_merge(measurement->counters, run);
    else if (measurement->counters)
        rl_counters_fill(measurement->counters, &outcome, run);
    g_clear_pointer(&measurement->instrument, rl_instrument_free);
    g_thread_join(warming);
    return true;
}

static bool publish(const RlRun *run, RlResultFolder *folder, GError **error)
{
    /* The files first, and a reader that has gone must not end us before our exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    bool written = rl_result_folder_write(folder, run, error);
    g_autofree char *summary = rl_outputs_summary(run, STDERR_FILENO);

    fputs(summary, stderr);
    if (written)
        rl_cli_inform("the chart, report.html and run.json are in %s",
                      rl_result_folder_path(folder));
    return written;
}

static int status_of(const GError *error)
{
    return error->code == RL_ERROR_NOT_FOUND        ? NOT_FOUND
           : error->code == RL_ERROR_CANNOT_EXECUTE ? CANNOT_EXECUTE
                                                    : OWN_FAILURE;
}

static int execute(int count, char **command, GError **error)
{
    g_auto(Measurement) measurement = {0};
    g_autoptr(RlResultFolder) folder = NULL;
    g_autofree char *path = NULL;

    if (count == 0) {
        rl_fail(error, RL_ERROR_USAGE,
                "no command to measure\n  fix: name one, as in 'roofline run -- ./app'");
        return OWN_FAILURE;
    }
    measurement.run = rl_run_new(RL_ENGINE_INSTRUMENT, command);
    if (!choose_engines(&measurement, error) ||
        !(path = rl_launch_find_program(command[0], error)) ||
        !(folder = rl_result_folder_claim(output, command[0], error)) ||
        !prepare(&measurement, path, command, error) || !measure(&measurement, error) ||
        !publish(measurement.run, folder, error))
        return (*error)->domain == RL_ERROR ? status_of(*error) : OWN_FAILURE;
    return measurement.run->exit_status;
}

const RlCommand rl_command_run = {
    .name = "run",
    .arguments = "-- COMMAND [ARGUMENT...]",
    .summary = "Measure a command, and draw its roofline",
    .examples = "  roofline run -- ./app input.dat\n"
                "  roofline run -o results/before -- python3 solve.py\n",
    .options = options,
    .takes_command = true,
    .error_status = OWN_FAILURE,
    .execute = execute,
};

#include "cli/measurement.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/machine_choice.h"
#include "cli/self_check.h"
#include "measure/instrument/instrument.h"
#include "measure/markers.h"
#include "measure/ranks/launchers.h"
#include "measure/ranks/library.h"

struct RlMeasurement {
    const RlMeasurementOptions *options;
    const RlJob *job;
    char **command;
    bool may_instrument, may_count, starts_ranks;
    RlRun *run;
    RlCounters *counters;
    RlInstrument *instrument;
    RlLaunch *launch;
    RlTally *first_tally;
    gint64 start_microseconds;
    RlOutcome outcome;
};

void rl_measurement_free(RlMeasurement *measurement)
{
    if (!measurement)
        return;
    rl_launch_free(measurement->launch);
    rl_instrument_free(measurement->instrument);
    rl_tally_free(measurement->first_tally);
    rl_counters_free(measurement->counters);
    rl_run_free(measurement->run);
    g_free(measurement);
}

static bool choose_engines(RlMeasurement *measurement, GError **error)
{
    const char *engine_name = measurement->options->engine;
    bool automatic = !engine_name || g_str_equal(engine_name, "auto");

    measurement->may_instrument = automatic || g_str_equal(engine_name, "instrument");
    measurement->may_count = automatic || g_str_equal(engine_name, "counters");
    if (!measurement->may_instrument && !measurement->may_count)
        return rl_fail(error, RL_ERROR_USAGE,
                       "'%s' is not an engine\n  fix: use auto, counters or instrument",
                       engine_name);
    if (measurement->options->exact_traffic && !measurement->may_instrument)
        return rl_fail(
            error, RL_ERROR_USAGE,
            "--exact-traffic needs the instrument engine\n  fix: leave out '--engine counters'");
    if (measurement->options->region_symbols && !measurement->may_instrument)
        return rl_fail(error, RL_ERROR_USAGE,
                       "--region needs the instrument engine\n"
                       "  fix: leave out '--engine counters', or put markers in the source");
    if (measurement->options->event_names && !measurement->may_count)
        return rl_fail(error, RL_ERROR_USAGE,
                       "--event needs counters\n  fix: leave out '--engine instrument'");
    return true;
}

RlMeasurement *rl_measurement_new(const RlMeasurementOptions *options, const RlJob *job,
                                  char **command, GError **error)
{
    g_autoptr(RlMeasurement) measurement = g_new(RlMeasurement, 1);

    *measurement =
        (RlMeasurement){options, job, command, .run = rl_run_new(RL_ENGINE_INSTRUMENT, command)};
    return choose_engines(measurement, error) ? g_steal_pointer(&measurement) : NULL;
}

/* Beside the instrument engine, counters that cannot be used are worth one line and no more. */
static bool do_without_counters(RlMeasurement *measurement, GError *cause, GError **error)
{
    g_clear_pointer(&measurement->counters, rl_counters_free);
    if (!measurement->may_instrument || measurement->options->event_names ||
        cause->code == RL_ERROR_INPUT) {
        g_propagate_error(error, cause);
        return false;
    }
    rl_run_say(measurement->run->notes, "%.*s", (int)strcspn(cause->message, "\n"), cause->message);
    g_error_free(cause);
    return true;
}

static bool hold_instrumented(RlMeasurement *measurement, const char *path, char **command,
                              GError **error)
{
    const RlMachine *machine = measurement->run->machine;
    RlInstrumentOptions settings = {.clock_ghz = machine->clock_ghz,
                                    .exact_traffic = measurement->options->exact_traffic,
                                    .region_symbols = measurement->options->region_symbols};
    g_autoptr(GError) cause = NULL;
    bool runs_natively = true;

    if (measurement->counters)
        settings.listener = rl_counters_listen(measurement->counters, false, measurement->run);
    memcpy(settings.caches, machine->caches, sizeof settings.caches);
    if (!settings.caches[RL_L1].bytes)
        rl_cli_local_caches(settings.caches);
    if (rl_job_share_caches(measurement->job, settings.caches))
        rl_run_say(
            measurement->run->notes,
            "In the cache model, each rank has an equal part of the caches that ranks share.");
    measurement->instrument = rl_instrument_new(&settings, &cause);
    if (measurement->instrument)
        measurement->launch =
            rl_instrument_hold(measurement->instrument, path, command, &runs_natively, &cause);
    if (measurement->launch)
        return true;
    if (!runs_natively || !measurement->counters || measurement->options->exact_traffic ||
        measurement->options->region_symbols) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    rl_run_say(measurement->run->warnings, "measured with counters alone: %s", cause->message);
    g_clear_pointer(&measurement->instrument, rl_instrument_free);
    measurement->may_instrument = false;
    return true;
}

static bool hold_untouched(RlMeasurement *measurement, const char *path, char **command,
                           GError **error)
{
    const char *listener = rl_counters_listen(measurement->counters, true, measurement->run);
    g_auto(GStrv) environment = g_get_environ();

    if (listener)
        environment = g_environ_setenv(environment, RL_MARKERS_VARIABLE, listener, TRUE);
    measurement->launch = rl_launch_hold(path, command, environment, error);
    return measurement->launch != NULL;
}

bool rl_measurement_prepare(RlMeasurement *measurement, const char *path, GError **error)
{
    char **command = measurement->command;
    const RlJob *job = measurement->job;
    RlRun *run = measurement->run;
    GError *cause = NULL;

    g_autofree char *real_path = realpath(path, NULL);
    measurement->starts_ranks = real_path && rl_is_launcher(real_path);
    run->machine = job->size && !measurement->options->machine
                       ? rl_cli_job_machine(job->rank_variable, error)
                       : rl_cli_machine(measurement->options->machine, error);
    if (!run->machine)
        return false;
    if (measurement->may_count) {
        measurement->counters =
            rl_self_check_prepare_counters(run->machine, measurement->options->event_names, &cause);
        if (cause && !do_without_counters(measurement, g_steal_pointer(&cause), error))
            return false;
    }
    if (measurement->counters && job->size > 1)
        rl_counters_share_node(measurement->counters, job->local_size);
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

void rl_measurement_start(RlMeasurement *measurement)
{
    measurement->start_microseconds = g_get_monotonic_time();
    measurement->run->engine = measurement->instrument ? RL_ENGINE_INSTRUMENT : RL_ENGINE_COUNTERS;
    if (measurement->instrument)
        rl_instrument_start(measurement->instrument);
    else
        measurement->first_tally = rl_counters_read(measurement->counters);
}

bool rl_measurement_await(RlMeasurement *measurement, GError **error)
{
    if (!rl_launch_run(measurement->launch, &measurement->outcome, error))
        return false;
    if (measurement->counters)
        rl_counters_stop(measurement->counters);
    return true;
}

/* Counters take MPI's polling for work, and so every rank for as busy as any other. */
static RlSeconds waiting_by_samples(const RlRun *run)
{
    double seconds = fmax(0, RL_VALUE(run->program->waiting_seconds));

    if (run->functions->len == 0)
        return (RlSeconds){.note = "without samples, work cannot be told from MPI's polling"};
    for (guint i = 0; i < run->functions->len; i++) {
        const RlScope *function = run->functions->pdata[i];

        if (function->module && rl_mpi_coordinates(function->module, function->name))
            seconds += fmax(0, RL_VALUE(function->seconds));
    }
    return (RlSeconds){RL_ORIGIN_ESTIMATED, fmin(seconds, run->program->seconds.value),
                       .note = "time off the processor, and in MPI's functions"};
}

/* The whole program's figures are those of the rank that roofline is. */
static void describe_own_rank(const RlJob *job, bool complete, RlRun *run)
{
    const RlScope *program = run->program;

    if (run->ranks->len == 0) {
        g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
        RlRank only = {.host = g_intern_string(host), .complete = true};

        only.waiting_seconds = waiting_by_samples(run);
        only.seconds = RL_KNOWN(only.waiting_seconds) ? program->seconds : only.waiting_seconds;
        g_array_append_val(run->ranks, only);
    }
    RlRank *rank = &g_array_index(run->ranks, RlRank, 0);
    rank->rank = job->rank;
    rank->complete &= complete;
    rank->flops = program->flops;
    memcpy(rank->bytes, program->bytes, sizeof rank->bytes);
}

static void describe_ranks(const RlMeasurement *measurement, bool complete)
{
    const RlJob *job = measurement->job;
    RlRun *run = measurement->run;

    if (job->size > 1 || (job->size == 1 && run->ranks->len <= 1)) {
        describe_own_rank(job, complete, run);
    } else if (run->ranks->len > 1 && run->exit_status > 0) {
        rl_run_say(run->warnings,
                   "the launcher ended with status %d, so it may have cut ranks short",
                   run->exit_status);
        run->partial = true;
    }
    if (!measurement->instrument && measurement->starts_ranks)
        rl_run_say(run->warnings,
                   "counters around a launcher see only this node's ranks, as one, and the "
                   "launcher's own work\n  fix: put the launcher first, as in 'mpirun -n 4 "
                   "roofline run -- ./app'");
}

RlRun *rl_measurement_fill(RlMeasurement *measurement)
{
    const RlOutcome *outcome = &measurement->outcome;
    RlRun *run = measurement->run;

    run->exit_status = outcome->exit_status;
    run->elapsed = (RlSeconds){RL_ORIGIN_COUNTED, outcome->seconds};
    run->resident_bytes = rl_counted(outcome->usage.ru_maxrss * 1024);
    if (measurement->instrument)
        rl_instrument_finish(measurement->instrument, outcome, run);
    if (measurement->counters && measurement->instrument)
        rl_counters_merge(measurement->counters, run);
    else if (measurement->counters)
        rl_counters_fill(measurement->counters, outcome, run);
    describe_ranks(measurement, !outcome->signal);
    return run;
}

/* Samples belong to another thread, so only the whole program is known. */
static void count_so_far(const RlMeasurement *measurement, RlRun *run)
{
    g_autofree char *name = g_path_get_basename(run->command[0]);
    g_autoptr(RlTally) now = rl_counters_read(measurement->counters);
    g_autoptr(RlTally) sum = NULL;

    rl_tally_add_interval(&sum, measurement->first_tally, now);
    run->program = rl_scope_new(RL_SCOPE_PROGRAM, name);
    run->program->seconds = run->elapsed;
    rl_counters_fill_scope(measurement->counters, sum, run->program);
}

pid_t rl_measurement_fork(RlMeasurement *measurement, RlRun **so_far)
{
    pid_t child = measurement->instrument ? rl_instrument_fork(measurement->instrument) : fork();
    RlRun *run = measurement->run;

    if (child != 0)
        return child;
    run->elapsed = (RlSeconds){RL_ORIGIN_COUNTED,
                               (double)(g_get_monotonic_time() - measurement->start_microseconds) /
                                   G_USEC_PER_SEC};
    if (measurement->instrument)
        rl_instrument_fill_so_far(measurement->instrument, run);
    else
        count_so_far(measurement, run);
    describe_ranks(measurement, false);
    run->partial = true;
    *so_far = run;
    return 0;
}

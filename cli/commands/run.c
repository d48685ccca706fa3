#include <signal.h>
#include <unistd.h>

#include "cli/checkpoints.h"
#include "cli/command.h"
#include "cli/publishing.h"
#include "measure/ranks/parts.h"
#include "plot/outputs.h"

/* As env and timeout have them. */
enum { OWN_FAILURE = 125, CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

static char *output;
static gboolean alone;
static RlMeasurementOptions wishes;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The folder for the result (default: a new one under ./roofline-results/)", "DIR"},
    {"machine", 0, 0, G_OPTION_ARG_FILENAME, &wishes.machine,
     "The roofs and caches to use (default: this machine's, probed if need be)", "FILE|NAME"},
    {"engine", 0, 0, G_OPTION_ARG_FILENAME, &wishes.engine,
     "auto (the default), counters or instrument", "ENGINE"},
    {"region", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wishes.region_symbols,
     "Make each call of this function a region; * and ? match as in a shell", "SYMBOL"},
    {"exact-traffic", 0, 0, G_OPTION_ARG_NONE, &wishes.exact_traffic,
     "Simulate every access; slow, and times are then not reported", NULL},
    {"event", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wishes.event_names,
     "Also count this libpfm4 or PAPI event", "NAME"},
    {"alone", 0, 0, G_OPTION_ARG_NONE, &alone,
     "Under mpirun or srun: give this rank a result of its own", NULL},
    {NULL},
};

static RlMeasurement *volatile finished;

static void *warm_up_outputs(void *unused)
{
    rl_outputs_warm_up();
    return unused;
}

static bool await_program(RlMeasurement *measurement, const char *folder, const RlJob *job,
                          RlMeeting *meeting, GError **error)
{
    rl_measurement_start(measurement);

    RlCheckpoints *checkpoints = rl_checkpoints_start(measurement, folder, job, meeting);
    bool ran = rl_measurement_await(measurement, error);

    rl_checkpoints_stop(checkpoints);
    /* Neither a reader that has gone nor a limit on files may end us before our exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return ran;
}

/* These two return the program's exit status, or set the error. */

static int run_alone(RlMeasurement *measurement, const RlJob *job, const char *path,
                     const char *program, GError **error)
{
    g_autoptr(RlResultFolder) folder = rl_publishing_claim(output, program, error);

    if (!folder || !rl_measurement_prepare(measurement, path, error) ||
        !await_program(measurement, rl_result_folder_path(folder), job, NULL, error))
        return OWN_FAILURE;

    g_autofree char *parts = rl_parts_path(rl_result_folder_path(folder));
    /* Not before, so that the program has the machine to itself. */
    GThread *warming = g_thread_new("fonts", warm_up_outputs, NULL);
    const RlRun *run = rl_measurement_fill(measurement);

    g_thread_join(warming);
    if (rl_publish(run, folder, error) || !rl_parts_hold_counts(parts))
        rl_parts_remove(parts);
    return run->exit_status;
}

static void carry_on(int signal_number)
{
    (void)signal_number;
}

static int run_as_rank(RlMeasurement *measurement, const RlJob *job, const char *path,
                       const char *program, GError **error)
{
    g_autoptr(RlMeeting) meeting = NULL;

    if (!rl_measurement_prepare(measurement, path, error) ||
        !(meeting = rl_publishing_join(job, output, program, error)))
        return OWN_FAILURE;

    /* Once the program has ended, a launcher's request to stop leaves us time to save. */
    signal(SIGTERM, carry_on);
    if (!await_program(measurement, rl_meeting_folder(meeting), job, meeting, error))
        return OWN_FAILURE;
    rl_meeting_note_end(meeting);

    const RlRun *run = rl_measurement_fill(measurement);

    rl_publish_as_rank(run, job, meeting, error);
    return run->exit_status;
}

static int status_of(const GError *error)
{
    return error->code == RL_ERROR_NOT_FOUND        ? NOT_FOUND
           : error->code == RL_ERROR_CANNOT_EXECUTE ? CANNOT_EXECUTE
                                                    : OWN_FAILURE;
}

static int execute(int count, char **command, GError **error)
{
    if (count == 0) {
        rl_fail(error, RL_ERROR_USAGE,
                "no command to measure\n  fix: name one, as in 'roofline run -- ./app'");
        return OWN_FAILURE;
    }

    RlJob job = rl_job_in(environ);
    g_autoptr(RlMeasurement) measurement = rl_measurement_new(&wishes, &job, command, error);
    g_autofree char *path = measurement ? rl_launch_find_program(command[0], error) : NULL;
    int status = OWN_FAILURE;

    if (path)
        status = (job.size > 1 && !alone ? run_as_rank : run_alone)(measurement, &job, path,
                                                                    command[0], error);
    if (*error)
        return (*error)->domain == RL_ERROR ? status_of(*error) : OWN_FAILURE;
    /* A large program's counts are a million small pieces, which the exit frees at once. */
    finished = g_steal_pointer(&measurement);
    return status;
}

const RlCommand rl_command_run = {
    .name = "run",
    .arguments = "-- COMMAND [ARGUMENT...]",
    .summary = "Measure a command, and draw its roofline",
    .examples = "  roofline run -- ./app input.dat\n"
                "  roofline run -o results/before -- python3 solve.py\n"
                "  mpirun -n 4 roofline run -- ./app\n",
    .options = options,
    .takes_command = true,
    .error_status = OWN_FAILURE,
    .execute = execute,
};

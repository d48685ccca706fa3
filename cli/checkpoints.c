#include "cli/checkpoints.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measure/ranks/parts.h"
#include "model/units.h"

static const gint64 first_microseconds = G_TIME_SPAN_SECOND;
/* The doubling ends here, unless checkpoints would then take more than their share of the time. */
static const gint64 long_microseconds = 5 * G_TIME_SPAN_MINUTE, least_pause_to_cost = 200;
static const gint64 look_microseconds = 100 * G_TIME_SPAN_MILLISECOND;
static const gint64 hang_microseconds = 10 * G_TIME_SPAN_MINUTE;

struct RlCheckpoints {
    RlMeasurement *measurement;
    RlMeeting *meeting;
    char *parts;
    int rank, size;

    GThread *thread;
    GMutex mutex;
    GCond stop;
    bool stopping;
};

static G_NORETURN void save_and_exit(const RlCheckpoints *checkpoints, RlRun *run)
{
    if (!checkpoints->meeting) {
        rl_run_say(run->warnings,
                   "roofline was killed or is still running: this is the work of the first %s",
                   rl_units_seconds(run->elapsed.value).text);
        rl_parts_create(checkpoints->parts, 1);
    }
    rl_parts_save_checkpoint(checkpoints->parts, checkpoints->rank, checkpoints->size, run);
    _exit(0);
}

/* False once told to stop. */
static bool rest(RlCheckpoints *checkpoints, gint64 microseconds)
{
    if (!checkpoints->stopping)
        g_cond_wait_until(&checkpoints->stop, &checkpoints->mutex,
                          g_get_monotonic_time() + microseconds);
    return !checkpoints->stopping;
}

static void take_one(RlCheckpoints *checkpoints)
{
    gint64 deadline = g_get_monotonic_time() + hang_microseconds;
    RlRun *run = NULL;
    pid_t child = rl_measurement_fork(checkpoints->measurement, &run);

    if (child == 0)
        save_and_exit(checkpoints, run);
    while (child > 0 && waitpid(child, NULL, WNOHANG) == 0) {
        if (!rest(checkpoints, look_microseconds / 4) || g_get_monotonic_time() > deadline) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return;
        }
    }
}

static void *keep_taking(void *data)
{
    RlCheckpoints *checkpoints = data;
    RlMeeting *meeting = checkpoints->meeting;
    gint64 start = g_get_monotonic_time(), due = start + first_microseconds;
    sigset_t all;

    /* The copies inherit this, and so never pass a signal on to the program. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    g_mutex_lock(&checkpoints->mutex);
    while (rest(checkpoints, meeting ? look_microseconds : due - g_get_monotonic_time())) {
        bool wanted = meeting && rl_meeting_wants_checkpoint(meeting);
        gint64 began = g_get_monotonic_time();

        if (!wanted && began < due)
            continue;
        take_one(checkpoints);
        if (wanted)
            rl_meeting_note_checkpoint(meeting);

        gint64 cost = g_get_monotonic_time() - began;
        due = began + MIN(began - start, MAX(long_microseconds, least_pause_to_cost * cost));
    }
    g_mutex_unlock(&checkpoints->mutex);
    return NULL;
}

RlCheckpoints *rl_checkpoints_start(RlMeasurement *measurement, const char *folder,
                                    const RlJob *job, RlMeeting *meeting)
{
    RlCheckpoints *checkpoints = g_new(RlCheckpoints, 1);

    *checkpoints = (RlCheckpoints){measurement, meeting, rl_parts_path(folder),
                                   meeting ? job->rank : 0, meeting ? job->size : 1};
    checkpoints->thread = g_thread_try_new("checkpoints", keep_taking, checkpoints, NULL);
    return checkpoints;
}

void rl_checkpoints_stop(RlCheckpoints *checkpoints)
{
    g_mutex_lock(&checkpoints->mutex);
    checkpoints->stopping = true;
    g_cond_signal(&checkpoints->stop);
    g_mutex_unlock(&checkpoints->mutex);
    if (checkpoints->thread)
        g_thread_join(checkpoints->thread);
    g_free(checkpoints->parts);
    g_free(checkpoints);
}

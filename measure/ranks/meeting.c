#include "measure/ranks/meeting.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "measure/ranks/parts.h"
#include "model/json_file.h"

/* Large jobs beat more slowly, to spare the file server. */
static const double least_beat_seconds = 0.2, beats_each_second_in_all = 500;
/* How long a failed rank lets the others run on, in case they are about to end by themselves. */
static const double grace_seconds = 1;
static const double first_pause_seconds = 0.002;

/* A seat holds one of the letters. */
typedef enum {
    ABSENT,
    DEAD,
    RUNNING = 'r',
    CHECKPOINTED = 'c', /* running, and has answered the latest failure */
    ENDED = 'e',
    SAVED = 's',
} State;

struct RlMeeting {
    RlJob job;
    double beat_seconds, patience_seconds, joined_at;
    char *signpost; /* in the base: names the folder */
    char *folder, *parts;
    char *seat;
    char *failures; /* grows with each */
    char *lock;     /* of the rank that merges */
    char *merged;   /* dated when the latest merge began */
    RlDuty duty;
    bool had_merged;

    GThread *heart;
    GMutex mutex; /* guards the writing of the seat, and the rest */
    GCond stop;
    bool stopping, holds_lock;
    State state;
    off_t failures_seen;
    _Atomic bool wants_checkpoint;
};

/* ---- Files, and the server's clock ---- */

static double local_time(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static double date_of(const struct stat *status)
{
    return (double)status->st_mtim.tv_sec + (double)status->st_mtim.tv_nsec * 1e-9;
}

/* Returns the file's new date, or NAN with errno set. */
static double write_letter(const char *path, int flags, char letter)
{
    int file = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
    struct stat status;

    if (file < 0)
        return NAN;
    /* On a full disk, the date is still a sign of life. */
    bool written =
        (write(file, &letter, 1) == 1 || futimens(file, NULL) == 0) && fstat(file, &status) == 0;
    close(file);
    return written ? date_of(&status) : NAN;
}

typedef struct {
    double date; /* NAN if there is no such file */
    off_t bytes;
    char letter;
} Glance;

/* Unlike stat, opening goes past an NFS client's caches. */
static Glance glance_at(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    Glance glance = {NAN};
    struct stat status;

    if (file >= 0 && read(file, &glance.letter, 1) >= 0 && fstat(file, &status) == 0)
        glance = (Glance){date_of(&status), status.st_size, glance.letter};
    if (file >= 0)
        close(file);
    return glance;
}

/* Also makes an NFS client forget which of the folder's files it found missing. */
static bool folder_exists(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return folder >= 0 && close(folder) == 0;
}

static void pause_longer(const RlMeeting *meeting, double *seconds)
{
    *seconds = CLAMP(*seconds * 1.5, first_pause_seconds, meeting->beat_seconds / 4);
    g_usleep((gulong)(*seconds * G_USEC_PER_SEC));
}

static char *seat_path(const RlMeeting *meeting, int rank)
{
    return g_strdup_printf("%s/%d.seat", meeting->parts, rank);
}

/* ---- Signs of life ---- */

/* Moves to `state` unless the rank is past it. Returns the time on the server. */
static double announce(RlMeeting *meeting, State state)
{
    g_mutex_lock(&meeting->mutex);
    if (state == SAVED || (meeting->state != SAVED && meeting->state != ENDED))
        meeting->state = state;
    double now = write_letter(meeting->seat, 0, (char)meeting->state);
    g_mutex_unlock(&meeting->mutex);
    return now;
}

static void beat(RlMeeting *meeting)
{
    off_t failures = folder_exists(meeting->parts) ? glance_at(meeting->failures).bytes : 0;

    if (failures > meeting->failures_seen && meeting->state == CHECKPOINTED)
        meeting->state = RUNNING;
    if (failures > meeting->failures_seen)
        meeting->wants_checkpoint = true;
    meeting->failures_seen = failures;
    write_letter(meeting->seat, 0, (char)meeting->state);
    if (meeting->holds_lock)
        write_letter(meeting->lock, 0, RUNNING);
}

static void *keep_beating(void *data)
{
    RlMeeting *meeting = data;
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    g_mutex_lock(&meeting->mutex);
    while (!meeting->stopping) {
        gint64 next = g_get_monotonic_time() + (gint64)(meeting->beat_seconds * G_USEC_PER_SEC);

        if (!g_cond_wait_until(&meeting->stop, &meeting->mutex, next))
            beat(meeting);
    }
    g_mutex_unlock(&meeting->mutex);
    return NULL;
}

bool rl_meeting_wants_checkpoint(RlMeeting *meeting)
{
    return atomic_exchange(&meeting->wants_checkpoint, false);
}

void rl_meeting_note_checkpoint(RlMeeting *meeting)
{
    announce(meeting, CHECKPOINTED);
}

void rl_meeting_note_end(RlMeeting *meeting)
{
    announce(meeting, ENDED);
}

/* ---- Joining ---- */

static bool fail_to_meet(const char *path, GError **error)
{
    return rl_fail(error, RL_ERROR_SYSTEM,
                   "cannot write to '%s': %s\n  fix: with -o, name a folder that every rank can "
                   "write to",
                   path, g_strerror(errno));
}

/* A job's ranks may each call roofline several times, and meet once for each. */
static long first_open_round(const char *base, const char *prefix)
{
    g_autoptr(GDir) entries = g_dir_open(base, 0, NULL);
    guint64 first = G_MAXINT, round;

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_prefix(name, prefix) &&
            g_ascii_string_to_unsigned(name + strlen(prefix), 10, 0, G_MAXINT, &round, NULL))
            first = MIN(first, round);
    }
    return first == G_MAXINT ? 0 : (long)first;
}

static char *lead(const RlMeeting *meeting, const RlMeetingOptions *options, GError **error)
{
    g_autofree char *name = options->make_folder(options->data, error);

    if (name && rl_file_save(meeting->signpost, name, strlen(name), error))
        return g_steal_pointer(&name);
    unlink(meeting->signpost);
    return NULL;
}

/* Whoever creates the signpost makes the folder. If that fails, the next rank tries. */
static char *find_folder_name(const RlMeeting *meeting, const RlMeetingOptions *options,
                              GError **error)
{
    double deadline = local_time() + meeting->patience_seconds, pause = 0;

    for (; local_time() < deadline; pause_longer(meeting, &pause)) {
        g_autofree char *name = NULL;

        if (g_mkdir_with_parents(options->base, 0777) != 0) {
            fail_to_meet(options->base, error);
            return NULL;
        }
        int file = open(meeting->signpost, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file >= 0) {
            close(file);
            return lead(meeting, options, error);
        }
        if (errno != EEXIST) {
            fail_to_meet(options->base, error);
            return NULL;
        }
        if (folder_exists(options->base) &&
            g_file_get_contents(meeting->signpost, &name, NULL, NULL) && *name)
            return g_steal_pointer(&name);
    }
    rl_fail(error, RL_ERROR_SYSTEM,
            "the rank that was to make the result's folder did not answer\n  fix: remove '%s', and "
            "start the job again",
            meeting->signpost);
    return NULL;
}

static void forget_paths(RlMeeting *meeting)
{
    g_clear_pointer(&meeting->signpost, g_free);
    g_clear_pointer(&meeting->folder, g_free);
    g_clear_pointer(&meeting->parts, g_free);
    g_clear_pointer(&meeting->seat, g_free);
}

static bool take_seat(RlMeeting *meeting, const RlMeetingOptions *options, GError **error)
{
    g_autofree char *prefix = g_strdup_printf(".job-%s-", meeting->job.key);

    errno = ENOENT;
    if (!*options->base)
        return fail_to_meet(options->base, error);

    for (long round = first_open_round(options->base, prefix);; round++, forget_paths(meeting)) {
        meeting->signpost = g_strdup_printf("%s/%s%ld", options->base, prefix, round);

        g_autofree char *name = find_folder_name(meeting, options, error);
        if (!name)
            return false;
        meeting->folder =
            g_build_filename(options->base, g_str_equal(name, ".") ? NULL : name, NULL);
        meeting->parts = rl_parts_path(meeting->folder);
        meeting->seat = seat_path(meeting, meeting->job.rank);
        folder_exists(meeting->folder);
        if (!isnan(write_letter(meeting->seat, O_CREAT | O_EXCL, RUNNING)))
            return true;
        if (errno != EEXIST && errno != ENOENT)
            return fail_to_meet(meeting->folder, error);
    }
}

RlMeeting *rl_meeting_join(const RlJob *job, const RlMeetingOptions *options, GError **error)
{
    const double least_missed_beats = 5;
    g_autoptr(RlMeeting) meeting = g_new0(RlMeeting, 1);

    meeting->job = *job;
    meeting->state = RUNNING;
    meeting->beat_seconds = fmax(least_beat_seconds, job->size / beats_each_second_in_all);
    meeting->patience_seconds =
        fmax(options->patience_seconds, least_missed_beats * meeting->beat_seconds);
    if (!take_seat(meeting, options, error))
        return NULL;
    meeting->joined_at = local_time();
    meeting->failures = g_build_filename(meeting->parts, "failures", NULL);
    meeting->lock = g_build_filename(meeting->parts, "lock", NULL);
    meeting->merged = g_build_filename(meeting->parts, "merged", NULL);
    meeting->heart = g_thread_new("heart", keep_beating, meeting);
    return g_steal_pointer(&meeting);
}

const char *rl_meeting_folder(const RlMeeting *meeting)
{
    return meeting->folder;
}

void rl_meeting_free(RlMeeting *meeting)
{
    if (!meeting)
        return;
    if (meeting->heart) {
        g_mutex_lock(&meeting->mutex);
        meeting->stopping = true;
        g_cond_signal(&meeting->stop);
        g_mutex_unlock(&meeting->mutex);
        g_thread_join(meeting->heart);
    }
    forget_paths(meeting);
    g_free(meeting->failures);
    g_free(meeting->lock);
    g_free(meeting->merged);
    g_free(meeting);
}

/* ---- Leaving ---- */

typedef struct {
    State state;
    double date;
} Seat;

static Seat look_at(const RlMeeting *meeting, int rank, double now)
{
    g_autofree char *path = seat_path(meeting, rank);
    Glance glance = glance_at(path);

    if (isnan(glance.date))
        return (Seat){ABSENT, NAN};
    if (glance.letter != SAVED && now - glance.date > meeting->patience_seconds)
        return (Seat){DEAD, glance.date};
    return (Seat){glance.letter ? (State)glance.letter : RUNNING, glance.date};
}

/* Whether another rank is seen alive after `saved_at`, and so will find our part. Looking from our
 * own rank on, most ranks need to see only a few seats. */
static bool finds_successor(RlMeeting *meeting, double saved_at)
{
    const RlJob *job = &meeting->job;
    /* After a stall of the server, all seats look old until their next beats. */
    double trusted_from = local_time() + 2 * meeting->beat_seconds, now = saved_at, pause = 0;
    int settled = 1;

    for (; settled < job->size; pause_longer(meeting, &pause), now = announce(meeting, SAVED)) {
        if (!folder_exists(meeting->parts))
            return true;
        for (int step = settled; step < job->size; step++) {
            Seat seat = look_at(meeting, (job->rank + step) % job->size, now);

            if (seat.state == ABSENT) {
                settled += step == settled &&
                           local_time() > meeting->joined_at + meeting->patience_seconds;
            } else if (seat.state == SAVED || seat.state == DEAD) {
                settled += step == settled && (seat.state == SAVED || local_time() > trusted_from);
            } else if (seat.date > saved_at) {
                return true;
            } else {
                break;
            }
        }
    }
    return false;
}

static void set_holding(RlMeeting *meeting, bool holds_lock)
{
    g_mutex_lock(&meeting->mutex);
    meeting->holds_lock = holds_lock;
    g_mutex_unlock(&meeting->mutex);
}

/* False if the parts are gone, or a merge has begun since `saved_at` and ended. */
static bool take_lock(RlMeeting *meeting, double saved_at)
{
    bool holder_died = false;

    for (double pause = 0; folder_exists(meeting->parts); pause_longer(meeting, &pause)) {
        if (!isnan(write_letter(meeting->lock, O_CREAT | O_EXCL, RUNNING))) {
            bool needed = holder_died || !(glance_at(meeting->merged).date > saved_at);

            set_holding(meeting, needed);
            if (!needed)
                unlink(meeting->lock);
            return needed;
        }
        /* Where not even a lock can be made, trying to merge gives the user the reason. */
        if (errno != EEXIST)
            return errno != ENOENT && errno != ESTALE;
        if (announce(meeting, SAVED) - glance_at(meeting->lock).date > meeting->patience_seconds)
            holder_died = unlink(meeting->lock) == 0;
    }
    return false;
}

static bool is_worth_waiting_for(const RlMeeting *meeting, State state, double waited_seconds)
{
    switch (state) {
    case ENDED:
        return true;
    case RUNNING:
        return waited_seconds < meeting->patience_seconds;
    case CHECKPOINTED:
    case ABSENT:
        return waited_seconds < grace_seconds + 2 * meeting->beat_seconds;
    default:
        return false;
    }
}

static void let_others_save(RlMeeting *meeting)
{
    double start = local_time(), pause = 0;
    double now = write_letter(meeting->failures, O_CREAT | O_APPEND, SAVED);

    for (int rank = 0; rank < meeting->job.size; rank++) {
        while (is_worth_waiting_for(meeting, look_at(meeting, rank, now).state,
                                    local_time() - start) &&
               folder_exists(meeting->parts)) {
            pause_longer(meeting, &pause);
            now = announce(meeting, SAVED);
        }
    }
}

RlDuty rl_meeting_leave(RlMeeting *meeting, bool failed)
{
    double saved_at = announce(meeting, SAVED);

    if ((!failed && finds_successor(meeting, saved_at)) || !take_lock(meeting, saved_at))
        return RL_DUTY_NONE;
    if (failed)
        let_others_save(meeting);

    meeting->had_merged = !isnan(glance_at(meeting->merged).date);
    double now = write_letter(meeting->merged, O_CREAT, SAVED);
    meeting->duty = RL_DUTY_MERGE;
    for (int rank = 0; rank < meeting->job.size && meeting->duty == RL_DUTY_MERGE; rank++) {
        State state = look_at(meeting, rank, now).state;

        if (state != SAVED && state != DEAD)
            meeting->duty = RL_DUTY_MERGE_SO_FAR;
    }
    return meeting->duty;
}

bool rl_meeting_has_merged(const RlMeeting *meeting)
{
    return meeting->had_merged;
}

void rl_meeting_end_duty(RlMeeting *meeting, bool published)
{
    set_holding(meeting, false);
    if (meeting->duty == RL_DUTY_MERGE)
        unlink(meeting->signpost);
    if (meeting->duty == RL_DUTY_MERGE && published)
        rl_parts_remove(meeting->parts);
    else
        unlink(meeting->lock);
}

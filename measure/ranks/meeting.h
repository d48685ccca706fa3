/* meeting.h: how the ranks of a job find one result folder, and which of them merges their parts.
 *
 * They share nothing but a file system, and use only what is safe on NFS: exclusive creation,
 * renaming, reading a file that was opened anew, and the server's own clock. Each rank has a seat,
 * a file that it rewrites as a sign of life. A rank never waits for another's program to end, since
 * that may be waiting for the launcher to notice this one's end. */
#pragma once

#include "measure/ranks/job.h"
#include "model/error.h"

typedef struct RlMeeting RlMeeting;

typedef struct {
    const char *base; /* the folder in which the ranks look for each other; made if need be */
    /* Called in one rank. Makes the result's folder with its parts, and returns its name in `base`
     * (or "."), which is then freed. */
    char *(*make_folder)(void *data, GError **error);
    void *data;
    double patience_seconds; /* after which a silent rank counts as dead */
} RlMeetingOptions;

/* Starts a thread. */
RlMeeting *rl_meeting_join(const RlJob *job, const RlMeetingOptions *options, GError **error);
void rl_meeting_free(RlMeeting *meeting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlMeeting, rl_meeting_free)

const char *rl_meeting_folder(const RlMeeting *meeting);

/* Whether a rank has failed, and so wants a checkpoint, since this was last asked. The answer is
 * due through rl_meeting_note_checkpoint. Both are safe from any thread. */
bool rl_meeting_wants_checkpoint(RlMeeting *meeting);
void rl_meeting_note_checkpoint(RlMeeting *meeting);

/* The program has ended, and this rank's part will follow. */
void rl_meeting_note_end(RlMeeting *meeting);

typedef enum {
    RL_DUTY_NONE,
    RL_DUTY_MERGE_SO_FAR, /* other ranks may yet end, and then replace the result */
    RL_DUTY_MERGE,
} RlDuty;

/* Call once the part is saved. A rank that `failed` is likely to make the launcher kill the rest,
 * so it returns only when they have had a moment to save, and a result is or will be written. */
RlDuty rl_meeting_leave(RlMeeting *meeting, bool failed);

/* With a duty: whether the result in the folder, if any, is an earlier one of this job. */
bool rl_meeting_has_merged(const RlMeeting *meeting);
/* Ends a duty. After the last merge has been `published`, nothing else is left behind. */
void rl_meeting_end_duty(RlMeeting *meeting, bool published);

#include "cli/publishing.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "measure/ranks/parts.h"
#include "plot/outputs.h"

static const double usual_patience_seconds = 10;

static bool refuse_unfinished(const char *folder, GError **error)
{
    return rl_fail(error, RL_ERROR_USAGE,
                   "'%s' holds a run that was killed or is still going\n  fix: see it with "
                   "'roofline report'; name another folder with -o, or remove this one",
                   folder);
}

RlResultFolder *rl_publishing_claim(const char *wanted, const char *program, GError **error)
{
    g_autoptr(RlResultFolder) folder = rl_result_folder_claim(wanted, program, error);
    g_autofree char *parts = folder ? rl_parts_path(rl_result_folder_path(folder)) : NULL;

    if (parts && g_file_test(parts, G_FILE_TEST_EXISTS)) {
        refuse_unfinished(rl_result_folder_path(folder), error);
        return NULL;
    }
    return g_steal_pointer(&folder);
}

bool rl_publish(const RlRun *run, RlResultFolder *folder, GError **error)
{
    bool written = rl_result_folder_write(folder, run, error);
    g_autofree char *summary = rl_outputs_summary(run, STDERR_FILENO);

    fputs(summary, stderr);
    if (written)
        rl_cli_inform("the chart, report.html and run.json are in %s",
                      rl_result_folder_path(folder));
    return written;
}

typedef struct {
    const char *wanted, *program;
    int size;
} Request;

/* From here on the parts keep other runs out, on whichever node they start. */
static char *make_job_folder(void *data, GError **error)
{
    const Request *request = data;
    g_autoptr(RlResultFolder) folder =
        rl_publishing_claim(request->wanted, request->program, error);
    const char *path = folder ? rl_result_folder_path(folder) : NULL;
    g_autofree char *parts = path ? rl_parts_path(path) : NULL;

    if (parts && rl_parts_create(parts, request->size))
        return request->wanted ? g_strdup(".") : g_path_get_basename(path);
    if (parts && errno == EEXIST)
        refuse_unfinished(path, error);
    else if (parts)
        rl_fail(error, RL_ERROR_SYSTEM,
                "cannot create '%s': %s\n  fix: name another folder with -o", parts,
                g_strerror(errno));
    return NULL;
}

RlMeeting *rl_publishing_join(const RlJob *job, const char *wanted, const char *program,
                              GError **error)
{
    const char *timeout = g_getenv("ROOFLINE_RANK_TIMEOUT");
    char *rest = "";
    Request request = {wanted, program, job->size};
    RlMeetingOptions options = {wanted ? wanted : RL_RESULTS_FOLDER, make_job_folder, &request,
                                timeout ? g_ascii_strtod(timeout, &rest) : usual_patience_seconds};

    if (*rest || !(options.patience_seconds > 0) || isinf(options.patience_seconds)) {
        rl_fail(error, RL_ERROR_USAGE,
                "ROOFLINE_RANK_TIMEOUT is '%s'\n  fix: set it to a number of seconds, or unset it",
                timeout);
        return NULL;
    }
    return rl_meeting_join(job, &options, error);
}

static bool merge_and_publish(const RlMeeting *meeting, const char *parts, GError **error)
{
    const char *path = rl_meeting_folder(meeting);
    g_autoptr(RlRun) run = rl_parts_merge(parts, error);

    if (!run)
        return false;

    g_autoptr(RlResultFolder) folder =
        rl_result_folder_resume(path, run->command[0], rl_meeting_has_merged(meeting));
    return rl_publish(run, folder, error);
}

bool rl_publish_as_rank(const RlRun *run, const RlJob *job, RlMeeting *meeting, GError **error)
{
    g_autofree char *parts = rl_parts_path(rl_meeting_folder(meeting));
    g_autoptr(GError) unsaved = NULL, unpublished = NULL;

    if (rl_parts_save(parts, job->rank, run, &unsaved))
        rl_parts_fold(parts, job->rank, job->size);

    RlDuty duty = rl_meeting_leave(meeting, run->exit_status != 0);
    if (duty != RL_DUTY_NONE)
        rl_meeting_end_duty(meeting, merge_and_publish(meeting, parts, &unpublished));

    GError **cause = unsaved ? &unsaved : &unpublished;
    if (*cause && duty == RL_DUTY_MERGE) {
        g_propagate_error(error, g_steal_pointer(cause));
        return false;
    }
    if (*cause)
        rl_cli_inform("error: rank %d: %s", job->rank, (*cause)->message);
    return true;
}

/* publishing.h: a measured run's way into its folder and onto the terminal, alone or as a rank.
 * `wanted` and `program` are as for rl_result_folder_claim. */
#pragma once

#include "cli/result_choice.h"
#include "measure/ranks/meeting.h"

/* Also refuses a folder that holds what an unfinished run has saved. */
RlResultFolder *rl_publishing_claim(const char *wanted, const char *program, GError **error);
/* Writes the files, and prints the summary even if that fails. */
bool rl_publish(const RlRun *run, RlResultFolder *folder, GError **error);

/* Finds the job's folder, or makes it. */
RlMeeting *rl_publishing_join(const RlJob *job, const char *wanted, const char *program,
                              GError **error);
/* Saves this rank's part, and publishes the job's result if that falls to it. Fails only when no
 * other rank still runs, since a launcher kills them all when one fails. */
bool rl_publish_as_rank(const RlRun *run, const RlJob *job, RlMeeting *meeting, GError **error);

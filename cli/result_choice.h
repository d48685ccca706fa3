/* result_choice.h: which result a command reads, and where a new one goes. */
#pragma once

#include "model/run.h"

#define RL_RESULTS_FOLDER "roofline-results"

/* The path of the file that RESULT means: a folder's run.json, a file itself, or with NULL the
 * newest under ./roofline-results/. Of a run that was killed, it is what can be recovered, with a
 * warning. The caller frees it. */
char *rl_result_find(const char *word, GError **error);
/* Finds it and loads it. */
RlRun *rl_result_load(const char *word, GError **error);

/* A folder that is ours to write one result into. Its one descriptor closes on exec. */
typedef struct RlResultFolder RlResultFolder;

/* Claims `wanted` (the -o option), or with NULL a new ./roofline-results/<program>-<n>/, where
 * `program` may be a path. Fails if the folder cannot be written, holds a result, or is claimed by
 * a run that is still going. */
RlResultFolder *rl_result_folder_claim(const char *wanted, const char *program, GError **error);
/* A folder that another rank of this job has claimed. With `replaces`, the result there is an
 * earlier one of this job, which stays until the new one takes its place. */
RlResultFolder *rl_result_folder_resume(const char *path, const char *program, bool replaces);
const char *rl_result_folder_path(const RlResultFolder *folder);

/* Writes run.json, then roofline.svg and report.html. If files of those names have appeared since
 * the claim, the result goes to a new folder, with a warning: ask for the path afterwards. */
bool rl_result_folder_write(RlResultFolder *folder, const RlRun *run, GError **error);

/* Ends the claim. Folders that the claim created are removed again if they are still empty. */
void rl_result_folder_free(RlResultFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlResultFolder, rl_result_folder_free)

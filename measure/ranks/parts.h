/* parts.h: what a run has saved while its result is not yet written: each rank's latest checkpoint
 * or final run, in a private folder inside the result's. Every file appears whole, and has one
 * writer. A run outside any job is rank 0 of 1. */
#pragma once

#include "model/error.h"
#include "model/run.h"

/* The parts' folder in a result's. The caller frees it. */
char *rl_parts_path(const char *result_folder);

/* Fails with errno set; EEXIST if the folder is there already. */
bool rl_parts_create(const char *parts, int size);
/* Whether any rank has saved something. */
bool rl_parts_hold_counts(const char *parts);
/* At once for those who look, whatever it holds. */
void rl_parts_remove(const char *parts);

/* Saves nothing where the disk is nearly full, since the program may need the room. */
void rl_parts_save_checkpoint(const char *parts, int rank, int size, const RlRun *run);
/* Replaces the rank's checkpoint. */
bool rl_parts_save(const char *parts, int rank, const RlRun *run, GError **error);

/* If `rank` is the last of a group to have saved, merges the group into one part, and so on
 * upwards. The ranks thus share the work of merging, and the last reads only a few files. */
void rl_parts_fold(const char *parts, int rank, int size);

/* All that is there as one run, marked partial unless each rank ended in good order. */
RlRun *rl_parts_merge(const char *parts, GError **error);

/* For a run that was killed: the path of a result file with all that is there. The caller frees
 * it. It stays among the parts, so a run that is in truth still going comes to no harm. */
char *rl_parts_recover(const char *parts, GError **error);

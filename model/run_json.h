/* run_json.h: a run as run.json, which docs/results.md describes. Saving and loading a run gives
 * the same run. Verdicts are written for scripts, and never read back. */
#pragma once

#include "model/json_file.h"
#include "model/run.h"

/* `run->program` must be set. The file appears whole or not at all. */
bool rl_run_save(const RlRun *run, const char *path, GError **error);

/* The result always has a program scope. Fields that this version does not know are ignored. */
RlRun *rl_run_load(const char *path, GError **error);

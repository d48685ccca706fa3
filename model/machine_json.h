/* machine_json.h: the machine file, as docs/probe.md describes it.
 * A file needs only its format, its version and one roof. Unknown fields are ignored. */
#pragma once

#include "model/json_file.h"
#include "model/machine.h"

json_t *rl_machine_to_json(const RlMachine *machine);

/* Checks the format and every field. The error names no file. */
RlMachine *rl_machine_from_json(const json_t *root, GError **error);

/* A machine that has no name takes the file's. */
RlMachine *rl_machine_load(const char *path, GError **error);
bool rl_machine_save(const RlMachine *machine, const char *path, GError **error);

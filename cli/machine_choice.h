/* machine_choice.h: the machine that a command works with.
 * Nothing here writes to standard output, or leaves a change in the process's CPU affinity, signal
 * state, environment or open files. */
#pragma once

#include "model/error.h"
#include "model/machine.h"

/* A machine file, or the name of a stored or bundled machine. NULL means this machine's stored
 * roofs, which takes a few milliseconds; if it has none, they are probed and stored first, with a
 * word on standard error. */
RlMachine *rl_cli_machine(const char *file_or_name, GError **error);

/* The same for a rank of a parallel job, which has `rank_variable` in its environment: roofs for
 * the job's CPUs on this node, however the rank is pinned. Of the ranks that ask together, one
 * probes, and the others wait for it, for three minutes at most. */
RlMachine *rl_cli_job_machine(const char *rank_variable, GError **error);

/* This machine's stored roofs, or NULL. Never probes. */
RlMachine *rl_cli_stored_machine(void);

/* The paths of the stored machines, then the bundled ones. The caller frees the array. */
GPtrArray *rl_cli_machine_files(void);
/* The NAME that one of those goes by. The caller frees it. */
char *rl_cli_machine_name(const char *path);

/* This machine's caches, without probing: as a stored probe found them, or else as reported. */
void rl_cli_local_caches(RlCache caches[RL_DRAM]);

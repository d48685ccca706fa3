/* launch.h: starts the measured command once, and waits for it.
 * The child is forked first and held, so that counters can be attached before it executes.
 * It inherits our files, limits, affinity and signal state untouched. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "model/error.h"

typedef struct RlLaunch RlLaunch;

typedef struct {
    int exit_status; /* as a shell reports it: 128 + n for signal n */
    int signal;      /* that ended it, or 0 */
    double seconds;  /* from its release to its end */
    struct rusage usage;
} RlOutcome;

/* Looks `name` up as execvp does. Fails with RL_ERROR_NOT_FOUND or RL_ERROR_CANNOT_EXECUTE. */
char *rl_launch_find_program(const char *name, GError **error);

/* Sets the error for an exec of `name` that fails with errno `cause`. Returns false. */
bool rl_launch_explain(const char *name, int cause, GError **error);

/* `environment` is NULL for our own. */
RlLaunch *rl_launch_hold(const char *path, char *const *argv, char *const *environment,
                         GError **error);
pid_t rl_launch_pid(const RlLaunch *launch);

/* Lets the child execute, and waits for its end. Meanwhile relay.h has our signals. */
bool rl_launch_run(RlLaunch *launch, RlOutcome *outcome, GError **error);

/* A child that is still held ends without executing. */
void rl_launch_free(RlLaunch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlLaunch, rl_launch_free)

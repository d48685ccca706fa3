/* launchers.h: what MPI launchers and schedulers tell a process about its place in their job.
 * The instrument engine's runtime uses this too, so it is free of GLib and allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RL_MAX_RANKS = 1 << 20 };

/* The names of one launcher's variables. NULL where it has none. */
typedef struct {
    const char *rank, *size;
    const char *mark;       /* must be set too, where other launchers use the same two names */
    const char *local_size; /* ranks on this node, or a list of those for each `node` */
    const char *node;
    const char *job[3];      /* together, the same in all ranks of one job and in no other */
    const char *job_option;  /* likewise, the value of this option of the node's daemon */
    const char *interactive; /* set in a shell that only looks like a rank */
} RlLauncher;

extern const RlLauncher rl_launchers[];

typedef struct {
    int32_t size; /* 0 if the process is no rank */
    int32_t rank;
    int32_t launcher; /* in rl_launchers */
} RlJobPlace;

RlJobPlace rl_job_place_in(char *const *environment);

/* Whether the program at `path` only starts ranks. */
bool rl_is_launcher(const char *path);

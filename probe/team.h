/* team.h: threads, each bound to a CPU, that do timed work together.
 * The caller is the first of them until the team is freed, and then gets its affinity back. The
 * others spin between trials, so a team should not be kept idle. */
#pragma once

#include "probe/arena.h"
#include "probe/topology.h"

typedef struct RlTeam RlTeam;

/* What the work that one thread does may use. */
typedef struct {
    int index;
    RlArena arena;
} RlMember;

enum { RL_MOST_SLICES = 9 };

/* All threads prepare, then work through the same few slices of time. */
typedef struct {
    void (*prepare)(const void *context, RlMember *member); /* may be NULL */
    void (*work)(const void *context, RlMember *member, int64_t units);
    const void *context;
    int slices;
    double slice_seconds;
    RlClockFunction clock; /* run right after the work; may be NULL */
} RlTrial;

typedef struct {
    double units_per_second;            /* of the whole team, in the median slice */
    double clock_iterations_per_second; /* the mean over the threads; 0 without a clock */
} RlTrialResult;

/* On the first `size` CPUs, each with an arena of `arena_bytes[index]`. */
RlTeam *rl_team_new(const RlTopology *topology, int size, const size_t *arena_bytes,
                    GError **error);
void rl_team_free(RlTeam *team);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlTeam, rl_team_free)

RlTrialResult rl_team_run(RlTeam *team, const RlTrial *trial);

/* Moves a team of one between the first CPU and its twin, since cores that look alike need not be,
 * least of all in a virtual machine. Larger teams stay. */
void rl_team_change_places(RlTeam *team);

/* The caller's own. */
RlMember *rl_team_leader(RlTeam *team);

/* A monotonic clock. */
double rl_now_seconds(void);

/* Sorts the values. */
double rl_median(double *values, int count);

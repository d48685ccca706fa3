/* regions.h: which regions a thread is in, and so which of its sheets it counts on.
 *
 * A thread is also in whatever regions its creator is in at the time, so that a region around a
 * parallel loop takes in the workers. That stops for a name once the workers enter it themselves.
 */
#pragma once

#include "measure/instrument/runtime/shortcuts.h"

typedef struct RlThread RlThread;

/* What the Fortran and Python modules ask of prctl. */
enum { RL_BEGIN_REQUEST = 0x52464c01, RL_END_REQUEST = 0x52464c02 };

typedef struct {
    uint16_t name;
    uint16_t context;   /* with this region as its last */
    bool must_be_ended; /* by a marker of this process */
    uint32_t depth;     /* of recursion */
} RlOpenRegion;

/* A region that is entered again under others becomes the innermost until that entry ends. */
typedef struct {
    uint16_t name, from; /* its index among the open ones */
    uint32_t depth;
} RlReentry;

typedef struct {
    RlOpenRegion open[RL_MAX_OPEN_REGIONS];
    uint32_t open_count, reentry_count;
    uint32_t base; /* the context under its own regions */

    RlThread *leader;
    uint32_t leader_number;    /* in case the leader has ended and its memory is another's */
    _Atomic uint32_t followed; /* the leader's `lent` that `base` comes from */
    _Atomic uint32_t lent;     /* the context that its own workers are in */
    bool has_followers;
    bool awaited; /* by its leader, who alone uses this */
    RlShortcutCost shortcut_cost;
    RlReentry reentries[RL_MAX_REENTRIES];
    _Atomic uint64_t entered[RL_REGION_NAME_SLOTS / 64]; /* a bit for each name that it ever has */
} RlRegionState;

/* For a new thread, before it runs; `creator` may be NULL. */
void rl_regions_inherit(RlThread *thread, RlThread *creator);
/* For a thread that starts, which after a fork is already in regions. */
void rl_regions_start(RlThread *thread);
/* For one that ends: notes the regions that it left open. */
void rl_regions_finish(RlThread *thread);

uint32_t rl_regions_context(const RlThread *thread);

/* The thread must stand between blocks. `name` is from rl_region_name; 0 does nothing. */
void rl_regions_begin(RlThread *thread, uint32_t name, bool must_be_ended);
void rl_regions_end(RlThread *thread, uint32_t name);

/* What a marker in the program does. `text` is in the program's memory, and may be NULL. */
void rl_regions_mark(RlThread *thread, bool begins, const char *text);

/* Whether the counters that are read beside us want to hear of that region. */
bool rl_regions_are_told(uint32_t name);

bool rl_regions_lag_leader(const RlThread *thread);
/* Settles the thread and brings it into its leader's regions. */
void rl_regions_follow_leader(RlThread *thread);

/* shortcuts.h: markers that do just what they did before, at half the cost.
 *
 * A shortcut leads from one of a thread's open sheets to another. It reads the clock only once, so
 * its own cost has to be known: now and then it is rehearsed a few times, to no effect, before it
 * is taken. That cost includes the way into the runtime and back. */
#pragma once

#include "measure/instrument/session.h"

typedef struct RlThread RlThread;

enum { RL_SHORTCUT_BITS = 7 };

typedef struct {
    RlSheet *from, *to;
    const char *text; /* the table's copy of the name */
    uint16_t name, length;
    bool begins;
} RlShortcut;

typedef struct {
    uint64_t cycles;
    uint64_t last_cycle, least_cycles;
    uint32_t until_rehearsal, rehearsals;
} RlShortcutCost;

typedef enum { RL_NO_SHORTCUT, RL_SHORTCUT_TAKEN, RL_SHORTCUT_REHEARSED } RlShortcutOutcome;

/* In place of rl_regions_mark. Unless there is none, this settles the sampler's clock too. After a
 * rehearsal the thread must come to the same marker again at once. */
RlShortcutOutcome rl_shortcut_try(RlThread *thread, bool begins, const char *text);

/* rl_regions_mark, which also leaves a shortcut if it can. */
void rl_shortcut_mark(RlThread *thread, bool begins, const char *text);

/* translate.h: finds or makes the code for an original address. These take the code lock. */
#pragma once

#include "measure/instrument/runtime/thread.h"

/* The translated address at which the thread goes on from its program counter. With `indirect`,
 * later indirect transfers there find it by themselves. Returns 0 if there is none: then a signal
 * is pending, or the process has left the runtime. */
uint64_t rl_translate(RlThread *thread, bool indirect);

/* Makes the busy code around a cold block into one hot fragment, going by the thread's counters.
 * Returns true if it took hot fragments apart instead, and so wants fresh counts. */
bool rl_promote(RlThread *thread, uint32_t block);

/* For a tick on one of a hot block's rare ways. After a few, takes its fragment apart to be made
 * again from fresh counts, and returns true. */
bool rl_reconsider(uint32_t hot_block);

/* The program is changing its memory in [start, start + bytes). */
void rl_translations_discard(uint64_t start, uint64_t bytes);

/* Whether the collector's and the runtime's tables can take one more fragment. */
bool rl_translations_have_room(void);

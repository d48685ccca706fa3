/* segment.h: creates the session's shared memory, and reads its slots.
 * The kernel frees it when the last process lets go, so no scratch file is ever left behind. */
#pragma once

#include "cycles.h"
#include "measure/instrument/instrument.h"
#include "measure/instrument/session.h"

/* Our own copies of what the program could overwrite in the session. */
typedef struct {
    RlSession *session;
    int identifier;
    uint64_t slot_bytes, first_slot_offset;
    uint32_t slot_count;
    uint64_t start_ns, start_cycle;
    bool exact; /* every access is simulated */
    RlHierarchy hierarchy;
    RlLevel level_below[RL_CACHE_LEVELS]; /* whose bytes each simulated cache's misses are */
} RlSegment;

bool rl_segment_create(RlSegment *segment, const RlInstrumentOptions *options, GError **error);
void rl_segment_destroy(RlSegment *segment);

void *rl_segment_slot(const RlSegment *segment, uint32_t slot);
uint32_t rl_segment_slots_used(const RlSegment *segment);
/* Zeroes the slot and gives its memory back, then frees it. */
void rl_segment_discard_slot(RlSegment *segment, uint32_t slot);

void rl_segment_empty_shared_caches(RlSegment *segment);
/* Of one instance of the real cache that a simulated level stands for. */
double rl_segment_cache_bytes(const RlSegment *segment, uint32_t depth);

uint64_t rl_now_ns(void);
/* Over the run so far. */
double rl_segment_ns_per_cycle(const RlSegment *segment);

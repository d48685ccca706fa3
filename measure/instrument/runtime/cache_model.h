/* cache_model.h: which lines cross which level.
 *
 * Each level is set-associative, least-recently-used, write-back and write-allocate, and is filled
 * by every miss that passes through it. A write-back is charged when a line becomes dirty, to the
 * store that made it so: from then on it has to go out exactly once. Threads update a shared level
 * without a lock; a race can misplace one line, which is below what the model resolves. */
#pragma once

#include "measure/instrument/session.h"

/* One level as one thread sees it. A set is `ways` words, the most recently used first. */
typedef struct {
    uint64_t *lines;
    uint32_t sets, ways;
} RlCacheLevel;

typedef struct {
    RlCacheLevel levels[RL_CACHE_LEVELS];
    uint32_t level_count, sampling_shift;
    uint64_t owner; /* tells one process's lines from another's */
    uint64_t accesses;
    uint64_t first_lines, replaced_lines; /* at the last level */
} RlCacheModel;

enum { RL_LINE_DIRTY = 1, RL_LINE_UNSURE = 2, RL_LINE_STATE = 3 };

static inline uint64_t rl_cache_tag(const RlCacheModel *model, uint64_t line)
{
    return line << 2 ^ model->owner;
}

static inline uint64_t *rl_cache_set(const RlCacheLevel *level, uint64_t index)
{
    uint32_t sets = level->sets;

    return level->lines + (sets & (sets - 1) ? index % sets : index & (sets - 1)) * level->ways;
}

/* Whether the access changes nothing, as most do. */
static inline bool rl_cache_is_at_hand(const RlCacheModel *model, uint64_t line, bool writes)
{
    uint64_t newest = *rl_cache_set(&model->levels[0], line >> model->sampling_shift);

    return (newest & ~(uint64_t)RL_LINE_STATE) == rl_cache_tag(model, line) &&
           (!writes || (newest & RL_LINE_DIRTY));
}

/* `line` is an address over the line size, and lies in a simulated set. */
void rl_cache_access(RlCacheModel *model, uint64_t line, bool writes, RlTraceRow *row);
/* For a store that goes around the caches. */
void rl_cache_evict(RlCacheModel *model, uint64_t line);

/* A read of one level alone. Returns whether it missed in a set that was full. */
bool rl_cache_scout(const RlCacheLevel *level, uint64_t line);

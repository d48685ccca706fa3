#include "measure/instrument/runtime/cache_model.h"

#include <stddef.h>

typedef enum { HIT, FIRST, REPLACED } Outcome;

static bool holds(uint64_t word, uint64_t tag)
{
    return word - tag <= RL_LINE_STATE;
}

/* Leaves the line first in its set. */
static inline Outcome touch(uint64_t *set, uint32_t ways, uint64_t tag)
{
    uint64_t carried = set[0];

#pragma GCC unroll 16
    for (uint32_t way = 1; way < ways; way++) {
        if (holds(carried, tag))
            break;
        uint64_t next = set[way];

        set[way] = carried;
        carried = next;
    }
    Outcome outcome = holds(carried, tag) ? HIT : carried ? REPLACED : FIRST;
    set[0] = outcome == HIT ? carried : outcome == FIRST ? tag | RL_LINE_UNSURE : tag;
    return outcome;
}

static uint64_t *find(uint64_t *set, uint32_t ways, uint64_t tag)
{
    for (uint32_t way = 0; way < ways; way++) {
        if (holds(set[way], tag))
            return &set[way];
    }
    return NULL;
}

/* What came after a site's last unsure event is its steady state. */
static void note_first(RlLevelRow *level, const RlTraceRow *row)
{
    level->certain_before_last_first = level->certain;
    level->seen_before_last_first = row->seen;
}

/* Returns whether the line was clean, so that the levels below have yet to learn of the write. */
static inline bool make_dirty(uint64_t *word, RlLevelRow *level, const RlTraceRow *row)
{
    if (word && (*word & RL_LINE_DIRTY))
        return false;
    if (word && (*word & RL_LINE_UNSURE)) {
        level->first.write_backs++;
        note_first(level, row);
    } else {
        level->certain.write_backs++;
    }
    if (word)
        *word |= RL_LINE_DIRTY;
    return true;
}

void rl_cache_access(RlCacheModel *model, uint64_t line, bool writes, RlTraceRow *row)
{
    uint64_t tag = rl_cache_tag(model, line), index = line >> model->sampling_shift;
    bool missing = true;

#pragma GCC unroll 3
    for (uint32_t depth = 0; depth < RL_CACHE_LEVELS; depth++) {
        if (depth == model->level_count || (!missing && !writes))
            break;
        const RlCacheLevel *cache = &model->levels[depth];
        RlLevelRow *level = &row->levels[depth];
        uint64_t *set = rl_cache_set(cache, index), *word = set;

        if (missing) {
            /* The usual sizes get loops of known length. */
            Outcome outcome = cache->ways == 8    ? touch(set, 8, tag)
                              : cache->ways == 16 ? touch(set, 16, tag)
                                                  : touch(set, cache->ways, tag);
            bool last = depth + 1 == model->level_count;

            missing = outcome != HIT;
            if (outcome == FIRST) {
                level->first.fills++;
                note_first(level, row);
                model->first_lines += last;
            } else if (outcome == REPLACED) {
                level->certain.fills++;
                model->replaced_lines += last;
            }
        } else {
            word = find(set, cache->ways, tag);
        }
        writes = writes && make_dirty(word, level, row);
    }
}

void rl_cache_evict(RlCacheModel *model, uint64_t line)
{
    for (uint32_t depth = 0; depth < model->level_count; depth++) {
        const RlCacheLevel *cache = &model->levels[depth];
        uint64_t *set = rl_cache_set(cache, line >> model->sampling_shift);
        uint64_t *word = find(set, cache->ways, rl_cache_tag(model, line));

        if (!word)
            continue;
        /* Its place goes last and holds a line that nobody has: an empty one would mean unknown. */
        for (; word < set + cache->ways - 1 && word[1]; word++)
            word[0] = word[1];
        *word = ~(uint64_t)RL_LINE_STATE;
    }
}

bool rl_cache_scout(const RlCacheLevel *level, uint64_t line)
{
    return touch(rl_cache_set(level, line), level->ways, (line + 1) << 2) == REPLACED;
}

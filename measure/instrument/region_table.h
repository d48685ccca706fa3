/* region_table.h: the names of regions, and the contexts that they form, for the whole session.
 *
 * A context is a path of open regions. Each is known by its parent and its last region, so every
 * process arrives at the same numbers. Any thread may add to the table, without a lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "measure/markers.h"

enum {
    RL_REGION_NAME_SLOTS = 2 * RL_MAX_REGION_NAMES,
    RL_CONTEXT_SLOTS = 2 * RL_MAX_CONTEXTS,
    RL_REGION_TEXT_BYTES = 1 << 21,
    /* In place of a name: the parent context is another thread's, on whose behalf this one works.
     */
    RL_BORROWED = RL_REGION_NAME_SLOTS,
};

enum {
    RL_REGION_PER_THREAD = 1, /* workers enter it themselves, so it does not take them in */
    RL_REGION_STRAY_END = 2,
    RL_REGION_MISSING_END = 4,
    RL_REGION_DECLINED = 8,    /* the listener wants to hear of it no more */
    RL_REGION_INCOMPLETE = 16, /* some of its calls were past a limit */
};

typedef struct {
    _Atomic uint32_t text; /* 1 + its offset; 0 in an empty slot */
    _Atomic uint32_t flags;
    _Atomic uint64_t other_entries; /* that no sheet of its own counts */
} RlRegionName;

/* Names and contexts are numbered by their slots; slot 0 of each is never used. */
typedef struct {
    _Atomic uint32_t name_count, context_count, text_bytes;
    _Atomic uint32_t overflowed;   /* some region was left out */
    _Atomic uint32_t extra_sheets; /* see runtime/sheets.h */
    char listener[16];             /* where to send markers as roofline.h does, or "" */
    RlRegionName names[RL_REGION_NAME_SLOTS];
    _Atomic uint32_t contexts[RL_CONTEXT_SLOTS]; /* the parent << 16 | the name */
    char text[RL_REGION_TEXT_BYTES];
} RlRegionTable;

/* Both find or add, and return 0 past a limit. */
uint32_t rl_region_name(RlRegionTable *table, const char *text);
uint32_t rl_region_context(RlRegionTable *table, uint32_t parent, uint32_t name);

static inline const char *rl_region_text(const RlRegionTable *table, uint32_t name)
{
    return table->text + table->names[name].text - 1;
}

static inline uint32_t rl_context_parent(const RlRegionTable *table, uint32_t context)
{
    return (table->contexts[context % RL_CONTEXT_SLOTS] >> 16) % RL_CONTEXT_SLOTS;
}

static inline uint32_t rl_context_name(const RlRegionTable *table, uint32_t context)
{
    return table->contexts[context % RL_CONTEXT_SLOTS] & 0xffff;
}

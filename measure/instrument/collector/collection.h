/* collection.h: all that the collector has gathered. collect.c keeps it up to date while the
 * program runs, harvest.c adds each sheet to it, and results.c turns it into scopes. */
#pragma once

#include "measure/instrument/collector/ledger.h"
#include "measure/instrument/collector/scheduler.h"

/* An RlSample, in the collector's terms. */
typedef struct {
    RlSite *site; /* NULL if no tick ever found the thread */
    double start_ns;
    float wall_ns, user_ns, system_ns, waiting_ns, overhead_ns, new_pages;
    uint32_t thread, context, period, phase;
} RlMoment;

/* The threads' time in one region context, as their markers clocked it. */
typedef struct {
    int64_t entries;
    double counted_cycles, traced_cycles;
    uint64_t first_cycle, last_cycle; /* 0 if it was never used */
} RlContextTime;

static inline void rl_context_time_add(RlContextTime *sum, const RlContextTime *part)
{
    sum->entries += part->entries;
    sum->counted_cycles += part->counted_cycles;
    sum->traced_cycles += part->traced_cycles;
    sum->first_cycle =
        sum->first_cycle ? MIN(sum->first_cycle, part->first_cycle) : part->first_cycle;
    sum->last_cycle = MAX(sum->last_cycle, part->last_cycle);
}
typedef struct RlRanks RlRanks;

typedef struct {
    RlSegment segment;
    RlRanks *ranks;
    RlAtlas *atlas;
    RlScheduler scheduler;
    RlLedger *ledgers[RL_MAX_SLOTS]; /* by the slots of their images */
    GArray *moments;
    RlContextTime context_times[RL_CONTEXT_SLOTS];
    char **region_symbols;
    GHashTable *matched_symbols;

    double resident_bytes_now;
    double resident_bytes; /* the most that the processes held at once */
    int killed;            /* processes that are gone, but never ended their images */
    bool inconsistent;     /* some counts could not be right */
    bool damaged;          /* a log could not be read */
} RlCollection;

/* `collection` starts zeroed, and is to be closed even if opening it fails. */
bool rl_collection_open(RlCollection *collection, const RlInstrumentOptions *options,
                        GError **error);
void rl_collection_close(RlCollection *collection);

/* One round of reading logs and sealed sheets, and freeing what has ended. With `last`, also takes
 * what is not finished. */
void rl_collect(RlCollection *collection, bool last);
/* In a forked copy: adds the sheets of threads that sleep, and so have not sealed them. */
void rl_collect_sleepers(RlCollection *collection);
/* How many processes are still being measured. */
int rl_running_images(RlCollection *collection);

/* Adds a sheet. With `clear`, leaves it zeroed. */
void rl_harvest(RlCollection *collection, const RlLedger *ledger, RlSheet *sheet, bool clear);

/* Adds what the sheets of an image that has no more of them left to be added. */
void rl_harvest_deferred(const RlLedger *ledger);

void rl_results_fill(RlCollection *collection, double clock_ghz, RlRun *run);

/* traffic.h: from the accesses that were simulated to the bytes of all that ran.
 *
 * A site's traffic is its lines per execution in tracing windows, times its executions. Windows
 * are pooled for as long as the site's function keeps its speed and loop lengths, and never across
 * region contexts, since one site can be cached in one phase and streaming in the next. */
#pragma once

#include "measure/instrument/collector/atlas.h"
#include "measure/instrument/collector/segment.h"

/* Lines across the lower side of each simulated cache. */
typedef struct {
    double fills[RL_CACHE_LEVELS], write_backs[RL_CACHE_LEVELS];
    float work; /* that caused them: executions, or units where the site has those */
    float doubt[RL_CACHE_LEVELS];    /* that adds up: lines that may be wrong either way */
    float variance[RL_CACHE_LEVELS]; /* that averages out: from seeing only a sample */
} RlTraffic;

typedef struct RlHistory RlHistory;

/* One site in one region context. */
struct RlCell {
    RlCell *next;
    uint32_t context;
    int64_t executions, units;
    RlHistory *history; /* NULL if it never ran in a window */
};

/* What is known about one window, as one thread saw it. */
typedef struct {
    uint16_t window;
    bool exact;
    uint32_t sampled_set, sampling_shift, levels;
    /* The chance that a line's first use in the window was a miss, and how far that may be off. */
    double miss_chance[RL_CACHE_LEVELS], chance_doubt[RL_CACHE_LEVELS];
    double fresh_share; /* of those first uses, the ones of memory never touched before */
} RlWindowView;

typedef struct {
    bool settled; /* the set of lines in use had stopped growing when it ended */
    bool overflowed;
    double resident_bytes;
} RlWindowOutcome;

RlWindowView rl_traffic_view(const RlSegment *segment, const RlSheet *sheet, uint32_t row_count,
                             RlWindowOutcome outcome, double new_pages);

/* What a window shows of one site. */
typedef struct {
    RlTraffic own;         /* what it did there */
    RlTraffic steady;      /* what it does once the caches are warm */
    bool sure;             /* the window was long enough to tell that */
    bool unseen;           /* it kept out of the sampled set, and may miss in others */
    bool misses_elsewhere; /* the scout saw it do so */
} RlReading;

/* `row` is NULL if none of its accesses was sampled. */
RlReading rl_traffic_read(const RlWindowView *view, const RlTraceRow *row,
                          const RlInstruction *does, int64_t executions, int64_t units);
/* Takes an unseen site to do a share of what others did. */
void rl_traffic_liken(RlReading *unseen, const RlTraffic *like, double share);

/* Finds or makes it. Call this before adding to the site's own executions. */
RlCell *rl_site_cell(RlAtlas *atlas, RlSite *site, uint32_t context);

/* Both before adding to the cell's executions. */
void rl_traffic_add_counted(RlCell *cell, const RlSite *site, int64_t executions, int64_t units);
void rl_traffic_add_traced(RlAtlas *atlas, RlCell *cell, const RlSite *site, uint16_t window,
                           const RlReading *reading);

/* Once the run has ended. Returns the share of the cell's work that no window speaks for. */
double rl_traffic_of_cell(const RlSite *site, const RlCell *cell, RlTraffic *traffic);

void rl_traffic_add(RlTraffic *sum, const RlTraffic *part, double weight);

#include "measure/instrument/collector/traffic.h"

#include <math.h>

enum {
    MIN_STEADY_ACCESSES = 16,
    MIN_SCOUTED_MISSES = 16,
    MIN_SCOUTED_ACCESSES = 16,
    WORK_WORTH_SCOUTING = 8000,
    MOST_STRETCH = 200,
};

static const double likeness_doubt = 0.2, streaming_chance = 0.25;

struct RlHistory {
    uint32_t phase;
    uint16_t latest_window;
    bool latest_is_sure;
    bool misses_often;           /* in sets that were not sampled */
    float first_work, last_work; /* of the sheets at its ends, which may straddle a change */
    double pending;              /* work outside windows that has no traffic yet */
    RlTraffic sure, unsure;      /* in the steady state, by whether the windows reached it */
    RlTraffic
        latest; /* held apart until it is known that the phase did not end within its window */
    RlTraffic earlier; /* of the last phase that had any */
    RlTraffic done;    /* the traffic of all the rest */
};

void rl_traffic_add(RlTraffic *sum, const RlTraffic *part, double weight)
{
    sum->work += weight * part->work;
    for (int depth = 0; depth < RL_CACHE_LEVELS; depth++) {
        sum->fills[depth] += weight * part->fills[depth];
        sum->write_backs[depth] += weight * part->write_backs[depth];
        sum->doubt[depth] += weight * part->doubt[depth];
        sum->variance[depth] += weight * weight * part->variance[depth];
    }
}

/* ---- One window ---- */

RlWindowView rl_traffic_view(const RlSegment *segment, const RlSheet *sheet, uint32_t row_count,
                             RlWindowOutcome outcome, double new_pages)
{
    const RlHierarchy *hierarchy = &segment->hierarchy;
    RlWindowView view = {.window = sheet->schedule.window,
                         .exact = segment->exact,
                         .sampled_set = sheet->schedule.sampled_set % 64,
                         .sampling_shift = hierarchy->sampling_shift,
                         .levels = hierarchy->levels};
    double firsts = 0;

    for (uint32_t depth = 0; depth < view.levels; depth++) {
        double replaced = 0;

        firsts = 0;
        for (const RlTraceRow *row = sheet->rows; row < sheet->rows + row_count; row++) {
            firsts += row->levels[depth].first.fills;
            replaced += row->levels[depth].certain.fills;
        }
        double cached_share =
            fmin(1, rl_segment_cache_bytes(segment, depth) / outcome.resident_bytes);
        if (outcome.overflowed || replaced > 0.3 * firsts) {
            view.miss_chance[depth] = 1;
            view.chance_doubt[depth] = 0.25;
        } else if (!outcome.settled && cached_share < 1) {
            view.miss_chance[depth] = 1 - cached_share;
            view.chance_doubt[depth] = fmax(cached_share, 1 - cached_share);
        }
    }
    double fresh_lines =
        new_pages * RL_PAGE_BYTES / (1U << (hierarchy->line_shift + view.sampling_shift));
    view.fresh_share = view.exact ? 1 : fmin(1, fresh_lines / fmax(firsts, 1));
    return view;
}

static double work_of(const RlInstruction *does, int64_t executions, int64_t units)
{
    return (double)(does->loaded_bytes.per_unit || does->stored_bytes.per_unit ? units
                                                                               : executions);
}

/* Whether the site left out more sets than chance would. A gather's lanes may cover most. */
static bool has_narrow_stride(const RlWindowView *view, const RlTraceRow *row)
{
    uint32_t sets = 1U << view->sampling_shift, used = __builtin_popcountll(row->scouted_sets);

    return (row->scouted_misses >= MIN_SCOUTED_MISSES && used <= sets / 2) ||
           (row->scouted_misses >= 16 * sets && used < sets);
}

/* How many lines each sampled one stands for. The site's own share of sampled accesses is the
 * better guide, unless most of its accesses go to a few lines outside the sample. */
static double scale_of(const RlWindowView *view, const RlTraceRow *row, const RlInstruction *does,
                       double work)
{
    double usual = 1 << view->sampling_shift, own = work / row->seen;

    if (view->exact || does->units == RL_UNITS_REPEATS || row->seen < MIN_STEADY_ACCESSES)
        return usual;
    return own < usual * 1.4 && (own > usual / 1.4 || has_narrow_stride(view, row) ||
                                 row->levels[0].certain.fills > row->seen / 4)
               ? own
               : usual;
}

static bool never_hits(const RlTraceRow *row, int depth)
{
    const RlLevelRow *level = &row->levels[depth];

    return depth > 0 && level->first.fills + (double)level->certain.fills >=
                            0.98 * (level[-1].first.fills + (double)level[-1].certain.fills);
}

/* Sets what the site did in this window, and what it does once the caches are warm. Returns
 * whether the window showed the latter. */
static bool read_level(const RlWindowView *view, const RlTraceRow *row, int depth, double scale,
                       RlTraffic *own, RlTraffic *steady)
{
    const RlLevelRow *level = &row->levels[depth];
    double firsts = (double)level->first.fills + level->first.write_backs;
    double seen_since = (double)row->seen - level->seen_before_last_first;
    bool warm = firsts == 0 || seen_since >= fmax(MIN_STEADY_ACCESSES, row->seen / 4.0);
    double fills = level->certain.fills, write_backs = level->certain.write_backs, stretch = 1;

    if (firsts > 0 && warm) {
        stretch = row->seen / seen_since;
        fills = stretch * (fills - level->certain_before_last_first.fills);
        write_backs = stretch * (write_backs - level->certain_before_last_first.write_backs);
    } else {
        /* A stream over far more memory than the cache holds finds none of it there. */
        bool streams = view->miss_chance[depth] > streaming_chance && never_hits(row, depth);
        double chance = streams ? 1 : view->miss_chance[depth];

        fills += chance * level->first.fills;
        write_backs += chance * level->first.write_backs;
        steady->doubt[depth] = scale * view->chance_doubt[depth] * firsts;
    }
    steady->fills[depth] = scale * fills;
    steady->write_backs[depth] = scale * write_backs;
    steady->variance[depth] = view->exact ? 0 : scale * scale * stretch * (fills + write_backs);

    own->fills[depth] =
        scale * fmax(fills, level->certain.fills + view->fresh_share * level->first.fills);
    own->write_backs[depth] =
        scale * fmax(write_backs,
                     level->certain.write_backs + view->fresh_share * level->first.write_backs);
    own->doubt[depth] = steady->doubt[depth] * (1 - view->fresh_share);
    own->variance[depth] = steady->variance[depth];
    return warm || view->chance_doubt[depth] < 0.5;
}

/* A site that the sample hardly saw either stays on a few lines or strides past the sampled set.
 * Only the scout can tell which. */
static bool is_unseen(const RlWindowView *view, const RlTraceRow *row, double work)
{
    if (((row ? row->seen : 0) + 2.0) * (4 << view->sampling_shift) >= work)
        return false;
    if (!row || (row->scouted < MIN_SCOUTED_ACCESSES && !has_narrow_stride(view, row)))
        return work > WORK_WORTH_SCOUTING;
    return has_narrow_stride(view, row) && !(row->scouted_sets >> view->sampled_set & 1);
}

RlReading rl_traffic_read(const RlWindowView *view, const RlTraceRow *row,
                          const RlInstruction *does, int64_t executions, int64_t units)
{
    RlReading reading = {.steady.work = work_of(does, executions, units), .sure = true};

    reading.unseen = !view->exact && does->units != RL_UNITS_REPEATS &&
                     is_unseen(view, row, reading.steady.work);
    reading.misses_elsewhere = reading.unseen && row && row->scouted_misses;
    for (uint32_t depth = 0; row && !reading.unseen && depth < view->levels; depth++)
        reading.sure &= read_level(view, row, depth, scale_of(view, row, does, reading.steady.work),
                                   &reading.own, &reading.steady);
    return reading;
}

void rl_traffic_liken(RlReading *unseen, const RlTraffic *like, double share)
{
    RlTraffic likened = {0};

    rl_traffic_add(&likened, like, share);
    for (int depth = 0; depth < RL_CACHE_LEVELS; depth++)
        likened.doubt[depth] +=
            likeness_doubt * (likened.fills[depth] + likened.write_backs[depth]);
    likened.work = unseen->steady.work;
    *unseen = (RlReading){likened, likened, .sure = false};
}

/* ---- Many windows ---- */

static void admit_latest(RlHistory *history)
{
    RlTraffic *pool = history->latest_is_sure ? &history->sure : &history->unsure,
              *latest = &history->latest;

    /* Each window samples another set at another time, so how they differ shows what that costs. */
    for (int depth = 0; pool->work > 0 && latest->work > 0 && depth < RL_CACHE_LEVELS; depth++) {
        double difference = (latest->fills[depth] + latest->write_backs[depth]) / latest->work -
                            (pool->fills[depth] + pool->write_backs[depth]) / pool->work;

        latest->variance[depth] += pow(difference * fminf(latest->work, pool->work), 2);
    }
    rl_traffic_add(pool, latest, 1);
    history->latest = (RlTraffic){0};
}

static const RlTraffic *best_pool(const RlHistory *history)
{
    return history->sure.work > history->unsure.work / 16 ? &history->sure : &history->unsure;
}

/* A glimpse of a site says too little about millions of executions. */
static bool speaks_for_pending(const RlHistory *history)
{
    double work = best_pool(history)->work;

    return work > 0 && work >= fmin(history->pending / MOST_STRETCH, WORK_WORTH_SCOUTING);
}

static void add_pending(RlTraffic *sum, const RlHistory *history, const RlTraffic *pool,
                        double straddling_work)
{
    rl_traffic_add(sum, pool, history->pending / pool->work);
    for (int depth = 0; depth < RL_CACHE_LEVELS; depth++)
        sum->doubt[depth] += (pool->fills[depth] + pool->write_backs[depth]) *
                             fmax(0, straddling_work) / 2 / pool->work;
}

static void follow_phase(RlHistory *history, uint32_t phase)
{
    if (history->phase == phase)
        return;
    history->phase = phase;
    if (!speaks_for_pending(history))
        admit_latest(history);

    /* With no window in the phase, its work waits for the next one's. */
    const RlTraffic *pool = best_pool(history);
    if (speaks_for_pending(history)) {
        add_pending(&history->done, history, pool, history->first_work + history->last_work);
        history->pending = 0;
        history->earlier = *pool;
    }
    history->first_work = -1;
    history->sure = history->unsure = history->latest = (RlTraffic){0};
}

RlCell *rl_site_cell(RlAtlas *atlas, RlSite *site, uint32_t context)
{
    RlSiteExtras *extras = rl_site_extras(atlas, site);
    RlCell **link = &extras->cells;

    /* So far it has run only outside all regions, and needed no cell. */
    if (!extras->cells) {
        extras->cells = rl_atlas_allocate(atlas, sizeof(RlCell));
        *extras->cells = (RlCell){.executions = site->executions, .units = extras->units};
    }
    while (*link && (*link)->context != context)
        link = &(*link)->next;
    if (!*link) {
        *link = rl_atlas_allocate(atlas, sizeof(RlCell));
        (*link)->context = context;
    }
    return *link;
}

void rl_traffic_add_counted(RlCell *cell, const RlSite *site, int64_t executions, int64_t units)
{
    RlHistory *history = cell->history;

    if (!history)
        return;
    follow_phase(history, site->routine->phase);
    if (history->latest.work > 0)
        admit_latest(history);
    history->last_work = work_of(site->does, executions, units);
    history->first_work = history->first_work < 0 ? history->last_work : history->first_work;
    history->pending += work_of(site->does, executions, units);
}

void rl_traffic_add_traced(RlAtlas *atlas, RlCell *cell, const RlSite *site, uint16_t window,
                           const RlReading *reading)
{
    RlHistory *history = cell->history;

    if (!history) {
        history = cell->history = rl_atlas_allocate(atlas, sizeof *history);
        history->phase = site->routine->phase;
        history->pending = work_of(site->does, cell->executions, cell->units);
    }
    follow_phase(history, site->routine->phase);
    if (reading->unseen) {
        history->pending += reading->steady.work;
        history->misses_often |= reading->misses_elsewhere;
        return;
    }
    rl_traffic_add(&history->done, &reading->own, 1);
    if (history->latest_window != window) {
        admit_latest(history);
        history->latest_window = window;
        history->latest_is_sure = true;
    }
    history->latest_is_sure &= reading->sure;
    rl_traffic_add(&history->latest, &reading->steady, 1);
}

double rl_traffic_of_cell(const RlSite *site, const RlCell *cell, RlTraffic *traffic)
{
    *traffic = (RlTraffic){0};
    if (!cell->history)
        return 1;

    RlHistory history = *cell->history;
    follow_phase(&history, site->routine->phase);
    if (!speaks_for_pending(&history))
        admit_latest(&history);
    *traffic = history.done;
    if (history.pending == 0)
        return 0;

    /* The last phase with a window is the best guess for one without, but only a guess. */
    bool traced = speaks_for_pending(&history);
    const RlTraffic *pool = traced ? best_pool(&history) : &history.earlier;
    if (pool->work > 0)
        add_pending(traffic, &history, pool, history.first_work);
    for (int depth = 0; !traced && history.misses_often && depth < RL_CACHE_LEVELS; depth++)
        traffic->doubt[depth] += history.pending;
    return traced ? 0 : history.pending / work_of(site->does, cell->executions, cell->units);
}

/* Adds one sheet to the sites, the functions' speeds and the timeline. */
#include <math.h>

#include "measure/instrument/collector/collection.h"
#include "measure/instrument/collector/flow.h"
#include "measure/instrument/collector/ranks.h"
#include "measure/instrument/collector/stints.h"

/* About what our additions cost, in cycles each time. `./dev bench overhead times` checks them. */
static const double counter_cycles = 0.5, cold_block_cycles = 1.2, mask_cycles = 2;
static const double transfer_cycles[] = {
    [RL_FLOW_CALL] = 3,          [RL_FLOW_CALL_INDIRECT] = 5, [RL_FLOW_RETURN] = 2,
    [RL_FLOW_JUMP_INDIRECT] = 3, [RL_FLOW_TRAP] = 0,
};

static const double deferred_block_cycles = 2;

enum { MOST_DEFERRED_EXECUTIONS = 4000 };

/* A change to one site's counts. These wait until it is known which phase the sheet belongs to. */
typedef struct {
    RlSite *site;
    int64_t executions, units;
    const RlTraceRow *row;
} Change;

typedef struct {
    RlCollection *collection;
    const RlLedger *ledger;
    RlSheet *sheet;
    RlSchedule schedule;
    uint32_t context, period, row_count;
    GArray *changes;
    GPtrArray *routines; /* that ran */
    double user_ns, system_ns, overhead_ns, new_pages;
} Harvest;

static RlStint *fresh_stint(Harvest *harvest, RlRoutine *routine)
{
    if (!routine->listed) {
        routine->listed = true;
        routine->fresh = (RlStint){0};
        g_ptr_array_add(harvest->routines, routine);
    }
    return &routine->fresh;
}

static bool needs_cell(const Harvest *harvest, const RlSite *site)
{
    if (harvest->context)
        return rl_touches_memory(site->does) || rl_does_arithmetic(site->does) ||
               (site->extras && site->extras->cells);
    return (site->extras && site->extras->cells) ||
           (harvest->schedule.window && rl_touches_memory(site->does));
}

static void add_to_site(RlAtlas *atlas, RlSite *site, int64_t executions, int64_t units)
{
    site->executions += executions;
    if (units)
        rl_site_extras(atlas, site)->units += units;
}

/* ---- Counts ---- */

static void read_extra(Harvest *harvest, const RlLedgerExtra *extra, Change *change, RlStint *stint)
{
    uint64_t value = harvest->sheet->counters[extra->counter];

    if (extra->kind == RL_EXTRA_ACCESS) {
        change->row =
            value && value <= harvest->row_count ? &harvest->sheet->rows[value - 1] : NULL;
    } else if (value >> 52) {
        harvest->collection->inconsistent = true;
    } else {
        change->units = value;
        stint->added_cycles += mask_cycles * change->executions;
        /* A long repeat is as much work as the loop that it stands for. */
        stint->instructions += extra->site->does->units == RL_UNITS_REPEATS ? value / 16.0 : 0;
    }
}

/* `stops` are the block's own. One that was counted did not run what came after it; one that was
 * not counted did run what came before it. */
static void read_block(Harvest *harvest, const RlFragment *fragment, int index, int64_t count,
                       const RlStop *stops, uint32_t stop_count, int *next_extra)
{
    const RlLedgerBlock *block = &fragment->blocks[index];
    const RlLedgerExtra *extras = rl_fragment_extras(fragment);
    int first_extra = *next_extra;

    while (*next_extra < fragment->extra_count && extras[*next_extra].block == index)
        ++*next_extra;
    if (count == 0 && stop_count == 0)
        return;

    for (uint32_t i = 0; i < stop_count; i++)
        count += !stops[i].counted;
    RlStint *stint = NULL;
    for (int at = 0; at < block->site_count; at++) {
        RlSite *site = block->sites[at];

        for (; stop_count && stops->offset <= site->address - block->sites[0]->address;
             stop_count--, stops++)
            count--;
        Change change = {site, MAX(count, 0)};
        stint = fresh_stint(harvest, site->routine);
        stint->instructions += change.executions;
        for (int i = first_extra; i < *next_extra; i++) {
            if (extras[i].site == site)
                read_extra(harvest, &extras[i], &change, stint);
        }
        if (rl_does_arithmetic(site->does))
            rl_ranks_add_work(harvest->collection->ranks, site->does, change.executions,
                              change.units);
        if (needs_cell(harvest, site))
            g_array_append_val(harvest->changes, change);
        else
            add_to_site(harvest->collection->atlas, site, change.executions, change.units);
    }
    if (stint)
        stint->added_cycles +=
            count * (transfer_cycles[block->sites[block->site_count - 1]->does->flow] +
                     (fragment->tier == RL_TIER_COLD   ? cold_block_cycles
                      : block->counter && !block->step ? counter_cycles
                                                       : 0));
}

static void read_edges(Harvest *harvest, const RlFragment *fragment, const RlFlowCounts *counts)
{
    const RlEdgeRecord *edges = rl_fragment_edges(fragment);

    for (int index = 0; index < fragment->edge_count; index++) {
        if (counts->edges[index] == 0)
            continue;
        const RlLedgerBlock *block =
            &fragment
                 ->blocks[edges[index].from == RL_OUTSIDE ? edges[index].to % fragment->block_count
                                                          : edges[index].from];
        RlSite *last = block->sites[block->site_count - 1];

        if (edges[index].counter)
            fresh_stint(harvest, last->routine)->added_cycles +=
                counter_cycles * counts->edges[index];
        if (edges[index].falls && last->does->flow == RL_FLOW_BRANCH && last->target_distance <= 0)
            rl_site_extras(harvest->collection->atlas, last)->falls += counts->edges[index];
    }
}

static int by_place(const void *first, const void *second)
{
    const RlStop *a = first, *b = second;

    return a->block != b->block ? (a->block > b->block) - (a->block < b->block)
                                : a->offset - b->offset;
}

static uint32_t stops_before(const RlStop *stops, const RlStop *end, uint32_t block)
{
    uint32_t count = 0;

    while (stops + count < end && stops[count].block < block)
        count++;
    return count;
}

static void read_fragment(Harvest *harvest, const RlFragment *fragment, const RlStop *stops,
                          uint32_t stop_count)
{
    static _Thread_local RlFlowCounts counts;
    const RlStop *end = stops + stop_count;
    int next_extra = 0;

    harvest->collection->inconsistent |=
        !rl_flow_solve(fragment, harvest->sheet->counters, stops, stop_count, &counts);
    for (int index = 0; index < fragment->block_count; index++) {
        uint32_t own = stops_before(stops, end, fragment->first_block + index + 1);

        read_block(harvest, fragment, index, counts.blocks[index], stops, own, &next_extra);
        stops += own;
    }
    read_edges(harvest, fragment, &counts);
}

/* Most blocks of a large program run a few times in each sheet. Their sites can wait. */
static bool defer(Harvest *harvest, RlLedgerRow *row, uint64_t count)
{
    if (!row->plain_sites || harvest->context || count > MOST_DEFERRED_EXECUTIONS)
        return false;

    RlStint *stint = fresh_stint(harvest, row->routine);
    stint->instructions += count * row->plain_sites;
    stint->added_cycles += count * deferred_block_cycles;
    row->deferred += count;
    return true;
}

static void read_counters(Harvest *harvest)
{
    GArray *rows = rl_ledger_rows(harvest->ledger);
    const uint64_t *counters = harvest->sheet->counters;
    uint32_t stop_count = harvest->sheet->stop_count,
             counter_count = rl_ledger_counter_count(harvest->ledger);
    RlStop stops[RL_SHEET_STOPS];

    stop_count = MIN(stop_count, RL_SHEET_STOPS);
    memcpy(stops, harvest->sheet->stops, stop_count * sizeof *stops);
    qsort(stops, stop_count, sizeof *stops, by_place);

    /* Most counters are zero, so go from one that is not, or from a stop, to its fragment. */
    const RlStop *stop = stops, *end = stops + stop_count;
    for (uint32_t counter = 1, next = 0; next < rows->len;) {
        while (counter < counter_count && !counters[counter])
            counter++;
        next =
            rl_ledger_skip(harvest->ledger, next, counter, stop < end ? stop->block : RL_NO_BLOCK);
        if (next == rows->len)
            break;
        RlLedgerRow *row = &g_array_index(rows, RlLedgerRow, next);
        uint32_t own = stops_before(stop, end, row->end_block);

        if (own || !defer(harvest, row, counters[next ? row[-1].end_counter : 1]))
            read_fragment(harvest, row->fragment, stop, own);
        stop += own;
        counter = MAX(counter, row->end_counter);
        next++;
    }
}

/* ---- Time, and where calls went ---- */

static void read_samples(Harvest *harvest)
{
    const RlSheet *sheet = harvest->sheet;
    uint32_t count = sheet->sample_count;

    for (uint32_t i = 0; i < MIN(count, RL_SHEET_SAMPLES); i++) {
        RlSample sample = sheet->samples[i];
        uint64_t start_ns = sample.start_ns - harvest->collection->segment.start_ns;
        uint64_t age_ns = rl_now_ns() - harvest->collection->segment.start_ns;

        if (start_ns > age_ns || sample.wall_ns > age_ns || sample.wall_ns == 0 ||
            MAX(MAX(sample.user_ns, sample.system_ns), MAX(sample.waiting_ns, sample.overhead_ns)) >
                sample.wall_ns) {
            harvest->collection->inconsistent = true;
            continue;
        }
        RlMoment moment = {rl_ledger_site(harvest->ledger, sample.block, sample.offset),
                           start_ns,
                           sample.wall_ns,
                           sample.user_ns,
                           sample.system_ns,
                           sample.waiting_ns,
                           sample.overhead_ns,
                           MIN(sample.new_pages, sample.wall_ns),
                           sheet->thread,
                           harvest->context,
                           harvest->period};
        g_array_append_val(harvest->collection->moments, moment);
        harvest->user_ns += moment.user_ns;
        harvest->system_ns += moment.system_ns;
        harvest->overhead_ns += moment.overhead_ns;
        harvest->new_pages += moment.new_pages;
        if (moment.site && sample.user_ns) {
            RlStint *stint = fresh_stint(harvest, moment.site->routine);

            stint->user_ns += moment.user_ns;
            stint->samples++;
        }
    }
}

static void read_context_time(Harvest *harvest)
{
    const RlSheet *sheet = harvest->sheet;
    RlContextTime time = {sheet->region_entries & INT64_MAX >> 16,
                          .first_cycle = sheet->first_cycle,
                          .last_cycle = MAX(sheet->first_cycle, sheet->last_cycle)};

    *(harvest->schedule.window ? &time.traced_cycles : &time.counted_cycles) = sheet->region_cycles;
    rl_context_time_add(&harvest->collection->context_times[harvest->context], &time);
}

static void read_targets(Harvest *harvest)
{
    RlAtlas *atlas = harvest->collection->atlas;
    uint32_t count = harvest->sheet->target_count;

    for (uint32_t i = 0; i < MIN(count, RL_SHEET_TARGETS); i++) {
        RlTarget target = harvest->sheet->targets[i];
        RlSite *site = rl_ledger_site(harvest->ledger, target.block, UINT16_MAX);
        uint64_t address;
        RlCodeFile *file = rl_ledger_locate(harvest->ledger, target.target, &address);

        if (!site || !file)
            continue;
        RlCallee **link = &rl_site_extras(atlas, site)->callees;
        while (*link && ((*link)->file != file || (*link)->address != address))
            link = &(*link)->next;
        if (!*link) {
            *link = rl_atlas_allocate(atlas, sizeof **link);
            **link = (RlCallee){file, address};
        }
        (*link)->seen++;
        (*link)->starts_thread |= target.starts_thread != 0;
    }
}

static void book_stints(Harvest *harvest, guint first_moment)
{
    RlScheduler *scheduler = &harvest->collection->scheduler;
    GArray *moments = harvest->collection->moments;
    RlWindowOutcome outcome = rl_scheduler_outcome(scheduler, harvest->schedule.window);
    double traced_ns = 0, counting_ns = 0;

    for (guint i = 0; i < harvest->routines->len; i++) {
        RlRoutine *routine = harvest->routines->pdata[i];
        double expected_ns = rl_stints_counting_ns(routine);

        if (!routine->spins && !isnan(expected_ns)) {
            traced_ns += routine->fresh.user_ns;
            counting_ns += expected_ns;
        }
        /* While much new code is being met, a window would mostly translate it all again. */
        scheduler->wanted |= (harvest->overhead_ns < harvest->user_ns / 4) &
                             rl_stints_add(routine, harvest->period, harvest->user_ns,
                                           outcome.settled || outcome.overflowed);
        routine->listed = false;
    }
    /* Code whose speed is not known yet is taken to be slowed like the rest. */
    if (harvest->schedule.window && traced_ns > 0)
        rl_scheduler_note_slowdown(scheduler, harvest->user_ns + harvest->overhead_ns,
                                   harvest->system_ns, counting_ns * harvest->user_ns / traced_ns);
    for (guint i = first_moment; i < moments->len; i++) {
        RlMoment *moment = &g_array_index(moments, RlMoment, i);

        moment->phase = moment->site ? moment->site->routine->phase : 0;
    }
}

/* ---- Traffic ---- */

/* The sites of one function that the sample saw: its loads, then its stores. */
typedef struct {
    RlTraffic traffic[2];
    double scouted_misses[2];
} Siblings;

static bool stores(const RlSite *site)
{
    return site->does->stored_bytes.each || site->does->stored_bytes.per_unit;
}

static RlReading read_change(const RlWindowView *view, const Change *change)
{
    return rl_traffic_read(view, change->row, change->site->does, change->executions,
                           change->units);
}

/* Maps each RlRoutine to its Siblings. */
static GHashTable *find_siblings(const Harvest *harvest, const RlWindowView *view)
{
    GHashTable *families = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    for (guint i = 0; i < harvest->changes->len; i++) {
        const Change *change = &g_array_index(harvest->changes, Change, i);

        if (!change->row || !change->row->scouted_misses)
            continue;
        RlReading reading = read_change(view, change);
        Siblings *siblings = g_hash_table_lookup(families, change->site->routine);
        if (!siblings)
            g_hash_table_insert(families, change->site->routine, siblings = g_new0(Siblings, 1));
        if (!reading.unseen) {
            rl_traffic_add(&siblings->traffic[stores(change->site)], &reading.steady, 1);
            siblings->scouted_misses[stores(change->site)] += change->row->scouted_misses;
        }
    }
    return families;
}

/* In an unrolled loop, one site takes the even lines and the next the odd. The one that the sample
 * cannot see does as its siblings do, in proportion to what the scout saw of each. */
static void trace_change(Harvest *harvest, const RlWindowView *view, GHashTable *families,
                         const Change *change, RlCell *cell)
{
    RlReading reading = read_change(view, change);

    if (reading.unseen) {
        const Siblings *siblings = g_hash_table_lookup(families, change->site->routine);
        double theirs = siblings->scouted_misses[stores(change->site)];

        if (theirs > change->row->scouted_misses / 2.0)
            rl_traffic_liken(&reading, &siblings->traffic[stores(change->site)],
                             change->row->scouted_misses / theirs);
        rl_scheduler_want_sets(&harvest->collection->scheduler, change->row->scouted_sets,
                               change->executions, reading.unseen);
    }
    rl_traffic_add_traced(harvest->collection->atlas, cell, change->site, view->window, &reading);
}

static void apply_changes(Harvest *harvest)
{
    RlCollection *collection = harvest->collection;
    RlWindowView view = rl_traffic_view(
        &collection->segment, harvest->sheet, harvest->row_count,
        rl_scheduler_outcome(&collection->scheduler, harvest->schedule.window), harvest->new_pages);
    g_autoptr(GHashTable) families = find_siblings(harvest, &view);

    for (guint i = 0; i < harvest->changes->len; i++) {
        const Change *change = &g_array_index(harvest->changes, Change, i);
        RlCell *cell = rl_site_cell(collection->atlas, change->site, harvest->context);

        if (harvest->schedule.window && rl_touches_memory(change->site->does))
            trace_change(harvest, &view, families, change, cell);
        else
            rl_traffic_add_counted(cell, change->site, change->executions, change->units);
        cell->executions += change->executions;
        cell->units += change->units;
        add_to_site(collection->atlas, change->site, change->executions, change->units);
    }
}

static void clear_sheet(const Harvest *harvest)
{
    RlSheet *sheet = harvest->sheet;
    uint32_t samples = sheet->sample_count, stops = sheet->stop_count,
             targets = sheet->target_count;

    /* All of it, since the slot's next use may be as an image. */
    memset(sheet->counters, 0, rl_ledger_counter_count(harvest->ledger) * sizeof *sheet->counters);

    memset(sheet->rows, 0, harvest->row_count * sizeof *sheet->rows);
    memset(sheet->targets, 0, MIN(targets, RL_SHEET_TARGETS) * sizeof *sheet->targets);
    memset(sheet->stops, 0, MIN(stops, RL_SHEET_STOPS) * sizeof *sheet->stops);
    memset(sheet, 0,
           offsetof(RlSheet, samples) + MIN(samples, RL_SHEET_SAMPLES) * sizeof *sheet->samples);
}

void rl_harvest(RlCollection *collection, const RlLedger *ledger, RlSheet *sheet, bool clear)
{
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
    g_autoptr(GPtrArray) routines = g_ptr_array_new();
    uint32_t row_count = sheet->row_count;
    guint first_moment = collection->moments->len;
    Harvest harvest = {
        .collection = collection,
        .ledger = ledger,
        .sheet = sheet,
        .schedule = sheet->schedule,
        .context = sheet->context % RL_CONTEXT_SLOTS,
        .period = rl_scheduler_period(&collection->scheduler, sheet->schedule),
        .row_count = MIN(row_count, RL_SHEET_ROWS),
        .changes = changes,
        .routines = routines,
    };

    if (rl_ranks_begin_sheet(collection->ranks, &collection->segment, sheet)) {
        read_counters(&harvest);
        read_samples(&harvest);
        read_targets(&harvest);
        read_context_time(&harvest);
        book_stints(&harvest, first_moment);
        apply_changes(&harvest);
    }
    if (clear)
        clear_sheet(&harvest);
}

void rl_harvest_deferred(const RlLedger *ledger)
{
    GArray *rows = rl_ledger_rows(ledger);

    for (guint index = 0; index < rows->len; index++) {
        RlLedgerRow *row = &g_array_index(rows, RlLedgerRow, index);

        for (int at = 0; row->deferred && at < row->plain_sites; at++) {
            RlSite *site = row->fragment->blocks[0].sites[at];

            /* The cell outside all regions comes first. */
            if (site->extras && site->extras->cells) {
                rl_traffic_add_counted(site->extras->cells, site, row->deferred, 0);
                site->extras->cells->executions += row->deferred;
            }
            site->executions += row->deferred;
        }
        row->deferred = 0;
    }
}

#include "measure/instrument/collector/harvest.h"

#include <math.h>

#include "measure/instrument/collector/ranks.h"
#include "measure/instrument/collector/stints.h"

RlStint *rl_harvest_stint(RlHarvest *harvest, RlRoutine *routine)
{
    if (!routine->listed) {
        routine->listed = true;
        routine->fresh = (RlStint){0};
        g_ptr_array_add(harvest->routines, routine);
    }
    return &routine->fresh;
}

static void read_samples(RlHarvest *harvest)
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
            RlStint *stint = rl_harvest_stint(harvest, moment.site->routine);

            stint->user_ns += moment.user_ns;
            stint->samples++;
        }
    }
}

static void read_context_time(RlHarvest *harvest)
{
    const RlSheet *sheet = harvest->sheet;
    RlContextTime time = {sheet->region_entries & INT64_MAX >> 16,
                          .first_cycle = sheet->first_cycle,
                          .last_cycle = MAX(sheet->first_cycle, sheet->last_cycle)};
    double cycles = sheet->region_cycles;

    if (fmax(fabs(cycles), time.entries) > (double)RL_MOST_STEPS_PER_NS * harvest->age_ns) {
        harvest->collection->inconsistent = true;
        return;
    }
    *(harvest->schedule.window ? &time.traced_cycles : &time.counted_cycles) = cycles;
    rl_context_time_add(&harvest->collection->context_times[harvest->context], &time);
}

static void read_targets(RlHarvest *harvest)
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

static void book_stints(RlHarvest *harvest, guint first_moment)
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

static void clear_sheet(const RlHarvest *harvest)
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
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(RlChange));
    g_autoptr(GPtrArray) routines = g_ptr_array_new();
    uint32_t row_count = sheet->row_count;
    guint first_moment = collection->moments->len;
    RlHarvest harvest = {
        .collection = collection,
        .ledger = ledger,
        .sheet = sheet,
        .schedule = sheet->schedule,
        .context = sheet->context % RL_CONTEXT_SLOTS,
        .period = rl_scheduler_period(&collection->scheduler, sheet->schedule),
        .row_count = MIN(row_count, RL_SHEET_ROWS),
        .age_ns = rl_now_ns() - collection->segment.start_ns,
        .changes = changes,
        .routines = routines,
    };

    if (rl_ranks_begin_sheet(collection->ranks, &collection->segment, sheet)) {
        rl_harvest_counts(&harvest);
        read_samples(&harvest);
        read_targets(&harvest);
        read_context_time(&harvest);
        book_stints(&harvest, first_moment);
        rl_harvest_changes(&harvest);
    }
    if (clear)
        clear_sheet(&harvest);
}

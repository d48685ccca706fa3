#include "measure/instrument/collector/harvest.h"

enum { MOST_INSTRUCTIONS_OF_A_BUSY_LOOP = 200 };

/* The sites of one function that the sample saw: its loads, then its stores. */
typedef struct {
    RlTraffic traffic[2];
    double scouted_misses[2];
} Siblings;

static bool stores(const RlSite *site)
{
    return site->does->stored_bytes.each || site->does->stored_bytes.per_unit;
}

static RlReading read_change(const RlWindowView *view, const RlChange *change)
{
    return rl_traffic_read(view, change->row, change->site->does, change->executions,
                           change->units);
}

/* Maps each RlRoutine to its Siblings. */
static GHashTable *find_siblings(const RlHarvest *harvest, const RlWindowView *view)
{
    GHashTable *families = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    for (guint i = 0; i < harvest->changes->len; i++) {
        const RlChange *change = &g_array_index(harvest->changes, RlChange, i);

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
static void trace_change(RlHarvest *harvest, const RlWindowView *view, GHashTable *families,
                         const RlChange *change, RlCell *cell)
{
    RlReading reading = read_change(view, change);

    if (reading.misses_elsewhere) {
        const Siblings *siblings = g_hash_table_lookup(families, change->site->routine);
        double theirs = siblings->scouted_misses[stores(change->site)];

        if (theirs > change->row->scouted_misses / 2.0)
            rl_traffic_liken(&reading, &siblings->traffic[stores(change->site)],
                             change->row->scouted_misses / theirs);
        rl_scheduler_want_sets(&harvest->collection->scheduler, change->row->scouted_sets,
                               change->executions, reading.unseen);
    }
    /* The window did not tell after all, so the function asks for another. */
    if (reading.unseen && change->executions > change->site->routine->fresh.instructions /
                                                   MOST_INSTRUCTIONS_OF_A_BUSY_LOOP)
        change->site->routine->phase_traced_ns = 0;
    rl_traffic_add_traced(harvest->collection->atlas, cell, change->site, view->window, &reading);
}

void rl_harvest_changes(RlHarvest *harvest)
{
    RlCollection *collection = harvest->collection;
    RlWindowView view = rl_traffic_view(
        &collection->segment, harvest->sheet, harvest->row_count,
        rl_scheduler_outcome(&collection->scheduler, harvest->schedule.window), harvest->new_pages);
    g_autoptr(GHashTable) families = find_siblings(harvest, &view);

    for (guint i = 0; i < harvest->changes->len; i++) {
        const RlChange *change = &g_array_index(harvest->changes, RlChange, i);
        RlCell *cell = rl_site_cell(collection->atlas, change->site, harvest->context);

        if (harvest->schedule.window && rl_touches_memory(change->site->does))
            trace_change(harvest, &view, families, change, cell);
        else
            rl_traffic_add_counted(cell, change->site, change->executions, change->units);
        cell->executions += change->executions;
        cell->units += change->units;
        rl_site_add(collection->atlas, change->site, change->executions, change->units);
    }
}

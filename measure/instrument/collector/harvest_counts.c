#include "measure/instrument/collector/flow.h"
#include "measure/instrument/collector/harvest.h"
#include "measure/instrument/collector/ranks.h"

/* About what our additions cost, in cycles each time. `./dev bench overhead intervals` checks them.
 */
static const double counter_cycles = 0.5, cold_block_cycles = 1.2, mask_cycles = 1;
static const double transfer_cycles[] = {
    [RL_FLOW_CALL] = 4,     [RL_FLOW_CALL_INDIRECT] = 1.5,
    [RL_FLOW_RETURN] = 1.2, [RL_FLOW_JUMP_INDIRECT] = 3,
    [RL_FLOW_TRAP] = 0,
};
static const double deferred_block_cycles = 2;

enum { MOST_DEFERRED_EXECUTIONS = 4000 };

static bool needs_cell(const RlHarvest *harvest, const RlSite *site)
{
    if (harvest->context)
        return rl_touches_memory(site->does) || rl_does_arithmetic(site->does) ||
               (site->extras && site->extras->cells);
    return (site->extras && site->extras->cells) ||
           (harvest->schedule.window && rl_touches_memory(site->does));
}

static void read_extra(RlHarvest *harvest, const RlLedgerExtra *extra, RlChange *change,
                       RlStint *stint)
{
    uint64_t value = harvest->sheet->counters[extra->counter];

    if (extra->kind == RL_EXTRA_ACCESS) {
        change->row =
            value && value <= harvest->row_count ? &harvest->sheet->rows[value - 1] : NULL;
    } else if (value >> 52 || value / RL_MOST_UNITS_PER_NS > harvest->age_ns) {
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
static void read_block(RlHarvest *harvest, const RlFragment *fragment, int index, int64_t count,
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
        RlChange change = {site, MAX(count, 0)};
        stint = rl_harvest_stint(harvest, site->routine);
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
            rl_site_add(harvest->collection->atlas, site, change.executions, change.units);
    }
    if (stint)
        stint->added_cycles +=
            count * (transfer_cycles[block->sites[block->site_count - 1]->does->flow] +
                     (fragment->tier == RL_TIER_COLD   ? cold_block_cycles
                      : block->counter && !block->step ? counter_cycles
                                                       : 0));
}

static void read_edges(RlHarvest *harvest, const RlFragment *fragment, const RlFlowCounts *counts)
{
    const RlEdgeRecord *edges = rl_fragment_edges(fragment);

    for (int index = 0; index < fragment->edge_count; index++) {
        if (counts->edges[index] == 0)
            continue;
        int place = edges[index].from == RL_OUTSIDE ? edges[index].to : edges[index].from;
        const RlLedgerBlock *block = &fragment->blocks[place == RL_OUTSIDE ? 0 : place];
        RlSite *last = block->sites[block->site_count - 1];

        if (edges[index].counter)
            rl_harvest_stint(harvest, last->routine)->added_cycles +=
                counter_cycles * counts->edges[index];
        if (edges[index].falls && last->does->flow == RL_FLOW_BRANCH &&
            last->target_distance <= 0) {
            rl_site_extras(harvest->collection->atlas, last)->falls += counts->edges[index];
            rl_harvest_stint(harvest, last->routine)->loop_exits += counts->edges[index];
        }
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

static void read_fragment(RlHarvest *harvest, const RlFragment *fragment, const RlStop *stops,
                          uint32_t stop_count)
{
    static _Thread_local RlFlowCounts counts;
    const RlStop *end = stops + stop_count;
    int next_extra = 0;

    harvest->collection->inconsistent |=
        !rl_flow_solve(fragment, harvest->sheet->counters, stops, stop_count,
                       MIN(RL_MOST_STEPS_PER_NS * harvest->age_ns, 1ULL << 50), &counts);
    for (int index = 0; index < fragment->block_count; index++) {
        uint32_t own = stops_before(stops, end, fragment->first_block + index + 1);

        read_block(harvest, fragment, index, counts.blocks[index], stops, own, &next_extra);
        stops += own;
    }
    read_edges(harvest, fragment, &counts);
}

/* Most blocks of a large program run a few times in each sheet. Their sites can wait. */
static bool defer(RlHarvest *harvest, RlLedgerRow *row, uint64_t count)
{
    if (!row->plain_sites || harvest->context || count > MOST_DEFERRED_EXECUTIONS)
        return false;

    RlStint *stint = rl_harvest_stint(harvest, row->routine);
    stint->instructions += count * row->plain_sites;
    stint->added_cycles += count * deferred_block_cycles;
    row->deferred += count;
    return true;
}

void rl_harvest_counts(RlHarvest *harvest)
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

#include "measure/counters/regions.h"

#include "measure/counters/marking_thread.h"
#include "measure/marker_warnings.h"

/* What a marker takes outside our handling of it: a connection, and two threads woken. */
static const double marker_seconds = 50e-6;
/* Markers may cost this much, and this share of the run on top. */
static const double free_seconds = 0.25, most_share = 0.1;
static const double least_doubt = 0.01;

/* A region, or a region without those inside it. */
typedef struct {
    RlTally *sum;
    double seconds;
    double outside_seconds; /* for which marking threads ran outside it while it was open */
    int64_t intervals, last_interval; /* between markers; each holds one marker's time */
} Part;

typedef struct {
    char *name;
    Part whole, self;
    int64_t calls;
    double cost_seconds;
    bool entered_by_workers, stray_end, missing_end, declined, incomplete;
} Region;

struct RlCountedRegions {
    const RlCounting *counting;
    GPtrArray *regions, *threads;
    GHashTable *by_name;
    RlTally *last;
    int64_t intervals;
    double start_seconds, last_seconds;
    double cost_seconds; /* of the regions that were not declined */
    guint declined;
    bool overflowed;
};

static double now_seconds(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static void free_region(void *data)
{
    Region *region = data;

    rl_tally_free(region->whole.sum);
    rl_tally_free(region->self.sum);
    g_free(region->name);
    g_free(region);
}

RlCountedRegions *rl_counted_regions_new(const RlCounting *counting)
{
    RlCountedRegions *regions = g_new(RlCountedRegions, 1);

    *regions = (RlCountedRegions){counting, g_ptr_array_new_with_free_func(free_region),
                                  g_ptr_array_new_with_free_func(rl_marking_thread_free),
                                  g_hash_table_new(g_str_hash, g_str_equal),
                                  .start_seconds = now_seconds()};
    regions->last_seconds = regions->start_seconds;
    return regions;
}

void rl_counted_regions_free(RlCountedRegions *regions)
{
    if (!regions)
        return;
    g_hash_table_unref(regions->by_name);
    g_ptr_array_unref(regions->threads);
    g_ptr_array_unref(regions->regions);
    rl_tally_free(regions->last);
    g_free(regions);
}

static Region *region_named(RlCountedRegions *regions, const char *name)
{
    Region *region = g_hash_table_lookup(regions->by_name, name);

    if (!region && regions->regions->len < RL_MAX_REGION_NAMES &&
        strlen(name) <= RL_MAX_REGION_NAME_BYTES) {
        region = g_new0(Region, 1);
        region->name = g_strdup(name);
        g_ptr_array_add(regions->regions, region);
        g_hash_table_insert(regions->by_name, region->name, region);
    }
    regions->overflowed |= !region;
    return region;
}

static RlMarkingThread *thread_of(RlCountedRegions *regions, const RlMarker *marker)
{
    for (guint i = 0; i < regions->threads->len; i++) {
        RlMarkingThread *thread = regions->threads->pdata[i];

        if (thread->id == marker->thread && thread->process == marker->process)
            return thread;
    }
    g_ptr_array_add(regions->threads, rl_marking_thread_new(marker->process, marker->thread));
    return regions->threads->pdata[regions->threads->len - 1];
}

/* `holder` is one of the threads that are in the region. */
static bool belongs(const RlMarkingThread *thread, const RlMarkingThread *holder,
                    const Region *region, bool self)
{
    bool works_for_it = !region->entered_by_workers && thread->process == holder->process;

    if (self)
        return thread->open->len ? rl_marking_thread_region(thread, 0) == region : works_for_it;
    return works_for_it || rl_marking_thread_is_in(thread, region);
}

typedef struct {
    const RlTally *end;
    double seconds;
} Interval;

static void add_to_part(RlCountedRegions *regions, const RlMarkingThread *holder, Region *region,
                        bool self, Interval interval)
{
    Part *part = self ? &region->self : &region->whole;

    if (part->last_interval == regions->intervals)
        return;
    part->intervals++;
    part->last_interval = regions->intervals;
    part->seconds += interval.seconds;
    rl_tally_add_interval(&part->sum, regions->last, interval.end);
    for (guint i = 0; i < regions->threads->len; i++) {
        const RlMarkingThread *thread = regions->threads->pdata[i];

        if (!belongs(thread, holder, region, self))
            part->outside_seconds += thread->ran_seconds;
    }
}

static void note_missing_ends(const RlMarkingThread *thread)
{
    Region *region;

    for (guint depth = 0; (region = rl_marking_thread_region(thread, depth)); depth++)
        region->missing_end = true;
}

/* Gives all that was counted since the last marker to the regions that were open. */
static void close_interval(RlCountedRegions *regions)
{
    double seconds = now_seconds() - regions->last_seconds;
    RlTally *end = rl_counting_read(regions->counting);
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    Region *region;

    regions->intervals++;
    for (guint i = 0; i < regions->threads->len && regions->threads->len > 1; i++) {
        if (!rl_marking_thread_look(regions->threads->pdata[i], seconds))
            g_ptr_array_add(ended, regions->threads->pdata[i]);
    }
    for (guint i = 0; i < regions->threads->len; i++) {
        const RlMarkingThread *thread = regions->threads->pdata[i];

        for (guint depth = 0; (region = rl_marking_thread_region(thread, depth)); depth++) {
            add_to_part(regions, thread, region, false, (Interval){end, seconds});
            if (depth == 0)
                add_to_part(regions, thread, region, true, (Interval){end, seconds});
        }
    }
    for (guint i = 0; i < ended->len; i++) {
        note_missing_ends(ended->pdata[i]);
        g_ptr_array_remove_fast(regions->threads, ended->pdata[i]);
    }
    rl_tally_free(regions->last);
    regions->last = end;
    regions->last_seconds += seconds;
}

/* A forked child may end what its parent began. */
static bool is_known_elsewhere(const RlCountedRegions *regions, const RlMarker *marker,
                               const Region *region)
{
    for (guint i = 0; region->calls > 0 && i < regions->threads->len; i++) {
        const RlMarkingThread *thread = regions->threads->pdata[i];

        if (thread->process != marker->process)
            return true;
    }
    return false;
}

static bool costs_too_much(const RlCountedRegions *regions, const Region *region)
{
    double allowed = free_seconds + most_share * (regions->last_seconds - regions->start_seconds);

    return regions->cost_seconds > allowed &&
           region->cost_seconds * 2 * (regions->regions->len - regions->declined) >
               regions->cost_seconds;
}

static void decline(RlCountedRegions *regions, Region *region)
{
    region->declined = true;
    regions->declined++;
    regions->cost_seconds -= region->cost_seconds;
    for (guint i = 0; i < regions->threads->len; i++)
        rl_marking_thread_forget(regions->threads->pdata[i], region);
}

RlMarkerAnswer rl_counted_regions_mark(const RlMarker *marker, void *data)
{
    RlCountedRegions *regions = data;
    Region *region = region_named(regions, marker->name);

    if (!region || region->declined)
        return RL_MARKER_DECLINED;
    region->entered_by_workers |=
        marker->kind == RL_MARKER_BEGINS && marker->thread != marker->process;
    thread_of(regions, marker);
    close_interval(regions);

    RlMarkingThread *thread = thread_of(regions, marker);
    if (marker->kind == RL_MARKER_BEGINS) {
        region->calls++;
        region->incomplete |= !rl_marking_thread_enter(thread, region);
        regions->overflowed |= region->incomplete;
    } else if (!rl_marking_thread_leave(thread, region)) {
        region->stray_end |= !is_known_elsewhere(regions, marker, region);
    }

    double cost_seconds = marker_seconds + now_seconds() - regions->last_seconds;
    region->cost_seconds += cost_seconds;
    regions->cost_seconds += cost_seconds;
    if (costs_too_much(regions, region))
        decline(regions, region);
    return region->declined ? RL_MARKER_DECLINED : RL_MARKER_TAKEN;
}

void rl_counted_regions_stop(RlCountedRegions *regions)
{
    if (regions->threads->len)
        close_interval(regions);
    for (guint i = 0; i < regions->threads->len; i++)
        note_missing_ends(regions->threads->pdata[i]);
}

static void add_doubt(RlCount *figure, double share)
{
    if (!RL_KNOWN(*figure) || share < least_doubt)
        return;
    figure->origin = MAX(figure->origin, RL_ORIGIN_ESTIMATED);
    figure->uncertainty += share * (double)figure->value;
    figure->note = "an upper bound: other threads ran outside the region meanwhile";
}

static double doubt_of(const Part *part)
{
    double cpu_seconds = (double)part->sum->readings[RL_CLOCK_COUNTER].count * 1e-9;

    return part->outside_seconds > 0 ? fmin(1, part->outside_seconds / cpu_seconds) : 0;
}

static void doubt_events(RlScope *scope, double share)
{
    for (guint i = 0; scope->events && i < scope->events->len; i++)
        add_doubt(&g_array_index(scope->events, RlEventCount, i).count, share);
}

static void fill_part(const Part *part, const RlCounters *counters, RlScope *scope)
{
    double share = doubt_of(part), markers_seconds = (double)part->intervals * marker_seconds;

    scope->seconds = (RlSeconds){RL_ORIGIN_COUNTED, part->seconds, markers_seconds,
                                 "includes its markers' own time"};
    rl_counters_fill_scope(counters, part->sum, scope);
    if (RL_KNOWN(scope->thread_seconds))
        scope->thread_seconds.uncertainty = markers_seconds + share * scope->thread_seconds.value;
    add_doubt(&scope->flops, share);
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        add_doubt(&scope->flops_by_precision[precision], share);
    for (RlLevel level = RL_L2; level < RL_LEVEL_COUNT; level++) {
        add_doubt(&scope->bytes[level], share);
        add_doubt(&scope->written_bytes[level], share);
    }
    doubt_events(scope, share);
}

static void explain_declined(RlScope *scope, RlRun *run)
{
    const RlCount unknown = {.note = "it was entered too often for counters to be read"};

    scope->calls = scope->flops = unknown;
    scope->seconds.note = scope->thread_seconds.note = unknown.note;
    for (RlLevel level = RL_L1; level < RL_LEVEL_COUNT; level++)
        scope->bytes[level] = unknown;
    rl_run_say(run->warnings,
               "region '%s' has no figures, since %s\n"
               "  fix: put it around more work, or use '--engine instrument'",
               scope->name, unknown.note);
}

void rl_counted_regions_fill(const RlCountedRegions *regions, const RlCounters *counters,
                             RlRun *run)
{
    for (guint i = 0; i < regions->regions->len; i++) {
        const Region *region = regions->regions->pdata[i];

        if (region->stray_end && !region->incomplete)
            rl_warn_of_stray_end(run, region->name);
        if (region->missing_end)
            rl_warn_of_missing_end(run, region->name);
        if (region->incomplete || !(region->whole.sum || region->declined))
            continue;
        RlScope *scope = rl_scope_new(RL_SCOPE_REGION, region->name);

        g_ptr_array_add(run->regions, scope);
        if (region->declined) {
            explain_declined(scope, run);
            continue;
        }
        scope->calls = rl_counted(region->calls);
        fill_part(&region->whole, counters, scope);
        if (regions->declined)
            continue;
        scope->self = rl_scope_new(RL_SCOPE_REGION, region->name);
        scope->self->calls = scope->calls;
        fill_part(&region->self, counters, scope->self);
    }
    if (regions->overflowed)
        rl_warn_of_region_limits(run);
}

/* The cache model knows whose traffic is whose, so it stays where the hardware's is in doubt, or
 * where the markers took much of the time. */
static void merge_part(const Part *part, const RlCounters *counters, RlScope *scope)
{
    if (!part->sum || !scope)
        return;
    RlCount bytes = scope->bytes[RL_DRAM], written = scope->written_bytes[RL_DRAM],
            allocated = scope->allocated_bytes[RL_DRAM];

    rl_counters_merge_scope(counters, part->sum, scope);
    doubt_events(scope, doubt_of(part));
    if (doubt_of(part) >= least_doubt ||
        (double)part->intervals * marker_seconds > most_share * part->seconds) {
        scope->bytes[RL_DRAM] = bytes;
        scope->written_bytes[RL_DRAM] = written;
        scope->allocated_bytes[RL_DRAM] = allocated;
    }
}

void rl_counted_regions_merge(const RlCountedRegions *regions, const RlCounters *counters,
                              RlRun *run)
{
    for (guint i = 0; i < run->regions->len; i++) {
        RlScope *scope = run->regions->pdata[i];
        const Region *region = g_hash_table_lookup(regions->by_name, scope->name);

        if (!region || region->declined || region->incomplete)
            continue;
        merge_part(&region->whole, counters, scope);
        if (!regions->declined)
            merge_part(&region->self, counters, scope->self);
    }
    if (regions->declined)
        rl_run_say(run->notes,
                   "%u of the regions were entered too often for counters to be read, so their "
                   "figures are the instrument engine's alone.",
                   regions->declined);
}

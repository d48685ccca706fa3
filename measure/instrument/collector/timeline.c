#include "measure/instrument/collector/timeline.h"

#include <math.h>

#include "measure/instrument/collector/stints.h"

/* A moment begins or ends. The three are amounts per unit of time, which it adds or takes away. */
typedef struct {
    double at_ns;
    float ours, running, busy;
    uint32_t moment : 31, ends : 1;
} Event;

static int by_start(const void *first, const void *second)
{
    const RlMoment *a = first, *b = second;

    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int by_time(const void *first, const void *second)
{
    const Event *a = first, *b = second;

    return (a->at_ns > b->at_ns) - (a->at_ns < b->at_ns);
}

static RlNativeMoment take_out_overhead(const RlMoment *moment, bool spinning, Event *begins)
{
    const RlStint *stint =
        moment->site ? rl_stints_find(moment->site->routine, moment->period, moment->phase) : NULL;
    double user_ns = moment->user_ns * (stint ? stint->native_share : 1);

    if (spinning)
        return (RlNativeMoment){.waiting_ns = moment->wall_ns};
    begins->ours = (moment->overhead_ns + moment->user_ns - user_ns) / moment->wall_ns;
    begins->running = (moment->overhead_ns + moment->user_ns + moment->system_ns) / moment->wall_ns;
    begins->busy = 1 - moment->waiting_ns / moment->wall_ns;
    return (RlNativeMoment){
        .working_ns = user_ns + moment->system_ns,
        .system_ns = moment->system_ns,
        .waiting_ns = moment->waiting_ns,
        /* We time our own work, but not what it does to the program's caches and predictors. */
        .doubt_ns = moment->user_ns * (stint ? stint->doubt : !moment->site) +
                    (rl_period_is_traced(moment->period) ? 0 : fmin(user_ns, moment->overhead_ns)),
    };
}

static void run_native_clock(const GArray *events, RlNativeMoment *native)
{
    double ours = 0, running = 0, busy = 0, clock_ns = 0, before_ns = 0;
    int open = 0;

    for (guint i = 0; i < events->len; i++) {
        const Event *event = &g_array_index(events, Event, i);
        double sign = event->ends ? -1 : 1;
        double lost = running > 1e-4 ? CLAMP(ours / running, 0, 1) * CLAMP(busy, 0, 1) : 0;

        clock_ns += open > 0 ? (event->at_ns - before_ns) * (1 - lost) : 0;
        before_ns = event->at_ns;
        *(event->ends ? &native[event->moment].end_ns : &native[event->moment].start_ns) = clock_ns;
        open += (int)sign;
        ours += sign * event->ours;
        running += sign * event->running;
        busy += sign * event->busy;
    }
}

GArray *rl_timeline_build(GArray *moments, bool (*is_waiting)(const RlSite *site, void *data),
                          void *data)
{
    g_autoptr(GArray) events = g_array_sized_new(FALSE, FALSE, sizeof(Event), 2 * moments->len);
    GArray *natives = g_array_sized_new(FALSE, FALSE, sizeof(RlNativeMoment), moments->len);

    g_array_sort(moments, by_start);
    for (guint i = 0; i < moments->len; i++) {
        const RlMoment *moment = &g_array_index(moments, RlMoment, i);
        Event event = {.at_ns = moment->start_ns, .moment = i};
        RlNativeMoment native =
            take_out_overhead(moment, moment->site && is_waiting(moment->site, data), &event);

        g_array_append_val(natives, native);
        g_array_append_val(events, event);
        event.at_ns += moment->wall_ns;
        event.ends = true;
        g_array_append_val(events, event);
    }
    g_array_sort(events, by_time);
    run_native_clock(events, (RlNativeMoment *)natives->data);

    for (guint i = 0; i < moments->len; i++) {
        RlNativeMoment *native = &g_array_index(natives, RlNativeMoment, i);

        native->waiting_ns = fmin(native->waiting_ns, native->end_ns - native->start_ns);
    }
    return natives;
}

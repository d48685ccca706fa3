#include "measure/counters/counting.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum { IDLE_WINDOW_MICROSECONDS = 10000 };

/* No event happens 10,000 times in a nanosecond; a wrapped or absent counter claims more. */
static void check_plausible(RlRawReading *reading, const char *name)
{
    if (reading->count > INT64_MAX || reading->count > 1e6 + 1e4 * (double)reading->running_ns)
        reading->fault = rl_interned("%s gave an impossible reading", name);
}

RlTally *rl_counting_read(const RlCounting *counting)
{
    guint length = counting->plan->counters->len;
    RlTally *tally = g_malloc0(sizeof *tally + length * sizeof *tally->readings);

    tally->length = length;
    for (guint i = 0; i < length; i++) {
        const char *name = rl_pmu_plan_counter(counting->plan, (int)i)->name;
        RlRawReading *reading = &tally->readings[i];
        uint64_t values[3];

        if (counting->descriptors[i] < 0)
            continue;
        if (rl_system.read(counting->descriptors[i], values, sizeof values) != sizeof values) {
            reading->fault = rl_interned("%s lost its counter, or could not be read", name);
            continue;
        }
        *reading = (RlRawReading){values[0], values[1], values[2]};
        check_plausible(reading, name);
    }
    return tally;
}

void rl_tally_add_interval(RlTally **sum, const RlTally *from, const RlTally *to)
{
    if (!*sum)
        *sum = g_malloc0(sizeof *to + to->length * sizeof *to->readings);
    (*sum)->length = to->length;
    for (guint i = 0; i < to->length; i++) {
        RlRawReading *total = &(*sum)->readings[i];
        const RlRawReading *first = &from->readings[i], *last = &to->readings[i];

        total->count += last->count - first->count;
        total->enabled_ns += last->enabled_ns - first->enabled_ns;
        total->running_ns += last->running_ns - first->running_ns;
        if (first->fault || last->fault)
            total->fault = last->fault ? last->fault : first->fault;
        else if (last->count < first->count)
            total->fault = "a counter ran backwards";
    }
}

void rl_tally_free(RlTally *tally)
{
    g_free(tally);
}

static double rate_between(const RlTally *from, const RlTally *to, guint index)
{
    const RlRawReading *first = &from->readings[index], *last = &to->readings[index];

    return ((double)last->count - (double)first->count) /
           (double)(last->running_ns - first->running_ns);
}

static void measure_backgrounds(RlCounting *counting)
{
    g_autoptr(RlTally) start = rl_counting_read(counting);
    g_usleep(IDLE_WINDOW_MICROSECONDS);
    g_autoptr(RlTally) middle = rl_counting_read(counting);
    g_usleep(IDLE_WINDOW_MICROSECONDS);
    g_autoptr(RlTally) end = rl_counting_read(counting);

    for (guint i = 0; i < end->length; i++) {
        double rate = rate_between(start, end, i);
        double change = fabs(rate_between(start, middle, i) - rate_between(middle, end, i));

        /* Two short windows cannot vouch for a long run, hence the floor. */
        if (counting->descriptors[i] >= 0 &&
            rl_pmu_plan_counter(counting->plan, (int)i)->cpu != RL_ANY_CPU)
            counting->backgrounds[i] = (RlBackground){rate, fmax(change, rate / 4)};
    }
}

RlCounting *rl_counting_open(const RlPmuPlan *plan, pid_t pid, GError **error)
{
    g_autoptr(RlCounting) counting = g_new(RlCounting, 1);
    int length = (int)plan->counters->len;
    bool any_socket_wide = false;

    *counting = (RlCounting){plan, g_new(int, length), g_new0(RlBackground, length)};
    for (int i = 0; i < length; i++)
        counting->descriptors[i] = -1;
    for (int i = 0; i < length; i++) {
        const RlCounter *counter = rl_pmu_plan_counter(plan, i);
        struct perf_event_attr attr = counter->attr;
        bool socket_wide = counter->cpu != RL_ANY_CPU;

        /* The other clocks are for sampling, and would count the same as the first. */
        if (counter->leader == RL_UNUSED || (i != RL_CLOCK_COUNTER && i < RL_CLOCKS))
            continue;
        any_socket_wide |= socket_wide;
        attr.sample_period = 0;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        attr.inherit = !socket_wide && pid != 0;
        attr.disabled = !socket_wide && counter->leader == i;
        attr.enable_on_exec = attr.inherit && attr.disabled;
        counting->descriptors[i] = rl_system.open(&attr, socket_wide ? -1 : pid, counter->cpu,
                                                  counting->descriptors[counter->leader]);
        if (counting->descriptors[i] < 0) {
            RlObstacle obstacle = rl_obstacle_of_event(errno, counter->name, socket_wide);

            rl_fail(error, RL_ERROR_UNSUPPORTED, "%s\n  fix: %s", obstacle.cause, obstacle.fix);
            return NULL;
        }
    }
    if (any_socket_wide)
        measure_backgrounds(counting);
    return g_steal_pointer(&counting);
}

void rl_counting_switch(const RlCounting *counting, int leader, bool on)
{
    if (counting->descriptors[leader] >= 0)
        rl_system.control(counting->descriptors[leader],
                          on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void rl_counting_free(RlCounting *counting)
{
    if (!counting)
        return;
    for (guint i = counting->plan->counters->len; i-- > 0;)
        if (counting->descriptors[i] >= 0)
            close(counting->descriptors[i]);
    g_free(counting->descriptors);
    g_free(counting->backgrounds);
    g_free(counting);
}

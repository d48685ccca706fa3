#include "measure/instrument/collector/scheduler.h"

#include <math.h>

static const double millisecond = 1e6;

/* The allowance is this much, plus this share of the run so far. */
static const double first_allowance_ns = 8e6, allowed_share = 0.05;
/* A window for code that has none may borrow this much more. */
static const double first_loan_ns = 8e6, loan_share = 0.04;
/* A window ends at this multiple of the time that its lines took to stop growing. */
static const double warm_up_multiple = 2.5;

enum { FIRST_SAMPLED_SET = 21, SET_STRIDE = 23 };

static void publish(RlScheduler *scheduler, uint64_t now_ns, uint16_t window)
{
    scheduler->schedule.epoch++;
    if (window != scheduler->schedule.window)
        g_array_append_val(scheduler->periods, scheduler->schedule.epoch);
    scheduler->schedule.window = window;
    scheduler->epoch_start_ns = now_ns;
    scheduler->segment->session->schedule = scheduler->schedule;
}

static void choose_set(RlScheduler *scheduler)
{
    uint32_t sets = 1U << scheduler->segment->hierarchy.sampling_shift;
    uint32_t chosen = (FIRST_SAMPLED_SET + SET_STRIDE * scheduler->outcomes->len) % sets;

    for (uint32_t set = 0; set < sets; set++) {
        if (scheduler->set_demand[set] > scheduler->set_demand[chosen])
            chosen = set;
    }
    memset(scheduler->set_demand, 0, sizeof scheduler->set_demand);
    scheduler->schedule.sampled_set = chosen;
}

static void open_window(RlScheduler *scheduler, uint64_t now_ns)
{
    RlSession *session = scheduler->segment->session;

    rl_segment_empty_shared_caches(scheduler->segment);
    session->first_lines = session->replaced_lines = 0;
    scheduler->lines_at_growth = 0;
    scheduler->growth_ns = now_ns;
    scheduler->wanted = false;
    scheduler->measured_traced_ns = scheduler->measured_counting_ns = 0;
    choose_set(scheduler);
    g_array_set_size(scheduler->outcomes, scheduler->outcomes->len + 1);
    publish(scheduler, now_ns, scheduler->outcomes->len);
}

void rl_scheduler_start(RlScheduler *scheduler, RlSegment *segment)
{
    const uint32_t first_epoch = 0;

    *scheduler = (RlScheduler){.segment = segment,
                               .exact = segment->exact,
                               .epoch_start_ns = segment->start_ns,
                               .window_end_ns = segment->start_ns,
                               .outcomes = g_array_new(FALSE, TRUE, sizeof(RlWindowOutcome)),
                               .periods = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                               .cost_share = 0.6};
    g_array_append_val(scheduler->periods, first_epoch);
    if (scheduler->exact && segment->hierarchy.levels)
        open_window(scheduler, segment->start_ns);
}

void rl_scheduler_clear(RlScheduler *scheduler)
{
    g_clear_pointer(&scheduler->outcomes, g_array_unref);
    g_clear_pointer(&scheduler->periods, g_array_unref);
}

/* How long a window may last, from its start. Half the run stays for counting, which gives times.
 */
static double affordable_ns(const RlScheduler *scheduler, double age_ns, bool with_loan)
{
    double credit = first_allowance_ns + allowed_share * age_ns - scheduler->spent_ns +
                    (with_loan ? first_loan_ns + loan_share * age_ns : 0);

    return fmin(credit / scheduler->cost_share,
                age_ns - 2 * scheduler->traced_ns + 3 * first_allowance_ns);
}

static void watch_window(RlScheduler *scheduler, uint64_t now_ns, double resident_bytes)
{
    const RlSession *session = scheduler->segment->session;
    RlWindowOutcome *outcome =
        &g_array_index(scheduler->outcomes, RlWindowOutcome, scheduler->outcomes->len - 1);
    uint64_t lines = session->first_lines, start_ns = scheduler->epoch_start_ns;
    double length_ns = now_ns - start_ns, age_ns = start_ns - scheduler->segment->start_ns;

    if (lines == 0 || lines > scheduler->lines_at_growth * 1.02 + 2) {
        scheduler->lines_at_growth = lines;
        scheduler->growth_ns = now_ns;
    }
    *outcome = (RlWindowOutcome){.settled = length_ns >
                                            warm_up_multiple * (scheduler->growth_ns - start_ns),
                                 .overflowed = session->replaced_lines > 0.3 * lines,
                                 .resident_bytes = resident_bytes};
    /* Longer windows in longer runs take in more of the program's own cycles. */
    bool enough = outcome->settled && length_ns > fmax(3 * millisecond, age_ns / 100);
    if (!enough &&
        length_ns < fmax(2 * millisecond, affordable_ns(scheduler, age_ns, scheduler->on_loan)))
        return;

    /* One that was cut short is worth repeating only at greater length. */
    scheduler->last_window_ns = length_ns;
    scheduler->needed_ns = outcome->settled ? length_ns : 2 * length_ns;
    scheduler->spent_ns += length_ns * scheduler->cost_share;
    scheduler->traced_ns += length_ns;
    scheduler->window_end_ns = now_ns;
    scheduler->segment->session->wants_trace = 0;
    publish(scheduler, now_ns, 0);
}

static bool window_is_due(RlScheduler *scheduler, uint64_t now_ns)
{
    double age_ns = now_ns - scheduler->segment->start_ns,
           gap_ns = now_ns - scheduler->window_end_ns;

    if (!scheduler->segment->hierarchy.levels || scheduler->outcomes->len == UINT16_MAX ||
        gap_ns < millisecond)
        return false;
    scheduler->on_loan =
        scheduler->wanted || scheduler->segment->session->wants_trace >= RL_TICKS_BEFORE_TRACING;
    if (scheduler->on_loan)
        return affordable_ns(scheduler, age_ns, true) > fmax(4 * millisecond, age_ns / 100);
    return gap_ns > fmax(10 * millisecond, age_ns / 8) &&
           affordable_ns(scheduler, age_ns, false) > fmax(scheduler->needed_ns, 8 * millisecond);
}

uint64_t rl_scheduler_step(RlScheduler *scheduler, uint64_t now_ns, double resident_bytes)
{
    double age_ns = now_ns - scheduler->segment->start_ns;
    double epoch_ns = CLAMP(age_ns / 40, 10 * millisecond, 200 * millisecond);

    if (scheduler->schedule.window && !scheduler->exact)
        watch_window(scheduler, now_ns, resident_bytes);
    else if (!scheduler->exact && window_is_due(scheduler, now_ns))
        open_window(scheduler, now_ns);
    else if (now_ns - scheduler->epoch_start_ns >= epoch_ns)
        publish(scheduler, now_ns, scheduler->schedule.window);

    /* Sheets come in a tick after each change. */
    double since_ns = now_ns - scheduler->epoch_start_ns;
    if (scheduler->schedule.window && !scheduler->exact)
        return now_ns + fmax(millisecond, since_ns / 8);
    return now_ns +
           (since_ns < millisecond ? 3 * millisecond : fmax(millisecond, epoch_ns - since_ns));
}

uint32_t rl_scheduler_period(const RlScheduler *scheduler, RlSchedule schedule)
{
    uint32_t period = scheduler->periods->len - 1;

    while (period > 0 && g_array_index(scheduler->periods, uint32_t, period) > schedule.epoch)
        period--;
    return period;
}

RlWindowOutcome rl_scheduler_outcome(const RlScheduler *scheduler, uint16_t window)
{
    return window && window <= scheduler->outcomes->len
               ? g_array_index(scheduler->outcomes, RlWindowOutcome, window - 1)
               : (RlWindowOutcome){0};
}

void rl_scheduler_note_slowdown(RlScheduler *scheduler, double traced_ns, double counting_ns)
{
    scheduler->measured_traced_ns += traced_ns;
    scheduler->measured_counting_ns += counting_ns;
    if (scheduler->schedule.window || scheduler->measured_traced_ns < scheduler->last_window_ns / 2)
        return;

    /* The last window was charged at the old estimate. */
    double share =
        CLAMP(1 - scheduler->measured_counting_ns / scheduler->measured_traced_ns, 0.12, 0.95);
    scheduler->spent_ns += scheduler->last_window_ns * (share - scheduler->cost_share);
    scheduler->cost_share = share;
}

void rl_scheduler_want_sets(RlScheduler *scheduler, uint64_t sets, double executions)
{
    for (; sets; sets &= sets - 1)
        scheduler->set_demand[__builtin_ctzll(sets)] += executions;
    scheduler->wanted = true;
}

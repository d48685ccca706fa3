#include "measure/instrument/collector/scheduler.h"

#include <math.h>

static const double millisecond = 1e6;

/* The allowance is this much, plus this share of the run so far. */
static const double first_allowance_ns = 6e6, allowed_share = 0.035;
/* A window for code that has none may borrow this much more. */
static const double first_loan_ns = 14e6, loan_share = 0.04;
/* A window ends at this multiple of the accesses that its lines took to stop growing. */
static const double warm_up_multiple = 2.5;
/* The collector may take this share of a processor to read sheets. */
static const double reading_share = 0.03;

enum { FIRST_SAMPLED_SET = 21, SET_STRIDE = 23, EXECUTIONS_WORTH_A_WINDOW = 10000 };

static void publish(RlScheduler *scheduler, uint64_t now_ns, uint16_t window)
{
    scheduler->schedule.epoch++;
    if (window != scheduler->schedule.window)
        g_array_append_val(scheduler->periods, scheduler->schedule.epoch);
    scheduler->schedule.window = window;
    scheduler->epoch_start_ns = now_ns;
    scheduler->reading_ns = 0;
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

RlWindowOutcome rl_scheduler_outcome(RlScheduler *scheduler, uint16_t window)
{
    const RlSession *session = scheduler->segment->session;

    if (!window || window > scheduler->outcomes->len)
        return (RlWindowOutcome){0};
    RlWindowOutcome *outcome = &g_array_index(scheduler->outcomes, RlWindowOutcome, window - 1);
    if (window < scheduler->outcomes->len)
        return *outcome;

    /* Threads report until they have left the window, so its outcome can still change. */
    uint64_t lines = session->first_lines, accesses = session->traced_accesses;
    if (lines > scheduler->lines_at_growth * 1.02 + 2) {
        scheduler->lines_at_growth = lines;
        scheduler->accesses_at_growth = accesses;
    }
    *outcome =
        (RlWindowOutcome){.settled = accesses >= warm_up_multiple * scheduler->accesses_at_growth,
                          .overflowed = session->replaced_lines > 0.3 * lines,
                          .resident_bytes = scheduler->resident_bytes};
    return *outcome;
}

static void open_window(RlScheduler *scheduler, uint64_t now_ns)
{
    RlSession *session = scheduler->segment->session;

    rl_scheduler_outcome(scheduler, scheduler->outcomes->len);
    rl_segment_empty_shared_caches(scheduler->segment);
    choose_set(scheduler);
    g_array_set_size(scheduler->outcomes, scheduler->outcomes->len + 1);
    session->newest_window = scheduler->outcomes->len;
    session->first_lines = session->replaced_lines = session->traced_accesses = 0;
    scheduler->lines_at_growth = scheduler->accesses_at_growth = scheduler->accesses = 0;
    scheduler->working_ns = scheduler->measured_ns = scheduler->measured_native_ns = 0;
    scheduler->watched_ns = now_ns;
    publish(scheduler, now_ns, scheduler->outcomes->len);
}

void rl_scheduler_start(RlScheduler *scheduler, RlSegment *segment)
{
    const uint32_t first_epoch = 0;

    *scheduler = (RlScheduler){.segment = segment,
                               .epoch_start_ns = segment->start_ns,
                               .window_end_ns = segment->start_ns,
                               .outcomes = g_array_new(FALSE, TRUE, sizeof(RlWindowOutcome)),
                               .periods = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                               .cost_share = 0.6};
    g_array_append_val(scheduler->periods, first_epoch);
    if (segment->exact && segment->hierarchy.levels)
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
                age_ns - 2 * scheduler->traced_ns + 3 * first_loan_ns);
}

static void watch_window(RlScheduler *scheduler, uint64_t now_ns)
{
    RlSession *session = scheduler->segment->session;
    RlWindowOutcome outcome = rl_scheduler_outcome(scheduler, scheduler->outcomes->len);
    double age_ns = scheduler->epoch_start_ns - scheduler->segment->start_ns;
    uint64_t accesses = session->traced_accesses;

    /* While the program sleeps or waits for a processor, a window costs and shows nothing. Code
     * that keeps to a few unsampled lines looks the same, so that time counts for a little. */
    scheduler->working_ns += fmin(now_ns - scheduler->watched_ns, 4 * millisecond + age_ns / 100) *
                             (accesses > scheduler->accesses ? 1 : 0.5);
    scheduler->watched_ns = now_ns;
    scheduler->accesses = accesses;

    /* Longer windows in longer runs take in more of the program's own cycles. */
    double length_ns = scheduler->working_ns;
    bool enough = outcome.settled && length_ns > fmax(2 * millisecond, age_ns / 200);
    if (!enough &&
        length_ns < fmax(2 * millisecond, affordable_ns(scheduler, age_ns, scheduler->on_loan)))
        return;

    /* One that was cut short is worth repeating only at greater length. */
    scheduler->last_window_ns = length_ns;
    scheduler->needed_ns = outcome.settled ? length_ns : 2 * length_ns;
    scheduler->cut_short = !outcome.settled && !outcome.overflowed;
    scheduler->spent_ns += length_ns * scheduler->cost_share;
    scheduler->traced_ns += length_ns;
    scheduler->window_end_ns = now_ns;
    scheduler->unasked_windows = scheduler->on_loan ? 0 : scheduler->unasked_windows + 1;
    scheduler->wanted = false;
    session->wants_trace = 0;
    publish(scheduler, now_ns, 0);
}

static bool window_is_due(RlScheduler *scheduler, uint64_t now_ns)
{
    double age_ns = now_ns - scheduler->segment->start_ns,
           gap_ns = now_ns - scheduler->window_end_ns;
    double on_loan_ns = affordable_ns(scheduler, age_ns, true);

    if (!scheduler->segment->hierarchy.levels || scheduler->outcomes->len == UINT16_MAX ||
        gap_ns < millisecond)
        return false;
    scheduler->on_loan = true;
    if (scheduler->segment->session->wants_trace >= RL_TICKS_BEFORE_TRACING &&
        on_loan_ns > 10 * millisecond)
        return true;
    if (scheduler->wanted &&
        on_loan_ns > fmax(4 * millisecond, scheduler->cut_short ? scheduler->needed_ns : 0))
        return true;
    scheduler->on_loan = false;
    /* Each window that nothing asked for doubles the wait for the next, up to a third of the run.
     */
    return gap_ns > fmax(15 * millisecond,
                         age_ns * fmin(0.08 * (1 << MIN(scheduler->unasked_windows, 3)), 0.33)) &&
           affordable_ns(scheduler, age_ns, false) >
               fmax(1.2 * scheduler->needed_ns, 6 * millisecond);
}

uint64_t rl_scheduler_step(RlScheduler *scheduler, uint64_t now_ns, double resident_bytes)
{
    double age_ns = now_ns - scheduler->segment->start_ns;
    double epoch_ns = CLAMP(fmax(age_ns / 60, scheduler->reading_ns / reading_share),
                            2.5 * millisecond, 200 * millisecond);
    bool exact = scheduler->segment->exact;

    scheduler->resident_bytes = resident_bytes;
    if (scheduler->schedule.window && !exact)
        watch_window(scheduler, now_ns);
    else if (!exact && window_is_due(scheduler, now_ns))
        open_window(scheduler, now_ns);
    else if (now_ns - scheduler->epoch_start_ns >= (exact ? 200 * millisecond : epoch_ns))
        publish(scheduler, now_ns, scheduler->schedule.window);

    double since_ns = now_ns - scheduler->epoch_start_ns;
    if (scheduler->schedule.window && !exact)
        return now_ns + CLAMP(since_ns / 8, millisecond, 4 * millisecond + age_ns / 100);
    /* Sheets come in a tick after each change; the logs are read in good time for the end. */
    return now_ns + CLAMP(since_ns == 0 ? epoch_ns / 4 : epoch_ns - since_ns, millisecond,
                          10 * millisecond + age_ns / 100);
}

uint32_t rl_scheduler_period(const RlScheduler *scheduler, RlSchedule schedule)
{
    uint32_t period = scheduler->periods->len - 1;

    while (period > 0 && g_array_index(scheduler->periods, uint32_t, period) > schedule.epoch)
        period--;
    return period;
}

void rl_scheduler_note_slowdown(RlScheduler *scheduler, double traced_ns, double system_ns,
                                double counting_ns)
{
    scheduler->measured_ns += traced_ns + system_ns;
    scheduler->measured_native_ns += counting_ns + system_ns;
    if (scheduler->schedule.window || scheduler->measured_ns < scheduler->last_window_ns / 2)
        return;

    /* The last window was charged at the old estimate. */
    double share = CLAMP(1 - scheduler->measured_native_ns / scheduler->measured_ns, 0.15, 0.95);
    scheduler->spent_ns += scheduler->last_window_ns * (share - scheduler->cost_share);
    scheduler->cost_share = share;
}

void rl_scheduler_want_sets(RlScheduler *scheduler, uint64_t sets, double executions, bool urgently)
{
    for (; sets; sets &= sets - 1)
        scheduler->set_demand[__builtin_ctzll(sets)] += executions;
    scheduler->wanted |= urgently && executions > EXECUTIONS_WORTH_A_WINDOW;
}

double rl_scheduler_traced_share(const RlScheduler *scheduler)
{
    double open_ns = scheduler->schedule.window ? scheduler->working_ns : 0;

    return (scheduler->traced_ns + open_ns) / (rl_now_ns() - scheduler->segment->start_ns);
}

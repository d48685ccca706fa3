#include "measure/instrument/runtime/sampler.h"

#include <sys/resource.h>
#include <time.h>

#include "measure/instrument/runtime/code_cache.h"
#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/thread.h"

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,
    /* Samples lengthen as the run goes on, so that their number grows only with its logarithm. */
    SAMPLES_PER_AGE = 4000,
    HURRIED_TICK_NS = 120 * MICROSECOND,
    PAGES_PER_HUGE_PAGE = 512,
};

/* The least time from a tick's instant to our seeing it: nearly all that a tick costs. */
static _Atomic uint64_t tick_cost_ns = 20 * MICROSECOND;
static _Atomic uint64_t peak_resident_pages;

static uint64_t tick_period_ns(uint64_t age_ns)
{
    return age_ns < 64 * MILLISECOND        ? 250 * MICROSECOND
           : age_ns < 256 * MILLISECOND     ? 500 * MICROSECOND
           : age_ns < 1024ULL * MILLISECOND ? MILLISECOND
                                            : 2 * MILLISECOND;
}

static uint64_t next_tick_ns(uint64_t now_ns)
{
    uint64_t earliest = now_ns - rl_session->start_ns + 50 * MICROSECOND;
    uint64_t period = tick_period_ns(earliest);

    for (uint64_t index = earliest / period;; index++) {
        uint64_t mixed = (index + 1) * 0x9e3779b97f4a7c15ULL;
        uint64_t instant =
            index * period + ((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9ULL >> 32) % period;

        if (instant >= earliest)
            return rl_session->start_ns + instant;
    }
}

static void set_timer(RlSampler *sampler, uint64_t deadline_ns)
{
    sampler->deadline_ns = deadline_ns;
    struct itimerspec when = {
        .it_value = {sampler->deadline_ns / 1000000000, sampler->deadline_ns % 1000000000}};

    if (sampler->has_timer)
        RL_SYSTEM(SYS_timer_settime, sampler->timer, TIMER_ABSTIME, &when, NULL);
}

/* Returns the pages by which the process's peak has grown since any thread last looked. */
static uint64_t note_resident_pages(uint64_t pages)
{
    uint64_t before = peak_resident_pages;

    while (pages > before && !atomic_compare_exchange_weak(&peak_resident_pages, &before, pages))
        ;
    if (pages <= before)
        return 0;
    rl_image->resident_bytes = pages * RL_PAGE_BYTES;
    return pages - before;
}

/* `*grown_pages` is as from note_resident_pages. */
static RlClocks read_clocks(RlSampler *sampler, uint64_t *grown_pages)
{
    struct rusage usage = {0};
    uint64_t cpu_ns = rl_clock_ns(CLOCK_THREAD_CPUTIME_ID), wall_ns = rl_clock_ns(CLOCK_MONOTONIC);
    uint64_t cycles = rl_cycles();

    sampler->overhead_cycles += cycles - sampler->entered_cycles;
    sampler->entered_cycles = cycles;
    RL_SYSTEM(SYS_getrusage, RUSAGE_THREAD, &usage);
    *grown_pages = note_resident_pages(usage.ru_maxrss * 1024 / RL_PAGE_BYTES);
    return (RlClocks){wall_ns,
                      cpu_ns,
                      cycles,
                      sampler->overhead_cycles,
                      sampler->call_cycles,
                      usage.ru_minflt + usage.ru_majflt};
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
    return part >= whole ? amount : (unsigned __int128)amount * part / whole;
}

/* Splits the time since the clocks were last read. Returns whether there were page faults in it. */
static bool account(RlSampler *sampler, uint64_t unseen_overhead_ns)
{
    uint64_t grown_pages;
    RlClocks before = sampler->read, now = sampler->read = read_clocks(sampler, &grown_pages);
    uint64_t wall = now.wall_ns - before.wall_ns, cycles = now.cycles - before.cycles;
    uint64_t off_processor = wall - RL_MIN(wall, now.cpu_ns - before.cpu_ns);

    uint64_t in_calls = share_of(wall, now.call_cycles - before.call_cycles, cycles);
    uint64_t waiting = RL_MIN(off_processor, in_calls);
    sampler->in_calls.wall_ns += in_calls;
    sampler->in_calls.waiting_ns += waiting;
    sampler->in_calls.system_ns += in_calls - waiting;

    uint64_t rest = wall - in_calls, running = rest - (off_processor - waiting);
    uint64_t overhead =
        RL_MIN(rest, share_of(wall, now.overhead_cycles - before.overhead_cycles, cycles) +
                         unseen_overhead_ns);
    uint64_t faults = now.faults - before.faults;
    sampler->in_code.wall_ns += rest;
    sampler->in_code.overhead_ns += overhead;
    sampler->in_code.user_ns += share_of(running, rest - overhead, rest);
    /* One fault can bring in a huge page. Those while we translate are mostly our own. */
    uint64_t pages = RL_MAX(faults, RL_MIN(grown_pages, faults * PAGES_PER_HUGE_PAGE));
    sampler->in_code.new_pages += overhead > rest / 2 ? 0 : pages;
    return faults != 0;
}

static void write_sample(RlThread *thread, RlSample *sample)
{
    RlSheet *sheet = thread->sheet;

    if (!sample->wall_ns || sheet->sample_count == RL_SHEET_SAMPLES)
        return;
    sample->start_ns = thread->sampler.written_ns;
    thread->sampler.written_ns += sample->wall_ns;
    sheet->samples[sheet->sample_count] = *sample;
    atomic_signal_fence(memory_order_release);
    sheet->sample_count++;
    *sample = (RlSample){.block = sample->block, .offset = sample->offset};
}

void rl_sampler_start_timer(RlThread *thread)
{
    RlSampler *sampler = &thread->sampler;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = RL_TICK_SIGNAL,
                             .sigev_value.sival_ptr = thread,
                             ._sigev_un._tid = thread->tid};

    sampler->has_timer = RL_SYSTEM(SYS_timer_create, CLOCK_MONOTONIC, &event, &sampler->timer) == 0;
    set_timer(sampler, next_tick_ns(rl_clock_ns(CLOCK_MONOTONIC)));
}

void rl_sampler_start(RlThread *thread)
{
    RlSampler *sampler = &thread->sampler;
    uint64_t grown_pages;

    rl_sampler_start_timer(thread);
    sampler->entered_cycles = rl_cycles();
    sampler->read = read_clocks(sampler, &grown_pages);
    sampler->written_ns = sampler->read.wall_ns;
    sampler->in_code.block = sampler->in_calls.block = RL_NO_BLOCK;
}

void rl_sampler_stop_timer(RlThread *thread)
{
    const uint64_t tick = RL_SIGNAL_BIT(RL_TICK_SIGNAL);

    if (thread->sampler.has_timer)
        RL_SYSTEM(SYS_timer_delete, thread->sampler.timer);
    thread->sampler.has_timer = false;
    while (RL_SYSTEM(SYS_rt_sigtimedwait, &tick, NULL, &(struct timespec){0}, sizeof tick) > 0)
        ;
}

bool rl_sampler_tick(RlThread *thread)
{
    RlSampler *sampler = &thread->sampler;
    RlTickPlace place = sampler->tick;

    if (place == RL_TICK_NONE)
        return false;
    sampler->tick = RL_TICK_NONE;

    bool in_code = (place == RL_TICK_IN_CODE || place == RL_TICK_IN_FAULT) && thread->position;
    bool faulted = account(sampler, in_code ? tick_cost_ns : 0);
    uint64_t now_ns = sampler->read.wall_ns;
    bool hurried = sampler->hurried;
    sampler->hurried = false;
    if (in_code && now_ns - sampler->deadline_ns < tick_cost_ns)
        tick_cost_ns = now_ns - sampler->deadline_ns;
    set_timer(sampler, next_tick_ns(now_ns));

    RlSample *sample = in_code ? &sampler->in_code : &sampler->in_calls;
    /* One in a call to the runtime writes no sample, but tells where the thread is meanwhile. */
    if (thread->position) {
        RlSample *placed = &sampler->in_code;
        RlPoint point = rl_code_point(thread->position);

        placed->block = point.block;
        placed->offset = point.kind == RL_POINT_ENTER || point.kind == RL_POINT_INSIDE
                             ? point.offset
                         : point.kind == RL_POINT_TRANSFER ? 0
                                                           : UINT16_MAX;
    }
    if (place == RL_TICK_IN_RUNTIME ||
        sample->wall_ns < (now_ns - rl_session->start_ns) / SAMPLES_PER_AGE * !hurried)
        return true;
    if (place == RL_TICK_IN_FAULT && faulted) {
        sample->system_ns += sample->user_ns;
        sample->user_ns = 0;
    }
    write_sample(thread, sample);
    return true;
}

void rl_sampler_hurry(RlThread *thread)
{
    RlSampler *sampler = &thread->sampler;

    sampler->hurried = true;
    set_timer(sampler,
              RL_MIN(sampler->deadline_ns, rl_clock_ns(CLOCK_MONOTONIC) + HURRIED_TICK_NS));
}

void rl_sampler_flush(RlThread *thread)
{
    RlSampler *sampler = &thread->sampler;

    account(sampler, 0);
    write_sample(thread, &sampler->in_code);
    write_sample(thread, &sampler->in_calls);
    sampler->in_code.block = RL_NO_BLOCK;
}

/* sampler.h: where a thread's time goes.
 *
 * A timer ticks at the same jittered instants in every thread. The time since the last tick is
 * split, by the cycle counter and the thread's CPU clock, into the program's own, its system calls'
 * and ours. The first two each wait for a tick that falls in their own kind, which names the
 * instruction that they are credited to. */
#pragma once

#include "measure/instrument/session.h"

typedef struct RlThread RlThread;

typedef enum {
    RL_TICK_NONE,
    RL_TICK_IN_RUNTIME,
    RL_TICK_IN_CODE,
    RL_TICK_IN_FAULT, /* in the kernel, for a page that translated code touched */
    RL_TICK_IN_CALL,
} RlTickPlace;

typedef struct {
    uint64_t wall_ns, cpu_ns, cycles, overhead_cycles, call_cycles, faults;
} RlClocks;

typedef struct {
    volatile uint8_t tick; /* RlTickPlace; set by the signal handler */
    bool has_timer, hurried;
    int timer;
    uint64_t deadline_ns;

    uint64_t entered_cycles; /* when the thread last came into the runtime */
    uint64_t overhead_cycles, call_cycles;
    RlClocks read;
    RlSample in_code, in_calls; /* not written yet */
    uint64_t written_ns;        /* where the next sample starts */
} RlSampler;

/* Without a timer, as past the limit on pending signals, the thread's time goes to no function. */
void rl_sampler_start(RlThread *thread);
void rl_sampler_start_timer(RlThread *thread);
/* Also drops a tick that is on its way. */
void rl_sampler_stop_timer(RlThread *thread);

/* Takes the tick, if one is due, and sets the timer for the next. Returns whether one was. */
bool rl_sampler_tick(RlThread *thread);
/* Brings the next tick forward, for new busy code that may not run for long. */
void rl_sampler_hurry(RlThread *thread);
void rl_sampler_flush(RlThread *thread);

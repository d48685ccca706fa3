/* thread.h: what the runtime keeps for each thread of the program. */
#pragma once

#include "measure/instrument/runtime/hooks.h"
#include "measure/instrument/runtime/sampler.h"
#include "measure/instrument/runtime/sheets.h"
#include "measure/instrument/runtime/signals.h"
#include "measure/instrument/runtime/tracer.h"
#include "measure/instrument/session.h"
#include "registers.h"

typedef struct RlProcess RlProcess;

typedef enum {
    RL_THREAD_UNUSED,
    RL_THREAD_ACTIVE,  /* may be in translated code */
    RL_THREAD_RESTING, /* its counts are whole, and it will look for news before it goes on */
} RlActivity;

struct RlThread {
    /* switch.S knows where these three are. */
    RlRegisters registers;
    uint64_t stack_top;
    _Atomic uint32_t attention; /* there is something to see to before the program goes on */

    _Atomic uint32_t activity;
    /* If not 0, the thread stands at this translated address, and `registers` are that code's. */
    uint64_t position;
    RlSheet *sheet;
    RlProcess *process;
    _Atomic int tid;
    uint32_t number; /* in the session */
    RlThread *next;

    RlSignalState signals;
    RlSampler sampler;
    RlTracer tracer;
    RlSheets sheets;
    RlRegionState regions;
    RlHookState hooks;

    uint64_t clone_flags; /* with which it was made; 0 after its first indirect call */
    /* What an exec after vfork leaves behind in its parent's memory. */
    void *exec_memory;
    size_t exec_memory_bytes;
    uint64_t native_scratch[64];
};

/* Every thread there has been in this address space, in use or not. The list only grows. */
extern RlThread *_Atomic rl_threads;

/* Active, with all else zero. NULL if memory has run out. */
RlThread *rl_thread_new(RlProcess *process);
/* On the runtime's stack or the signal stack. */
RlThread *rl_thread_current(void);
stack_t rl_thread_signal_stack(RlThread *thread);
RlTraceRecord *rl_thread_trace_buffer(RlThread *thread);

/* In the thread itself, with signals blocked: takes a sheet, and starts its signals and timer. */
void rl_thread_begin(RlThread *thread);

static inline bool rl_thread_is_tracing(const RlThread *thread)
{
    return thread->sheet->schedule.window != 0;
}

/* Turns the thread's position into an original address and the program's own registers, and
 * makes its counters true for having left the code there. */
void rl_thread_settle(RlThread *thread);
/* Adds a running loop's steps to its counter, so that a kill loses at most one tick of them. */
void rl_thread_bank_loop(RlThread *thread);

/* Settles it, and writes all that it has gathered to its sheet. */
void rl_thread_flush(RlThread *thread);
/* Flushes it and hands its sheets to the collector. */
void rl_thread_seal(RlThread *thread);

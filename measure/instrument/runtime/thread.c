#include "measure/instrument/runtime/thread.h"

#include <string.h>
#include <sys/mman.h>

#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/process.h"

/* One aligned area holds a thread, its trace buffer and its two stacks, so that any address on
 * either stack leads to the thread. */
enum {
    AREA_BYTES = 1 << 18,
    TRACE_BUFFER_AT = RL_TRACE_BUFFER_BYTES,
    SIGNAL_STACK_AT = 2 * RL_TRACE_BUFFER_BYTES,
    SIGNAL_STACK_BYTES = 1 << 16,
};
_Static_assert(sizeof(RlThread) <= TRACE_BUFFER_AT, "the thread comes first in its area");

RlThread *_Atomic rl_threads;

static RlThread *new_area(void)
{
    char *memory = rl_reserve(2 * AREA_BYTES);

    if (!memory)
        return NULL;
    char *area = (char *)RL_ROUND_UP((uintptr_t)memory, AREA_BYTES);
    RL_SYSTEM(SYS_munmap, memory, area - memory);
    RL_SYSTEM(SYS_munmap, area + AREA_BYTES, memory + AREA_BYTES - area);

    RlThread *thread = (RlThread *)area;
    thread->stack_top = (uint64_t)area + AREA_BYTES;
    thread->activity = RL_THREAD_ACTIVE;
    thread->next = rl_threads;
    while (!atomic_compare_exchange_weak(&rl_threads, &thread->next, thread))
        ;
    return thread;
}

RlThread *rl_thread_new(RlProcess *process)
{
    RlThread *thread = rl_threads, *creator = thread ? rl_thread_current() : NULL;

    for (; thread; thread = thread->next) {
        uint32_t expected = RL_THREAD_UNUSED;

        if (thread->activity == RL_THREAD_UNUSED &&
            atomic_compare_exchange_strong(&thread->activity, &expected, RL_THREAD_ACTIVE))
            break;
    }
    if (!thread && !(thread = new_area()))
        return NULL;
    thread->tid = 0;
    thread->position = 0;
    thread->sheet = NULL;
    thread->signals = (RlSignalState){.alternate_stack.ss_flags = SS_DISABLE};
    thread->process = process;
    thread->hooks.count = 0;
    rl_regions_inherit(thread, creator);
    return thread;
}

RlThread *rl_thread_current(void)
{
    return (RlThread *)((uintptr_t)__builtin_frame_address(0) / AREA_BYTES * AREA_BYTES);
}

stack_t rl_thread_signal_stack(RlThread *thread)
{
    return (stack_t){.ss_sp = (char *)thread + SIGNAL_STACK_AT, .ss_size = SIGNAL_STACK_BYTES};
}

RlTraceRecord *rl_thread_trace_buffer(RlThread *thread)
{
    return (RlTraceRecord *)((char *)thread + TRACE_BUFFER_AT);
}

void rl_thread_begin(RlThread *thread)
{
    stack_t signal_stack = rl_thread_signal_stack(thread);

    RL_SYSTEM(SYS_sigaltstack, &signal_stack, NULL);
    thread->tid = RL_SYSTEM(SYS_gettid);
    thread->number = rl_session->next_thread++;
    thread->attention = true;
    thread->tracer.window = 0;
    thread->sampler = (RlSampler){0};
    rl_process_obey(thread);
    rl_regions_start(thread);
    rl_sampler_start(thread);
    rl_sheets_open(thread);
    rl_signals_apply_mask(thread);
}

void rl_thread_flush(RlThread *thread)
{
    if (!thread->sheet)
        return;
    rl_thread_settle(thread);
    rl_tracer_flush(thread);
    rl_sampler_flush(thread);
    rl_sheets_flush(thread);
}

void rl_thread_seal(RlThread *thread)
{
    rl_thread_flush(thread);
    if (thread->sheet)
        rl_sheets_seal(thread);
}

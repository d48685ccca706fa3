#include "measure/instrument/runtime/process.h"

#include <limits.h>
#include <linux/futex.h>
#include <time.h>

#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/scratch.h"

/* A thread that a debugger has stopped, say, must not keep the process from ending. */
static const uint64_t patience_ns = 5000000000;

char rl_program_path[RL_PATH_BYTES];

void rl_process_hold_still(RlThread *thread)
{
    RlProcess *process = thread->process;

    while (process->stopping) {
        thread->activity = RL_THREAD_RESTING;
        RL_SYSTEM(SYS_futex, &process->stopping, FUTEX_WAIT_PRIVATE, 1);
        thread->activity = RL_THREAD_ACTIVE;
    }
}

void rl_process_obey(RlThread *thread)
{
    if (thread->process->stopping) {
        rl_thread_flush(thread);
        rl_process_hold_still(thread);
    }
    if (thread->process->native)
        rl_process_resume_natively(thread);
}

static bool others_are_still(const RlThread *thread, bool poke)
{
    bool still = true;

    for (RlThread *other = rl_threads; other; other = other->next) {
        if (other == thread || other->process != thread->process)
            continue;
        other->attention = true;
        if (other->activity != RL_THREAD_ACTIVE)
            continue;
        still = false;
        if (poke)
            rl_signals_poke(other);
    }
    return still;
}

void rl_process_stop_others(RlThread *thread)
{
    while (atomic_exchange(&thread->process->stopping, 1))
        rl_process_obey(thread);
    rl_thread_flush(thread);

    uint64_t start_ns = rl_clock_ns(CLOCK_MONOTONIC);
    for (int round = 0; !others_are_still(thread, round % 64 == 0); round++) {
        if (rl_clock_ns(CLOCK_MONOTONIC) - start_ns > patience_ns)
            break;
        RL_SYSTEM(SYS_nanosleep, &(struct timespec){.tv_nsec = 20000});
    }
}

void rl_process_release_others(RlThread *thread)
{
    thread->process->stopping = 0;
    RL_SYSTEM(SYS_futex, &thread->process->stopping, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void rl_process_end(RlThread *thread)
{
    rl_process_stop_others(thread);
    rl_thread_seal(thread);
    if (thread->process->owns_image)
        rl_image->state = RL_IMAGE_ENDED;
}

void rl_process_go_native(RlThread *thread, RlNoticeKind notice)
{
    rl_signals_block_all();
    rl_process_end(thread);
    if (notice)
        rl_session_notify(notice, rl_program_path);
    rl_sampler_stop_timer(thread);
    rl_signals_hand_back(thread->process);
    thread->process->native = true;
    rl_process_release_others(thread);
    rl_process_resume_natively(thread);
}

void rl_process_resume_natively(RlThread *thread)
{
    rl_signals_block_all();
    rl_sampler_stop_timer(thread);
    thread->native_scratch[RL_SCRATCH_RESUME / 8] = thread->registers.pc;
    rl_cpu_use_scratch(thread->native_scratch);
    thread->attention = false;
    rl_signals_leave(thread);
    rl_cpu_resume(thread);
    __builtin_unreachable();
}

#include "measure/instrument/runtime/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "measure/instrument/runtime/limits.h"
#include "measure/instrument/runtime/process.h"
#include "measure/instrument/runtime/translate.h"

#define TICK_BIT RL_SIGNAL_BIT(RL_TICK_SIGNAL)

/* Newer than some C libraries. Their numbers are the same on every architecture. */
enum { CLONE3 = 435, IO_URING_ENTER = 426, OPENAT2 = 437, EPOLL_PWAIT2 = 441 };

typedef long Handler(RlThread *thread, RlCall *call);

typedef struct {
    Handler *handler;
    uint8_t argument; /* the one that the handler is about */
} Treatment;

static const Treatment *treatment_of(const RlCall *call);

void rl_system_calls_leave_active(RlThread *thread)
{
    RlSampler *sampler = &thread->sampler;

    rl_tracer_drain(thread);
    uint64_t now = rl_cycles();
    sampler->overhead_cycles += now - sampler->entered_cycles;
    sampler->entered_cycles = now;
}

void rl_system_calls_leave(RlThread *thread)
{
    rl_system_calls_leave_active(thread);
    atomic_store_explicit(&thread->activity, RL_THREAD_RESTING, memory_order_release);
}

void rl_system_calls_come_back(RlThread *thread)
{
    RlSampler *sampler = &thread->sampler;
    uint64_t now = rl_cycles();

    sampler->call_cycles += now - sampler->entered_cycles;
    sampler->entered_cycles = now;
    thread->activity = RL_THREAD_ACTIVE;
    rl_process_hold_still(thread);
}

static void credit_tick_to_call(RlThread *thread, RlTickPlace before)
{
    if (before == RL_TICK_NONE && thread->sampler.tick == RL_TICK_IN_RUNTIME)
        thread->sampler.tick = RL_TICK_IN_CALL;
}

/* For calls that no signal can cut short. On FUSE, one can cut short any call about a file. */
static long call_directly(RlThread *thread, RlCall *call)
{
    RlTickPlace before = thread->sampler.tick;

    rl_system_calls_leave(thread);
    long result = rl_signals_call(thread, call);
    rl_system_calls_come_back(thread);
    credit_tick_to_call(thread, before);
    return result;
}

long rl_system_calls_wait(RlThread *thread, RlCall *call)
{
    const uint64_t tick = TICK_BIT;

    RL_SYSTEM(SYS_rt_sigprocmask, SIG_BLOCK, &tick, NULL, sizeof tick);
    RlTickPlace before = thread->sampler.tick;
    long result = call_directly(thread, call);
    RL_SYSTEM(SYS_rt_sigprocmask, SIG_UNBLOCK, &tick, NULL, sizeof tick);
    credit_tick_to_call(thread, before);
    return result;
}

static long call_futex(RlThread *thread, RlCall *call)
{
    return (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAKE ? call_directly(thread, call)
                                                               : rl_system_calls_wait(thread, call);
}

/* ---- Calls that bring their own signal mask or set ---- */

static long wait_under_mask(RlThread *thread, RlCall *call, long *mask_address)
{
    RlSignalState *signals = &thread->signals;
    uint64_t mask;

    if (!*mask_address || !rl_cpu_copy(&mask, (const void *)*mask_address, sizeof mask))
        return rl_system_calls_wait(thread, call);
    signals->waiting_mask = mask;
    signals->has_waiting_mask = true;
    mask |= TICK_BIT;
    *mask_address = (long)&mask;
    long result = rl_system_calls_wait(thread, call);
    *mask_address = 0;
    signals->has_waiting_mask = result == -EINTR && signals->pending;
    return result;
}

static long call_with_mask(RlThread *thread, RlCall *call)
{
    return wait_under_mask(thread, call, &call->arguments[treatment_of(call)->argument]);
}

/* The argument points to `words` words, of which the first points to the mask. */
static long wait_under_inner_mask(RlThread *thread, RlCall *call, size_t words)
{
    long *argument = &call->arguments[treatment_of(call)->argument];
    long inner[3] = {0};

    if (*argument && rl_cpu_copy(inner, (const void *)*argument, words * sizeof *inner))
        *argument = (long)inner;
    return wait_under_mask(thread, call, &inner[0]);
}

static long call_with_mask_and_size(RlThread *thread, RlCall *call)
{
    return wait_under_inner_mask(thread, call, 2);
}

static long enter_ring(RlThread *thread, RlCall *call)
{
    enum { EXTENDED_ARGUMENT = 1 << 3, REGISTERED_ARGUMENT = 1 << 6 };
    long flags = call->arguments[3];

    return flags & REGISTERED_ARGUMENT ? rl_system_calls_wait(thread, call)
           : flags & EXTENDED_ARGUMENT ? wait_under_inner_mask(thread, call, 3)
                                       : call_with_mask(thread, call);
}

static long call_with_signal_set(RlThread *thread, RlCall *call)
{
    long *argument = &call->arguments[treatment_of(call)->argument];
    uint64_t set;

    if (rl_cpu_copy(&set, (const void *)*argument, sizeof set)) {
        set &= ~TICK_BIT;
        *argument = (long)&set;
    }
    return rl_system_calls_wait(thread, call);
}

/* ---- Calls that change what code is where ---- */

static long change_memory(RlThread *thread, RlCall *call)
{
    long *arguments = call->arguments;
    bool replaces = call->number != SYS_mmap || (arguments[3] & MAP_FIXED);

    /* Code has to be read to be translated. */
    if (call->number != SYS_munmap && call->number != SYS_mremap && (arguments[2] & PROT_EXEC))
        arguments[2] |= PROT_READ;

    /* Before, since another thread may map new code there at once; after, since one may have
     * translated the old code in between. */
    if (replaces)
        rl_translations_discard(arguments[0], arguments[1]);
    long result = call_directly(thread, call);
    if (replaces)
        rl_translations_discard(arguments[0], arguments[1]);
    if (call->number == SYS_mremap && !rl_failed(result))
        rl_translations_discard(result, arguments[2]);
    return result;
}

/* Dropping a private page of code brings back the file's bytes. */
static long advise(RlThread *thread, RlCall *call)
{
    long result = rl_system_calls_wait(thread, call);

    if (call->arguments[2] == MADV_DONTNEED)
        rl_translations_discard(call->arguments[0], call->arguments[1]);
    return result;
}

/* Locking our sparse mappings outright would fill them. */
static long lock_memory(RlThread *thread, RlCall *call)
{
    if (call->arguments[0] & (MCL_CURRENT | MCL_FUTURE))
        call->arguments[0] |= MCL_ONFAULT;
    return rl_system_calls_wait(thread, call);
}

/* ---- /proc/self/exe ---- */

const char *rl_system_calls_real_path(const char *path)
{
    char name[32], by_number[32] = "/proc/";

    if (!rl_cpu_copy(name, path, 1) || name[0] != '/')
        return path;
    for (size_t i = 1; name[i - 1]; i++) {
        if (i == sizeof name || !rl_cpu_copy(name + i, path + i, 1) ||
            (i < 6 && name[i] != by_number[i]))
            return path;
    }
    memcpy(rl_put_number(by_number + 6, RL_SYSTEM(SYS_getpid), 10), "/exe", 5);
    return strcmp(name, "/proc/self/exe") == 0 || strcmp(name, "/proc/thread-self/exe") == 0 ||
                   strcmp(name, by_number) == 0
               ? rl_program_path
               : path;
}

static long call_with_path(RlThread *thread, RlCall *call)
{
    long *argument = &call->arguments[treatment_of(call)->argument];
    bool follows = call->number != SYS_newfstatat || !(call->arguments[3] & AT_SYMLINK_NOFOLLOW);

    if (follows && (call->number != SYS_statx || !(call->arguments[2] & AT_SYMLINK_NOFOLLOW)))
        *argument = (long)rl_system_calls_real_path((const char *)*argument);
    return rl_system_calls_wait(thread, call);
}

static long read_link(RlThread *thread, RlCall *call)
{
    const long *arguments = &call->arguments[treatment_of(call)->argument];
    int room = arguments[2];

    if (room <= 0 || rl_system_calls_real_path((const char *)arguments[0]) != rl_program_path)
        return rl_system_calls_wait(thread, call);
    long length = RL_MIN(strlen(rl_program_path), (size_t)room);
    return rl_cpu_copy((void *)arguments[1], rl_program_path, length) ? length : -EFAULT;
}

/* ---- Calls after which the runtime could not go on ---- */

/* A filter may forbid our own calls, and a debugger needs the program's own code. */
static long confine(RlThread *thread, RlCall *call)
{
    const long *arguments = call->arguments;
    int what = arguments[0];
    bool confines =
        call->number == SYS_ptrace ? what == PTRACE_TRACEME
        : call->number == SYS_seccomp
            ? (what == SECCOMP_SET_MODE_FILTER && arguments[2]) ||
                  (what == SECCOMP_SET_MODE_STRICT && !arguments[1])
            : (what == PR_SET_SECCOMP && (arguments[1] == SECCOMP_MODE_STRICT || arguments[2])) ||
                  (what == PR_SET_SYSCALL_USER_DISPATCH && arguments[1]) ||
                  (what == PR_SET_TSC && arguments[1] == PR_TSC_SIGSEGV);

    if (confines)
        rl_process_go_native(thread, RL_NOTICE_CONFINED);
    return rl_system_calls_wait(thread, call);
}

/* ---- Ends ---- */

static long exit_process(RlThread *thread, RlCall *call)
{
    rl_regions_finish(thread);
    rl_signals_block_all();
    rl_process_end(thread);
    return RL_SYSTEM(SYS_exit_group, call->arguments[0]);
}

static long exit_thread(RlThread *thread, RlCall *call)
{
    rl_signals_block_all();
    if (thread->signals.pending)
        return RL_RESTART;
    rl_sampler_stop_timer(thread);
    rl_regions_finish(thread);
    rl_thread_seal(thread);
    if (--thread->process->live_threads == 0)
        rl_process_end(thread);
    /* The parent of a vfork child frees its thread, as it must after an exec too. */
    uint32_t unused;
    rl_cpu_exit_thread(call->arguments[0],
                       thread->process->owns_image ? (void *)&thread->activity : &unused);
}

/* The kernel restarts these sequences by their addresses, which translation changes. C libraries
 * do without them on older kernels. */
static long refuse(RlThread *thread, RlCall *call)
{
    (void)thread, (void)call;
    return -ENOSYS;
}

static const Treatment treatments[] = {
    [SYS_brk] = {call_directly},
    [SYS_clock_gettime] = {call_directly},
    [SYS_getcpu] = {call_directly},
    [SYS_getpid] = {call_directly},
    [SYS_getppid] = {call_directly},
    [SYS_getrusage] = {call_directly},
    [SYS_gettid] = {call_directly},
    [SYS_sched_yield] = {call_directly},
    [SYS_futex] = {call_futex},

    [SYS_mmap] = {change_memory},
    [SYS_mprotect] = {change_memory},
    [SYS_mremap] = {change_memory},
    [SYS_munmap] = {change_memory},
    [SYS_pkey_mprotect] = {change_memory},
    [SYS_madvise] = {advise},
    [SYS_mlockall] = {lock_memory},
    [SYS_getrlimit] = {rl_limits_call},
    [SYS_setrlimit] = {rl_limits_call},
    [SYS_prlimit64] = {rl_limits_call},

    [SYS_rt_sigaction] = {rl_signals_action},
    [SYS_rt_sigpending] = {rl_signals_list_pending},
    [SYS_rt_sigprocmask] = {rl_signals_change_mask},
    [SYS_sigaltstack] = {rl_signals_alternate_stack},
    [SYS_rt_sigsuspend] = {call_with_mask, 0},
    [SYS_ppoll] = {call_with_mask, 3},
    [SYS_epoll_pwait] = {call_with_mask, 4},
    [EPOLL_PWAIT2] = {call_with_mask, 4},
    [IO_URING_ENTER] = {enter_ring, 4},
    [SYS_pselect6] = {call_with_mask_and_size, 5},
    [SYS_io_pgetevents] = {call_with_mask_and_size, 5},
    [SYS_rt_sigtimedwait] = {call_with_signal_set, 0},
    [SYS_signalfd4] = {call_with_signal_set, 1},

    [SYS_readlinkat] = {read_link, 1},
    [SYS_openat] = {call_with_path, 1},
    [OPENAT2] = {call_with_path, 1},
    [SYS_newfstatat] = {call_with_path, 1},
    [SYS_statx] = {call_with_path, 1},

    [SYS_clone] = {rl_clone},
    [CLONE3] = {rl_clone},
    [SYS_execve] = {rl_exec},
    [SYS_execveat] = {rl_exec},
    [SYS_exit] = {exit_thread},
    [SYS_exit_group] = {exit_process},
    [SYS_rseq] = {refuse},
    [SYS_prctl] = {confine},
    [SYS_ptrace] = {confine},
    [SYS_seccomp] = {confine},

#ifdef SYS_fork /* the calls that newer architectures leave out */
    [SYS_fork] = {rl_clone},
    [SYS_vfork] = {rl_clone},
    [SYS_open] = {call_with_path, 0},
    [SYS_stat] = {call_with_path, 0},
    [SYS_readlink] = {read_link, 0},
    [SYS_signalfd] = {call_with_signal_set, 1},
#endif
};

static const Treatment *treatment_of(const RlCall *call)
{
    static const Treatment usual = {rl_system_calls_wait};
    unsigned long number = call->number;

    return number < RL_COUNT_OF(treatments) && treatments[number].handler ? &treatments[number]
                                                                          : &usual;
}

void rl_system_calls_serve(RlThread *thread, uint32_t block)
{
    RlRegisters *registers = &thread->registers;
    RlCall call = rl_cpu_read_call(registers);
    uint64_t end = rl_block_end(&rl_code.blocks[block]);

    /* Until the call is done, the thread stands on it: it may be held there, or go on natively. */
    registers->pc = end - RL_SYSTEM_CALL_BYTES;
    thread->sampler.in_calls.block = block;
    thread->sampler.in_calls.offset = UINT16_MAX;
    if (rl_cpu_call_conflicts(&call))
        rl_process_go_native(thread, RL_NOTICE_UNSUPPORTED);
    if (thread->signals.pending)
        return;
    if (call.number == SYS_rt_sigreturn) {
        rl_signals_return(thread);
        return;
    }
    long result = treatment_of(&call)->handler(thread, &call);
    if (result != RL_RESTART) {
        registers->pc = end;
        rl_cpu_finish_call(registers, result);
    }
    if (thread->process->native)
        rl_process_resume_natively(thread);
}

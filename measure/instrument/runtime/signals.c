#include "measure/instrument/runtime/signals.h"

#include <errno.h>
#include <string.h>

#include "measure/instrument/runtime/process.h"
#include "measure/instrument/runtime/thread.h"

#define TICK_BIT RL_SIGNAL_BIT(RL_TICK_SIGNAL)
#define UNBLOCKABLE (RL_SIGNAL_BIT(SIGKILL) | RL_SIGNAL_BIT(SIGSTOP))
/* rl_cpu_copy relies on these two. */
#define COPY_FAULTS (RL_SIGNAL_BIT(SIGSEGV) | RL_SIGNAL_BIT(SIGBUS))
#define FAULTS (COPY_FAULTS | RL_SIGNAL_BIT(SIGFPE) | RL_SIGNAL_BIT(SIGILL))
#define HARMLESS_BY_DEFAULT                                                                        \
    (RL_SIGNAL_BIT(SIGCHLD) | RL_SIGNAL_BIT(SIGCONT) | RL_SIGNAL_BIT(SIGURG) |                     \
     RL_SIGNAL_BIT(SIGWINCH) | RL_SIGNAL_BIT(SIGTSTP) | RL_SIGNAL_BIT(SIGTTIN) |                   \
     RL_SIGNAL_BIT(SIGTTOU))
#define AUTO_DISARM (1U << 31)

enum { HAS_RESTORER = 0x04000000, DEFAULT = 0, IGNORE = 1, MIN_ALTERNATE_STACK = 2048 };

static bool is_fault(const siginfo_t *info)
{
    return (RL_SIGNAL_BIT(info->si_signo) & FAULTS) && info->si_code > 0;
}

static bool is_ours(const siginfo_t *info, const RlThread *thread)
{
    return info->si_signo == RL_TICK_SIGNAL &&
           (info->si_code == SI_TIMER || info->si_code == SI_QUEUE) && info->si_ptr == thread;
}

static void on_signal(int number, siginfo_t *info, void *data)
{
    ucontext_t *context = data;
    RlThread *thread = rl_thread_current();
    RlSignalState *signals = &thread->signals;
    uint64_t at = rl_cpu_interrupted_at(context);
    bool in_code = rl_code_contains(at), ours = is_ours(info, thread);

    if (!in_code && is_fault(info) && !signals->raising) {
        if (!rl_cpu_fail_copy(context))
            rl_die(
                "the program gave the system, or a region marker, an address that is not mapped, "
                "or wrote over roofline's memory\n  fix: look for the fault with a memory checker");
        return;
    }
    if (ours && info->si_code == SI_TIMER) {
        thread->sampler.tick = !in_code                       ? RL_TICK_IN_RUNTIME
                               : rl_cpu_was_faulting(context) ? RL_TICK_IN_FAULT
                                                              : RL_TICK_IN_CODE;
    } else if (!ours && number == RL_TICK_SIGNAL &&
               (signals->pending || (signals->mask & TICK_BIT))) {
        signals->tick_held = true;
    } else if (!ours) {
        const uint64_t held_back = ~(TICK_BIT | (COPY_FAULTS & ~RL_SIGNAL_BIT(number)));

        signals->info = *info;
        rl_cpu_read_fault(context, &signals->fault);
        signals->pending = true;
        memcpy(&context->uc_sigmask, &held_back, sizeof held_back);
    }

    thread->attention = true;
    if (in_code) {
        thread->position = at;
        rl_cpu_divert(context, thread);
    } else {
        rl_cpu_recheck(context, thread, signals->pending);
    }
}

static long set_action(int number, const RlAction *action, RlAction *previous)
{
    return RL_SYSTEM(SYS_rt_sigaction, number, action, previous, sizeof action->mask);
}

static long install(int number, const RlAction *action)
{
    uint64_t bit = RL_SIGNAL_BIT(number);
    const RlAction ours = {
        .handler = (uint64_t)on_signal,
        .flags = SA_SIGINFO | SA_ONSTACK | HAS_RESTORER | (bit == TICK_BIT ? SA_RESTART : 0) |
                 (action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT)),
        .restorer = (uint64_t)rl_cpu_signal_return,
        .mask = UINT64_MAX,
    };
    bool left_to_kernel =
        action->handler == IGNORE || (action->handler == DEFAULT && (bit & HARMLESS_BY_DEFAULT));

    return set_action(number, left_to_kernel && !(bit & (TICK_BIT | COPY_FAULTS)) ? action : &ours,
                      NULL);
}

void rl_signals_start(RlProcess *process)
{
    for (int number = 1; number <= RL_SIGNAL_COUNT; number++) {
        set_action(number, NULL, &process->actions[number]);
        install(number, &process->actions[number]);
    }
}

void rl_signals_hand_back(RlProcess *process)
{
    for (int number = 1; number <= RL_SIGNAL_COUNT; number++)
        set_action(number, &process->actions[number], NULL);
    /* Other threads' timers are still running. */
    if (process->live_threads > 1)
        set_action(RL_TICK_SIGNAL, &(RlAction){IGNORE}, NULL);
}

void rl_signals_clear_handlers(RlProcess *process)
{
    for (int number = 1; number <= RL_SIGNAL_COUNT; number++) {
        if (process->actions[number].handler > IGNORE) {
            process->actions[number] = (RlAction){DEFAULT};
            install(number, &process->actions[number]);
        }
    }
}

static uint64_t change_real_mask(int how, uint64_t mask)
{
    uint64_t previous = 0;

    RL_SYSTEM(SYS_rt_sigprocmask, how, &mask, &previous, sizeof mask);
    return previous;
}

uint64_t rl_signals_block_all(void)
{
    return change_real_mask(SIG_SETMASK, UINT64_MAX);
}

static void send(const RlThread *thread, siginfo_t *info)
{
    RL_SYSTEM(SYS_rt_tgsigqueueinfo, thread->process->pid, thread->tid, info->si_signo, info);
}

void rl_signals_apply_mask(RlThread *thread)
{
    RlSignalState *signals = &thread->signals;
    uint64_t mask = signals->mask & ~TICK_BIT;
    RlCall call = {SYS_rt_sigprocmask, {SIG_SETMASK, (long)&mask, 0, sizeof mask}};

    if (rl_cpu_call_system(&call, &signals->pending) == 0 && signals->tick_held &&
        !(signals->mask & TICK_BIT)) {
        signals->tick_held = false;
        send(thread, &(siginfo_t){.si_signo = RL_TICK_SIGNAL, .si_code = SI_USER});
    }
}

void rl_signals_leave(RlThread *thread)
{
    if (thread->signals.pending)
        send(thread, &thread->signals.info);
    RL_SYSTEM(SYS_sigaltstack, &thread->signals.alternate_stack, NULL);
    change_real_mask(SIG_SETMASK, thread->signals.mask);
}

void rl_signals_poke(RlThread *other)
{
    siginfo_t info = {.si_signo = RL_TICK_SIGNAL, .si_code = SI_QUEUE};

    info.si_ptr = other;
    if (other->tid)
        send(other, &info);
}

/* Ends the process by this signal. A fault happens again natively, so that a core file has it. */
static _Noreturn void die_of(RlThread *thread, int number, bool repeats)
{
    rl_signals_block_all();
    rl_process_end(thread);
    set_action(number, &(RlAction){DEFAULT}, NULL);
    thread->signals.pending = false;
    thread->signals.mask = ~RL_SIGNAL_BIT(number);
    if (!repeats)
        RL_SYSTEM(SYS_tgkill, thread->process->pid, thread->tid, number);
    rl_process_resume_natively(thread);
}

void rl_signals_raise_fetch_fault(RlThread *thread, uint64_t address, bool mapped)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = mapped ? SEGV_ACCERR : SEGV_MAPERR};
    uint64_t before = rl_signals_block_all();

    /* With another signal pending, the program will come back to this address after it. */
    if (thread->signals.pending) {
        change_real_mask(SIG_SETMASK, before);
        return;
    }
    info.si_addr = (void *)address;
    send(thread, &info);
    thread->signals.raising = true;
    change_real_mask(SIG_UNBLOCK, RL_SIGNAL_BIT(SIGSEGV));
    thread->signals.raising = false;
}

static bool is_on_alternate_stack(const RlThread *thread)
{
    const stack_t *stack = &thread->signals.alternate_stack;
    uint64_t above = thread->registers.general[RL_STACK_REGISTER] - (uint64_t)stack->ss_sp;

    return !(stack->ss_flags & AUTO_DISARM) && above > 0 && above <= stack->ss_size;
}

static stack_t reported_stack(const RlThread *thread)
{
    stack_t stack = thread->signals.alternate_stack;

    stack.ss_flags |= is_on_alternate_stack(thread) ? SS_ONSTACK : 0;
    return stack;
}

static void run_handler(RlThread *thread, const RlAction *action)
{
    RlSignalState *signals = &thread->signals;
    stack_t *stack = &signals->alternate_stack;
    int number = signals->info.si_signo;
    bool switches =
        (action->flags & SA_ONSTACK) && stack->ss_size && !is_on_alternate_stack(thread);
    siginfo_t info = signals->info;
    RlDelivery delivery = {
        .info = &info,
        .fault = &signals->fault,
        .handler = action->handler,
        .restorer = action->flags & HAS_RESTORER ? action->restorer : 0,
        .stack_top = switches ? (uint64_t)stack->ss_sp + stack->ss_size : 0,
        .mask = signals->mask,
        .alternate_stack = reported_stack(thread),
    };

    if (info.si_code > 0 && number != SIGCHLD && rl_code_contains((uint64_t)info.si_addr))
        info.si_addr = (void *)thread->registers.pc;
    change_real_mask(SIG_UNBLOCK, COPY_FAULTS);
    if (!rl_cpu_push_signal_frame(&thread->registers, &delivery))
        die_of(thread, SIGSEGV, false);
    if (stack->ss_flags & AUTO_DISARM)
        *stack = (stack_t){.ss_flags = SS_DISABLE};
    signals->mask = (signals->has_waiting_mask ? signals->waiting_mask : signals->mask) |
                    action->mask | (action->flags & SA_NODEFER ? 0 : RL_SIGNAL_BIT(number));
}

static RlAction take_action(RlProcess *process, int number)
{
    rl_lock(&process->actions_lock);
    RlAction action = process->actions[number];
    if (action.handler > IGNORE && (action.flags & SA_RESETHAND)) {
        process->actions[number].handler = DEFAULT;
        install(number, &process->actions[number]);
    }
    rl_unlock(&process->actions_lock);
    return action;
}

void rl_signals_deliver(RlThread *thread)
{
    RlSignalState *signals = &thread->signals;
    int number = signals->info.si_signo;
    RlAction action = take_action(thread->process, number);

    rl_thread_settle(thread);
    if (is_fault(&signals->info) &&
        (action.handler <= IGNORE || (signals->mask & RL_SIGNAL_BIT(number))))
        die_of(thread, number, true);
    if (action.handler == DEFAULT && !(RL_SIGNAL_BIT(number) & HARMLESS_BY_DEFAULT))
        die_of(thread, number, false);
    if (action.handler > IGNORE)
        run_handler(thread, &action);
    signals->has_waiting_mask = false;
    signals->pending = false;
    rl_signals_apply_mask(thread);
}

long rl_signals_action(RlThread *thread, RlCall *call)
{
    RlProcess *process = thread->process;
    int number = call->arguments[0];
    const void *wanted = (const void *)call->arguments[1];
    void *reply = (void *)call->arguments[2];
    RlAction action;

    if (call->arguments[3] != sizeof action.mask || number < 1 || number > RL_SIGNAL_COUNT)
        return -EINVAL;
    if (wanted && !rl_cpu_copy(&action, wanted, sizeof action))
        return -EFAULT;

    rl_lock(&process->actions_lock);
    RlAction previous = process->actions[number];
    long result = wanted ? install(number, &action) : 0;
    if (wanted && result == 0) {
        action.mask &= ~UNBLOCKABLE;
        process->actions[number] = action;
    }
    rl_unlock(&process->actions_lock);
    return result == 0 && reply && !rl_cpu_copy(reply, &previous, sizeof previous) ? -EFAULT
                                                                                   : result;
}

long rl_signals_change_mask(RlThread *thread, RlCall *call)
{
    int how = call->arguments[0];
    const void *wanted = (const void *)call->arguments[1];
    void *reply = (void *)call->arguments[2];
    uint64_t previous = thread->signals.mask, mask = 0;

    if (call->arguments[3] != sizeof mask || (wanted && (how < SIG_BLOCK || how > SIG_SETMASK)))
        return -EINVAL;
    if (wanted && !rl_cpu_copy(&mask, wanted, sizeof mask))
        return -EFAULT;
    if (wanted) {
        mask = (how == SIG_BLOCK     ? previous | mask
                : how == SIG_UNBLOCK ? previous & ~mask
                                     : mask) &
               ~UNBLOCKABLE;

        /* A signal that came before the change is delivered under the old mask. */
        uint64_t real = mask & ~TICK_BIT;
        RlCall change = {SYS_rt_sigprocmask, {SIG_SETMASK, (long)&real, 0, sizeof real}};
        if (rl_cpu_call_system(&change, &thread->signals.pending) == RL_RESTART)
            return RL_RESTART;
        thread->signals.mask = mask;
        if (thread->signals.tick_held)
            rl_signals_apply_mask(thread);
    }
    return reply && !rl_cpu_copy(reply, &previous, sizeof previous) ? -EFAULT : 0;
}

long rl_signals_list_pending(RlThread *thread, RlCall *call)
{
    long result = rl_cpu_call_system(call, &thread->signals.pending);

    if (result == 0 && call->arguments[1] == sizeof(uint64_t)) {
        uint64_t *pending = (uint64_t *)call->arguments[0];

        *pending = (*pending & ~TICK_BIT) | (thread->signals.tick_held ? TICK_BIT : 0);
    }
    return result;
}

static long set_alternate_stack(RlThread *thread, stack_t stack)
{
    unsigned mode = stack.ss_flags & ~AUTO_DISARM;

    if (is_on_alternate_stack(thread))
        return -EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
        return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < MIN_ALTERNATE_STACK)
        return -ENOMEM;
    stack.ss_flags &= (int)AUTO_DISARM;
    thread->signals.alternate_stack =
        mode == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : stack;
    return 0;
}

long rl_signals_alternate_stack(RlThread *thread, RlCall *call)
{
    const void *wanted = (const void *)call->arguments[0];
    void *reply = (void *)call->arguments[1];
    stack_t previous = reported_stack(thread), stack;

    if (wanted && !rl_cpu_copy(&stack, wanted, sizeof stack))
        return -EFAULT;
    long result = wanted ? set_alternate_stack(thread, stack) : 0;
    return result == 0 && reply && !rl_cpu_copy(reply, &previous, sizeof previous) ? -EFAULT
                                                                                   : result;
}

void rl_signals_return(RlThread *thread)
{
    uint64_t mask;
    stack_t stack;

    if (!rl_cpu_pop_signal_frame(&thread->registers, &mask, &stack))
        die_of(thread, SIGSEGV, false);
    set_alternate_stack(thread, stack);
    /* A signal that came just now, and that the restored mask blocks, goes back in the queue. */
    rl_signals_block_all();
    thread->signals.mask = mask & ~UNBLOCKABLE;
    if (thread->signals.pending && (mask & RL_SIGNAL_BIT(thread->signals.info.si_signo))) {
        send(thread, &thread->signals.info);
        thread->signals.pending = false;
    }
    rl_signals_apply_mask(thread);
}

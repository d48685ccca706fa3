#include "measure/instrument/runtime/signals.h"

#include <errno.h>
#include <string.h>

#include "measure/instrument/runtime/process.h"
#include "measure/instrument/runtime/thread.h"

#define TICK_BIT RL_SIGNAL_BIT(RL_TICK_SIGNAL)
#define UNBLOCKABLE (RL_SIGNAL_BIT(SIGKILL) | RL_SIGNAL_BIT(SIGSTOP))
#define FAULTS                                                                                     \
    (RL_SIGNAL_BIT(SIGSEGV) | RL_SIGNAL_BIT(SIGBUS) | RL_SIGNAL_BIT(SIGFPE) |                      \
     RL_SIGNAL_BIT(SIGILL) | RL_SIGNAL_BIT(SIGTRAP))
#define KEPT_OPEN (TICK_BIT | FAULTS)
#define HARMLESS_BY_DEFAULT                                                                        \
    (RL_SIGNAL_BIT(SIGCHLD) | RL_SIGNAL_BIT(SIGCONT) | RL_SIGNAL_BIT(SIGURG) |                     \
     RL_SIGNAL_BIT(SIGWINCH) | RL_SIGNAL_BIT(SIGTSTP) | RL_SIGNAL_BIT(SIGTTIN) |                   \
     RL_SIGNAL_BIT(SIGTTOU))
#define AUTO_DISARM (1U << 31)

enum { HAS_RESTORER = 0x04000000, DEFAULT = 0, IGNORE = 1, MIN_ALTERNATE_STACK = 2048 };

static bool is_ours(const siginfo_t *info, const RlThread *thread)
{
    return info->si_signo == RL_TICK_SIGNAL &&
           (info->si_code == SI_TIMER || info->si_code == SI_QUEUE) && info->si_ptr == thread;
}

static void send(const RlThread *thread, const siginfo_t *info)
{
#ifdef RL_EMULATED /* qemu-user aborts on a fault that no instruction caused */
    siginfo_t plain = *info;

    plain.si_code = (RL_SIGNAL_BIT(info->si_signo) & FAULTS) ? SI_QUEUE : info->si_code;
    info = &plain;
#endif
    RL_SYSTEM(SYS_rt_tgsigqueueinfo, thread->process->pid, thread->tid, info->si_signo, info);
}

static uint64_t mask_in_force(const RlSignalState *signals)
{
    return signals->has_waiting_mask ? signals->waiting_mask : signals->mask;
}

/* For a signal that came in only because we keep it open. It waits in the kernel instead. */
static void put_back(RlThread *thread, const siginfo_t *info, ucontext_t *context)
{
    uint64_t mask;

    if (info->si_signo == RL_TICK_SIGNAL) {
        thread->signals.tick_held = true;
        return;
    }
    /* A thread's own number names its process, and lets it keep the sender's details. */
    if (info->si_code == SI_USER || info->si_code == SI_QUEUE)
        RL_SYSTEM(SYS_rt_sigqueueinfo, thread->tid, info->si_signo, info);
    else
        send(thread, info);
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    mask |= RL_SIGNAL_BIT(info->si_signo);
    memcpy(&context->uc_sigmask, &mask, sizeof mask);
}

static void on_signal(int number, siginfo_t *info, void *data)
{
    ucontext_t *context = data;
    RlThread *thread = rl_thread_current();
    RlSignalState *signals = &thread->signals;
    uint64_t at = rl_cpu_interrupted_at(context), bit = RL_SIGNAL_BIT(number);
    bool in_code = rl_code_contains(at), ours = is_ours(info, thread);
    bool forced = (bit & FAULTS) && info->si_code > 0 && !signals->in_call;

    if (forced && !in_code && !signals->raising) {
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
    } else if (!ours && !forced && (bit & KEPT_OPEN) &&
               (signals->pending || (mask_in_force(signals) & bit))) {
        put_back(thread, info, context);
    } else if (!ours) {
        const uint64_t held_back = ~KEPT_OPEN;

        signals->info = *info;
        signals->forced = forced;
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
        .flags = SA_SIGINFO | SA_ONSTACK | HAS_RESTORER |
                 (bit == TICK_BIT || action->handler <= IGNORE ? SA_RESTART : 0) |
                 (action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT)),
        .restorer = (uint64_t)rl_cpu_signal_return,
        .mask = UINT64_MAX,
    };
    bool left_to_kernel =
        action->handler == IGNORE || (action->handler == DEFAULT && (bit & HARMLESS_BY_DEFAULT));

    return set_action(number, left_to_kernel && !(bit & KEPT_OPEN) ? action : &ours, NULL);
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

long rl_signals_call(RlThread *thread, const RlCall *call)
{
    thread->signals.in_call = true;
    long result = rl_cpu_call_system(call, &thread->signals.pending);
    thread->signals.in_call = false;
    return result;
}

static uint64_t change_real_mask(int how, uint64_t mask)
{
    uint64_t previous = 0;

    RL_SYSTEM(SYS_rt_sigprocmask, how, &mask, &previous, sizeof mask);
    return previous;
}

/* Whether or not a signal is pending. */
static void hold_back_all_but_faults(RlThread *thread)
{
    thread->signals.in_call = true;
    change_real_mask(SIG_SETMASK, ~FAULTS);
    thread->signals.in_call = false;
}

static long set_mask_unless_pending(RlThread *thread, uint64_t mask)
{
    return rl_signals_call(
        thread, &(RlCall){SYS_rt_sigprocmask, {SIG_SETMASK, (long)&mask, 0, sizeof mask}});
}

uint64_t rl_signals_block_all(void)
{
    return change_real_mask(SIG_SETMASK, UINT64_MAX);
}

/* False if a signal is pending. */
static bool apply_mask(RlThread *thread)
{
    RlSignalState *signals = &thread->signals;

    if (set_mask_unless_pending(thread, signals->mask & ~KEPT_OPEN) == RL_RESTART)
        return false;
    if (signals->tick_held && !(signals->mask & TICK_BIT)) {
        signals->tick_held = false;
        send(thread, &(siginfo_t){.si_signo = RL_TICK_SIGNAL, .si_code = SI_USER});
    }
    return true;
}

void rl_signals_apply_mask(RlThread *thread)
{
    apply_mask(thread);
}

static void treat_ignored(RlProcess *process, bool for_exec)
{
    for (int number = 1; number <= RL_SIGNAL_COUNT; number++) {
        const RlAction *action = &process->actions[number];

        if (action->handler == IGNORE && (RL_SIGNAL_BIT(number) & KEPT_OPEN))
            for_exec ? set_action(number, action, NULL) : install(number, action);
    }
}

void rl_signals_before_exec(RlThread *thread)
{
    treat_ignored(thread->process, true);
    set_mask_unless_pending(thread, thread->signals.mask);
}

void rl_signals_after_exec(RlThread *thread)
{
    treat_ignored(thread->process, false);
    apply_mask(thread);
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

static void do_nothing(void)
{
}

/* Ends the process by the signal in `info`. That stays blocked until a return from an empty handler
 * has put the program's registers back, so that a core file shows where the program was. */
static _Noreturn void die_of(RlThread *thread, const siginfo_t *info)
{
    RlSignalState *signals = &thread->signals;
    stack_t own_stack = rl_thread_signal_stack(thread);
    RlDelivery delivery = {
        .info = info,
        .fault = &signals->fault,
        .handler = (uint64_t)do_nothing,
        .restorer = (uint64_t)rl_cpu_signal_return,
        .stack_top = (uint64_t)own_stack.ss_sp + own_stack.ss_size,
        .mask = ~RL_SIGNAL_BIT(info->si_signo),
        .alternate_stack.ss_flags = SS_DISABLE,
    };

    rl_signals_block_all();
    rl_process_end(thread);
    set_action(info->si_signo, &(RlAction){DEFAULT}, NULL);
    signals->info = *info;
    signals->pending = true;
    signals->mask = UINT64_MAX;
    /* Only the fault itself can end the first process of a PID namespace. */
    if (thread->process->pid == 1 || !rl_cpu_push_signal_frame(&thread->registers, &delivery))
        signals->mask = delivery.mask;
    rl_process_resume_natively(thread);
}

static const siginfo_t bad_frame = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};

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

/* False if there is no room for its frame. */
static bool run_handler(RlThread *thread, const RlAction *action)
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
        .alternate_stack = *stack,
    };
    RlRegisters registers = thread->registers;

    if (signals->forced && rl_code_contains((uint64_t)info.si_addr))
        info.si_addr = (void *)registers.pc;
    hold_back_all_but_faults(thread);
    if (!rl_cpu_push_signal_frame(&registers, &delivery) ||
        ((switches || is_on_alternate_stack(thread)) &&
         registers.general[RL_STACK_REGISTER] <= (uint64_t)stack->ss_sp))
        return false;
    thread->registers = registers;
    if (stack->ss_flags & AUTO_DISARM)
        *stack = (stack_t){.ss_flags = SS_DISABLE};
    signals->mask = mask_in_force(signals) | action->mask |
                    (action->flags & SA_NODEFER ? 0 : RL_SIGNAL_BIT(number));
    signals->mask &= ~UNBLOCKABLE;
    return true;
}

/* The first process of a PID namespace is spared by signals that it does not handle. */
static bool is_fatal_by_default(const RlProcess *process, int number)
{
    return !(RL_SIGNAL_BIT(number) & HARMLESS_BY_DEFAULT) && process->pid != 1;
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
    if (signals->forced ? action.handler <= IGNORE || (signals->mask & RL_SIGNAL_BIT(number))
                        : action.handler == DEFAULT && is_fatal_by_default(thread->process, number))
        die_of(thread, &signals->info);
    if (action.handler > IGNORE && !run_handler(thread, &action)) {
        if (number == SIGSEGV)
            die_of(thread, &bad_frame);
        signals->info = bad_frame;
        signals->forced = true;
        rl_signals_deliver(thread);
        return;
    }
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
        mask = how == SIG_BLOCK ? previous | mask : how == SIG_UNBLOCK ? previous & ~mask : mask;
        thread->signals.mask = mask & ~UNBLOCKABLE;
        /* A signal that came before the change is delivered under the old mask. */
        if (!apply_mask(thread)) {
            thread->signals.mask = previous;
            return RL_RESTART;
        }
    }
    return reply && !rl_cpu_copy(reply, &previous, sizeof previous) ? -EFAULT : 0;
}

long rl_signals_list_pending(RlThread *thread, RlCall *call)
{
    long result = rl_signals_call(thread, call);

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

    /* A signal that came just now is delivered first, since the restored mask may block it. */
    hold_back_all_but_faults(thread);
    if (thread->signals.pending)
        return;
    if (!rl_cpu_pop_signal_frame(&thread->registers, &mask, &stack))
        die_of(thread, &bad_frame);
    set_alternate_stack(thread, stack);
    thread->signals.mask = mask & ~UNBLOCKABLE;
    rl_signals_apply_mask(thread);
}

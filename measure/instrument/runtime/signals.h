/* signals.h: the program's signals.
 *
 * The kernel knows only our handler, on our stack, for every signal that is not ignored or merely
 * stops the process. It notes the signal as pending and holds back all others. The runtime then
 * settles the thread and builds the frame that the kernel would have built, or ends the process
 * once every thread's counts are whole. The actions and mask bits of the tick signal and
 * of faults are kept here alone: the kernel would end a process outright for a fault that it blocks
 * or ignores. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "measure/instrument/runtime/cpu.h"

/* The kernel never sends it, and hardly any program does. */
#define RL_TICK_SIGNAL SIGSTKFLT
#define RL_SIGNAL_BIT(number) (1ULL << ((number)-1))

enum { RL_SIGNAL_COUNT = 64 };

/* As the kernel has it. */
typedef struct {
    uint64_t handler, flags, restorer, mask;
} RlAction;

typedef struct {
    uint64_t mask;
    stack_t alternate_stack;

    volatile bool pending;
    bool forced;    /* it comes from an instruction, so it can be neither blocked nor ignored */
    bool raising;   /* the signal that is arriving stands for a fault */
    bool in_call;   /* so a signal that looks like a fault was only sent */
    bool tick_held; /* the program was sent the tick signal while it blocked that */
    siginfo_t info;
    RlFault fault;

    bool has_waiting_mask; /* while a call such as sigsuspend has put its own in place */
    uint64_t waiting_mask;
} RlSignalState;

typedef struct RlProcess RlProcess;

/* Takes over the actions that the process has inherited. */
void rl_signals_start(RlProcess *process);
/* Puts the program's own actions in place. */
void rl_signals_hand_back(RlProcess *process);
/* Around an exec, which passes on the mask and the signals that are ignored. */
void rl_signals_before_exec(RlThread *thread);
void rl_signals_after_exec(RlThread *thread);
/* Resets every handler, as CLONE_CLEAR_SIGHAND does. */
void rl_signals_clear_handlers(RlProcess *process);

/* A system call that gives way, with RL_RESTART, to a signal that came before it. */
long rl_signals_call(RlThread *thread, const RlCall *call);

/* Returns the previous mask. */
uint64_t rl_signals_block_all(void);
/* Makes the kernel's mask follow the thread's, unless a signal is pending. */
void rl_signals_apply_mask(RlThread *thread);
/* Gives the thread the program's own mask and alternate stack, to go on natively. */
void rl_signals_leave(RlThread *thread);

/* Interrupts another thread, so that it looks for news. */
void rl_signals_poke(RlThread *other);

void rl_signals_raise_fetch_fault(RlThread *thread, uint64_t address, bool mapped);
/* For a thread with a signal pending. */
void rl_signals_deliver(RlThread *thread);

/* The system calls of those names. */
long rl_signals_action(RlThread *thread, RlCall *call);
long rl_signals_change_mask(RlThread *thread, RlCall *call);
long rl_signals_alternate_stack(RlThread *thread, RlCall *call);
long rl_signals_list_pending(RlThread *thread, RlCall *call);
void rl_signals_return(RlThread *thread);

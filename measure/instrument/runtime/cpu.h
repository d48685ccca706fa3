/* cpu.h: what the runtime needs of the processor, apart from code generation. */
#pragma once

#include <elf.h>
#include <signal.h>
#include <stdbool.h>

#include "cycles.h"
#include "measure/instrument/runtime/probe.h"
#include "registers.h"

typedef struct RlThread RlThread;

/* What rl_cpu_call_system returns if a signal came first. The kernel never returns it. */
enum { RL_RESTART = -512 };

typedef struct {
    long number, arguments[6];
} RlCall;

/* ---- Set-up ---- */

void rl_cpu_start(const Elf64_auxv_t *kernel_vector);
/* The registers with which a program starts. Gives up the runtime's thread pointer. */
void rl_cpu_start_program(RlRegisters *registers, uint64_t entry, uint64_t stack_pointer);
/* Makes translated code in this thread use `scratch`, and the counters after it. */
void rl_cpu_use_scratch(uint64_t *scratch);
void rl_cpu_prepare_scratch(uint64_t *scratch, RlThread *thread);

/* Runs `work` where it may use the C library and vector registers. Needs the code lock. */
void rl_cpu_call_library(void (*work)(void *), void *data);

/* ---- Switching ---- */

/* Loads the thread's registers and jumps to the scratch's resume address. If the thread needs
 * attention first, goes to rl_dispatch_continue on an empty stack instead. It never returns, but
 * is not declared so: compilers would call it, where they now jump to it. */
void rl_cpu_resume(RlThread *thread);

/* ---- System calls ---- */

RlCall rl_cpu_read_call(const RlRegisters *registers);
void rl_cpu_finish_call(RlRegisters *registers, long result);
/* Makes the call unless `*pending` is set, or is set by a signal before the kernel has begun. */
long rl_cpu_call_system(const RlCall *call, const volatile bool *pending);
/* A clone whose child has the top of its runtime stack as its stack, and calls rl_clone_begin. */
long rl_cpu_clone(const RlCall *call);
/* Sets `*flag` to 0 and ends the thread, with no use of the stack in between. */
_Noreturn void rl_cpu_exit_thread(int status, volatile void *flag);
/* Whether the call would take the register that holds the scratch. */
bool rl_cpu_call_conflicts(const RlCall *call);

/* False if the program's memory, on either side, is not there. */
bool rl_cpu_copy(void *to, const void *from, size_t bytes);

/* ---- Inside a signal handler ---- */

uint64_t rl_cpu_interrupted_at(const ucontext_t *context);
/* Whether the thread was on its way back from a page fault. */
bool rl_cpu_was_faulting(const ucontext_t *context);
void rl_cpu_read_fault(const ucontext_t *context, RlFault *fault);
/* Takes the registers of translated code, and has the handler return to rl_dispatch_interrupted. */
void rl_cpu_divert(ucontext_t *context, RlThread *thread);
/* For a signal inside the runtime: keeps it from missing the thread's need for attention. */
void rl_cpu_recheck(ucontext_t *context, RlThread *thread, bool abandon_call);
/* If the fault was in rl_cpu_copy, makes that fail and returns true. */
bool rl_cpu_fail_copy(ucontext_t *context);
/* The code that our own handlers return through. */
void rl_cpu_signal_return(void);

/* ---- The program's signal frames ---- */

typedef struct {
    const siginfo_t *info;
    const RlFault *fault;
    uint64_t handler, restorer;
    uint64_t stack_top; /* 0 for the thread's present stack */
    uint64_t mask;      /* this and the next are what the handler's return restores */
    stack_t alternate_stack;
} RlDelivery;

/* Both are false if the frame cannot be written or read. */
bool rl_cpu_push_signal_frame(RlRegisters *registers, const RlDelivery *delivery);
bool rl_cpu_pop_signal_frame(RlRegisters *registers, uint64_t *mask, stack_t *alternate_stack);

/* ---- The state that probes and the map read ---- */

/* `saved` is what translated code left in RL_SCRATCH_FLAGS. */
void rl_cpu_restore_flags(RlRegisters *registers, uint64_t saved);
bool rl_cpu_repeats_downwards(const RlRegisters *registers);
/* One bit for each active lane of the probe's instruction. */
uint64_t rl_cpu_active_lanes(const RlProbe *probe);
enum { RL_MAX_GATHER_LANES = 16 };
void rl_cpu_read_indices(const RlProbe *gather, int64_t indices[RL_MAX_GATHER_LANES]);
/* The counted units that an interrupted instruction has yet to do, from RL_SCRATCH_LAST_UNITS. */
uint64_t rl_cpu_units_left(uint64_t last_units);

/* The crossings between translated code, the runtime and the kernel. cpu.h has their contracts. */
#include <sys/syscall.h>

#include "measure/instrument/runtime/scratch.h"
#include "registers.h"

#define RESTART -512
#define GLOBAL(name) .globl name; .hidden name; name:
#define SIXTEEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define THIRTY_TWO SIXTEEN, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

    .arch_extension sve

/* All but X14, X15, X28, X30 and the stack pointer, to or from the RlRegisters at X14. */
.macro PLAIN_REGISTERS pair, single
    \pair x0, x1, [x14, #0]
    \pair x2, x3, [x14, #16]
    \pair x4, x5, [x14, #32]
    \pair x6, x7, [x14, #48]
    \pair x8, x9, [x14, #64]
    \pair x10, x11, [x14, #80]
    \pair x12, x13, [x14, #96]
    \pair x16, x17, [x14, #128]
    \pair x18, x19, [x14, #144]
    \pair x20, x21, [x14, #160]
    \pair x22, x23, [x14, #176]
    \pair x24, x25, [x14, #192]
    \pair x26, x27, [x14, #208]
    \single x29, [x14, #232]
.endm

/* These two are to or from the RlRegisters at X0. */
.macro FIXED_VECTORS move
.irp number, THIRTY_TWO
    \move q\number, [x0, #RL_REGISTERS_VECTORS + 16 * \number]
.endr
.endm

.macro SCALABLE_VECTORS move
    add x1, x0, #RL_REGISTERS_VECTORS
    add x2, x0, #RL_REGISTERS_PREDICATES
.irp number, THIRTY_TWO
    \move z\number, [x1, #\number, mul vl]
.endr
.irp number, SIXTEEN
    \move p\number, [x2, #\number, mul vl]
.endr
.endm

    .text

/* Where the quick table and failed landings lead, with the target in X15. */
GLOBAL(rl_cpu_missed)
    str x15, [x28, #RL_SCRATCH_TARGET]
    mov x15, #RL_EXIT_LOOKUP_VALUE
GLOBAL(rl_cpu_enter)
    str x15, [x28, #RL_SCRATCH_EXIT]
    ldr x14, [x28, #RL_SCRATCH_THREAD]
    PLAIN_REGISTERS stp, str
    mov x0, x14
    ldp x1, x2, [x28, #RL_SCRATCH_SPILLS + 112]
    stp x1, x2, [x0, #112]
    ldr x1, [x28, #RL_SCRATCH_X28]
    str x1, [x0, #224]
    str xzr, [x0, #RL_REGISTERS_HAS_X28]
    mov x1, sp
    stp x30, x1, [x0, #240]
    mrs x1, nzcv
    str x1, [x0, #RL_REGISTERS_FLAGS]
    ldr x1, [x0, #RL_THREAD_STACK_TOP]
    mov sp, x1
    bl save_vectors
    /* A jump, since a call that never returns would put the return predictor out of step. */
    b rl_dispatch

/* Where our signal handler returns to, once it has taken the general registers. */
GLOBAL(rl_cpu_diverted)
    bl save_vectors
    b rl_dispatch_interrupted

save_vectors:
    mrs x1, fpsr
    mrs x2, fpcr
    stp x1, x2, [x0, #RL_REGISTERS_STATUS]
    adrp x1, rl_scalable_state_in_use
    ldr w1, [x1, #:lo12:rl_scalable_state_in_use]
    cbnz w1, 1f
    str xzr, [x0, #RL_REGISTERS_SCALABLE]
    FIXED_VECTORS str
    ret
1:  rdvl x1, #1
    str x1, [x0, #RL_REGISTERS_SCALABLE]
    SCALABLE_VECTORS str
    rdffr p0.b
    str p0, [x2, #16, mul vl]
    ret

/* The end of rl_cpu_resume. All that it needs stays in the thread until the trampoline's last
 * jump, so a signal can start it again. */
GLOBAL(rl_cpu_leave)
    ldr x1, [x0, #RL_THREAD_STACK_TOP]
    mov sp, x1
    ldr w1, [x0, #RL_THREAD_ATTENTION]
    cbnz w1, 4f
    ldp x1, x2, [x0, #RL_REGISTERS_STATUS]
    msr fpsr, x1
    mrs x1, fpcr
    cmp x1, x2
    b.eq 1f
    msr fpcr, x2
1:  ldr x1, [x0, #RL_REGISTERS_SCALABLE]
    cbnz x1, 2f
    FIXED_VECTORS ldr
    b 3f
2:  add x2, x0, #RL_REGISTERS_PREDICATES
    ldr p0, [x2, #16, mul vl]
    wrffr p0.b
    SCALABLE_VECTORS ldr
3:  ldr x1, [x0, #RL_REGISTERS_FLAGS]
    msr nzcv, x1
    ldp x30, x1, [x0, #240]
    mov sp, x1
    mov x14, x0
    ldr x28, [x14, #RL_REGISTERS_TRAMPOLINE]
    PLAIN_REGISTERS ldp, ldr
    ldp x14, x15, [x14, #112]
    br x28
GLOBAL(rl_cpu_leave_end)
4:  b rl_dispatch_continue

.macro LOAD_CALL
    ldr x8, [x0]
    ldp x4, x5, [x0, #40]
    ldp x2, x3, [x0, #24]
    ldp x0, x1, [x0, #8]
.endm

/* The kernel restarts a call by stepping back onto it, so that too lands between these labels. */
GLOBAL(rl_cpu_call_system)
    ldrb w1, [x1]
    cbnz w1, rl_cpu_call_abandoned
    LOAD_CALL
    svc #0
GLOBAL(rl_cpu_call_made)
    ret
GLOBAL(rl_cpu_call_abandoned)
    mov x0, #RESTART
    ret

GLOBAL(rl_cpu_clone)
    LOAD_CALL
    svc #0
    cbz x0, 1f
    ret
1:  b rl_clone_begin

GLOBAL(rl_cpu_exit_thread)
    stlr wzr, [x1]
    mov x8, #SYS_exit
    svc #0

/* Takes every register from the frame at X0. Unwinders know a signal frame by the last two. */
GLOBAL(rl_cpu_return_through)
    mov sp, x0
GLOBAL(rl_cpu_signal_return)
    mov x8, #SYS_rt_sigreturn
    svc #0

GLOBAL(rl_cpu_copy)
1:  cmp x2, #8
    b.lo 2f
    ldr x3, [x1], #8
    str x3, [x0], #8
    sub x2, x2, #8
    b 1b
2:  cbz x2, 3f
    ldrb w3, [x1], #1
    strb w3, [x0], #1
    sub x2, x2, #1
    b 2b
3:  mov x0, #1
GLOBAL(rl_cpu_copied)
    ret

    .section .note.GNU-stack, "", @progbits

/* The crossings between translated code, the runtime and the kernel. cpu.h has their contracts. */
#include <sys/syscall.h>

#include "measure/instrument/runtime/scratch.h"
#include "registers.h"

#define RESTART -512
#define GLOBAL(name) .globl name; .hidden name; name:
#define SPILL(number) %gs:(RL_SCRATCH_SPILLS + 8 * number)

/* Every register but RAX, RSP and RDI, with its place in RlRegisters. */
#define OTHER_REGISTERS(do) \
    do(rcx, 1); do(rdx, 2); do(rbx, 3); do(rbp, 5); do(rsi, 6); do(r8, 8); do(r9, 9); do(r10, 10); \
    do(r11, 11); do(r12, 12); do(r13, 13); do(r14, 14); do(r15, 15)
#define SAVE(name, number) mov %name, 8 * number(%rdi)
#define LOAD(name, number) mov 8 * number(%rdi), %name

    .text

/* Where the quick table and failed landings lead, with the target in R11. */
GLOBAL(rl_cpu_missed)
    mov %r11, %gs:RL_SCRATCH_TARGET
    mov SPILL(1), %rcx
    mov SPILL(11), %r11
    movl $RL_EXIT_LOOKUP_VALUE, %gs:RL_SCRATCH_EXIT
GLOBAL(rl_cpu_enter)
    mov %rdi, %gs:RL_SCRATCH_SWITCH
    mov %gs:RL_SCRATCH_THREAD, %rdi
    SAVE(rax, 0)
    SAVE(rsp, 4)
    OTHER_REGISTERS(SAVE)
    mov %gs:RL_SCRATCH_SWITCH, %rax
    SAVE(rax, 7)
    mov RL_THREAD_STACK_TOP(%rdi), %rsp
    pushfq
    pop %rax
    mov %rax, RL_REGISTERS_FLAGS(%rdi)
    test $0x40400, %eax /* the alignment check and direction */
    jz 1f
    push $0x202
    popfq
    /* A jump, since a call that never returns would put the return predictor out of step. */
1:  push %rax
    jmp rl_dispatch

/* All that this needs stays in the thread until the last jump, so a signal can start it again. */
GLOBAL(rl_cpu_resume)
    mov RL_THREAD_STACK_TOP(%rdi), %rsp
    cmpl $0, RL_THREAD_ATTENTION(%rdi)
    jne 2f
    /* POPF is slow, and needed only for the direction, alignment and ID flags. */
    mov RL_REGISTERS_FLAGS(%rdi), %rax
    pushfq
    pop %rcx
    xor %eax, %ecx
    test $0x240400, %ecx
    jnz 3f
    mov %eax, %ecx
    shr $11, %ecx
    and $1, %ecx
    add $0x7f, %cl
    mov %al, %ah
    sahf
1:  OTHER_REGISTERS(LOAD)
    LOAD(rax, 0)
    LOAD(rsp, 4)
    LOAD(rdi, 7)
    jmp *%gs:RL_SCRATCH_RESUME
3:  push %rax
    popfq
    jmp 1b
GLOBAL(rl_cpu_resume_end)
2:  cld
    push %rax
    jmp rl_dispatch_continue

.macro LOAD_CALL
    mov 0(%rdi), %rax
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %r10
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov 8(%rdi), %rdi
.endm

/* The kernel restarts a call by stepping back onto it, so that too lands between these labels. */
GLOBAL(rl_cpu_call_system)
    cmpb $0, (%rsi)
    jne rl_cpu_call_abandoned
    LOAD_CALL
    syscall
GLOBAL(rl_cpu_call_made)
    ret
GLOBAL(rl_cpu_call_abandoned)
    mov $RESTART, %rax
    ret

GLOBAL(rl_cpu_clone)
    LOAD_CALL
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  call rl_clone_begin

GLOBAL(rl_cpu_exit_thread)
    movl $0, (%rsi)
    mov $SYS_exit, %eax
    syscall

GLOBAL(rl_cpu_signal_return)
    mov $SYS_rt_sigreturn, %eax
    syscall

GLOBAL(rl_cpu_copy)
    mov %rdx, %rcx
    mov $1, %eax
GLOBAL(rl_cpu_copying)
    rep movsb
GLOBAL(rl_cpu_copied)
    ret

/* A table of stores, 16 bytes apart, since no instruction takes a register's number at run time. */
.macro STORE_TABLE name, instruction, prefix, numbers:vararg
GLOBAL(\name)
    shl $4, %edi
    lea 1f(%rip), %rax
    add %rdi, %rax
    jmp *%rax
    .balign 16
1:
.irp number, \numbers
    \instruction %\prefix\number, (%rsi)
    ret
    .balign 16
.endr
.endm

#define EIGHT 0, 1, 2, 3, 4, 5, 6, 7
#define SIXTEEN EIGHT, 8, 9, 10, 11, 12, 13, 14, 15
#define THIRTY_TWO SIXTEEN, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
STORE_TABLE rl_cpu_store_mm, movq, mm, EIGHT
STORE_TABLE rl_cpu_store_xmm, movups, xmm, SIXTEEN
STORE_TABLE rl_cpu_store_ymm, vmovups, ymm, SIXTEEN
STORE_TABLE rl_cpu_store_zmm, vmovups, zmm, THIRTY_TWO
STORE_TABLE rl_cpu_store_mask_16, kmovw, k, EIGHT
STORE_TABLE rl_cpu_store_mask_64, kmovq, k, EIGHT

    .section .note.GNU-stack, "", @progbits

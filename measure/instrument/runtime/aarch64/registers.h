/* registers.h: AArch64's part of the types that cpu.h and operation.h build on.
 *
 * X28 holds the sheet's address in translated code, and the program's own X28 is a word of the
 * scratch. Of the rest, X0 to X15 may be borrowed, and X14 and X15 usually are. */
#pragma once

#define RL_MAX_VECTOR_BYTES 64

#define RL_REGISTERS_FLAGS 256
#define RL_REGISTERS_HAS_X28 272
#define RL_REGISTERS_TRAMPOLINE 288
#define RL_REGISTERS_SCALABLE 296
#define RL_REGISTERS_STATUS 304
#define RL_REGISTERS_VECTORS 320
#define RL_REGISTERS_PREDICATES 2368
#define RL_THREAD_STACK_TOP 2512
#define RL_THREAD_ATTENTION 2520

/* The scratch's last words. */
#define RL_SCRATCH_RESERVED 464        /* not 0 from a load-exclusive to its store */
#define RL_SCRATCH_RESERVED_VALUES 472 /* the one or two that it loaded */
#define RL_SCRATCH_QUICK 488           /* the quick table of each mode */
#define RL_SCRATCH_X28 504

#ifndef __ASSEMBLER__
#include <stdint.h>

enum {
    RL_X14 = 14,
    RL_X15 = 15,
    RL_X28 = 28,
    RL_FRAME_REGISTER = 29,
    RL_LINK_REGISTER = 30,
    RL_ZERO_REGISTER = 31, /* or the stack pointer, as the instruction has it */
    RL_REGISTER_COUNT = 32,
};

enum {
    RL_STACK_REGISTER = 31,
    RL_FIRST_ARGUMENT_REGISTER = 0,
    RL_RESULT_REGISTER = 0,
    RL_TARGET_REGISTER = RL_X15, /* holds the original address during an indirect transfer */
    RL_REPEAT_REGISTER = 0,      /* no instruction repeats */
    RL_TRANSFER_REGISTERS = 0,   /* a landing leaves none spilled */
    RL_SYSTEM_CALL_BYTES = 4,
    RL_MAX_INSTRUCTION_BYTES = 4,
};

/* Nothing that we add touches NZCV. What the plan tracks as flags are X0 to X7, one bit each:
 * a counter may overwrite those that are dead. */
enum { RL_ALL_FLAGS = 0xff };

enum { RL_VECTOR_COUNT = 32, RL_PREDICATE_COUNT = 17 }; /* FFR comes last */

/* A system call may clear all but the low 128 bits of the SVE state, and the runtime makes its
 * own. So here, unlike on x86-64, the vector registers are kept with the rest. */
typedef struct {
    uint64_t general[RL_REGISTER_COUNT];
    uint64_t flags, pc;

    uint64_t has_x28; /* the thread stands where the program has X28 back */
    uint64_t *scratch;
    uint64_t trampoline;

    uint64_t scalable_bytes; /* of each Z register; 0 if `vectors` has only the Q registers */
    uint64_t status, control;
    _Alignas(16) uint8_t vectors[RL_VECTOR_COUNT * RL_MAX_VECTOR_BYTES];
    uint8_t predicates[RL_PREDICATE_COUNT * RL_MAX_VECTOR_BYTES / 8];
} RlRegisters;

static inline uint64_t rl_return_address_at_entry(const RlRegisters *registers)
{
    return registers->general[RL_LINK_REGISTER];
}

/* What the kernel's signal frame says beyond the registers. */
typedef struct {
    uint64_t fault_address, syndrome;
} RlFault;

/* What the back end needs to copy or rewrite an instruction. */
typedef union {
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES];
    uint32_t word;
} RlEncoding;

/* Set once any SVE instruction has been translated. Until then the Q registers are all that
 * matters, and the kernel is spared the trap that follows each use of SVE after a system call. */
extern _Atomic uint32_t rl_scalable_state_in_use;

static inline unsigned rl_registers_vector_bytes(const RlRegisters *registers)
{
    return registers->scalable_bytes ? registers->scalable_bytes : 16;
}
#endif

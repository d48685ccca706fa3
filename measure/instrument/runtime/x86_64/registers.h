/* registers.h: x86-64's part of the types that cpu.h and operation.h build on. */
#pragma once

#define RL_REGISTERS_FLAGS 128
#define RL_THREAD_STACK_TOP 144
#define RL_THREAD_ATTENTION 152

#ifndef __ASSEMBLER__
#include <stdint.h>

enum { RL_RAX, RL_RCX, RL_RDX, RL_RBX, RL_RSP, RL_RBP, RL_RSI, RL_RDI };
enum { RL_R8 = 8, RL_R9, RL_R10, RL_R11, RL_REGISTER_COUNT = 16 };

enum {
    RL_STACK_REGISTER = RL_RSP,
    RL_FIRST_ARGUMENT_REGISTER = RL_RDI,
    RL_RESULT_REGISTER = RL_RAX,
    RL_TARGET_REGISTER = RL_R11, /* holds the original address during an indirect transfer */
    RL_REPEAT_REGISTER = RL_RCX,
    RL_TRANSFER_REGISTERS = 1 << RL_RCX | 1 << RL_R11, /* that a landing leaves spilled */
    RL_SYSTEM_CALL_BYTES = 2,
    RL_MAX_INSTRUCTION_BYTES = 15,
};

/* The six status flags, for liveness. */
enum { RL_CARRY_FLAG = 1, RL_ALL_FLAGS = 0x3f };

typedef struct {
    uint64_t general[RL_REGISTER_COUNT];
    uint64_t flags, pc;
} RlRegisters;

static inline uint64_t rl_return_address_at_entry(const RlRegisters *registers)
{
    return *(const uint64_t *)registers->general[RL_RSP];
}

/* What the kernel's signal frame says beyond the registers. */
typedef struct {
    uint64_t context_flags, segments, error_code, trap_number, fault_address;
    uint32_t state_description[12];
} RlFault;

/* What the back end needs to copy or rewrite an instruction. */
typedef struct {
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES];
    uint8_t modrm_at;   /* 0 if it has none */
    uint8_t relative;   /* its memory operand is relative to the instruction pointer */
    uint8_t extensions; /* the X and B bits of its prefix, placed as in REX */
    uint8_t is_lea, is_vex, in_thread_segment, narrow_addresses;
    uint8_t branch_kind;
    uint16_t released_bytes; /* by a return */
    uint64_t relative_target;
} RlEncoding;
#endif

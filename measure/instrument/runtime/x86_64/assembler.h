/* assembler.h: the few instructions that we add to x86-64 code, written through the emitter. */
#pragma once

#include "measure/instrument/runtime/emitter.h"
#include "measure/instrument/runtime/operation.h"
#include "measure/instrument/runtime/scratch.h"

/* Beyond the sixteen conditions. */
enum { RL_BRANCH_COUNTING = 16, RL_BRANCH_TRANSACTION, RL_ALWAYS };
enum { RL_IF_BELOW = 2, RL_IF_ZERO = 4, RL_IF_NOT_ZERO = 5 };

/* Opcodes that take a register and a register or memory operand. */
typedef enum {
    RL_ADD_TO_MEMORY = 0x01,
    RL_AND = 0x23,
    RL_SUBTRACT = 0x2b,
    RL_COMPARE = 0x3b,
    RL_COMPARE_BYTE_IMMEDIATE = 0x80,
    RL_WITH_IMMEDIATE = 0x81,
    RL_STORE = 0x89,
    RL_LOAD = 0x8b,
    RL_LEA = 0x8d,
    RL_STORE_IMMEDIATE = 0xc7,
    RL_TEST_IMMEDIATE = 0xf7,
    RL_UNARY = 0xff,
    RL_ZERO_EXTEND_WORD = 0x0fb7,
    RL_COUNT_BITS = 0xf30fb8,
} RlOpcode;

/* What stands in the register field to complete RL_WITH_IMMEDIATE and RL_UNARY. */
enum {
    RL_DO_OR = 1,
    RL_DO_AND = 4,
    RL_DO_COMPARE = 7,
    RL_DO_INCREMENT = 0,
    RL_DO_JUMP = 4,
    RL_DO_PUSH = 6
};

typedef struct {
    bool is_register, in_sheet;
    int8_t base, index;
    uint8_t scale;
    int32_t displacement;
} RlPlace;

static inline RlPlace rl_in_register(int number)
{
    return (RlPlace){.is_register = true, .base = number, .index = RL_NO_REGISTER};
}

static inline RlPlace rl_in_memory(int base, int32_t displacement)
{
    return (RlPlace){.base = base, .index = RL_NO_REGISTER, .displacement = displacement};
}

static inline RlPlace rl_in_sheet(uint32_t offset)
{
    return (RlPlace){
        .in_sheet = true, .base = RL_NO_REGISTER, .index = RL_NO_REGISTER, .displacement = offset};
}

static inline RlPlace rl_in_counter(uint32_t counter)
{
    return rl_in_sheet(offsetof(RlSheet, counters) + counter * sizeof(uint64_t));
}

static inline bool rl_fits_32(int64_t value)
{
    return value == (int32_t)value;
}

/* Encodes into `bytes` and returns the length. `bits` is 32 or 64. */
size_t rl_encode(uint8_t *bytes, RlOpcode opcode, int bits, int operand, RlPlace place);

void rl_assemble(RlOpcode opcode, int bits, int operand, RlPlace place);
void rl_assemble_immediate(RlOpcode opcode, int bits, int operand, RlPlace place, uint32_t value);
void rl_assemble_constant(int destination, uint64_t value);
void rl_assemble_padding(size_t bytes);
/* A jump on a condition, or RL_ALWAYS. Returns its site. */
uint32_t rl_assemble_jump(int condition);

/* Saves a register in the scratch, so that we can use it. Does nothing if it is there already. */
void rl_spill(int number);
/* Spills one that is not in `avoided` and not spilled yet, and returns it. */
int rl_borrow(uint32_t avoided);
void rl_restore(int number);

/* A register for a few instructions: one that is spilled anyway, if there is one. */
typedef struct {
    int number;
    bool spilled_for_it;
} RlLoan;

RlLoan rl_take_loan(uint32_t avoided);
void rl_end_loan(RlLoan loan);

/* Both do nothing unless some flag is live. */
void rl_save_flags(uint8_t live);
void rl_restore_flags(uint8_t live);

/* Calls the runtime, which comes back at `code`; 0 means straight after the call. */
void rl_assemble_runtime_call(RlExit reason, uint32_t index, uint32_t code);

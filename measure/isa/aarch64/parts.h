/* parts.h: the parts of rl_instruction_describe. Each adds to what starts out empty. */
#pragma once

#include "measure/isa/aarch64/decoded.h"

void rl_describe_arithmetic(uint32_t word, int vector_bytes, RlInstruction *instruction);
void rl_describe_access(uint32_t word, uint64_t address, RlInstruction *instruction,
                        RlAccess *access);
void rl_describe_sve_access(uint32_t word, int vector_bytes, RlInstruction *instruction,
                            RlAccess *access);

/* Bits `high` down to `low`, as the manual numbers them. */
static inline int rl_field(uint32_t word, int high, int low)
{
    return word >> low & ((1U << (high - low + 1)) - 1);
}

static inline int rl_bit(uint32_t word, int place)
{
    return word >> place & 1;
}

static inline int64_t rl_signed_field(uint32_t word, int high, int low)
{
    return rl_field(word, high, low) - ((int64_t)rl_bit(word, high) << (high - low + 1));
}

/* A general register in a place where 31 is the zero register. */
static inline int rl_register_or_none(uint32_t word, int low)
{
    int number = rl_field(word, low + 4, low);

    return number == 31 ? RL_NO_ADDRESS_REGISTER : number;
}

static inline void rl_set_predicate(uint32_t word, int vector_bytes, int lane_bytes,
                                    RlInstruction *instruction)
{
    instruction->units = RL_UNITS_MASK;
    instruction->mask_register = rl_field(word, 12, 10);
    instruction->lanes = vector_bytes / lane_bytes;
    instruction->lane_bytes = lane_bytes;
}

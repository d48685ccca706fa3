/* fields.h: the parts of an instruction word. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Where register numbers start. */
enum { RL_FIELD_D = 0, RL_FIELD_N = 5, RL_FIELD_A = 10, RL_FIELD_M = 16 };

static inline bool rl_word_is(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

static inline uint32_t rl_word_bits(uint32_t word, int low, int count)
{
    return word >> low & ((1U << count) - 1);
}

static inline int32_t rl_word_signed(uint32_t word, int low, int count)
{
    return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

static inline int rl_word_register(uint32_t word, int field)
{
    return rl_word_bits(word, field, 5);
}

static inline uint32_t rl_word_with(uint32_t word, int low, int count, uint32_t value)
{
    uint32_t mask = ((1U << count) - 1) << low;

    return (word & ~mask) | (value << low & mask);
}

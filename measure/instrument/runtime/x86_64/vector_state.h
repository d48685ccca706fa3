/* vector_state.h: the registers as the kernel and XSAVE lay them out. */
#pragma once

#include <sys/ucontext.h>

#include "registers.h"

enum {
    RL_FIXED_FLAGS = 0x202,
    RL_DIRECTION_FLAG = 0x400,
    RL_RESUME_FLAG = 0x10000,
    /* x87, SSE, AVX and AVX-512: all that the C library may touch. */
    RL_VECTOR_FEATURES = 0xe7,
    RL_VECTOR_STATE_BYTES = 4096,
};

/* `area` is aligned to 64 bytes, and its header starts zeroed. */
static inline void rl_vector_state_save(void *area, uint64_t features)
{
    __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(features), "d"(features >> 32) : "memory");
}

static inline void rl_vector_state_load(const void *area, uint64_t features)
{
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(features), "d"(features >> 32) : "memory");
}

/* As a new program or a signal handler finds it. */
void rl_vector_state_reset(void);

void rl_registers_from_context(RlRegisters *registers, const mcontext_t *context);

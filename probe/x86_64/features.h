/* features.h: the x86-64 extensions that kernels use beyond SSE2, decoded apart from reading. */
#pragma once

#include "probe/backend.h"

enum {
    RL_X86_AVX = 1 << 0,
    RL_X86_FMA = 1 << 1,
    RL_X86_AVX2 = 1 << 2,
    RL_X86_AVX512 = 1 << 3,
    RL_X86_AVX512_BF16 = 1 << 4,
    RL_X86_AVX512_FP16 = 1 << 5,
    RL_X86_AMX_BF16 = 1 << 6,
};

typedef struct {
    uint32_t leaf1_ecx, leaf7_ebx, leaf7_edx, leaf7_1_eax;
    uint64_t xcr0; /* the registers that the system saves */
} RlCpuid;

RlFeatures rl_x86_decode_features(RlCpuid cpuid);

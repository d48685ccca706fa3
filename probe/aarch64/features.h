/* features.h: what kernels depend on in an AArch64 CPU beyond NEON, decoded apart from reading. */
#pragma once

#include "probe/backend.h"

enum {
    RL_ARM_FP16 = 1 << 0, /* scalar and NEON; SVE always has it */
    RL_ARM_BF16 = 1 << 1,
    RL_ARM_SVE_BF16 = 1 << 2,
};

/* `sve_bits` is 0 without SVE. */
RlFeatures rl_arm_features(RlFeatures extensions, int sve_bits, int line_bytes);
int rl_arm_sve_bits(RlFeatures features);

typedef struct {
    uint64_t hwcap, hwcap2;
    int sve_bytes;
    uint64_t cache_type; /* CTR_EL0 */
} RlArmReport;

RlFeatures rl_arm_decode_features(RlArmReport report);

/* From the MIDR_EL1 of the first and the last CPU, which are 0 where unknown. The caller frees it.
 */
char *rl_arm_cpu_name(uint32_t first, uint32_t last);

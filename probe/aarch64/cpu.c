#include <sys/auxv.h>
#include <sys/prctl.h>

#include "probe/aarch64/features.h"

/* Above the extensions, RlFeatures holds two sizes in bytes. */
enum { SVE_SHIFT = 8, LINE_SHIFT = 20, SIZE_MASK = 0xfff };

RlFeatures rl_arm_features(RlFeatures extensions, int sve_bits, int line_bytes)
{
    return extensions | sve_bits / 8 << SVE_SHIFT | line_bytes << LINE_SHIFT;
}

int rl_arm_sve_bits(RlFeatures features)
{
    return 8 * (features >> SVE_SHIFT & SIZE_MASK);
}

RlFeatures rl_arm_decode_features(RlArmReport report)
{
    bool fp16 = (report.hwcap & HWCAP_FPHP) && (report.hwcap & HWCAP_ASIMDHP);
    bool sve = report.hwcap & HWCAP_SVE;
    /* DminLine, which is the logarithm of a count of words. */
    int line_bytes = 4 << (report.cache_type >> 16 & 0xf);

    return rl_arm_features((fp16 ? RL_ARM_FP16 : 0) |
                               (report.hwcap2 & HWCAP2_BF16 ? RL_ARM_BF16 : 0) |
                               (sve && (report.hwcap2 & HWCAP2_SVEBF16) ? RL_ARM_SVE_BF16 : 0),
                           sve ? 8 * report.sve_bytes : 0, CLAMP(line_bytes, 64, 256));
}

/* The vector length is this thread's, which new threads and children inherit. */
RlFeatures rl_backend_features(void)
{
    int length = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
    RlArmReport report = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2),
                          MAX(0, length) & PR_SVE_VL_LEN_MASK};

    __asm__ volatile("mrs %0, ctr_el0" : "=r"(report.cache_type));
    return rl_arm_decode_features(report);
}

RlFeatures rl_backend_enable(RlFeatures features)
{
    return features;
}

/* No register tells. Arm's cluster and mesh caches are filled mostly by evictions. */
bool rl_backend_l3_is_victim(void)
{
    return true;
}

void rl_backend_relax(void)
{
    __asm__ volatile("yield");
}

/* NEON moves as much as the shortest SVE, and has pairs. It also serves the lengths that divide no
 * line, which only emulators have. */
RlMemoryUnit rl_backend_memory_unit(RlFeatures features)
{
    int bits = rl_arm_sve_bits(features);

    return (RlMemoryUnit){bits > 128 && (bits & (bits - 1)) == 0 ? bits : 128, 128,
                          features >> LINE_SHIFT & SIZE_MASK};
}

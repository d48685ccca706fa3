/* The arithmetic units of an x86-64 CPU. */
#include "probe/compute_choices.h"
#include "probe/x86_64/features.h"

enum { TILE_BITS = 8192 };

/* Narrow before wide, because wide instructions can leave the clock lowered for a while. */
static const struct {
    RlPrecision precision;
    const char *isa;
    int width_bits;
    RlFeatures needs;
} units[] = {
    {RL_FP80, "scalar", 0, 0},
    {RL_FP64, "scalar", 0, 0},
    {RL_FP32, "scalar", 0, 0},
    {RL_FP16, "scalar", 0, RL_X86_AVX512_FP16},
    {RL_FP64, "sse", 128, 0},
    {RL_FP32, "sse", 128, 0},
    {RL_FP16, "avx512", 128, RL_X86_AVX512_FP16},
    {RL_BF16, "avx512", 128, RL_X86_AVX512_BF16},
    {RL_FP64, "avx2", 256, RL_X86_AVX},
    {RL_FP32, "avx2", 256, RL_X86_AVX},
    {RL_FP16, "avx512", 256, RL_X86_AVX512_FP16},
    {RL_BF16, "avx512", 256, RL_X86_AVX512_BF16},
    {RL_FP64, "avx512", 512, RL_X86_AVX512},
    {RL_FP32, "avx512", 512, RL_X86_AVX512},
    {RL_FP16, "avx512", 512, RL_X86_AVX512_FP16},
    {RL_BF16, "avx512", 512, RL_X86_AVX512_BF16},
    {RL_BF16, "amx", TILE_BITS, RL_X86_AMX_BF16},
};

static void add_unit(GArray *kernels, RlComputeUnit unit, RlFeatures features)
{
    bool x87 = unit.precision == RL_FP80;
    bool evex = unit.width_bits == 512 || unit.precision == RL_FP16 || unit.precision == RL_BF16;

    unit.accumulators = x87 ? 7 : unit.width_bits == TILE_BITS ? 6 : evex ? 30 : 14;
    unit.three_operands = !x87 && (features & RL_X86_AVX);
    unit.has_fma = !x87 && (features & RL_X86_FMA);
    unit.has_divider = !x87;
    unit.dot_forms = 1;
    rl_compute_choices_append(kernels, unit);
}

GArray *rl_backend_compute_kernels(RlFeatures features)
{
    GArray *kernels = g_array_new(FALSE, FALSE, sizeof(RlComputeKernel));

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        RlComputeUnit unit = {units[i].precision, units[i].isa, units[i].width_bits};

        if (units[i].needs & ~features)
            continue;
        if (units[i].needs == RL_X86_AVX && !(features & RL_X86_AVX2))
            unit.isa = "avx";
        add_unit(kernels, unit, features);
    }
    return kernels;
}

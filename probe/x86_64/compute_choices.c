/* The arithmetic loops worth trying on an x86-64 CPU. */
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

static void add_kernel(GArray *kernels, RlComputeKernel kernel, int leading_chains, int add_chains)
{
    kernel.leading_chains = leading_chains;
    kernel.add_chains = add_chains;
    g_array_append_val(kernels, kernel);
}

static RlComputeKernel with_group(RlComputeKernel kernel, const char *name, RlOp op, int leading,
                                  int adds)
{
    kernel.name = name;
    kernel.op = op;
    kernel.leading = leading;
    kernel.adds = adds;
    return kernel;
}

/* CPUs have from one adder for two multipliers to as many of each, on shared or separate pipes.
 * How well they keep all of those busy depends on the length of the runs. */
static void add_mixes(GArray *kernels, RlComputeKernel unit, const char *name, RlOp op,
                      int accumulators, bool three_operands)
{
    static const int ratios[][2] = {{4, 4}, {1, 1}, {3, 3}, {6, 6}, {2, 1}, {1, 2}};

    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++) {
        RlComputeKernel mix = with_group(unit, name, op, ratios[i][0], ratios[i][1]);
        /* Multiplying takes 4 cycles where adding takes 3. */
        int leading = (accumulators * 4 * mix.leading + 2) / (4 * mix.leading + 3 * mix.adds);

        if (op == RL_OP_FMA && mix.adds > mix.leading)
            continue;
        add_kernel(kernels, mix, leading, accumulators - leading);
        if (three_operands) {
            add_kernel(kernels, mix, accumulators - 2, 0);
            add_kernel(kernels, mix, 10, 0);
        }
    }
}

/* A divider can lose cycles when too much waits for it, or by chance. */
static void add_divider(GArray *kernels, RlComputeKernel kernel)
{
    static const int chains[] = {6, 12, 4, 3, 5};

    for (size_t i = 0; i < G_N_ELEMENTS(chains); i++)
        add_kernel(kernels, kernel, chains[i], 0);
}

static void add_unit(GArray *kernels, RlComputeKernel unit, RlFeatures features)
{
    bool x87 = unit.precision == RL_FP80;
    bool three_operands = !x87 && (features & RL_X86_AVX);
    bool evex = unit.width_bits == 512 || unit.precision == RL_FP16 || unit.precision == RL_BF16;
    int accumulators = x87 ? 7 : unit.width_bits == TILE_BITS ? 6 : evex ? 30 : 14;
    int fewer = accumulators > 14 ? 16 : accumulators - 2;

    if (unit.precision == RL_BF16) {
        add_kernel(kernels, with_group(unit, "dot", RL_OP_FMA, 1, 0), accumulators, 0);
        add_kernel(kernels, with_group(unit, "dot", RL_OP_FMA, 1, 0), fewer, 0);
        return;
    }
    add_kernel(kernels, with_group(unit, "add", RL_OP_ADD, 1, 0), accumulators, 0);
    add_kernel(kernels, with_group(unit, "add", RL_OP_ADD, 1, 0), fewer, 0);
    add_kernel(kernels, with_group(unit, "mul", RL_OP_MUL, 1, 0), accumulators, 0);
    add_mixes(kernels, unit, "mul+add", RL_OP_MUL, accumulators, three_operands);
    if (x87)
        return;
    if (features & RL_X86_FMA) {
        add_kernel(kernels, with_group(unit, "fma", RL_OP_FMA, 1, 0), accumulators, 0);
        add_kernel(kernels, with_group(unit, "fma", RL_OP_FMA, 1, 0), fewer, 0);
        add_mixes(kernels, unit, "fma+add", RL_OP_FMA, accumulators, three_operands);
    }
    add_divider(kernels, with_group(unit, "div", RL_OP_DIV, 1, 0));
    add_divider(kernels, with_group(unit, "sqrt", RL_OP_SQRT, 1, 0));
}

GArray *rl_backend_compute_kernels(RlFeatures features)
{
    GArray *kernels = g_array_new(FALSE, FALSE, sizeof(RlComputeKernel));

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        RlComputeKernel unit = {units[i].precision, units[i].isa, units[i].width_bits};

        if (units[i].needs & ~features)
            continue;
        if (units[i].needs == RL_X86_AVX && !(features & RL_X86_AVX2))
            unit.isa = "avx";
        add_unit(kernels, unit, features);
    }
    return kernels;
}

#include "probe/compute_choices.h"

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

void rl_compute_choices_append(GArray *kernels, RlComputeUnit unit)
{
    RlComputeKernel base = {unit.precision, unit.isa, unit.width_bits};
    int most = unit.accumulators;
    int fewer = most > 14 ? 16 : most - 2;

    if (unit.precision == RL_BF16) {
        for (; base.form < unit.dot_forms; base.form++) {
            add_kernel(kernels, with_group(base, "dot", RL_OP_FMA, 1, 0), most, 0);
            add_kernel(kernels, with_group(base, "dot", RL_OP_FMA, 1, 0), fewer, 0);
        }
        return;
    }
    add_kernel(kernels, with_group(base, "add", RL_OP_ADD, 1, 0), most, 0);
    add_kernel(kernels, with_group(base, "add", RL_OP_ADD, 1, 0), fewer, 0);
    add_kernel(kernels, with_group(base, "mul", RL_OP_MUL, 1, 0), most, 0);
    add_mixes(kernels, base, "mul+add", RL_OP_MUL, most, unit.three_operands);
    if (unit.has_fma) {
        add_kernel(kernels, with_group(base, "fma", RL_OP_FMA, 1, 0), most, 0);
        add_kernel(kernels, with_group(base, "fma", RL_OP_FMA, 1, 0), fewer, 0);
        add_mixes(kernels, base, "fma+add", RL_OP_FMA, most, unit.three_operands);
    }
    if (unit.has_divider) {
        add_divider(kernels, with_group(base, "div", RL_OP_DIV, 1, 0));
        add_divider(kernels, with_group(base, "sqrt", RL_OP_SQRT, 1, 0));
    }
}

#include "measure/counters/neighbourhood.h"

#include <math.h>
#include <string.h>

enum { REACH = 64 }; /* instructions to each side */
#define LEAST_EXPLAINED 0.9

RlListing rl_listing_decode(const RlModule *module, const GArray *steps)
{
    RlListing code = {(const RlStep *)steps->data, g_new0(RlInstruction, steps->len),
                      (int)steps->len};

    for (int i = 0; i < code.count; i++) {
        size_t available;
        const uint8_t *bytes = rl_module_bytes(module, code.steps[i].address, &available);

        if (!bytes ||
            !rl_instruction_decode(bytes, available, code.steps[i].address, &code.instructions[i]))
            code.instructions[i] = (RlInstruction){0};
    }
    return code;
}

void rl_listing_clear(RlListing *code)
{
    g_free(code->instructions);
}

typedef struct {
    int first, last;
} Range;

static Range near(const RlListing *code, int step)
{
    return (Range){MAX(step - REACH, 0), MIN(step + REACH, code->count - 1)};
}

/* A loop that jumps back to its middle leaves out the code before that point. */
static Range basic_block(const RlListing *code, int step)
{
    Range limit = near(code, step), block = {step, step};

    while (block.last < limit.last && code->steps[block.last].flow == RL_FLOW_NEXT)
        block.last++;
    while (block.first > limit.first && code->steps[block.first - 1].flow == RL_FLOW_NEXT &&
           code->steps[block.first].address != code->steps[block.last].target)
        block.first--;
    return block;
}

/* As the hardware counts: with every lane active. */
static int all_lane_flops(const RlInstruction *instruction, int part)
{
    RlAmount flops = instruction->arithmetic[part].flops;

    return flops.each + flops.per_unit * instruction->lanes;
}

static int covered_flops(const RlInstruction *instruction, const RlFormula *formula, int part)
{
    return rl_formula_covers(formula, instruction->precision, instruction->width_bits)
               ? all_lane_flops(instruction, part)
               : 0;
}

void rl_mix_shares_add(GArray *shares, RlMixShare share)
{
    for (guint i = 0; i < shares->len; i++) {
        RlMixShare *known = &g_array_index(shares, RlMixShare, i);

        if (known->precision == share.precision && known->op == share.op &&
            known->width_bits == share.width_bits) {
            known->flops += share.flops;
            return;
        }
    }
    g_array_append_val(shares, share);
}

static bool spread_over(const RlListing *code, Range range, const RlFormula *formula, double flops,
                        GArray *shares)
{
    int total = 0;

    for (int i = range.first; i <= range.last; i++)
        for (int part = 0; part < 2; part++)
            total += covered_flops(&code->instructions[i], formula, part);
    for (int i = range.first; total && i <= range.last; i++) {
        const RlInstruction *instruction = &code->instructions[i];

        for (int part = 0; part < 2; part++) {
            int own = covered_flops(instruction, formula, part);

            if (own)
                rl_mix_shares_add(
                    shares, (RlMixShare){instruction->precision, instruction->arithmetic[part].op,
                                         instruction->width_bits, flops * own / total});
        }
    }
    return total > 0;
}

void rl_listing_spread_flops(const RlListing *code, int step, const RlFormula *formula,
                             double flops, GArray *shares)
{
    if (!spread_over(code, basic_block(code, step), formula, flops, shares))
        spread_over(code, near(code, step), formula, flops, shares);
}

RlMiscount rl_listing_miscounts(const RlListing *code, int step)
{
    Range block = basic_block(code, step);
    RlMiscount found = 0;

    for (int i = block.first; i <= block.last; i++) {
        const RlInstruction *instruction = &code->instructions[i];

        if (instruction->arithmetic[0].flops.per_unit)
            found |= RL_MISCOUNT_MASKED;
        if (instruction->precision == RL_FP80 && all_lane_flops(instruction, 0))
            found |= RL_MISCOUNT_X87;
    }
    return found;
}

void rl_mix_shares_apply(const GArray *shares, RlScope *scope)
{
    const char *note = "from the instructions around the samples";
    RlScope counted = *scope;
    double explained = 0, so_far = 0;
    bool split = false;

    for (guint i = 0; i < shares->len; i++)
        explained += g_array_index(shares, RlMixShare, i).flops;
    if (counted.flops.value == 0 || explained < LEAST_EXPLAINED * (double)counted.flops.value)
        return;

    rl_scope_start_mix(scope, RL_ORIGIN_ESTIMATED);
    for (guint i = 0; i < shares->len; i++) {
        RlMixShare share = g_array_index(shares, RlMixShare, i);

        /* Rounding the running sum makes the parts add up to the whole. */
        so_far += share.flops;
        int64_t flops =
            llroundl((long double)counted.flops.value * (so_far / explained)) - scope->flops.value;
        if (flops)
            rl_scope_add_mix(
                scope, (RlMixEntry){share.precision, share.op, share.width_bits, flops, flops});
    }
    scope->flops = counted.flops;
    for (int op = 0; op < RL_OP_COUNT; op++)
        scope->flops_by_op[op].note = note;
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        scope->flops_by_precision[precision].note = note;
        split |= RL_KNOWN(counted.flops_by_precision[precision]);
    }
    scope->flops_by_precision[RL_FP80] = counted.flops_by_precision[RL_FP80];
    if (split)
        memcpy(scope->flops_by_precision, counted.flops_by_precision,
               sizeof counted.flops_by_precision);
}

/* Advice on the instruction mix. */
#include <string.h>

#include "model/advice/case.h"
#include "model/units.h"

/* Rewrites an entry of the mix, and says whether it did. */
typedef bool (*Rewrite)(RlMixEntry *entry, const RlCeilings *ceilings);

typedef struct {
    double flop_share; /* of the FLOPs, those that were rewritten */
    double saving;
} Effect;

static Effect try_rewrite(const RlCase *it, Rewrite rewrite, bool widens_accesses)
{
    g_autoptr(GArray) mix = g_array_copy(it->scope->mix);
    RlScope changed = *it->scope;
    double flops = 0;

    for (guint i = 0; i < mix->len; i++) {
        RlMixEntry *entry = &g_array_index(mix, RlMixEntry, i);

        if (rewrite(entry, it->ceilings))
            flops += (double)entry->flops;
    }
    changed.mix = mix;
    if (widens_accesses)
        changed.accesses = (RlCount){0};
    return (Effect){flops / (double)changed.flops.value, rl_case_saving_as(it, &changed)};
}

static bool to_widest(RlMixEntry *entry, const RlCeilings *ceilings)
{
    int widest = rl_ceilings_widest_bits(ceilings, entry->precision);
    bool narrower = entry->width_bits < widest;

    entry->width_bits = MAX(entry->width_bits, widest);
    return narrower;
}

static bool vectorise(RlMixEntry *entry, const RlCeilings *ceilings)
{
    return entry->width_bits == 0 && to_widest(entry, ceilings);
}

static bool widen(RlMixEntry *entry, const RlCeilings *ceilings)
{
    return entry->width_bits > 0 && to_widest(entry, ceilings);
}

static bool fill_lanes(RlMixEntry *entry, G_GNUC_UNUSED const RlCeilings *ceilings)
{
    entry->unmasked_flops = entry->flops;
    return true;
}

static bool multiply_instead(RlMixEntry *entry, G_GNUC_UNUSED const RlCeilings *ceilings)
{
    if (entry->op != RL_OP_DIV && entry->op != RL_OP_SQRT)
        return false;
    entry->op = RL_OP_MUL;
    return true;
}

static bool is_in_libm(const RlScope *scope)
{
    return scope->module && (strstr(scope->module, "/libm.so") || strstr(scope->module, "/libm-"));
}

static void check_widths(RlCase *it)
{
    int widest = rl_ceilings_widest_bits(it->ceilings, it->verdict.precision);
    Effect effect = try_rewrite(it, vectorise, true);

    if (effect.flop_share >= 0.5)
        rl_case_advise(
            it, RL_ADVICE_VECTORISE, effect.saving,
            is_in_libm(it->scope)
                ? "call it from a vectorised loop, so that a vector maths library does the "
                  "work: -O3 -march=native -ffast-math uses libmvec"
                : "compile with -O3 -march=native; if it stays scalar, -fopt-info-vec-missed "
                  "says why, and restrict or '#pragma omp simd' often helps",
            "%s of its FLOPs are scalar, and this machine has %d-bit vectors",
            rl_units_percent(effect.flop_share).text, widest);
    effect = try_rewrite(it, widen, true);
    if (effect.flop_share >= 0.5)
        rl_case_advise(it, RL_ADVICE_WIDEN, effect.saving,
                       widest > 256 ? "compile with -march=native -mprefer-vector-width=512"
                                    : "compile with -march=native",
                       "%s of its FLOPs use vectors narrower than this machine's %d bits",
                       rl_units_percent(effect.flop_share).text, widest);
}

static RlMixEntry *find_adds(GArray *mix, const RlMixEntry *like)
{
    for (guint i = 0; i < mix->len; i++) {
        RlMixEntry *entry = &g_array_index(mix, RlMixEntry, i);

        if (entry->op == RL_OP_ADD && entry->precision == like->precision &&
            entry->width_bits == like->width_bits)
            return entry;
    }
    return NULL;
}

static void check_fusing(RlCase *it)
{
    double flops = (double)it->scope->flops.value, fused = 0;

    /* Code that has some FMAs was compiled with them, and what is left cannot be fused. */
    if (!rl_ceilings_have_fma(it->ceilings, it->verdict.precision) ||
        (double)it->scope->flops_by_op[RL_OP_FMA].value > 0.05 * flops)
        return;

    g_autoptr(GArray) mix = g_array_copy(it->scope->mix);
    for (guint i = 0; i < it->scope->mix->len; i++) {
        RlMixEntry *multiplies = &g_array_index(mix, RlMixEntry, i);
        RlMixEntry *adds = find_adds(mix, multiplies);

        if (multiplies->op != RL_OP_MUL || !adds || adds->precision == RL_FP80)
            continue;
        int64_t pairs = MIN(MIN(adds->flops, multiplies->flops), INT64_MAX / 2);
        RlMixEntry fmas = {adds->precision, RL_OP_FMA, adds->width_bits, 2 * pairs, 2 * pairs};

        adds->unmasked_flops = adds->flops -= pairs;
        multiplies->unmasked_flops = multiplies->flops -= pairs;
        fused += (double)fmas.flops;
        g_array_append_val(mix, fmas);
    }

    RlScope changed = *it->scope;
    changed.mix = mix;
    double saving = rl_case_saving_as(it, &changed);
    /* Where adders and multipliers are apart, fusing adds no throughput, but shortens chains. */
    if (it->verdict.bound == RL_BOUND_COMPUTE && it->needs.compute > 0 &&
        !rl_case_advised(it, RL_ADVICE_AVOID_DIVIDES))
        saving = fmax(saving, (1 - it->verdict.share) * fused / flops / 2);
    if (fused >= 0.3 * flops)
        rl_case_advise(
            it, RL_ADVICE_FUSE, saving, "compile with -march=native -ffp-contract=fast",
            "%s of its FLOPs are separate multiplies and adds that could pair up as FMAs",
            rl_units_percent(fused / flops).text);
}

void rl_check_instructions(RlCase *it)
{
    if (!it->scope->mix || it->needs.compute == 0 ||
        it->verdict.share < RL_LEAST_ARITHMETIC_SHARE ||
        it->verdict.compute.share < RL_LEAST_ARITHMETIC_SHARE / 2)
        return;
    check_widths(it);

    double utilisation = rl_scope_lane_utilisation(it->scope);
    if (utilisation < 1)
        rl_case_advise(
            it, RL_ADVICE_FILL_LANES, try_rewrite(it, fill_lanes, false).saving,
            "sort or compact the data so that a vector's lanes take the same branch, or make "
            "short inner loops longer",
            "only %s of its vector lanes are active", rl_units_percent(utilisation).text);

    Effect effect = try_rewrite(it, multiply_instead, false);
    if (effect.flop_share > 0)
        rl_case_advise(
            it, RL_ADVICE_AVOID_DIVIDES, effect.saving,
            "multiply by a reciprocal that is worked out once, merge divides, or compare "
            "squares instead of roots",
            "divides and square roots are %s of its FLOPs, and set its compute ceiling",
            rl_units_percent(effect.flop_share).text);
    check_fusing(it);
}

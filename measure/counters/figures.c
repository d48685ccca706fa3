#include "measure/counters/figures.h"

#include <math.h>

RlCount rl_figures_count(RlOrigin origin, long double value, double uncertainty, const char *note)
{
    if (!(value < (long double)INT64_MAX))
        return (RlCount){.note = "the reading is too large to be true"};
    return (RlCount){origin, llroundl(fmaxl(value, 0)), uncertainty, note};
}

typedef struct {
    RlCount count;
    bool started;
} Sum;

static void add(Sum *sum, RlCount term)
{
    RlCount so_far = sum->count;

    if (!sum->started || (RL_KNOWN(so_far) && !RL_KNOWN(term)))
        sum->count = term;
    else if (RL_KNOWN(so_far))
        sum->count = rl_figures_count(
            MAX(so_far.origin, term.origin), (long double)so_far.value + term.value,
            hypot(so_far.uncertainty, term.uncertainty),
            term.note && (!so_far.note || term.value > so_far.value) ? term.note : so_far.note);
    sum->started = true;
}

RlCount rl_figures_total(const GArray *formulas, const RlCount *values, RlQuantity quantity)
{
    Sum total = {0};

    for (guint i = 0; i < formulas->len; i++)
        if (g_array_index(formulas, RlFormula, i).quantity == quantity)
            add(&total, values[i]);
    return total.count;
}

void rl_figures_set_flops(const GArray *formulas, const RlCount *values, RlScope *scope)
{
    RlCount split = rl_figures_total(formulas, values, RL_QUANTITY_SPLIT_FLOPS);
    RlCount together = rl_figures_total(formulas, values, RL_QUANTITY_FLOPS);
    Sum sums[RL_PRECISION_COUNT] = {0};

    scope->flops = RL_KNOWN(split) || (split.note && !RL_KNOWN(together)) ? split : together;
    for (guint i = 0; i < formulas->len; i++) {
        const RlFormula *formula = &g_array_index(formulas, RlFormula, i);

        if (formula->quantity == RL_QUANTITY_SPLIT_FLOPS)
            add(&sums[formula->precision], values[i]);
    }
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        scope->flops_by_precision[precision] =
            sums[precision].started ? sums[precision].count
                                    : (RlCount){.note = "no event counts this precision apart"};
    for (int op = 0; op < RL_OP_COUNT; op++)
        scope->flops_by_op[op] = (RlCount){.note = "no event counts this operation apart"};
}

void rl_figures_set_bytes(const GArray *formulas, const RlCount *values, RlQuantity quantity,
                          RlScope *scope)
{
    RlLevel level = rl_quantities[quantity].level;
    RlCount *bytes = &scope->bytes[level];
    RlSide sides = 0;

    *bytes = rl_figures_total(formulas, values, quantity);
    scope->written_bytes[level] = (RlCount){.note = "no event counts write-backs apart"};
    scope->allocated_bytes[level] = (RlCount){.note = "no event counts write-allocate apart"};
    for (guint i = 0; i < formulas->len; i++) {
        const RlFormula *formula = &g_array_index(formulas, RlFormula, i);

        if (formula->quantity != quantity)
            continue;
        sides |= formula->side;
        if (formula->side == RL_SIDE_WRITTEN)
            scope->written_bytes[level] = values[i];
    }
    if (RL_KNOWN(*bytes) && sides != RL_SIDE_BOTH) {
        bytes->origin = MAX(bytes->origin, RL_ORIGIN_ESTIMATED);
        bytes->note = sides == RL_SIDE_READ ? "a lower bound: no event counted the write-backs"
                                            : "a lower bound: no event counted the fills";
    }
}

void rl_figures_set_named_events(const GArray *formulas, const RlCount *values, RlScope *scope)
{
    for (guint i = 0; i < formulas->len; i++) {
        const RlFormula *formula = &g_array_index(formulas, RlFormula, i);
        RlEventCount event = {formula->name, values[i]};

        if (formula->quantity != RL_QUANTITY_NAMED)
            continue;
        if (!scope->events)
            scope->events = g_array_new(FALSE, FALSE, sizeof(RlEventCount));
        g_array_append_val(scope->events, event);
    }
}

#include "measure/counters/estimate.h"

#include <math.h>

#include "measure/counters/figures.h"
#include "model/units.h"

/* The kernel rotates groups every 1 to 4 ms. */
#define TURN_NS 4e6
#define ALWAYS_RUNNING 0.9995

static RlEstimate estimate_counter(const RlCounting *counting, const RlTally *interval, int index)
{
    const RlPmuPlan *plan = counting->plan;
    const RlCounter *counter = rl_pmu_plan_counter(plan, index);
    const RlRawReading *reading = &interval->readings[index];
    uint64_t due_ns = reading->enabled_ns;

    if (reading->fault)
        return (RlEstimate){.why_not = reading->fault};
    if (counter->attr.pinned)
        return (RlEstimate){.value = reading->running_ns, .running_share = 1};
    if (counter->kind != RL_NO_KIND && due_ns > 0) {
        const RlRawReading *presence = &interval->readings[plan->kinds[counter->kind].presence];

        if (presence->fault)
            return (RlEstimate){.why_not = presence->fault};
        due_ns = MIN(due_ns, presence->running_ns);
        /* A visit shorter than a turn cannot give every group one, and weighs nothing. */
        if (reading->running_ns == 0 && (double)due_ns < 0.002 * (double)reading->enabled_ns)
            return (RlEstimate){.running_share = 1};
    }
    if (reading->running_ns == 0)
        return (RlEstimate){.why_not = rl_interned("%s never got a counter", counter->name)};

    RlEstimate estimate = {.value = reading->count, .running_share = 1};
    double share = (double)reading->running_ns / (double)due_ns;
    if (share < ALWAYS_RUNNING) {
        /* As if its turns were a random sample of turns that vary by as much as their mean. */
        double turns = fmax(1, (double)reading->running_ns / TURN_NS);

        estimate.running_share = share;
        estimate.value = estimate.value * due_ns / reading->running_ns;
        estimate.uncertainty = 1.96 * (double)estimate.value * sqrt((1 - share) / turns);
    }
    RlBackground background = counting->backgrounds[index];
    if (!(background.rate >= 0))
        return (RlEstimate){.why_not = rl_interned("%s could not be read idle", counter->name)};
    estimate.value -= background.rate * (double)due_ns;
    estimate.uncertainty = hypot(estimate.uncertainty, background.uncertainty * (double)due_ns);
    return estimate;
}

RlEstimate *rl_estimate_counters(const RlCounting *counting, const RlTally *interval)
{
    RlEstimate *estimates = g_new0(RlEstimate, interval->length);

    for (int i = 0; i < (int)interval->length; i++)
        estimates[i] = counting->descriptors[i] >= 0 ? estimate_counter(counting, interval, i)
                                                     : (RlEstimate){.running_share = 1};
    return estimates;
}

double rl_estimate_time_on_kinds(const RlPmuPlan *plan, const RlEstimate *estimates, unsigned kinds)
{
    double chosen_ns = 0, all_ns = 0;

    for (int kind = 0; kind < plan->kind_count; kind++) {
        const RlEstimate *presence = &estimates[plan->kinds[kind].presence];

        if (presence->why_not && kinds >> kind & 1)
            return 1;
        all_ns += (double)presence->value;
        chosen_ns += kinds >> kind & 1 ? (double)presence->value : 0;
    }
    return all_ns > 0 ? chosen_ns / all_ns : 0;
}

static RlCount estimate_formula(const RlPmuPlan *plan, const RlFormula *formula,
                                const RlEstimate *estimates)
{
    double blind = rl_estimate_time_on_kinds(plan, estimates, formula->blind_kinds);
    double variance = 0, shared_uncertainty = 0, least_share = 1;
    RlOrigin origin = RL_ORIGIN_COUNTED;
    const char *note = NULL;
    long double sum = 0;

    if (blind > RL_MOST_BLIND_TIME)
        return (RlCount){.note = rl_interned("%s of the time was on cores that lack the event",
                                             rl_units_percent(blind).text)};
    for (guint i = 0; i < formula->terms->len; i++) {
        RlTerm term = g_array_index(formula->terms, RlTerm, i);
        const RlCounter *counter = rl_pmu_plan_counter(plan, term.event);
        const RlEstimate *estimate = &estimates[term.event];

        if (estimate->why_not)
            return (RlCount){.note = estimate->why_not};
        if (isnan(term.weight) && estimate->value != 0)
            return (RlCount){.note = "the SVE vector length is not known"};
        if (isnan(term.weight))
            continue;
        sum += term.weight * estimate->value;
        /* Other processes move every channel at once, so those errors do not cancel. */
        if (counter->cpu == RL_ANY_CPU)
            variance += pow(term.weight * estimate->uncertainty, 2);
        else
            shared_uncertainty += fabs(term.weight) * estimate->uncertainty;
        least_share = fmin(least_share, estimate->running_share);
        if (counter->attr.type != PERF_TYPE_SOFTWARE && counter->attr.type != PERF_TYPE_TRACEPOINT)
            origin = RL_ORIGIN_HARDWARE;
        if (counter->without_kernel || estimate->without_kernel)
            note = "user mode only";
        if (counter->cpu != RL_ANY_CPU)
            note = "socket-wide, less the idle background";
    }
    if (least_share < 1)
        note = rl_interned("%s%smultiplexed: counted %s of the time, and scaled", note ? note : "",
                           note ? "; " : "", rl_units_percent(least_share).text);
    return rl_figures_count(origin, sum, sqrt(variance) + shared_uncertainty + blind * (double)sum,
                            note);
}

RlCount *rl_estimate_formulas(const RlPmuPlan *plan, const RlEstimate *estimates)
{
    RlCount *values = g_new(RlCount, plan->formulas->len + 1);

    for (guint i = 0; i < plan->formulas->len; i++) {
        const RlFormula *formula = rl_pmu_plan_formula(plan, i);

        values[i] = estimate_formula(plan, formula, estimates);
        if (formula->quantity == RL_QUANTITY_SPLIT_FLOPS && formula->precision > RL_FP32 &&
            values[i].value > 0) {
            values[i].origin = RL_ORIGIN_ESTIMATED;
            values[i].note = "includes a precision that the self-check has no kernel for";
        }
    }
    return values;
}

/* Each rank reads the whole node's traffic, which their sum must hold once. */
static void keep_own_part(RlCount *bytes, int other_ranks)
{
    bytes->value /= other_ranks + 1;
    bytes->uncertainty /= other_ranks + 1;
    if (other_ranks && !bytes->note)
        bytes->note = "a node's traffic is shared equally among its ranks";
}

const char *rl_estimate_uncore(const RlPmuPlan *plan, const RlCount *values, RlScope *scope)
{
    RlCount total = rl_figures_total(plan->formulas, values, RL_QUANTITY_UNCORE);

    if (!rl_pmu_plan_has(plan, RL_QUANTITY_UNCORE))
        return plan->quantities[RL_QUANTITY_UNCORE].obstacle.cause;
    if (!RL_KNOWN(total))
        return total.note;
    if ((double)total.value <= total.uncertainty)
        return "too little to tell from the other traffic at the memory controllers";
    if (plan->other_ranks < 0)
        return "the launcher does not say how many ranks share the memory controllers";
    rl_figures_set_bytes(plan->formulas, values, RL_QUANTITY_UNCORE, scope);
    keep_own_part(&scope->bytes[RL_DRAM], plan->other_ranks);
    keep_own_part(&scope->written_bytes[RL_DRAM], plan->other_ranks);
    return NULL;
}

static void explain(RlCount *figure, const char *why_not)
{
    if (!RL_KNOWN(*figure) && !figure->note)
        figure->note = why_not;
}

void rl_estimate_fill_scope(const RlPmuPlan *plan, const RlCount *values, RlScope *scope)
{
    rl_figures_set_flops(plan->formulas, values, scope);
    explain(&scope->flops, rl_pmu_plan_flops_obstacle(plan).cause);
    for (int precision = 0; precision < RL_PRECISION_COUNT && !RL_KNOWN(scope->flops); precision++)
        scope->flops_by_precision[precision] = scope->flops;

    scope->bytes[RL_L1] = (RlCount){.note = "no counter sees the width of loads and stores"};
    for (RlQuantity quantity = RL_QUANTITY_L2; quantity <= RL_QUANTITY_DRAM; quantity++)
        rl_figures_set_bytes(plan->formulas, values, quantity, scope);
    const char *no_uncore = rl_estimate_uncore(plan, values, scope);
    if (rl_pmu_plan_has(plan, RL_QUANTITY_UNCORE))
        explain(&scope->bytes[RL_DRAM], no_uncore);
    for (RlQuantity quantity = RL_QUANTITY_L2; quantity <= RL_QUANTITY_DRAM; quantity++)
        explain(&scope->bytes[rl_quantities[quantity].level],
                plan->quantities[quantity].obstacle.cause);

    rl_figures_set_named_events(plan->formulas, values, scope);
}

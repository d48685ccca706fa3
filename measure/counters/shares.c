#include "measure/counters/shares.h"

#include <math.h>

#include "measure/counters/figures.h"
#include "measure/counters/sampler.h"

#define TOO_FEW "too few samples of its events"

double rl_share_events(const RlWhole *whole, int counter, RlWeight weight)
{
    double all = whole->profile->totals[counter].weight;

    return all > 0 ? (double)whole->totals[counter].value * weight.weight / all : 0;
}

/* A sample that stands for w events has the variance w(w - 1), and so none where every event is
 * sampled. The total is known, which leaves only the variance of the share. */
static RlEstimate estimate_share(const RlWhole *whole, int counter, RlWeight own)
{
    RlEstimate estimate = whole->totals[counter];
    RlWeight all = whole->profile->totals[counter];
    double total = (double)estimate.value;

    estimate.value = rl_share_events(whole, counter, own);
    if (whole->profile->refusals[counter])
        estimate.why_not = "its event cannot be sampled";
    if (all.weight == 0) {
        estimate.uncertainty = total;
        return estimate;
    }
    if (whole->profile->kernel_weights[counter] == all.weight)
        estimate.why_not = "it happens in the kernel, where samples name no function";
    estimate.without_kernel |= whole->profile->kernel_weights[counter] > 0;

    double scale = total / all.weight, share = own.weight / all.weight;
    double inside = fmax(0, scale * (scale * own.squared_weight - own.weight));
    double everywhere = fmax(0, scale * (scale * all.squared_weight - all.weight));
    double variance = pow(1 - share, 2) * inside + pow(share, 2) * fmax(0, everywhere - inside);
    /* That variance is too small for a share near 0 or 1, or from few samples. There, Wilson's
     * interval is still this wide. */
    double effective_samples = all.weight * all.weight / all.squared_weight;
    double unsampled = total > 0 ? everywhere / (scale * scale * all.squared_weight) : 0;
    double least = total * unsampled * 3.84 / (effective_samples + 3.84);

    estimate.uncertainty =
        hypot(hypot(1.96 * sqrt(variance), least),
              share * hypot(estimate.uncertainty, total * unsampled * (1 - whole->coverage)));
    return estimate;
}

/* A figure that could as well be a large part of the program's as nothing says nothing. */
static bool is_vague(RlCount own, RlCount program)
{
    return RL_KNOWN(own) && own.uncertainty > (double)own.value &&
           own.uncertainty > 0.25 * (double)program.value;
}

/* Memory controllers cannot be sampled. A core event can stand in for them: the one for DRAM, or
 * the one for L3 where nearly all of that traffic went on to DRAM. */
static void apportion_dram(const RlWhole *whole, const RlCount *values, RlScope *scope)
{
    const RlPmuPlan *plan = whole->plan;
    g_autofree RlCount *totals = rl_estimate_formulas(plan, whole->totals);
    g_autoptr(RlScope) uncore = rl_scope_new(RL_SCOPE_PROGRAM, "");

    if (rl_estimate_uncore(plan, totals, uncore))
        return;
    double dram = (double)uncore->bytes[RL_DRAM].value;
    RlQuantity guide = rl_pmu_plan_has(plan, RL_QUANTITY_DRAM) ? RL_QUANTITY_DRAM : RL_QUANTITY_L3;
    RlCount own = rl_figures_total(plan->formulas, values, guide);
    RlCount all = rl_figures_total(plan->formulas, totals, guide);

    scope->written_bytes[RL_DRAM] = scope->bytes[RL_DRAM] =
        (RlCount){.note = "memory controllers cannot be sampled, and no core event stands in"};
    if (!RL_KNOWN(own) || all.value == 0 ||
        (guide == RL_QUANTITY_L3 && dram < 0.8 * (double)all.value))
        return;
    double share = (double)own.value / (double)all.value;
    scope->bytes[RL_DRAM] = rl_figures_count(
        RL_ORIGIN_ESTIMATED, dram * share,
        hypot(dram * own.uncertainty / (double)all.value,
              share * uncore->bytes[RL_DRAM].uncertainty),
        guide == RL_QUANTITY_DRAM
            ? "the memory controllers' total, shared out by the cores' sampled DRAM events"
            : "the memory controllers' total, shared out by sampled L3 traffic");
}

static void drop_vague_figures(const RlScope *program, RlScope *scope)
{
    if (is_vague(scope->flops, program->flops)) {
        scope->flops = (RlCount){.note = TOO_FEW};
        for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
            scope->flops_by_precision[precision] = scope->flops;
    }
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        RlCount bytes = scope->bytes[level];

        /* No sample is not no traffic, and 0 would give an endless intensity. */
        if (is_vague(bytes, program->bytes[level]) || (bytes.value == 0 && bytes.uncertainty > 0))
            scope->bytes[level] = scope->written_bytes[level] = (RlCount){.note = TOO_FEW};
    }
    for (guint i = 0; scope->events && i < scope->events->len; i++) {
        RlCount *count = &g_array_index(scope->events, RlEventCount, i).count;

        if (is_vague(*count, g_array_index(program->events, RlEventCount, i).count))
            *count = (RlCount){.note = TOO_FEW};
    }
}

static double pooled_samples(const RlWeight *weights)
{
    double samples = 0;

    for (int clock = 0; clock < RL_CLOCKS; clock++)
        samples += weights[clock].samples;
    return samples;
}

static double seconds_of_samples(double samples)
{
    double per_second = 0;

    for (int clock = 0; clock < RL_CLOCKS; clock++)
        per_second += 1e9 / (double)rl_clock_periods_ns[clock];
    return samples / per_second;
}

double rl_share_coverage(const RlProfile *profile, double user_seconds)
{
    /* The kernel parts user from system time by its own ticks, and a few of those are no evidence.
     */
    double sampled_seconds = seconds_of_samples(pooled_samples(profile->totals)) + 0.01;

    return CLAMP(sampled_seconds / user_seconds, user_seconds < 0.1 ? RL_LEAST_COVERAGE : 0, 1);
}

/* The clocks are pooled. Where they disagree by more than chance, that is the uncertainty. */
static RlSeconds sampled_time(const RlWhole *whole, const RlWeight *weights)
{
    double own = pooled_samples(weights), seconds = seconds_of_samples(own), variance = 0;

    if (own == 0)
        return (RlSeconds){.note = "no clock sample fell here"};
    for (int clock = 0; clock < RL_CLOCKS; clock++)
        variance += pow(weights[clock].weight * 1e-9 - seconds, 2) / (RL_CLOCKS - 1);

    double share = own / pooled_samples(whole->profile->totals);
    double by_chance = seconds_of_samples(hypot(1.96 * sqrt(own * (1 - share)), RL_CLOCKS / 2.0));
    double uncertainty =
        hypot(fmax(by_chance, 1.96 * sqrt(variance / RL_CLOCKS)), seconds * (1 - whole->coverage));
    return (RlSeconds){RL_ORIGIN_SAMPLED, seconds / whole->coverage, uncertainty / whole->coverage,
                       "user mode only"};
}

void rl_share_fill_scope(const RlWhole *whole, const RlWeight *weights, RlScope *scope)
{
    const RlPmuPlan *plan = whole->plan;
    g_autofree RlEstimate *estimates = g_new(RlEstimate, plan->counters->len);

    for (int i = 0; i < (int)plan->counters->len; i++) {
        const RlCounter *counter = rl_pmu_plan_counter(plan, i);

        estimates[i] =
            rl_sampler_covers(counter) ? estimate_share(whole, i, weights[i]) : whole->totals[i];
        if (counter->cpu != RL_ANY_CPU)
            estimates[i].why_not = "a socket-wide event cannot be sampled";
    }
    g_autofree RlCount *values = rl_estimate_formulas(plan, estimates);
    for (guint i = 0; i < plan->formulas->len; i++)
        if (RL_KNOWN(values[i]))
            values[i].origin = MAX(values[i].origin, RL_ORIGIN_SAMPLED);

    rl_estimate_fill_scope(plan, values, scope);
    apportion_dram(whole, values, scope);
    drop_vague_figures(whole->program, scope);
    scope->thread_seconds = sampled_time(whole, weights);
    scope->system_seconds = scope->waiting_seconds =
        (RlSeconds){.note = "the counters engine samples only user mode"};
}

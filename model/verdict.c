#include "model/verdict.h"

#include "model/ranking.h"
#include "model/units.h"

const char *const rl_bound_names[RL_BOUND_COUNT] = {"unknown", "compute", "memory", "system",
                                                    "waiting"};

/* Shares of a ceiling. Above the second, a resource binds whatever else went unmeasured. */
static const double far_below_share = 0.3;
static const double decisive_share = 0.6;
/* No roof is known more finely than this, whatever its spread. */
static const double least_roof_margin = 0.01;

struct RlJudge {
    const RlRun *run;
    GHashTable *ceilings; /* by number of threads */
};

RlJudge *rl_judge_new(const RlRun *run)
{
    RlJudge *judge = g_new(RlJudge, 1);

    *judge =
        (RlJudge){run, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rl_ceilings_free)};
    return judge;
}

void rl_judge_free(RlJudge *judge)
{
    if (!judge)
        return;
    g_hash_table_unref(judge->ceilings);
    g_free(judge);
}

const RlRun *rl_judge_run(const RlJudge *judge)
{
    return judge->run;
}

static int nodes_for(const RlRun *run, int threads)
{
    return MAX(1, threads > 0 ? MIN(threads, run->nodes) : run->nodes);
}

const RlCeilings *rl_judge_ceilings(RlJudge *judge, int threads)
{
    RlCeilings *ceilings = g_hash_table_lookup(judge->ceilings, GINT_TO_POINTER(threads));

    if (!ceilings && judge->run->machine) {
        int nodes = nodes_for(judge->run, threads);

        ceilings = rl_ceilings_new(judge->run->machine, (int)ceil((double)threads / nodes), nodes);
        g_hash_table_insert(judge->ceilings, GINT_TO_POINTER(threads), ceilings);
    }
    return ceilings;
}

static RlPrecision main_precision(const RlScope *scope, const RlCeilings *ceilings)
{
    RlPrecision most = RL_FP64;

    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        if (scope->flops_by_precision[precision].value > scope->flops_by_precision[most].value)
            most = precision;
    }
    if (scope->flops_by_precision[most].value == 0 && ceilings &&
        isnan(rl_ceilings_compute_roof(ceilings, RL_FP64).rate) &&
        !isnan(rl_ceilings_compute_roof(ceilings, RL_FP32).rate))
        return RL_FP32;
    return most;
}

/* With several precisions, each takes its time at its own roof. */
static RlRoof compute_roof(const RlCeilings *ceilings, const RlScope *scope, RlPrecision usual)
{
    RlRoof roof = rl_ceilings_compute_roof(ceilings, usual);
    double flops = (double)scope->flops.value, rest = flops, time = 0;

    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        double part = (double)scope->flops_by_precision[precision].value;

        if (precision != (int)usual && part > 0) {
            time += fmax(0, part / rl_ceilings_compute_roof(ceilings, precision).rate);
            rest -= part;
        }
    }
    if (rest < flops && rest > 0)
        roof.rate = flops / (time + rest / roof.rate);
    return roof;
}

static double wall_seconds(const RlScope *scope)
{
    return RL_VALUE(scope->seconds) > 0 ? scope->seconds.value : NAN;
}

/* A sample or two give a time whose interval reaches down to nothing. */
static bool is_too_brief(const RlScope *scope)
{
    return RL_KNOWN(scope->seconds) && scope->seconds.uncertainty > scope->seconds.value;
}

static RlResource judge_resource(const RlScope *scope, RlCount amount, RlRoof roof, double ceiling)
{
    double seconds = wall_seconds(scope);
    double rate = RL_VALUE(amount) / seconds * 1e-9;
    double least_rate =
        (RL_VALUE(amount) - amount.uncertainty) / (seconds + scope->seconds.uncertainty) * 1e-9;
    /* 1.4 working threads are rounded to 1, and may well do 1.4 times what one can. */
    double rounding =
        scope->threads ? fmax(1, RL_VALUE(scope->thread_seconds) / seconds / scope->threads) : 1;

    return (RlResource){
        .rate = rate,
        .rate_uncertainty =
            hypot(amount.uncertainty * 1e-9, rate * scope->seconds.uncertainty) / seconds,
        .roof = roof.rate,
        .ceiling = ceiling,
        .share = is_too_brief(scope) ? NAN : rate / ceiling,
        .above_roof =
            least_rate > roof.rate * rounding * (1 + fmax(roof.spread, least_roof_margin)),
    };
}

static void judge_resources(RlVerdict *verdict, const RlScope *scope, const RlCeilings *ceilings)
{
    RlPrecision precision = main_precision(scope, ceilings);
    RlRoof roof = {NAN, 0};
    double flops = RL_VALUE(scope->flops), ceiling = NAN;

    if (ceilings) {
        ceiling = (roof = compute_roof(ceilings, scope, precision)).rate;
        if (flops > 0 && !isnan(roof.rate))
            ceiling = fmin(ceiling,
                           flops / rl_ceilings_compute_seconds(ceilings, scope, precision) * 1e-9);
    }
    verdict->precision = precision == RL_FP80 ? RL_FP64 : precision;
    verdict->compute = judge_resource(scope, scope->flops, roof, ceiling);
    verdict->above_roof = verdict->compute.above_roof;
    verdict->roof_share = verdict->compute.rate / roof.rate;

    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        RlResource *traffic = &verdict->levels[level];

        if (ceilings) {
            roof = rl_ceilings_bandwidth_roof(ceilings, level);
            ceiling = rl_ceilings_bandwidth(ceilings, scope, level);
        }
        *traffic = judge_resource(scope, scope->bytes[level], roof, ceiling);
        verdict->intensity[level] = flops / RL_VALUE(scope->bytes[level]);
        verdict->above_roof |= traffic->above_roof;
        verdict->roof_share = fmax(verdict->roof_share, traffic->rate / traffic->roof);
    }
}

/* The resource that would take longest at its ceiling binds. That needs no measured time. */
static void find_bound(RlVerdict *verdict, const RlScope *scope)
{
    double longest = 0;
    RlLevel farthest = RL_LEVEL_COUNT;

    verdict->level = RL_LEVEL_COUNT;
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        double needed = RL_VALUE(scope->bytes[level]) / verdict->levels[level].ceiling;

        if (scope->bytes[level].value > 0)
            farthest = level;
        if (needed > 0 && needed >= longest) {
            longest = needed;
            verdict->level = level;
            verdict->bound = RL_BOUND_MEMORY;
        }
    }
    if (verdict->level == RL_LEVEL_COUNT)
        verdict->level = farthest;

    double needed = RL_VALUE(scope->flops) / verdict->compute.ceiling;
    if (needed > 0 && needed >= longest) {
        longest = needed;
        verdict->bound = RL_BOUND_COMPUTE;
    }
    if (verdict->bound == RL_BOUND_UNKNOWN)
        return;

    const RlResource *binding =
        verdict->bound == RL_BOUND_COMPUTE ? &verdict->compute : &verdict->levels[verdict->level];
    verdict->attainable_gflops = RL_VALUE(scope->flops) / longest;
    verdict->share = binding->share;
    verdict->share_uncertainty = binding->share * binding->rate_uncertainty / binding->rate;
}

/* Even if every access fetched a line and wrote one back, no memory would be busy with it. */
static bool hardly_touches_memory(const RlScope *scope)
{
    const double most_bytes_per_access = 128, idle_bytes_per_second = 0.5e9;

    return RL_VALUE(scope->accesses) * most_bytes_per_access <
           RL_VALUE(scope->seconds) * idle_bytes_per_second;
}

static const char *what_is_missing(const RlVerdict *verdict, const RlScope *scope)
{
    if (!RL_KNOWN(scope->flops))
        return "its FLOPs were not measured";
    if (scope->flops.value > 0 && isnan(verdict->compute.ceiling))
        return "the machine has no roof for its precision";
    if (!RL_KNOWN(scope->bytes[RL_DRAM]) && !hardly_touches_memory(scope))
        return "its DRAM traffic was not measured";
    if (scope->bytes[RL_DRAM].value > 0 && isnan(verdict->levels[RL_DRAM].ceiling))
        return "the machine has no DRAM roof";
    return NULL;
}

static void qualify(RlVerdict *verdict, const RlScope *scope, bool has_machine)
{
    verdict->reason = has_machine ? what_is_missing(verdict, scope) : "the result has no machine";
    verdict->incomplete = verdict->reason != NULL;
    verdict->far_below =
        !verdict->incomplete && verdict->share + verdict->share_uncertainty < far_below_share;
    if (verdict->incomplete && !(verdict->share >= decisive_share))
        verdict->bound = RL_BOUND_UNKNOWN;
    if (verdict->bound == RL_BOUND_UNKNOWN && !verdict->reason)
        verdict->reason = "it executed no FLOPs and moved no bytes";
}

/* A worker that idles beside a busy thread costs no wall time, so it is not held against it. */
static void judge_time(RlVerdict *verdict, const RlScope *scope)
{
    double seconds = wall_seconds(scope);
    double working = RL_VALUE(scope->thread_seconds);

    if (isnan(working))
        working = seconds * MAX(1, scope->threads) - scope->waiting_seconds.value;
    if (RL_KNOWN(scope->waiting_seconds) && !isnan(seconds))
        verdict->waiting_share =
            fmax(0, fmin(seconds - working, scope->waiting_seconds.value) / seconds);
    verdict->system_share =
        isnan(seconds) ? NAN : RL_VALUE(scope->system_seconds) / fmax(working, seconds);

    double system = fmax(0, verdict->system_share), waiting = fmax(0, verdict->waiting_share);
    if (system + waiting > 0.5 && !is_too_brief(scope)) {
        verdict->bound = system >= waiting ? RL_BOUND_SYSTEM : RL_BOUND_WAITING;
        verdict->far_below = false;
    }
}

RlVerdict rl_judge_scope(RlJudge *judge, const RlScope *scope)
{
    const RlCeilings *ceilings = rl_judge_ceilings(judge, scope->threads);
    RlVerdict verdict = {
        .threads = ceilings ? rl_ceilings_threads(ceilings) : 0,
        .nodes = nodes_for(judge->run, scope->threads),
        .share = NAN,
        .share_uncertainty = NAN,
        .attainable_gflops = NAN,
        .waiting_share = NAN,
        .time_share = rl_ranking_time_share(judge->run, scope),
    };

    judge_resources(&verdict, scope, ceilings);
    find_bound(&verdict, scope);
    qualify(&verdict, scope, ceilings != NULL);
    judge_time(&verdict, scope);
    return verdict;
}

const char *rl_verdict_label(const RlVerdict *verdict)
{
    if (verdict->bound == RL_BOUND_MEMORY)
        return rl_level_labels[verdict->level];
    return verdict->bound == RL_BOUND_UNKNOWN ? "n/a" : rl_bound_names[verdict->bound];
}

static void describe_share(GString *text, const RlVerdict *verdict)
{
    g_string_append_printf(text, "at %s", rl_units_percent(verdict->share).text);
    if (verdict->share_uncertainty >= 0.05)
        g_string_append_printf(text, " ± %s", rl_units_percent(verdict->share_uncertainty).text);
    if (verdict->bound == RL_BOUND_MEMORY)
        g_string_append_printf(text, " of its %s ceiling", rl_level_labels[verdict->level]);
    else
        g_string_append_printf(text, " of its %s ceiling", rl_precision_labels[verdict->precision]);

    /* Slow instructions lower the ceiling: being at it must not read as being at the peak. */
    if (verdict->bound == RL_BOUND_COMPUTE && !verdict->far_below &&
        verdict->compute.ceiling < verdict->compute.roof / 2)
        g_string_append_printf(
            text, " (%s of the peak)",
            rl_units_percent(verdict->compute.rate / verdict->compute.roof).text);
}

static void describe_bound(GString *text, const RlVerdict *verdict, const RlScope *scope)
{
    const char *side = rl_bound_names[verdict->bound];

    if (isnan(verdict->share)) {
        g_string_append_printf(text, "is %s-bound", side);
        if (verdict->bound == RL_BOUND_MEMORY)
            g_string_append_printf(text, " at %s", rl_level_labels[verdict->level]);
        g_string_append_printf(text, " by its counts; %s",
                               RL_KNOWN(scope->seconds) ? "it ran too briefly to be timed"
                                                        : "its time is not known");
        return;
    }
    /* Integer code, such as an interpreter, is nearest to L1 only for want of anything else. */
    if (verdict->far_below && verdict->level == RL_L1 && verdict->compute.share < 0.01 &&
        verdict->compute.share < verdict->share / 10)
        g_string_append(text, "does little floating-point work, and is far below every roof: ");
    else
        g_string_append_printf(text,
                               verdict->far_below
                                   ? "is on the %s-bound side, but far below every roof: "
                                   : "is %s-bound, ",
                               side);
    describe_share(text, verdict);

    double working = RL_VALUE(scope->thread_seconds) / wall_seconds(scope);
    if (verdict->share > 1 && verdict->threads > 0 && working > 1.05 * verdict->threads)
        g_string_append_printf(text, " for %d of the %s threads that worked on average",
                               verdict->threads, rl_units_number(working).text);
    if (verdict->above_roof)
        g_string_append(text, ", and above a stored roof");
}

char *rl_verdict_phrase(const RlVerdict *verdict, const RlScope *scope)
{
    bool no_flops = RL_VALUE(scope->flops) == 0;
    GString *text = g_string_new(no_flops ? "executed no FLOPs" : NULL);

    if (no_flops && (verdict->bound == RL_BOUND_UNKNOWN || verdict->far_below ||
                     (verdict->bound == RL_BOUND_MEMORY && isnan(verdict->share))))
        return g_string_free(text, FALSE);
    if (no_flops)
        g_string_append(text, ", and ");

    if (verdict->bound == RL_BOUND_SYSTEM)
        g_string_append_printf(text,
                               "spends %s of its time in the system, on page faults and "
                               "system calls",
                               rl_units_percent(verdict->system_share).text);
    else if (verdict->bound == RL_BOUND_WAITING)
        g_string_append_printf(text, "spends %s of its time waiting",
                               rl_units_percent(verdict->waiting_share).text);
    else if (verdict->bound != RL_BOUND_UNKNOWN)
        describe_bound(text, verdict, scope);
    else if (verdict->compute.rate > 0)
        g_string_append_printf(text, "runs at %s; what limits it is not known, as %s",
                               rl_units_prefixed(verdict->compute.rate * 1e9, "FLOP/s").text,
                               verdict->reason);
    else
        g_string_append_printf(text, "has no known limit, as %s", verdict->reason);
    return g_string_free(text, FALSE);
}

char *rl_verdict_above_roof_warning(const RlVerdict *verdict, const RlScope *scope,
                                    const RlRun *run)
{
    const RlResource *beaten = &verdict->compute;
    const char *label = rl_precision_labels[verdict->precision], *unit = "GFLOP/s";
    const char *fix = "stop other work on this machine and run 'roofline probe' again";
    RlOrigin origin = scope->flops.origin;

    for (int level = RL_DRAM; level >= 0 && !beaten->above_roof; level--) {
        beaten = &verdict->levels[level];
        label = rl_level_labels[level];
        unit = "GB/s";
        origin = scope->bytes[level].origin;
    }
    if (scope->threads > verdict->threads && verdict->threads > 0)
        fix = "the roofs are for fewer threads than it used; probe on all the CPUs that it runs on";
    else if (run->engine == RL_ENGINE_IMPORT)
        fix = "check that the machine is the one it ran on, and its precision, threads and units";
    else if (origin == RL_ORIGIN_SIMULATED)
        fix = "run 'roofline probe' again on an idle machine; if that changes nothing, the real "
              "caches kept more of its data than the simulated ones";
    return g_strdup_printf("%s runs at %s %s, above the stored %s roof of %s %s\n  fix: %s",
                           scope->name, rl_units_number(beaten->rate).text, unit, label,
                           rl_units_number(beaten->roof).text, unit, fix);
}

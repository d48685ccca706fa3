#include "measure/counters/counters.h"

#include <math.h>
#include <string.h>

#include "measure/counters/attribution.h"
#include "measure/counters/caveats.h"
#include "measure/counters/check.h"
#include "measure/counters/cross_check.h"
#include "measure/counters/encoding.h"
#include "measure/counters/figures.h"
#include "measure/counters/packing.h"
#include "measure/counters/regions.h"
#include "measure/counters/sampler.h"

struct RlCounters {
    RlPmuPlan *plan;
    RlCounting *counting;
    RlSampler *sampler;
    GError *sampler_error;
    RlTally *start, *whole_run;
    RlProfile *profile;
    RlListener *listener;
    RlCountedRegions *regions;
};

/* Commas part names, as in perf; libpfm4 would read the first and drop the rest. */
static bool add_named_events(RlPmuPlan *plan, char *const *lists, GError **error)
{
    for (; lists && *lists; lists++) {
        g_auto(GStrv) names = g_strsplit(*lists, ",", -1);

        for (char **name = names; *name; name++)
            if (*g_strstrip(*name) && !rl_pmu_plan_add_named(plan, *name, error))
                return false;
    }
    return true;
}

RlCounters *rl_counters_new(char *const *event_names, GError **error)
{
    RlRecipeBook *book = rl_recipe_book_load(error);

    if (!book)
        return NULL;
    g_autoptr(RlCounters) counters = g_new0(RlCounters, 1);
    counters->plan = rl_pmu_plan_new(book);
    bool named = add_named_events(counters->plan, event_names, error);
    rl_encode_release();
    return named ? g_steal_pointer(&counters) : NULL;
}

void rl_counters_free(RlCounters *counters)
{
    if (!counters)
        return;
    rl_listener_free(counters->listener);
    rl_counted_regions_free(counters->regions);
    if (counters->sampler)
        rl_profile_free(rl_sampler_finish(counters->sampler));
    g_clear_error(&counters->sampler_error);
    rl_profile_free(counters->profile);
    rl_tally_free(counters->start);
    rl_tally_free(counters->whole_run);
    rl_counting_free(counters->counting);
    rl_pmu_plan_free(counters->plan);
    g_free(counters);
}

RlPmuPlan *rl_counters_plan(RlCounters *counters)
{
    return counters->plan;
}

bool rl_counters_trust(RlCounters *counters, const GArray *checks, GError **error)
{
    rl_check_apply(counters->plan, checks);
    if (counters->plan->formulas->len > 0)
        return true;

    RlObstacle obstacle = rl_pmu_plan_flops_obstacle(counters->plan);
    return rl_fail(error, RL_ERROR_UNSUPPORTED, "no hardware counters: %s\n  fix: %s",
                   obstacle.cause, obstacle.fix);
}

const char *rl_counters_listen(RlCounters *counters, bool alone, RlRun *run)
{
    g_autoptr(GError) error = NULL;
    bool useful = alone;

    for (guint i = 0; i < counters->plan->formulas->len; i++) {
        RlQuantity quantity = rl_pmu_plan_formula(counters->plan, i)->quantity;

        useful |= quantity == RL_QUANTITY_UNCORE || quantity == RL_QUANTITY_NAMED;
    }
    if (useful && !counters->listener && !(counters->listener = rl_listener_new(&error)))
        rl_run_say(run->warnings, "counters are not read for regions: %s", error->message);
    return counters->listener ? rl_listener_address(counters->listener) : NULL;
}

/* Sampling takes a descriptor for each event and CPU. The child keeps the limit that it has. */
static void allow_more_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void rl_counters_share_node(RlCounters *counters, int ranks)
{
    counters->plan->other_ranks = ranks - 1;
}

bool rl_counters_attach(RlCounters *counters, pid_t pid, bool sample, GError **error)
{
    allow_more_files();
    rl_pmu_plan_pack(counters->plan);
    counters->counting = rl_counting_open(counters->plan, pid, error);
    if (!counters->counting)
        return false;
    if (sample)
        counters->sampler = rl_sampler_start(counters->plan, pid, &counters->sampler_error);
    counters->start = rl_counters_read(counters);
    counters->regions = rl_counted_regions_new(counters->counting);
    if (counters->listener)
        rl_listener_start(counters->listener, rl_counted_regions_mark, counters->regions);
    return true;
}

RlTally *rl_counters_read(const RlCounters *counters)
{
    return rl_counting_read(counters->counting);
}

void rl_counters_stop(RlCounters *counters)
{
    g_autoptr(RlTally) end = rl_counters_read(counters);

    g_assert(!counters->whole_run);
    g_clear_pointer(&counters->listener, rl_listener_free);
    rl_counted_regions_stop(counters->regions);
    rl_tally_add_interval(&counters->whole_run, counters->start, end);
    if (counters->sampler)
        counters->profile = rl_sampler_finish(g_steal_pointer(&counters->sampler));
}

void rl_counters_fill_scope(const RlCounters *counters, const RlTally *sum, RlScope *scope)
{
    g_autofree RlEstimate *estimates = rl_estimate_counters(counters->counting, sum);
    g_autofree RlCount *values = rl_estimate_formulas(counters->plan, estimates);
    const RlEstimate *clock = &estimates[RL_CLOCK_COUNTER];

    rl_estimate_fill_scope(counters->plan, values, scope);
    scope->thread_seconds = clock->why_not
                                ? (RlSeconds){.note = clock->why_not}
                                : (RlSeconds){RL_ORIGIN_COUNTED, (double)clock->value * 1e-9};
    rl_scope_derive_threads(scope);
}

void rl_counters_merge_scope(const RlCounters *counters, const RlTally *sum, RlScope *scope)
{
    g_autofree RlEstimate *estimates = rl_estimate_counters(counters->counting, sum);
    g_autofree RlCount *values = rl_estimate_formulas(counters->plan, estimates);

    rl_estimate_uncore(counters->plan, values, scope);
    rl_figures_set_named_events(counters->plan->formulas, values, scope);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static RlScope *count_program(const RlCounters *counters, const RlOutcome *outcome,
                              const char *name)
{
    RlScope *program = rl_scope_new(RL_SCOPE_PROGRAM, name);

    program->seconds = (RlSeconds){RL_ORIGIN_COUNTED, outcome->seconds};
    rl_counters_fill_scope(counters, counters->whole_run, program);
    if (!RL_KNOWN(program->thread_seconds))
        return program;
    program->system_seconds = (RlSeconds){
        RL_ORIGIN_SAMPLED, fmin(seconds_of(outcome->usage.ru_stime), program->thread_seconds.value),
        .note = "by the kernel's own accounting"};
    program->waiting_seconds =
        (RlSeconds){RL_ORIGIN_ESTIMATED, fmax(0, outcome->seconds - program->thread_seconds.value),
                    .note = "a lower bound: wall time less CPU time"};
    return program;
}

void rl_counters_fill(RlCounters *counters, const RlOutcome *outcome, RlRun *run)
{
    g_autofree RlEstimate *totals = rl_estimate_counters(counters->counting, counters->whole_run);
    g_autofree char *name = g_path_get_basename(run->command[0] ? run->command[0] : "program");

    run->engine = RL_ENGINE_COUNTERS;
    run->program = count_program(counters, outcome, name);
    rl_caveats_of_counting(counters->plan, totals, run->program, true, run);
    rl_counted_regions_fill(counters->regions, counters, run);
    if (counters->sampler_error)
        rl_run_say(run->warnings, "there are no functions or loops, since sampling failed: %s",
                   counters->sampler_error->message);
    if (counters->profile) {
        double coverage = rl_share_coverage(counters->profile, seconds_of(outcome->usage.ru_utime));

        if (coverage >= RL_LEAST_COVERAGE)
            rl_attribute(
                &(RlWhole){counters->plan, counters->profile, totals, run->program, coverage}, run);
        rl_caveats_of_sampling(counters->profile, coverage, run);
    }
}

void rl_counters_merge(RlCounters *counters, RlRun *run)
{
    const RlPmuPlan *plan = counters->plan;
    g_autofree RlEstimate *totals = rl_estimate_counters(counters->counting, counters->whole_run);
    g_autofree RlCount *values = rl_estimate_formulas(plan, totals);
    g_autoptr(RlScope) hardware = rl_scope_new(RL_SCOPE_PROGRAM, "");

    rl_estimate_fill_scope(plan, values, hardware);
    const char *no_uncore = rl_estimate_uncore(plan, values, hardware);

    run->engine = RL_ENGINE_BOTH;
    rl_caveats_of_counting(plan, totals, hardware, false, run);
    rl_cross_check(hardware, !no_uncore, run);
    if (no_uncore)
        rl_run_say(run->notes, "DRAM bytes are not from the memory controllers: %s.", no_uncore);
    if (hardware->events)
        rl_run_say(run->notes, "Named events include the instrument engine's own work; "
                               "'--engine counters' gives the program's alone, by function.");
    rl_counters_merge_scope(counters, counters->whole_run, run->program);
    rl_counted_regions_merge(counters->regions, counters, run);
}

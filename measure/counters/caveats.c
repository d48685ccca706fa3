#include "measure/counters/caveats.h"

#include <inttypes.h>
#include <math.h>

#include "model/units.h"

static void name_recipes(const RlPmuPlan *plan, RlRun *run)
{
    for (RlQuantity quantity = 0; quantity < RL_QUANTITY_COUNT; quantity++)
        if (rl_pmu_plan_has(plan, quantity))
            rl_run_say(run->notes, "Hardware counters follow the recipe '%s' (%s), self-checked.",
                       plan->quantities[quantity].recipe->name,
                       plan->quantities[quantity].recipe->title);
}

static void tell_multiplexing(const RlPmuPlan *plan, const RlEstimate *totals, RlRun *run)
{
    RlObstacle watchdog = rl_obstacle_of_watchdog();
    double least_share = 1;

    for (int i = 0; i < (int)plan->counters->len; i++) {
        if (totals[i].why_not) {
            rl_run_say(run->warnings, "%s, so what rests on it is unknown\n  fix: %s",
                       totals[i].why_not,
                       watchdog.cause ? watchdog.fix
                                      : "measure a longer run, with no other profiler running");
            return;
        }
        least_share = fmin(least_share, totals[i].running_share);
    }
    if (least_share < 1)
        rl_run_say(run->notes,
                   "Events took turns on the counters, some for only %s of the time, and are "
                   "scaled up.",
                   rl_units_percent(least_share).text);
}

static void tell_blind_cores(const RlPmuPlan *plan, const RlEstimate *totals, RlRun *run)
{
    unsigned blind = 0;

    for (guint i = 0; i < plan->formulas->len; i++)
        blind |= rl_pmu_plan_formula(plan, i)->blind_kinds;
    double share = rl_estimate_time_on_kinds(plan, totals, blind);
    for (int kind = 0; kind < plan->kind_count && share > RL_MOST_BLIND_TIME; kind++)
        if (!(blind >> kind & 1))
            rl_run_say(run->warnings,
                       "%s of the time was on cores that lack some events, so those figures are "
                       "unknown\n  fix: keep to the other cores with 'taskset -c %s'",
                       rl_units_percent(share).text, plan->kinds[kind].pmu->cpus);
}

static void tell_lack(const char *what, RlObstacle obstacle, RlRun *run)
{
    if (obstacle.cause)
        rl_run_say(run->warnings, "no %s: %s\n  fix: %s", what, obstacle.cause, obstacle.fix);
}

void rl_caveats_of_counting(const RlPmuPlan *plan, const RlEstimate *totals, const RlScope *counted,
                            bool alone, RlRun *run)
{
    name_recipes(plan, run);
    tell_multiplexing(plan, totals, run);
    if (rl_pmu_plan_has(plan, RL_QUANTITY_UNCORE))
        rl_run_say(run->notes, "Memory controllers count whole sockets: their idle rate is taken "
                               "off, but other work that began during the run is not.");
    if (!alone)
        return;
    tell_blind_cores(plan, totals, run);
    tell_lack("FLOPs", rl_pmu_plan_flops_obstacle(plan), run);
    if (!RL_KNOWN(counted->bytes[RL_DRAM]) && !rl_pmu_plan_has(plan, RL_QUANTITY_DRAM) &&
        !plan->core.cause)
        tell_lack("DRAM bytes", plan->quantities[RL_QUANTITY_UNCORE].obstacle, run);
}

void rl_caveats_of_sampling(const RlProfile *profile, double coverage, RlRun *run)
{
    rl_run_say(run->notes, "Functions and loops have their sampled shares of the counted totals. "
                           "Their time is in user mode, and spinning counts as work.");
    for (int counter = 0; counter < profile->counters; counter++) {
        if (profile->refusals[counter]) {
            rl_run_say(run->warnings,
                       "functions and loops lack the events that cannot be sampled: %s\n  fix: "
                       "'--engine instrument' needs no sampling of events",
                       profile->refusals[counter]);
            break;
        }
    }
    if (profile->lost_records)
        rl_run_say(run->warnings,
                   "%" PRIu64 " samples were lost, so functions and loops may be off; the totals "
                   "are not\n  fix: leave a CPU free, or sample less often in the recipe",
                   profile->lost_records);
    if (profile->throttlings)
        rl_run_say(run->warnings,
                   "the kernel throttled sampling, so functions and loops may be off; the totals "
                   "are not\n  fix: raise kernel.perf_event_max_sample_rate");
    if (coverage < (profile->lost_records ? RL_LEAST_COVERAGE : 0.85))
        rl_run_say(run->warnings,
                   "samples cover only %s of the time in user mode, so functions and loops are %s\n"
                   "  fix: '--engine instrument' also sees threads that live for a few "
                   "milliseconds or leave the command's CPUs",
                   rl_units_percent(coverage).text,
                   coverage < RL_LEAST_COVERAGE ? "left out" : "less certain");
}

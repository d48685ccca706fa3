#include "measure/counters/diagnosis.h"

#include "measure/counters/check.h"
#include "measure/counters/packing.h"

void rl_diagnosis_add_row(GString *text, const char *subject, const char *answer,
                          const char *detail)
{
    g_string_append_printf(text, "  %-21s%-5s%s\n", subject, answer, detail);
}

/* Rows in a run with one cause state it, and its fix, once. */
static void add_obstacle(GString *text, const char *subject, const char *answer,
                         RlObstacle obstacle, RlObstacle *last)
{
    bool repeated = obstacle.cause == last->cause;

    rl_diagnosis_add_row(text, subject, answer, repeated ? "for the same reason" : obstacle.cause);
    if (!repeated)
        g_string_append_printf(text, "    fix: %s\n", obstacle.fix);
    *last = obstacle;
}

static void add_quantity(GString *text, const RlPmuPlan *plan, RlQuantity quantity,
                         const GArray *checks, RlObstacle *last)
{
    const char *label = rl_quantities[quantity].label;
    RlSide sides = 0;

    if (!rl_pmu_plan_has(plan, quantity)) {
        add_obstacle(text, label, "no",
                     quantity == RL_QUANTITY_FLOPS ? rl_pmu_plan_flops_obstacle(plan)
                                                   : plan->quantities[quantity].obstacle,
                     last);
        return;
    }
    for (guint i = 0; i < plan->formulas->len; i++)
        if (rl_pmu_plan_formula(plan, i)->quantity == quantity)
            sides |= rl_pmu_plan_formula(plan, i)->side;
    g_autofree char *detail = g_strdup_printf(
        "%+.1f%% in the self-check%s%s%s", rl_check_find(plan, quantity, checks)->error * 100,
        sides == RL_SIDE_READ ? "; fills only, so a lower bound" : "",
        quantity == RL_QUANTITY_FLOPS ? "; precisions come from sampled instructions" : "",
        quantity == RL_QUANTITY_UNCORE ? "; socket-wide" : "");
    rl_diagnosis_add_row(text, label, "yes", detail);
    *last = (RlObstacle){0};
}

static void add_limits(GString *text, RlPmuPlan *plan, RlObstacle *last)
{
    int groups = rl_pmu_plan_pack(plan);
    RlObstacle watchdog = rl_obstacle_of_watchdog();
    unsigned blind = 0;

    if (groups > 1) {
        g_autofree char *detail = g_strdup_printf("%d groups of events take turns", groups);

        rl_diagnosis_add_row(text, "multiplexing", "yes", detail);
    }
    if (!plan->core.cause && watchdog.cause)
        add_obstacle(text, "all counters free", "no", watchdog, last);
    for (guint i = 0; i < plan->formulas->len; i++)
        blind |= rl_pmu_plan_formula(plan, i)->blind_kinds;
    for (int kind = 0; kind < plan->kind_count; kind++)
        if (blind >> kind & 1)
            add_obstacle(text, "on every core", "no",
                         rl_obstacle("keep the program off them with 'taskset -c'",
                                     "CPUs %s lack some of the events",
                                     plan->kinds[kind].pmu->cpus),
                         last);
}

bool rl_diagnosis_add_counters(GString *text, RlCounters *counters, const GArray *checks)
{
    RlPmuPlan *plan = rl_counters_plan(counters);
    bool usable = rl_counters_trust(counters, checks, NULL);
    RlObstacle last = {0};

    g_string_append_printf(text, "counters: %s (CPU %s, recipe %s)\n",
                           usable ? "works" : "does not work here", plan->cpu_id,
                           plan->cpu_recipe ? plan->cpu_recipe->name : "none");
    add_quantity(text, plan,
                 rl_pmu_plan_has(plan, RL_QUANTITY_SPLIT_FLOPS) ? RL_QUANTITY_SPLIT_FLOPS
                                                                : RL_QUANTITY_FLOPS,
                 checks, &last);
    for (RlQuantity quantity = RL_QUANTITY_L2; quantity < RL_QUANTITY_COUNT; quantity++)
        add_quantity(text, plan, quantity, checks, &last);
    rl_diagnosis_add_row(text, "L1 bytes", "no", "no CPU counts the width of loads and stores");

    RlObstacle clock = rl_pmu_plan_clock_obstacle(plan);
    if (clock.cause)
        add_obstacle(text, "--event", "no", clock, &last);
    else
        rl_diagnosis_add_row(text, "--event", "yes",
                             plan->core.cause ? "only software events, such as page-faults"
                                              : "any libpfm4 or PAPI event");
    add_limits(text, plan, &last);
    return usable;
}

#include "measure/counters/check.h"

#include <math.h>
#include <string.h>

#include "measure/counters/estimate.h"
#include "measure/counters/packing.h"

/* Other processes can spoil a reading of the memory controllers, but hardly three in a row. */
enum { UNCORE_ATTEMPTS = 3 };

const RlCounterCheck *rl_check_find(const RlPmuPlan *plan, RlQuantity quantity,
                                    const GArray *checks)
{
    const char *key = plan->quantities[quantity].key;

    for (guint i = 0; key && i < checks->len; i++) {
        const RlCounterCheck *check = &g_array_index(checks, RlCounterCheck, i);

        if (g_strcmp0(check->recipe, key) == 0 &&
            g_strcmp0(check->quantity, rl_quantities[quantity].name) == 0)
            return check;
    }
    return NULL;
}

bool rl_check_is_due(const RlPmuPlan *plan, const GArray *checks)
{
    for (RlQuantity quantity = 0; quantity < RL_QUANTITY_COUNT; quantity++)
        if (rl_pmu_plan_has(plan, quantity) && !rl_check_find(plan, quantity, checks))
            return true;
    return false;
}

static RlObstacle why_untrusted(RlQuantity quantity, const RlCounterCheck *check)
{
    const char *label = rl_quantities[quantity].label;
    const char *fix = "run 'roofline probe' on a quiet machine; if it fails again, correct the "
                      "recipe (docs/adding-a-cpu.md) or use '--engine instrument'";

    if (!check)
        return rl_obstacle("run 'roofline probe'", "%s have not been checked here", label);
    if (isnan(check->error))
        return rl_obstacle(fix, "%s failed the self-check, which got no reading", label);
    return rl_obstacle(fix, "%s failed the self-check, by %+.1f%% where %.0f%% is allowed", label,
                       check->error * 100, rl_quantities[quantity].tolerance * 100);
}

void rl_check_apply(RlPmuPlan *plan, const GArray *checks)
{
    for (RlQuantity quantity = 0; quantity < RL_QUANTITY_COUNT; quantity++) {
        const RlCounterCheck *check = rl_check_find(plan, quantity, checks);

        if (rl_pmu_plan_has(plan, quantity) && !(check && check->passed))
            rl_pmu_plan_drop(plan, quantity, why_untrusted(quantity, check));
    }
    if (rl_pmu_plan_has(plan, RL_QUANTITY_SPLIT_FLOPS))
        rl_pmu_plan_drop(plan, RL_QUANTITY_FLOPS,
                         (RlObstacle){"counted by precision", "none needed"});
}

/* In round r, the r-th group of each kind of core counts; the other counters do so in the first.
 * Returns whether there was such a group. */
static bool switch_round(const RlCounting *counting, int round, bool on)
{
    int groups[RL_MOST_KINDS + 1] = {0};
    bool any = round == 0;

    for (int i = 0; i < (int)counting->plan->counters->len; i++) {
        const RlCounter *counter = rl_pmu_plan_counter(counting->plan, i);

        if (counter->leader != i)
            continue;
        bool its_turn =
            (counter->on_core && !counter->attr.pinned ? groups[counter->kind + 1]++ : 0) == round;
        any |= its_turn;
        if (its_turn || counter->attr.pinned)
            rl_counting_switch(counting, i, on);
    }
    return any;
}

static RlCount *count_kernel(const RlCounting *counting, const RlCheckKernel *kernel)
{
    g_autoptr(RlTally) before = rl_counting_read(counting);
    g_autoptr(RlTally) interval = NULL;

    for (int round = 0;; round++) {
        bool any = switch_round(counting, round, true);

        if (any)
            kernel->run(kernel->data, kernel->index);
        switch_round(counting, round, false);
        if (!any)
            break;
    }
    g_autoptr(RlTally) after = rl_counting_read(counting);
    rl_tally_add_interval(&interval, before, after);
    g_autofree RlEstimate *estimates = rl_estimate_counters(counting, interval);
    return rl_estimate_formulas(counting->plan, estimates);
}

static double worse(double first, double second)
{
    return isnan(first) || fabs(first) >= fabs(second) ? first : second;
}

typedef struct {
    bool exercised;
    double error;
} Finding;

/* The whole must be right, and so must the part that should have counted it all. */
static Finding judge(const RlPmuPlan *plan, const RlCount *values, RlQuantity quantity,
                     const RlCheckKernel *kernel)
{
    bool is_flops = rl_quantities[quantity].is_flops;
    double whole = 0, part = 0;
    RlSide sides = 0;

    for (guint i = 0; i < plan->formulas->len; i++) {
        const RlFormula *formula = rl_pmu_plan_formula(plan, i);
        double value = RL_KNOWN(values[i]) ? (double)values[i].value : NAN;

        if (formula->quantity != quantity)
            continue;
        whole += value;
        sides |= formula->side;
        if (is_flops ? rl_formula_covers(formula, kernel->precision, kernel->width_bits)
                     : formula->side == RL_SIDE_WRITTEN)
            part += value;
    }
    double known = is_flops ? (double)kernel->flops
                            : (double)(sides & RL_SIDE_READ ? kernel->read_bytes : 0) +
                                  (double)(sides & RL_SIDE_WRITTEN ? kernel->written_bytes : 0);
    double known_part = is_flops ? known : part > 0 ? (double)kernel->written_bytes : 0;
    if (!sides || known == 0)
        return (Finding){0};
    return (Finding){true, worse((whole - known) / known, (part - known_part) / known)};
}

static bool passes(RlQuantity quantity, Finding finding)
{
    return fabs(finding.error) <= rl_quantities[quantity].tolerance;
}

static void check_kernel(const RlCounting *counting, const RlCheckKernel *kernel, Finding *worst)
{
    g_autofree RlCount *values = count_kernel(counting, kernel);

    for (RlQuantity quantity = 0; quantity < RL_QUANTITY_COUNT; quantity++) {
        Finding finding = judge(counting->plan, values, quantity, kernel);

        for (int attempt = 1; quantity == RL_QUANTITY_UNCORE && attempt < UNCORE_ATTEMPTS &&
                              !passes(quantity, finding) && passes(quantity, worst[quantity]);
             attempt++) {
            g_autofree RlCount *again = count_kernel(counting, kernel);

            finding = judge(counting->plan, again, quantity, kernel);
        }
        worst[quantity].exercised |= finding.exercised;
        worst[quantity].error = worse(worst[quantity].error, finding.error);
    }
}

/* The kind of core that has the most of the events. */
static int best_kind(const RlPmuPlan *plan)
{
    int best = RL_NO_KIND, fewest_blind = INT_MAX;

    for (int kind = 0; kind < plan->kind_count; kind++) {
        int blind = 0;

        for (guint i = 0; i < plan->formulas->len; i++)
            blind += rl_pmu_plan_formula(plan, i)->blind_kinds >> kind & 1;
        if (blind < fewest_blind) {
            fewest_blind = blind;
            best = kind;
        }
    }
    return best;
}

void rl_check_run(RlPmuPlan *plan, const RlCheckKernel *kernels, int count, GArray *checks)
{
    Finding worst[RL_QUANTITY_COUNT] = {0};

    rl_pmu_plan_pack(plan);
    G_GNUC_UNUSED g_auto(RlBinding) binding = rl_binding_to_kind(plan, best_kind(plan));
    g_autoptr(RlCounting) counting = rl_counting_open(plan, 0, NULL);
    if (counting)
        switch_round(counting, 0, false);
    for (int i = 0; counting && i < count; i++)
        check_kernel(counting, &kernels[i], worst);

    g_array_set_size(checks, 0);
    for (RlQuantity quantity = 0; quantity < RL_QUANTITY_COUNT; quantity++) {
        Finding finding = worst[quantity];
        RlCounterCheck check = {.recipe = plan->quantities[quantity].key,
                                .quantity = rl_quantities[quantity].name,
                                .error = finding.exercised ? finding.error : NAN,
                                .passed = finding.exercised && passes(quantity, finding)};

        if (rl_pmu_plan_has(plan, quantity))
            g_array_append_val(checks, check);
    }
}

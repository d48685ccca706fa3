#include "measure/counters/plan.h"

#include <inttypes.h>
#include <string.h>

#include "measure/counters/placement.h"

static const char no_event_fix[] = "none for the counters; the instrument engine does without them";

/* The kinds of core that have no counter among these. */
static unsigned blind_kinds(const RlPmuPlan *plan, const GArray *terms)
{
    unsigned covered = 0;

    for (guint i = 0; i < terms->len; i++) {
        int kind = rl_pmu_plan_counter(plan, g_array_index(terms, RlTerm, i).event)->kind;

        covered |= kind == RL_NO_KIND ? ~0U : 1U << kind;
    }
    return ~covered & ((1U << plan->kind_count) - 1);
}

static RlObstacle add_formula(RlPmuPlan *plan, const RlRecipe *recipe, const RlFormula *source)
{
    RlFormula formula = *source;

    formula.terms = g_array_new(FALSE, FALSE, sizeof(RlTerm));
    g_array_append_val(plan->formulas, formula);
    for (guint i = 0; i < source->terms->len; i++) {
        RlTerm term = g_array_index(source->terms, RlTerm, i);
        g_autoptr(GArray) placed = g_array_new(FALSE, FALSE, sizeof(RlTerm));
        RlObstacle obstacle = rl_place_event(
            plan, recipe, &g_array_index(recipe->events, RlEventSpec, term.event), placed);

        if (obstacle.cause)
            return obstacle;
        rl_terms_add(formula.terms, placed,
                     term.weight * (term.per_vector ? rl_system_vector_scale() : 1));
        rl_pmu_plan_formula(plan, plan->formulas->len - 1)->blind_kinds |=
            blind_kinds(plan, placed);
    }
    return (RlObstacle){0};
}

static const char *check_key(const RlPmuPlan *plan, const RlRecipe *recipe, RlQuantity quantity)
{
    g_autofree char *kernel = rl_system_line("proc/sys/kernel/osrelease");
    g_autoptr(GString) facts = g_string_new(plan->cpu_id);

    g_string_append_printf(facts, " %s", kernel ? kernel : "");
    for (guint f = 0; f < plan->formulas->len; f++) {
        const RlFormula *formula = rl_pmu_plan_formula(plan, f);

        for (guint i = 0; formula->quantity == quantity && i < formula->terms->len; i++) {
            RlTerm term = g_array_index(formula->terms, RlTerm, i);
            const struct perf_event_attr *attr = &rl_pmu_plan_counter(plan, term.event)->attr;

            g_string_append_printf(facts, " %s %a %" PRIx64 " %" PRIx64, formula->name, term.weight,
                                   (uint64_t)attr->config, (uint64_t)attr->config1);
        }
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts->str, -1);
    return rl_interned("%s@%.8s", recipe->name, digest);
}

void rl_pmu_plan_drop(RlPmuPlan *plan, RlQuantity quantity, RlObstacle why)
{
    for (guint i = plan->formulas->len; i-- > 0;)
        if (rl_pmu_plan_formula(plan, i)->quantity == quantity)
            g_array_remove_index(plan->formulas, i);
    plan->quantities[quantity].obstacle = why;
}

RlObstacle rl_pmu_plan_flops_obstacle(const RlPmuPlan *plan)
{
    RlObstacle split = plan->quantities[RL_QUANTITY_SPLIT_FLOPS].obstacle;
    RlObstacle together = plan->quantities[RL_QUANTITY_FLOPS].obstacle;

    return split.cause && (!together.cause || split.fix == no_event_fix) ? together : split;
}

RlObstacle rl_pmu_plan_clock_obstacle(const RlPmuPlan *plan)
{
    const RlCounter *clock = rl_pmu_plan_counter(plan, RL_CLOCK_COUNTER);
    int refusal = rl_try_counter(clock);

    return refusal ? rl_obstacle_of_event(refusal, clock->name, false) : (RlObstacle){0};
}

static RlObstacle why_no_formula(const RlPmuPlan *plan, const RlRecipe *recipe, RlQuantity quantity)
{
    if (plan->core.cause)
        return plan->core;
    return rl_obstacle(no_event_fix, "the recipe for %s has no event for %s", recipe->title,
                       rl_quantities[quantity].label);
}

static void add_quantity(RlPmuPlan *plan, const RlRecipe *recipe, RlQuantity quantity)
{
    guint formulas_before = plan->formulas->len;
    RlObstacle obstacle = {0};

    for (guint i = 0; i < recipe->formulas->len && !obstacle.cause; i++)
        if (g_array_index(recipe->formulas, RlFormula, i).quantity == quantity)
            obstacle = add_formula(plan, recipe, &g_array_index(recipe->formulas, RlFormula, i));
    if (plan->formulas->len == formulas_before)
        obstacle = why_no_formula(plan, recipe, quantity);
    if (obstacle.cause && recipe->kind == RL_RECIPE_FALLBACK && !plan->core.cause)
        obstacle = rl_obstacle("write a recipe, as docs/adding-a-cpu.md shows",
                               "this CPU (%s) has no recipe, and PAPI gives %s", plan->cpu_id,
                               obstacle.cause);

    plan->quantities[quantity] = (RlPlannedQuantity){.recipe = recipe};
    if (obstacle.cause)
        rl_pmu_plan_drop(plan, quantity, obstacle);
    else
        plan->quantities[quantity].key = check_key(plan, recipe, quantity);
}

static bool applies(const RlPmuPlan *plan, const RlRecipe *recipe, RlRecipeKind kind)
{
    return recipe->kind == kind && rl_recipe_pattern_matches(recipe->cpus, plan->cpu_id);
}

static const RlRecipe *first_recipe(const RlPmuPlan *plan, RlRecipeKind kind)
{
    for (guint i = 0; i < plan->book->recipes->len; i++)
        if (applies(plan, plan->book->recipes->pdata[i], kind))
            return plan->book->recipes->pdata[i];
    return NULL;
}

static void add_core_quantities(RlPmuPlan *plan)
{
    plan->cpu_recipe = first_recipe(plan, RL_RECIPE_CPU);
    if (!plan->cpu_recipe)
        plan->cpu_recipe = first_recipe(plan, RL_RECIPE_FALLBACK);
    for (RlQuantity quantity = 0; quantity < RL_QUANTITY_UNCORE; quantity++) {
        if (plan->cpu_recipe)
            add_quantity(plan, plan->cpu_recipe, quantity);
        else
            rl_pmu_plan_drop(plan, quantity,
                             rl_obstacle("write a recipe, as docs/adding-a-cpu.md shows",
                                         "this CPU (%s) has no recipe", plan->cpu_id));
    }
}

/* Several kinds of PMU can see the same traffic, so only the first that is there is used. */
static void add_memory_controllers(RlPmuPlan *plan)
{
    RlPlannedQuantity *planned = &plan->quantities[RL_QUANTITY_UNCORE];

    for (guint i = 0; i < plan->book->recipes->len; i++) {
        const RlRecipe *recipe = plan->book->recipes->pdata[i];

        if (!applies(plan, recipe, RL_RECIPE_MEMORY))
            continue;
        add_quantity(plan, recipe, RL_QUANTITY_UNCORE);
        if (planned->obstacle.cause != rl_obstacle_absent.cause)
            return;
    }
    *planned = (RlPlannedQuantity){
        .obstacle = {"the kernel lists no memory controller that a recipe knows",
                     "none in a virtual machine; on bare metal, load the driver with 'sudo "
                     "modprobe' (intel-uncore, amd-uncore, arm-cmn or nvidia_cspmu)"}};
}

static void find_core_kinds(RlPmuPlan *plan)
{
    for (guint i = 0; i < plan->pmus->len && plan->kind_count < RL_MOST_KINDS; i++) {
        const RlPmu *pmu = plan->pmus->pdata[i];

        if (pmu->core && pmu->cpus && *pmu->cpus)
            plan->kinds[plan->kind_count++].pmu = pmu;
    }
    if (plan->kind_count == 1)
        plan->kind_count = 0;
}

RlPmuPlan *rl_pmu_plan_new(RlRecipeBook *book)
{
    RlPmuPlan *plan = g_new(RlPmuPlan, 1);

    *plan = (RlPmuPlan){.book = book,
                        .pmus = rl_system_pmus(),
                        .cpu_id = rl_system_cpu_id(),
                        .counters = g_array_new(FALSE, FALSE, sizeof(RlCounter)),
                        .formulas = rl_formulas_new()};
    find_core_kinds(plan);
    rl_place_references(plan);
    add_core_quantities(plan);
    add_memory_controllers(plan);
    return plan;
}

bool rl_pmu_plan_add_named(RlPmuPlan *plan, const char *name, GError **error)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(RlTerm));

    name = rl_interned("%s", name);
    for (guint i = 0; i < plan->formulas->len; i++)
        if (rl_pmu_plan_formula(plan, i)->quantity == RL_QUANTITY_NAMED &&
            rl_pmu_plan_formula(plan, i)->name == name)
            return true;

    RlObstacle obstacle = rl_place_named(plan, name, terms);
    if (obstacle.cause)
        return rl_fail(error, RL_ERROR_USAGE, "cannot count the event '%s': %s\n  fix: %s", name,
                       obstacle.cause,
                       obstacle.fix == plan->core.fix
                           ? "leave it out; 'roofline doctor' says how to get hardware counters"
                           : obstacle.fix);
    RlFormula formula = {.name = name,
                         .quantity = RL_QUANTITY_NAMED,
                         .terms = g_array_ref(terms),
                         .blind_kinds = blind_kinds(plan, terms)};
    g_array_append_val(plan->formulas, formula);
    return true;
}

void rl_pmu_plan_free(RlPmuPlan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->formulas);
    g_array_unref(plan->counters);
    g_ptr_array_unref(plan->pmus);
    g_free(plan->cpu_id);
    rl_recipe_book_free(plan->book);
    g_free(plan);
}

/* plan.h: what to count on this machine. A plan turns the recipes' formulas into formulas over
 * counters: one event on one kind of core, or on one instance of a memory controller. Every
 * counter in a formula has been opened once, and closed again. */
#pragma once

#include "measure/counters/obstacle.h"
#include "measure/counters/recipe.h"

enum { RL_ANY_CPU = -1, RL_NO_KIND = -1, RL_UNUSED = -1, RL_MOST_KINDS = 8 };

/* A plan's first counters are clocks of the threads' CPU time. They differ only in their sampling
 * periods: one period alone can fall into step with a loop, and see the same part of it each time.
 */
enum { RL_CLOCK_COUNTER = 0, RL_CLOCKS = 4 };
extern const uint64_t rl_clock_periods_ns[RL_CLOCKS];

typedef struct {
    const char *name;            /* interned */
    struct perf_event_attr attr; /* what to count, and the recipe's sample_period */
    int cpu;                     /* RL_ANY_CPU unless it is socket-wide */
    bool on_core;                /* takes one of the core PMU's few counters */
    bool without_kernel;         /* kernel mode was wanted, and is not permitted */
    int kind;                    /* of core, on a hybrid CPU; otherwise RL_NO_KIND */
    int leader;                  /* after rl_pmu_plan_pack: the first of its group, or RL_UNUSED */
} RlCounter;

/* One of a hybrid CPU's kinds of core. Time on another kind looks like multiplexing, so a pinned
 * counter, `presence`, tells how long the program really was on this one. */
typedef struct {
    const RlPmu *pmu;
    int presence;
} RlCoreKind;

typedef struct {
    const RlRecipe *recipe;
    RlObstacle obstacle; /* set exactly where the plan has no formula for it */
    const char *key;     /* for RlCounterCheck.recipe; changes with the events, CPU and kernel */
} RlPlannedQuantity;

typedef struct RlPmuPlan {
    RlRecipeBook *book;
    GPtrArray *pmus; /* RlPmu */
    char *cpu_id;
    const RlRecipe *cpu_recipe; /* NULL if not even a fallback matches */
    RlObstacle core;            /* to every event of the core PMU */
    RlCoreKind kinds[RL_MOST_KINDS];
    int kind_count;   /* 0 unless the CPU is hybrid */
    GArray *counters; /* RlCounter */
    GArray *formulas; /* RlFormula, over `counters` */
    RlPlannedQuantity quantities[RL_QUANTITY_COUNT];
    int other_ranks; /* that read the same memory controllers; -1 if their number is not known */
} RlPmuPlan;

/* Takes the book. */
RlPmuPlan *rl_pmu_plan_new(RlRecipeBook *book);
void rl_pmu_plan_free(RlPmuPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlPmuPlan, rl_pmu_plan_free)

/* Adds a libpfm4 or PAPI event as a formula of its own. */
bool rl_pmu_plan_add_named(RlPmuPlan *plan, const char *name, GError **error);

void rl_pmu_plan_drop(RlPmuPlan *plan, RlQuantity quantity, RlObstacle why);

/* Of the obstacles to the two ways of counting FLOPs, the one to tell; none if either works. */
RlObstacle rl_pmu_plan_flops_obstacle(const RlPmuPlan *plan);

/* The obstacle to every event, those in software included. Takes milliseconds to find out. */
RlObstacle rl_pmu_plan_clock_obstacle(const RlPmuPlan *plan);

static inline RlCounter *rl_pmu_plan_counter(const RlPmuPlan *plan, int index)
{
    return &g_array_index(plan->counters, RlCounter, index);
}

static inline RlFormula *rl_pmu_plan_formula(const RlPmuPlan *plan, guint index)
{
    return &g_array_index(plan->formulas, RlFormula, index);
}

static inline bool rl_counter_is_clock(const RlCounter *counter)
{
    return counter->attr.type == PERF_TYPE_SOFTWARE &&
           counter->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

static inline bool rl_pmu_plan_has(const RlPmuPlan *plan, RlQuantity quantity)
{
    return !plan->quantities[quantity].obstacle.cause;
}

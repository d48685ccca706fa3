#include "measure/counters/placement.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <unistd.h>

#include "measure/counters/encoding.h"

const RlObstacle rl_obstacle_absent = {"the kernel offers no PMU with the recipe's events",
                                       "compare the recipe with /" RL_DEVICES};

/* 1 ms x the square roots of 13, 21, 34 and 55, so that no two are in a simple ratio. */
const uint64_t rl_clock_periods_ns[RL_CLOCKS] = {3605551, 4582576, 5830952, 7416198};

static const RlObstacle no_obstacle = {0};

static RlCounter user_mode_counter(const char *name)
{
    return (RlCounter){
        .name = name,
        .attr = {.size = sizeof(struct perf_event_attr), .exclude_kernel = 1, .exclude_hv = 1},
        .cpu = RL_ANY_CPU,
        .kind = RL_NO_KIND,
        .leader = RL_UNUSED};
}

int rl_try_counter(const RlCounter *counter)
{
    struct perf_event_attr attr = counter->attr;

    attr.disabled = 1;
    attr.sample_period = 0;
    int descriptor = rl_system.open(&attr, counter->cpu == RL_ANY_CPU ? 0 : -1, counter->cpu, -1);
    if (descriptor < 0)
        return errno;
    close(descriptor);
    return 0;
}

/* Without kernel mode, these would read 0. */
static bool happens_only_in_kernel(const struct perf_event_attr *attr)
{
    return attr->exclude_user || attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE &&
            (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             attr->config == PERF_COUNT_SW_CPU_MIGRATIONS || attr->config > PERF_COUNT_SW_DUMMY));
}

static int find_counter(const RlPmuPlan *plan, const RlCounter *counter)
{
    for (int i = RL_CLOCKS; i < (int)plan->counters->len; i++) {
        const RlCounter *known = rl_pmu_plan_counter(plan, i);

        if (known->cpu == counter->cpu && known->without_kernel == counter->without_kernel &&
            memcmp((const char *)&known->attr, (const char *)&counter->attr, known->attr.size) == 0)
            return i;
    }
    return RL_NO_EVENT;
}

static RlObstacle add_counter(RlPmuPlan *plan, RlCounter counter, GArray *terms)
{
    bool socket_wide = counter.cpu != RL_ANY_CPU;
    RlTerm term = {.event = find_counter(plan, &counter), .weight = 1};

    if (term.event == RL_NO_EVENT) {
        int refusal = rl_try_counter(&counter);

        if (refusal == EACCES && !socket_wide && !counter.attr.exclude_kernel) {
            counter.attr.exclude_kernel = 1;
            counter.without_kernel =
                !rl_counter_is_clock(&counter); /* a clock runs on regardless */
            refusal = rl_try_counter(&counter);
            if (!refusal && happens_only_in_kernel(&counter.attr))
                return rl_obstacle("run 'sudo sysctl kernel.perf_event_paranoid=1'",
                                   "it happens in the kernel, which this user may not count");
        }
        if (refusal)
            return rl_obstacle_of_event(refusal, counter.name, socket_wide);
        term.event = (int)plan->counters->len;
        g_array_append_val(plan->counters, counter);
    }
    g_array_append_val(terms, term);
    return no_obstacle;
}

/* Other CPUs lead to the same instance, so only those in its mask are opened. */
static RlObstacle place_on_sockets(RlPmuPlan *plan, RlCounter counter, const RlPmu *pmu,
                                   GArray *terms)
{
    g_autoptr(GArray) cpus = rl_system_parse_list(pmu->cpus);
    RlObstacle obstacle = cpus->len ? no_obstacle : rl_obstacle_absent;

    counter.name = rl_interned("%s/%s", pmu->name, counter.name);
    counter.attr.exclude_user = counter.attr.exclude_kernel = counter.attr.exclude_hv = 0;
    for (guint i = 0; i < cpus->len && !obstacle.cause; i++) {
        counter.cpu = g_array_index(cpus, int, i);
        obstacle = add_counter(plan, counter, terms);
    }
    return obstacle;
}

static bool is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static RlCounter on_core(const RlPmuPlan *plan, RlCounter counter, int kind)
{
    counter.on_core = true;
    counter.attr.exclude_guest = 1; /* Apple's driver demands it */
    counter.kind = kind;
    if (kind != RL_NO_KIND && is_generic(&counter.attr))
        counter.attr.config |= (uint64_t)plan->kinds[kind].pmu->type << 32;
    return counter;
}

static RlObstacle place_on_cores(RlPmuPlan *plan, RlCounter counter, GArray *terms)
{
    RlObstacle obstacle = rl_obstacle_absent;

    if (plan->core.cause)
        return plan->core;
    if (plan->kind_count == 0)
        return add_counter(plan, on_core(plan, counter, RL_NO_KIND), terms);
    for (int kind = 0; kind < plan->kind_count; kind++) {
        if (!is_generic(&counter.attr) && counter.attr.type != plan->kinds[kind].pmu->type)
            continue;
        obstacle = add_counter(plan, on_core(plan, counter, kind), terms);
        if (obstacle.cause)
            break;
    }
    return obstacle;
}

static RlObstacle place(RlPmuPlan *plan, RlCounter counter, GArray *terms)
{
    bool core = is_generic(&counter.attr) || counter.attr.type == PERF_TYPE_RAW;

    for (guint i = 0; i < plan->pmus->len; i++) {
        const RlPmu *pmu = plan->pmus->pdata[i];

        if (pmu->type == counter.attr.type && pmu->socket_wide)
            return place_on_sockets(plan, counter, pmu, terms);
        core |= pmu->type == counter.attr.type && pmu->core;
    }
    return core ? place_on_cores(plan, counter, terms) : add_counter(plan, counter, terms);
}

/* Keeps a counter that is for user mode so. Returns NULL, or libpfm4's reason for refusing. */
static const char *encode_name(const char *name, RlCounter *counter)
{
    bool user_only = counter->attr.exclude_kernel;
    const char *why_not = rl_encode_name(name, &counter->attr);

    counter->attr.exclude_kernel |= user_only;
    return why_not;
}

static RlObstacle place_papi(RlPmuPlan *plan, RlCounter model, const char *name, GArray *terms)
{
    g_autoptr(GPtrArray) natives = g_ptr_array_new_with_free_func(g_free);
    const char *why_not;
    g_autoptr(GArray) parts = rl_encode_papi(name, natives, &why_not);

    for (guint i = 0; parts && i < parts->len; i++) {
        RlTerm part = g_array_index(parts, RlTerm, i);
        g_autoptr(GArray) placed = g_array_new(FALSE, FALSE, sizeof(RlTerm));
        RlCounter counter = model;

        counter.name = g_intern_string(natives->pdata[part.event]);
        why_not = encode_name(counter.name, &counter);
        RlObstacle obstacle =
            why_not ? rl_obstacle("use a PAPI that is built on this system's libpfm4",
                                  "libpfm4 cannot encode %s: %s", counter.name, why_not)
                    : place(plan, counter, placed);
        if (obstacle.cause)
            return obstacle;
        rl_terms_add(terms, placed, part.weight);
    }
    return parts ? no_obstacle
                 : rl_obstacle("'papi_avail' lists the presets", "no %s: %s", name, why_not);
}

static bool encode_for_pmu(const RlEventSpec *event, const RlPmu *pmu, struct perf_event_attr *attr)
{
    g_autofree char *listed =
        event->sysfs ? rl_system_line(RL_DEVICES "/%s/events/%s", pmu->name, event->sysfs) : NULL;

    if (listed || event->terms)
        return rl_encode_terms(pmu, listed ? listed : event->terms, attr);
    attr->type = pmu->type;
    attr->config = rl_recipe_number(event->raw);
    attr->config1 = rl_recipe_number(event->config1);
    return event->raw != NULL;
}

static RlObstacle place_on_pmus(RlPmuPlan *plan, RlCounter model, const RlEventSpec *event,
                                GArray *terms)
{
    RlObstacle obstacle = rl_obstacle_absent;

    for (guint i = 0; i < plan->pmus->len; i++) {
        const RlPmu *pmu = plan->pmus->pdata[i];
        RlCounter counter = model;

        if (!rl_recipe_pattern_matches(event->pmu, pmu->name))
            continue;
        if (!encode_for_pmu(event, pmu, &counter.attr))
            return rl_obstacle_absent;
        obstacle = place(plan, counter, terms);
        if (obstacle.cause)
            break;
    }
    return obstacle;
}

/* Only the recipe's own tables are asked: in another, the name may mean something else. */
static bool encode_in_tables(const char *tables, const char *name, RlCounter *counter)
{
    g_auto(GStrv) list = g_strsplit(tables, " ", -1);

    for (char **table = list; *table; table++) {
        g_autofree char *qualified = g_strconcat(*table, "::", name, NULL);

        if (!encode_name(qualified, counter))
            return true;
    }
    return false;
}

RlObstacle rl_place_event(RlPmuPlan *plan, const RlRecipe *recipe, const RlEventSpec *event,
                          GArray *terms)
{
    const char *name = event->libpfm ? event->libpfm : event->sysfs ? event->sysfs : event->name;
    RlCounter counter = user_mode_counter(name);

    counter.attr.sample_period = rl_recipe_number(event->period);
    if (event->breakpoint) {
        counter.attr.type = PERF_TYPE_BREAKPOINT;
        counter.attr.bp_type = HW_BREAKPOINT_X;
        counter.attr.bp_addr = rl_recipe_number(event->breakpoint);
        counter.attr.bp_len = sizeof(long);
        return place(plan, counter, terms);
    }
    /* Without a PMU there is no need to start a library, which takes milliseconds. */
    if (plan->core.cause && recipe->kind != RL_RECIPE_MEMORY &&
        (event->raw || recipe->kind == RL_RECIPE_FALLBACK))
        return plan->core;
    if (event->papi)
        return place_papi(plan, counter, event->papi, terms);
    if (event->pmu && (event->raw || event->sysfs || event->terms))
        return place_on_pmus(plan, counter, event, terms);
    if (event->libpfm && recipe->libpfm_tables &&
        encode_in_tables(recipe->libpfm_tables, event->libpfm, &counter))
        return place(plan, counter, terms);
    if (event->raw) {
        counter.attr.type = PERF_TYPE_RAW;
        counter.attr.config = rl_recipe_number(event->raw);
        counter.attr.config1 = rl_recipe_number(event->config1);
        return place(plan, counter, terms);
    }
    const char *why_not = encode_name(event->libpfm, &counter);
    return why_not ? rl_obstacle("correct the name in the recipe, or give its code as raw=",
                                 "libpfm4 cannot encode %s: %s", name, why_not)
                   : place(plan, counter, terms);
}

RlObstacle rl_place_named(RlPmuPlan *plan, const char *name, GArray *terms)
{
    RlCounter counter = user_mode_counter(name);

    counter.attr.exclude_kernel = 0;
    const char *why_not = encode_name(name, &counter);
    if (!why_not)
        return place(plan, counter, terms);

    g_autoptr(GPtrArray) natives = g_ptr_array_new_with_free_func(g_free);
    const char *papi_why_not;
    g_autoptr(GArray) parts = rl_encode_papi(name, natives, &papi_why_not);
    if (parts)
        return place_papi(plan, counter, name, terms);
    return rl_obstacle("use a name from 'papi_avail' or 'papi_native_avail', or a raw code such as "
                       "r01c7",
                       "libpfm4 says '%s', and %s", why_not, papi_why_not);
}

void rl_place_references(RlPmuPlan *plan)
{
    RlCounter clock = user_mode_counter("task-clock");
    RlCounter instructions = user_mode_counter("instructions");

    clock.attr.type = PERF_TYPE_SOFTWARE;
    clock.attr.config = PERF_COUNT_SW_TASK_CLOCK;
    for (int i = 0; i < RL_CLOCKS; i++) {
        clock.attr.sample_period = rl_clock_periods_ns[i];
        g_array_append_val(plan->counters, clock);
    }

    instructions.attr.type = PERF_TYPE_HARDWARE;
    instructions.attr.config = PERF_COUNT_HW_INSTRUCTIONS;
    instructions.attr.pinned = 1;
    for (int kind = plan->kind_count ? 0 : RL_NO_KIND; kind < plan->kind_count; kind++) {
        RlCounter counter = on_core(plan, instructions, kind);
        int refusal = rl_try_counter(&counter);

        if (refusal)
            plan->core = rl_obstacle_of_core(refusal, plan->pmus);
        if (kind != RL_NO_KIND) {
            plan->kinds[kind].presence = (int)plan->counters->len;
            g_array_append_val(plan->counters, counter);
        }
    }
    if (plan->core.cause)
        plan->kind_count = 0;
}

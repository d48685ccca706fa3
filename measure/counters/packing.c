#include "measure/counters/packing.h"

#include <unistd.h>

RlBinding rl_binding_to_kind(const RlPmuPlan *plan, int kind)
{
    RlBinding binding = {0};
    cpu_set_t wanted[RL_CPU_SETS] = {0};

    if (kind == RL_NO_KIND)
        return binding;
    g_autoptr(GArray) cpus = rl_system_parse_list(plan->kinds[kind].pmu->cpus);
    for (guint i = 0; i < cpus->len; i++)
        CPU_SET_S(g_array_index(cpus, int, i), sizeof wanted, wanted);
    binding.bound = sched_getaffinity(0, sizeof binding.before, binding.before) == 0 &&
                    sched_setaffinity(0, sizeof wanted, wanted) == 0;
    return binding;
}

void rl_binding_clear(RlBinding *binding)
{
    if (binding->bound)
        sched_setaffinity(0, sizeof binding->before, binding->before);
}

/* A group that is too big either fails to open, or opens and never runs. */
static bool group_runs(const RlPmuPlan *plan, int leader)
{
    g_autofree int *descriptors = g_new(int, plan->counters->len);
    uint64_t count_and_running[2] = {0};
    bool opened = true;
    int size = 0;

    for (int i = leader; i < (int)plan->counters->len && opened; i++) {
        struct perf_event_attr attr = rl_pmu_plan_counter(plan, i)->attr;

        if (rl_pmu_plan_counter(plan, i)->leader != leader)
            continue;
        attr.disabled = size == 0;
        attr.sample_period = 0;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
        descriptors[size] = rl_system.open(&attr, 0, RL_ANY_CPU, size ? descriptors[0] : -1);
        opened = descriptors[size] >= 0;
        size += opened;
    }
    if (opened && size && rl_system.control(descriptors[0], PERF_EVENT_IOC_ENABLE, 0) == 0)
        rl_system.read(descriptors[0], count_and_running, sizeof count_and_running);
    while (size)
        close(descriptors[--size]);
    return count_and_running[1] > 0;
}

static bool leads_group(const RlPmuPlan *plan, int index, int kind)
{
    const RlCounter *counter = rl_pmu_plan_counter(plan, index);

    return counter->leader == index && counter->on_core && counter->kind == kind &&
           !counter->attr.pinned;
}

/* Each counter starts as a group of its own, and joins the first earlier one that has room. */
static int pack_kind(RlPmuPlan *plan, int kind)
{
    G_GNUC_UNUSED g_auto(RlBinding) binding = rl_binding_to_kind(plan, kind);
    int groups = 0;

    for (int i = 0; i < (int)plan->counters->len; i++) {
        RlCounter *counter = rl_pmu_plan_counter(plan, i);

        if (!leads_group(plan, i, kind))
            continue;
        for (counter->leader = 0; counter->leader < i; counter->leader++)
            if (leads_group(plan, counter->leader, kind) && group_runs(plan, counter->leader))
                break;
        groups += counter->leader == i;
    }
    return groups;
}

static void use(RlPmuPlan *plan, int index)
{
    rl_pmu_plan_counter(plan, index)->leader = index;
}

int rl_pmu_plan_pack(RlPmuPlan *plan)
{
    int most_groups = 0;

    for (int i = 0; i < (int)plan->counters->len; i++)
        rl_pmu_plan_counter(plan, i)->leader = RL_UNUSED;
    for (int clock = 0; clock < RL_CLOCKS; clock++)
        use(plan, clock);
    for (int kind = 0; kind < plan->kind_count; kind++)
        use(plan, plan->kinds[kind].presence);
    for (guint f = 0; f < plan->formulas->len; f++)
        for (guint i = 0; i < rl_pmu_plan_formula(plan, f)->terms->len; i++)
            use(plan, g_array_index(rl_pmu_plan_formula(plan, f)->terms, RlTerm, i).event);

    for (int kind = RL_NO_KIND; kind < plan->kind_count; kind++) {
        int groups = pack_kind(plan, kind);

        most_groups = MAX(most_groups, groups);
    }
    return most_groups;
}

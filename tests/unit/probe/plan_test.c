#include "tests/unit/testing.h"

#include <math.h>

#include "probe/plan.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

#define DESKTOP "pack:1 l3:1(size=32MiB) l2:8(size=1MiB) l1d:1(size=48KiB) core:1 pu:2"
#define TURIN_DENSE "pack:2 numa:4 l3:3(size=32MiB) l2:16(size=1MiB) l1d:1(size=48KiB) core:1 pu:2"
#define GENOA_X "pack:2 numa:1 l3:12(size=96MiB) l2:8(size=1MiB) l1d:1(size=32KiB) core:1 pu:2"
#define GRANITE_RAPIDS                                                                             \
    "pack:2 l3:1(size=504MiB) numa:4 l2:32(size=2MiB) l1d:1(size=48KiB) core:1 pu:2"
#define SKYLAKE "pack:2 numa:1 l3:1(size=33MiB) l2:24(size=1MiB) l1d:1(size=32KiB) core:1 pu:2"

static const RlAllowance ample = {INFINITY, 512 * GIB};

static hwloc_topology_t synthetic(const char *description)
{
    hwloc_topology_t hwloc;

    hwloc_topology_init(&hwloc);
    assert_int_equal(hwloc_topology_set_synthetic(hwloc, description), 0);
    assert_int_equal(hwloc_topology_load(hwloc), 0);
    return hwloc;
}

static RlTopology *restricted(hwloc_topology_t hwloc, const char *cpu_list)
{
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();

    hwloc_bitmap_list_sscanf(allowed, cpu_list);

    RlTopology *topology = rl_topology_new(hwloc, allowed);

    hwloc_bitmap_free(allowed);
    return topology;
}

static RlTopology *whole(const char *description)
{
    return restricted(synthetic(description), "0-");
}

static void assert_order(const RlTopology *topology, const char *expected)
{
    g_autoptr(GString) order = g_string_new(NULL);

    for (int i = 0; i < topology->cpu_count; i++)
        g_string_append_printf(order, i ? " %u" : "%u", topology->cpus[i].unit->os_index);
    assert_string_equal(order->str, expected);
}

static void assert_teams(const RlProbePlan *plan, const char *expected)
{
    g_autoptr(GString) sizes = g_string_new(NULL);

    for (int i = 0; i < plan->team_count; i++)
        g_string_append_printf(sizes, i ? " %d" : "%d", plan->teams[i].size);
    assert_string_equal(sizes->str, expected);
}

static void threads_spread_over_packages_then_caches_then_siblings(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology = whole("pack:2 numa:1 l3:2 core:2 pu:2");

    assert_order(topology, "0 8 4 12 2 10 6 14 1 9 5 13 3 11 7 15");
    assert_int_equal(topology->twin->unit->os_index, 4);
    assert_int_equal(topology->cores, 8);
    assert_int_equal(topology->packages, 2);
    assert_int_equal(topology->numa_nodes, 2);
    assert_int_equal(topology->caches[RL_L3].shared_by_cpus, 4);
    assert_int_equal(topology->caches[RL_L3].instances, 4);
}

static void only_allowed_cpus_are_used_and_counted(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology =
        restricted(synthetic("pack:2 numa:1 l3:2 core:2 pu:2"), "1-3,5");
    g_autoptr(RlProbePlan) plan = rl_probe_plan_new(topology, topology->caches, ample, false);

    assert_order(topology, "1 5 2 3");
    assert_string_equal(topology->cpu_list, "1-3,5");
    assert_int_equal(topology->packages, 1);
    assert_int_equal(topology->numa_nodes, 1);
    assert_int_equal(topology->caches[RL_L3].instances, 2);
    assert_teams(plan, "1 3 4 2");
    assert_null(restricted(synthetic("core:2 pu:1"), "7"));
}

/* Four slow cores that share an L2, then two fast ones with two CPUs each, saved as XML. */
static RlTopology *hybrid(void)
{
    hwloc_topology_t built =
        synthetic("pack:1 l3:1(size=24MiB) l2:3(size=2MiB) l1d:4(size=32KiB) core:1 pu:2");
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    hwloc_topology_t loaded;
    char *xml;
    int length;

    hwloc_bitmap_list_sscanf(set, "0,2,4,6,8-9,16-17");
    assert_int_equal(hwloc_topology_restrict(built, set, 0), 0);
    hwloc_bitmap_list_sscanf(set, "0,2,4,6");
    hwloc_cpukinds_register(built, set, 0, 0, NULL, 0);
    hwloc_bitmap_list_sscanf(set, "8-9,16-17");
    hwloc_cpukinds_register(built, set, 1, 0, NULL, 0);
    hwloc_topology_export_xmlbuffer(built, &xml, &length, 0);
    hwloc_topology_init(&loaded);
    hwloc_topology_set_xmlbuffer(loaded, xml, length);
    assert_int_equal(hwloc_topology_load(loaded), 0);
    hwloc_free_xmlbuffer(built, xml);
    hwloc_topology_destroy(built);
    hwloc_bitmap_free(set);
    return restricted(loaded, "0-");
}

static void fast_cores_come_first_and_each_kind_has_its_own_working_sets(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology = hybrid();
    g_autoptr(RlProbePlan) plan = rl_probe_plan_new(topology, topology->caches, ample, false);
    const RlThreadPlan *threads = plan->teams[1].threads;

    assert_order(topology, "8 16 0 2 4 6 9 17");
    assert_int_equal(topology->twin->unit->os_index, 16);
    assert_teams(plan, "1 6 8 2 4");
    assert_int_equal(threads[0].working_set_bytes[RL_L2][RL_LARGE_SET], 512 << 10);
    assert_int_equal(threads[2].working_set_bytes[RL_L2][RL_LARGE_SET], 256 << 10);
}

static void a_desktop_is_planned_within_three_seconds(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology = whole(DESKTOP);
    g_autoptr(RlProbePlan) plan = rl_probe_plan_new(topology, topology->caches, ample, false);

    assert_teams(plan, "1 8 16 2 4");
    assert_true(plan->seconds < 3);
}

static void the_largest_servers_are_planned_within_15_seconds(void **state G_GNUC_UNUSED)
{
    static const char *const servers[] = {TURIN_DENSE, GENOA_X, GRANITE_RAPIDS, SKYLAKE};

    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++) {
        g_autoptr(RlTopology) topology = whole(servers[i]);

        topology->caches[RL_L3].victim = true;

        g_autoptr(RlProbePlan) plan = rl_probe_plan_new(topology, topology->caches, ample, false);

        if (i == 0)
            assert_teams(plan, "1 384 768 2 4 8 16 32 64 128 256");
        if (plan->seconds > 15)
            fail_msg("%.1f s for %s", plan->seconds, servers[i]);
    }
}

/* Summed over the threads on the first CPU's cache, against that cache's size. */
static void working_sets_overflow_the_level_above_and_fit_their_own(void **state G_GNUC_UNUSED)
{
    static const char *const machines[] = {DESKTOP, TURIN_DENSE, GENOA_X, GRANITE_RAPIDS, SKYLAKE};

    for (size_t m = 0; m < G_N_ELEMENTS(machines); m++) {
        g_autoptr(RlTopology) topology = whole(machines[m]);

        topology->caches[RL_L3].victim = true;

        g_autoptr(RlProbePlan) plan = rl_probe_plan_new(topology, topology->caches, ample, false);

        for (const RlTeamPlan *team = plan->teams; team < plan->teams + plan->team_count; team++) {
            for (int level = 0; level < RL_DRAM; level++) {
                int64_t capacity = topology->caches[level].bytes;
                int64_t own = 0;
                int64_t next = 0;

                for (int i = 0; i < team->size; i++) {
                    if (topology->cpus[i].caches[level] != topology->cpus[0].caches[level])
                        continue;
                    own += team->threads[i].working_set_bytes[level][RL_LARGE_SET];
                    next += team->threads[i].working_set_bytes[level + 1][RL_SMALL_SET];
                    if (level == RL_L3 && topology->cpus[i].sibling == 0)
                        own -= topology->caches[RL_L2].bytes;
                }
                assert_true(own <= capacity * 3 / 4);
                assert_true(next >= capacity * (level == RL_L3 ? 4 : 1.25));
            }
        }
    }
}

static void a_cpu_quota_limits_the_threads(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology = whole(TURIN_DENSE);
    g_autoptr(RlProbePlan) some =
        rl_probe_plan_new(topology, topology->caches, (RlAllowance){5.5, 64 * GIB}, false);
    g_autoptr(RlProbePlan) sliver =
        rl_probe_plan_new(topology, topology->caches, (RlAllowance){0.2, 64 * GIB}, false);

    assert_teams(some, "1 6 2 4");
    assert_teams(sliver, "1");
}

static void a_memory_limit_is_kept_even_at_the_cost_of_the_dram_roof(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology = whole(DESKTOP);

    for (int64_t limit = 8 * MIB; limit <= 4 * GIB; limit *= 2) {
        g_autoptr(RlProbePlan) plan =
            rl_probe_plan_new(topology, topology->caches, (RlAllowance){INFINITY, limit}, false);

        for (const RlTeamPlan *team = plan->teams; team < plan->teams + plan->team_count; team++) {
            int64_t used = 0;

            for (int i = 0; i < team->size; i++)
                used += team->threads[i].arena_bytes;
            assert_true(used <= limit / 2);
            assert_int_equal(team->has_level[RL_DRAM], used >= 3 * 32 * MIB);
        }
        assert_int_equal(plan->teams[0].short_of_memory, limit < 512 * MIB);
    }
}

static void working_sets_follow_the_sweep_and_not_the_report(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology =
        whole("l3:1(size=384MiB) l2:2(size=4MiB) l1d:1(size=32KiB) core:1 pu:1");

    topology->caches[RL_L2].bytes = topology->caches[RL_L2].measured_bytes = MIB;
    topology->caches[RL_L3].bytes = topology->caches[RL_L3].measured_bytes = 32 * MIB;

    g_autoptr(RlProbePlan) plan = rl_probe_plan_new(topology, topology->caches, ample, false);

    assert_int_equal(plan->teams[0].threads[0].working_set_bytes[RL_L3][RL_LARGE_SET], 16 * MIB);
    assert_int_equal(plan->teams[1].threads[1].working_set_bytes[RL_L3][RL_LARGE_SET], 8 * MIB);
}

static void a_level_that_does_not_exist_is_not_measured(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlTopology) topology = whole("l2:1(size=4MiB) l1d:4(size=32KiB) core:1 pu:1");
    g_autoptr(RlProbePlan) plan = rl_probe_plan_new(topology, topology->caches, ample, false);

    assert_true(plan->teams[0].has_level[RL_L2]);
    assert_false(plan->teams[0].has_level[RL_L3]);
    assert_true(plan->teams[0].has_level[RL_DRAM]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_spread_over_packages_then_caches_then_siblings),
        cmocka_unit_test(only_allowed_cpus_are_used_and_counted),
        cmocka_unit_test(fast_cores_come_first_and_each_kind_has_its_own_working_sets),
        cmocka_unit_test(a_desktop_is_planned_within_three_seconds),
        cmocka_unit_test(the_largest_servers_are_planned_within_15_seconds),
        cmocka_unit_test(working_sets_overflow_the_level_above_and_fit_their_own),
        cmocka_unit_test(a_cpu_quota_limits_the_threads),
        cmocka_unit_test(a_memory_limit_is_kept_even_at_the_cost_of_the_dram_roof),
        cmocka_unit_test(working_sets_follow_the_sweep_and_not_the_report),
        cmocka_unit_test(a_level_that_does_not_exist_is_not_measured),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

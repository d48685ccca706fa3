#include "tests/unit/testing.h"

#include <math.h>

#include "model/machine_json.h"
#include "probe/store.h"
#include "tests/unit/probe/scratch.h"

static const RlAllowance ample = {INFINITY, INT64_C(1) << 40};

static void store(const char *folder, RlMachine conditions)
{
    g_autoptr(RlMachine) machine = rl_machine_new();

    machine->name = g_strdup(conditions.name);
    machine->hardware = g_strdup(conditions.hardware ? conditions.hardware : "here");
    machine->cpu_list = g_strdup(conditions.cpu_list);
    machine->cpus = conditions.cpus;
    machine->usable_cpus = conditions.usable_cpus ? conditions.usable_cpus : conditions.cpus;
    machine->memory_limit_bytes = conditions.memory_limit_bytes;
    machine->disturbed = conditions.disturbed;
    g_array_append_vals(machine->compute, &(RlComputeRoof){.gflops = 1}, 1);

    g_autofree char *path = rl_store_path(folder, machine);

    assert_true(rl_machine_save(machine, path, NULL));
}

/* Returns the number of damaged files. */
static guint assert_served_by(const char *folder, const char *cpu_list, RlAllowance allowance,
                              const char *name)
{
    g_autoptr(GPtrArray) damaged = g_ptr_array_new_with_free_func(g_free);
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();

    hwloc_bitmap_list_sscanf(cpus, cpu_list);

    g_autoptr(RlMachine) machine = rl_store_find(folder, "here", cpus, allowance, damaged);

    hwloc_bitmap_free(cpus);
    assert_string_equal(machine ? machine->name : "none", name);
    return damaged->len;
}

static void the_smallest_set_that_covers_a_run_serves_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();

    store(folder, (RlMachine){"socket", .cpu_list = "0-15", .cpus = 16});
    store(folder,
          (RlMachine){"scattered", .cpu_list = "0,2,4,6,8,10,12,14,16,18,20,22", .cpus = 12});
    store(folder, (RlMachine){"pair", .cpu_list = "2-3", .cpus = 2});
    assert_served_by(folder, "3", ample, "pair");
    assert_served_by(folder, "2,4", ample, "scattered");
    assert_served_by(folder, "1-2", ample, "socket");
    assert_served_by(folder, "15-16", ample, "none");
}

static void other_hardware_never_serves(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();

    store(folder, (RlMachine){"other", .hardware = "here-too", .cpu_list = "0-3", .cpus = 4});
    assert_served_by(folder, "0", ample, "none");
}

static void an_undisturbed_probe_beats_a_closer_fit(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();

    store(folder, (RlMachine){"noisy", .cpu_list = "0", .cpus = 1, .disturbed = true});
    assert_served_by(folder, "0", ample, "noisy");
    store(folder, (RlMachine){"quiet", .cpu_list = "0-3", .cpus = 4});
    assert_served_by(folder, "0", ample, "quiet");
}

static void a_probe_under_a_limit_serves_only_runs_under_one(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();

    store(folder, (RlMachine){"quota", .cpu_list = "0-7", .cpus = 8, .usable_cpus = 2});
    store(folder, (RlMachine){"cramped", .cpu_list = "0-7", .cpus = 8, .memory_limit_bytes = 1000});
    assert_served_by(folder, "0-7", ample, "none");
    assert_served_by(folder, "0-7", (RlAllowance){1.5, ample.memory_bytes}, "quota");
    assert_served_by(folder, "0-7", (RlAllowance){INFINITY, 1100}, "cramped");
}

static void a_damaged_file_is_reported_and_passed_over(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) folder = scratch_new();

    scratch_file(folder, "here-cpus-0.json", "{\"format\":");
    store(folder, (RlMachine){"whole", .cpu_list = "0-3", .cpus = 4});
    assert_int_equal(assert_served_by(folder, "0", ample, "whole"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_smallest_set_that_covers_a_run_serves_it),
        cmocka_unit_test(other_hardware_never_serves),
        cmocka_unit_test(an_undisturbed_probe_beats_a_closer_fit),
        cmocka_unit_test(a_probe_under_a_limit_serves_only_runs_under_one),
        cmocka_unit_test(a_damaged_file_is_reported_and_passed_over),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

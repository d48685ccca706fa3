#include "tests/unit/testing.h"

#include "model/machine_roofs.h"
#include "probe/results.h"

static RlMachine *two_teams(void)
{
    static const RlBandwidthRoof roofs[] = {
        {RL_DRAM, "read", 4, 38.123456, 0.01, .bytes_per_cycle = 3},
        {RL_DRAM, "read", 2, 40, 0.02, .bytes_per_cycle = 8},
        {RL_DRAM, "copy", 4, 70.123456, 0.03},
        {RL_DRAM, "copy", 2, 50, 0.9},
    };
    RlMachine *machine = rl_machine_new();

    g_array_append_vals(machine->bandwidth, roofs, G_N_ELEMENTS(roofs));
    g_array_append_vals(machine->compute, &(RlComputeRoof){RL_FP64, "sse", 128, "add", 4, 9}, 1);
    g_array_append_vals(machine->compute, &(RlComputeRoof){RL_FP64, "sse", 128, "add", 2, 10}, 1);
    return machine;
}

static void more_threads_never_have_a_lower_roof(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlMachine) machine = two_teams();

    rl_results_tidy(machine);

    g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, 4);

    assert_close(rl_roofs_bandwidth(roofs, RL_DRAM, "read")->gb_per_s, 40, 0);
    assert_close(rl_roofs_bandwidth(roofs, RL_DRAM, "read")->bytes_per_cycle, 4, 0);
    assert_close(rl_roofs_bandwidth(roofs, RL_DRAM, "copy")->gb_per_s, 70.123, 0);
    assert_close(rl_roofs_compute(roofs, RL_FP64, 128, "add")->gflops, 10, 0);
    assert_int_equal(roofs->threads, 4);
}

static void a_roof_is_not_raised_to_that_of_another_instruction_set(void **state G_GNUC_UNUSED)
{
    static const RlComputeRoof roofs[] = {{RL_FP64, "neon", 128, "add", 1, 10},
                                          {RL_FP64, "sve", 128, "add", 1, 9}};
    g_autoptr(RlMachine) machine = rl_machine_new();

    g_array_append_vals(machine->compute, roofs, G_N_ELEMENTS(roofs));
    rl_results_tidy(machine);
    assert_string_equal(g_array_index(machine->compute, RlComputeRoof, 1).isa, "sve");
    assert_close(g_array_index(machine->compute, RlComputeRoof, 1).gflops, 9, 0);
}

static void only_an_unsteady_highest_roof_is_warned_of(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlMachine) machine = two_teams();

    rl_results_warn_of_spread(machine);
    assert_int_equal(machine->warnings->len, 0);
    g_array_index(machine->bandwidth, RlBandwidthRoof, 2).spread = 0.4;
    rl_results_warn_of_spread(machine);
    assert_int_equal(machine->warnings->len, 1);
    assert_contains(machine->warnings->pdata[0], "DRAM roof varied by 40%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_threads_never_have_a_lower_roof),
        cmocka_unit_test(a_roof_is_not_raised_to_that_of_another_instruction_set),
        cmocka_unit_test(only_an_unsteady_highest_roof_is_warned_of),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/testing.h"

#include "model/machine_roofs.h"

static RlMachine *probed_at_2_and_8(void)
{
    static const RlComputeRoof compute[] = {
        {RL_FP64, "avx2", 256, "fma", 8, 320}, {RL_FP64, "avx2", 256, "fma", 2, 100},
        {RL_FP64, "avx2", 256, "add", 2, 50},  {RL_FP64, "scalar", 0, "fma", 2, 25},
        {RL_FP32, "avx2", 256, "fma", 2, 200},
    };
    static const RlBandwidthRoof bandwidth[] = {
        {RL_DRAM, "triad", 2, 30}, {RL_DRAM, "triad", 8, 50}, {RL_DRAM, "read", 2, 20}};
    RlMachine *machine = rl_machine_new();

    g_array_append_vals(machine->compute, compute, G_N_ELEMENTS(compute));
    g_array_append_vals(machine->bandwidth, bandwidth, G_N_ELEMENTS(bandwidth));
    return machine;
}

static void assert_roofs(const RlMachine *machine, int asked, int threads, double gflops,
                         double gb_per_s)
{
    g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, asked);

    assert_int_equal(roofs->threads, threads);
    assert_close(rl_roofs_compute(roofs, RL_FP64, RL_ANY_WIDTH, NULL)->gflops, gflops, 1e-12);
    assert_close(rl_roofs_bandwidth(roofs, RL_DRAM, NULL)->gb_per_s, gb_per_s, 1e-12);
}

static void between_probed_counts_a_roof_is_the_most_that_both_allow(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlMachine) machine = probed_at_2_and_8();

    assert_roofs(machine, 2, 2, 100, 30);
    assert_roofs(machine, 3, 3, 150, 45);
    assert_roofs(machine, 4, 4, 200, 50);
    assert_roofs(machine, 7, 7, 320, 50);
}

static void outside_them_it_is_the_nearest_and_says_so(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlMachine) machine = probed_at_2_and_8();

    assert_roofs(machine, 1, 2, 100, 30);
    assert_roofs(machine, 64, 8, 320, 50);
    assert_roofs(machine, 0, 8, 320, 50);
}

static void roofs_without_a_thread_count_serve_every_count(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlMachine) machine = rl_machine_new();

    g_array_append_vals(machine->compute,
                        &(RlComputeRoof){RL_FP64, "any", RL_WIDTH_UNKNOWN, "peak", 0, 7800}, 1);
    g_array_append_vals(machine->bandwidth, &(RlBandwidthRoof){RL_DRAM, "peak", 0, 900}, 1);
    assert_roofs(machine, 0, 0, 7800, 900);
    assert_roofs(machine, 4, 0, 7800, 900);
}

static void a_look_up_matches_precision_width_and_operation(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlMachine) machine = probed_at_2_and_8();
    g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, 2);
    g_autoptr(GArray) counts = rl_machine_thread_counts(machine);

    assert_close(rl_roofs_compute(roofs, RL_FP64, 0, NULL)->gflops, 25, 0);
    assert_close(rl_roofs_compute(roofs, RL_FP64, RL_ANY_WIDTH, "add")->gflops, 50, 0);
    assert_close(rl_roofs_bandwidth(roofs, RL_DRAM, "read")->gb_per_s, 20, 0);
    assert_null(rl_roofs_compute(roofs, RL_FP16, RL_ANY_WIDTH, NULL));
    assert_null(rl_roofs_bandwidth(roofs, RL_L1, NULL));
    assert_int_equal(counts->len, 2);
    assert_memory_equal(counts->data, ((int[]){2, 8}), 2 * sizeof(int));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(between_probed_counts_a_roof_is_the_most_that_both_allow),
        cmocka_unit_test(outside_them_it_is_the_nearest_and_says_so),
        cmocka_unit_test(roofs_without_a_thread_count_serve_every_count),
        cmocka_unit_test(a_look_up_matches_precision_width_and_operation),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "model/verdict.h"

#include "tests/unit/model/round_machine.h"
#include "tests/unit/testing.h"

static RlVerdict judge(const RlRun *run, const RlScope *scope)
{
    g_autoptr(RlJudge) own = rl_judge_new(run);

    return rl_judge_scope(own, scope);
}

static void assert_phrase(const RlRun *run, const RlScope *scope, const char *expected)
{
    RlVerdict verdict = judge(run, scope);
    g_autofree char *phrase = rl_verdict_phrase(&verdict, scope);

    assert_string_equal(phrase, expected);
}

/* 10^9 elements: 2 FLOPs, 24 bytes at L1 and 32 below, each. */
static RlScope *add_triad(RlRun *run, double seconds)
{
    RlScope *triad = round_function(run, "triad", seconds);

    round_add_gflop(triad, RL_OP_FMA, 256, 2);
    round_set_gb(triad, RL_L1, 16, 8, 0);
    for (int level = RL_L2; level < RL_LEVEL_COUNT; level++)
        round_set_gb(triad, level, 24, 8, 8);
    return triad;
}

static void a_perfect_triad_is_at_its_dram_ceiling_though_below_the_roof(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *triad = add_triad(run, 2);
    RlVerdict verdict = judge(run, triad);

    assert_int_equal(verdict.bound, RL_BOUND_MEMORY);
    assert_int_equal(verdict.level, RL_DRAM);
    assert_close(verdict.share, 1, 1e-9);
    assert_close(verdict.roof_share, 16.0 / 20, 1e-9);
    assert_close(verdict.intensity[RL_DRAM], 1.0 / 16, 1e-9);
    assert_close(verdict.intensity[RL_L1], 1.0 / 12, 1e-9);
    assert_close(verdict.attainable_gflops, 1, 1e-9);
    assert_close(verdict.time_share, 0.2, 1e-9);
    assert_false(verdict.above_roof);
    assert_phrase(run, triad, "is memory-bound, at 100% of its DRAM ceiling");
}

static void a_perfect_dgemm_is_at_the_fma_ceiling_though_below_the_peak(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *dgemm = round_function(run, "dgemm", 1);

    round_add_gflop(dgemm, RL_OP_FMA, 256, 40);
    round_set_gb(dgemm, RL_DRAM, 1, 0, 0);
    assert_close(judge(run, dgemm).compute.roof, 60, 1e-9);
    assert_phrase(run, dgemm, "is compute-bound, at 100% of its FP64 ceiling");
}

static void the_compute_ceiling_follows_the_instructions(void **state)
{
    (void)state;
    static const struct {
        int bits;
        double add, mul, fma, div, gflops;
    } cases[] = {
        {0, 1, 0, 0, 0, 5},          {128, 0, 0, 1, 0, 20}, {256, 1, 1, 0, 0, 40},
        {256, 1, 0, 2, 0, 60},       {256, 0, 1, 2, 0, 30}, /* multiplies share the FMA pipes */
        {256, 3, 1, 0, 0, 80.0 / 3}, {0, 1, 0, 0, 1, 2},    /* adds hide behind divides */
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RlRun) run = round_run();
        RlScope *scope = round_function(run, "f", 1);

        round_add_gflop(scope, RL_OP_ADD, cases[i].bits, cases[i].add);
        round_add_gflop(scope, RL_OP_MUL, cases[i].bits, cases[i].mul);
        round_add_gflop(scope, RL_OP_FMA, cases[i].bits, cases[i].fma);
        round_add_gflop(scope, RL_OP_DIV, cases[i].bits, cases[i].div);
        assert_close(judge(run, scope).compute.ceiling, cases[i].gflops, 1e-9);
    }
}

static void scalar_code_at_its_ceiling_is_told_how_far_the_peak_is(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = round_function(run, "f", 1);

    round_add_gflop(scope, RL_OP_FMA, 0, 9);
    assert_phrase(run, scope, "is compute-bound, at 90% of its FP64 ceiling (15% of the peak)");
}

static void masked_lanes_lower_the_ceiling(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = round_function(run, "f", 1);

    rl_scope_add_mix(scope, (RlMixEntry){RL_FP64, RL_OP_FMA, 256, 1000, 4000});
    assert_close(judge(run, scope).compute.ceiling, 10, 1e-9);
    assert_close(rl_scope_lane_utilisation(scope), 0.25, 1e-9);
}

static void each_precision_takes_its_time_at_its_own_roof(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = round_function(run, "f", 1);

    rl_scope_add_mix(scope, (RlMixEntry){RL_FP32, RL_OP_FMA, 256, 2000, 2000});
    rl_scope_add_mix(scope, (RlMixEntry){RL_FP64, RL_OP_FMA, 256, 1000, 1000});
    RlVerdict verdict = judge(run, scope);

    assert_int_equal(verdict.precision, RL_FP32);
    assert_close(verdict.compute.roof, 3 / (2 / 120.0 + 1 / 60.0), 1e-9);
    assert_close(verdict.compute.ceiling, 3 / (2 / 80.0 + 1 / 40.0), 1e-9);
}

static void x87_is_held_to_scalar_fp64_and_a_precision_without_roofs_to_nothing(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *x87 = round_function(run, "x87", 1), *half = round_function(run, "half", 1);

    rl_scope_add_mix(x87, (RlMixEntry){RL_FP80, RL_OP_ADD, 0, 1000, 1000});
    rl_scope_add_mix(half, (RlMixEntry){RL_FP16, RL_OP_ADD, 256, 1000, 1000});
    assert_close(judge(run, x87).compute.ceiling, 5, 1e-9);
    assert_int_equal(judge(run, half).bound, RL_BOUND_UNKNOWN);
    assert_contains(judge(run, half).reason, "no roof for its precision");
}

static void a_mix_of_reads_and_writes_between_two_patterns_takes_their_time_per_byte(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = round_function(run, "f", 1);

    round_set_gb(scope, RL_L1, 5, 1, 0); /* halfway from read to triad */
    assert_close(judge(run, scope).levels[RL_L1].ceiling, 240, 1e-9);
    scope->written_bytes[RL_L1] = (RlCount){0};
    assert_close(judge(run, scope).levels[RL_L1].ceiling, 300, 1e-9);
}

static void narrow_accesses_lower_the_l1_ceiling(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = round_function(run, "f", 1);

    round_set_gb(scope, RL_L1, 8, 0, 0);
    scope->accesses = rl_counted(1000000000);
    assert_close(judge(run, scope).levels[RL_L1].ceiling, 200.0 / 4, 1e-9);
}

static void roofs_are_those_of_the_threads_and_nodes(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *triad = add_triad(run, 2);

    round_set_threads(triad, 4);
    assert_close(judge(run, triad).share, 0.5, 1e-9);
    run->nodes = 4; /* one thread on each */
    assert_close(judge(run, triad).share, 0.25, 1e-9);
    round_set_threads(triad, 16);
    assert_close(judge(run, triad).compute.roof, 16 * 60, 1e-9);
    assert_int_equal(judge(run, triad).threads, 16);
    round_set_threads(triad, 1); /* a serial part uses one node */
    assert_close(judge(run, triad).share, 1, 1e-9);
}

static void a_point_above_a_roof_is_flagged_and_not_clipped(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *triad = add_triad(run, 1);
    RlVerdict verdict = judge(run, triad);
    g_autofree char *warning = rl_verdict_above_roof_warning(&verdict, triad, run);

    assert_true(verdict.above_roof);
    assert_close(verdict.share, 2, 1e-9);
    assert_contains(warning, "32.0 GB/s, above the stored DRAM roof of 20.0 GB/s\n  fix: ");
}

static void spread_uncertainty_and_rounded_threads_excuse_a_point_above_a_roof(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *within_spread = add_triad(run, 1.58), *vague = add_triad(run, 1.4);
    RlScope *helped = add_triad(run, 1.4);

    assert_false(judge(run, within_spread).above_roof);
    assert_true(judge(run, vague).above_roof);
    vague->seconds.uncertainty = 0.3;
    assert_false(judge(run, vague).above_roof);
    round_set_threads(helped, 1.4);
    assert_false(judge(run, helped).above_roof);
    assert_phrase(run, helped,
                  "is memory-bound, at 143% of its DRAM ceiling for 1 of the 1.40 threads that "
                  "worked on average");
}

static void without_time_the_counts_still_say_what_binds(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *triad = add_triad(run, 2);

    triad->seconds = (RlSeconds){0};
    assert_true(isnan(judge(run, triad).share));
    assert_true(isnan(judge(run, triad).compute.rate));
    assert_phrase(run, triad, "is memory-bound at DRAM by its counts; its time is not known");
    triad->seconds = (RlSeconds){RL_ORIGIN_SAMPLED, 2, 3};
    assert_true(isnan(judge(run, triad).share));
    assert_phrase(run, triad,
                  "is memory-bound at DRAM by its counts; it ran too briefly to be timed");
}

static void without_dram_bytes_only_a_scope_near_a_ceiling_has_a_bound(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *slow = add_triad(run, 2), *fast = round_function(run, "dgemm", 1);

    round_add_gflop(fast, RL_OP_FMA, 256, 36);
    for (int level = RL_L2; level < RL_LEVEL_COUNT; level++)
        slow->bytes[level] = fast->bytes[level] = (RlCount){0};
    assert_phrase(run, slow,
                  "runs at 1.00 GFLOP/s; what limits it is not known, as its DRAM traffic was not "
                  "measured");
    assert_false(judge(run, slow).far_below);
    assert_int_equal(judge(run, fast).bound, RL_BOUND_COMPUTE);
    assert_true(judge(run, fast).incomplete);
}

static void without_flops_a_scope_at_a_bandwidth_is_still_memory_bound(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *triad = add_triad(run, 2);

    triad->flops = (RlCount){0};
    assert_int_equal(judge(run, triad).bound, RL_BOUND_MEMORY);
    assert_true(isnan(judge(run, triad).intensity[RL_DRAM]));
}

static void without_a_machine_there_are_rates_and_no_bound(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *triad = add_triad(run, 2);

    g_clear_pointer(&run->machine, rl_machine_free);
    RlVerdict verdict = judge(run, triad);

    assert_int_equal(verdict.bound, RL_BOUND_UNKNOWN);
    assert_int_equal(verdict.level, RL_DRAM);
    assert_close(verdict.levels[RL_DRAM].rate, 16, 1e-9);
    assert_true(isnan(verdict.share));
}

static void a_slow_scope_is_far_below_and_one_without_flops_says_so(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *idle = round_function(run, "parse", 1), *copy = round_function(run, "copy", 1);

    round_set_gb(copy, RL_DRAM, 9, 0, 0);
    assert_phrase(
        run, add_triad(run, 20),
        "is on the memory-bound side, but far below every roof: at 10% of its DRAM ceiling");
    assert_phrase(run, idle, "executed no FLOPs");
    round_add_gflop(idle, RL_OP_ADD, 0, 1e-6);
    round_set_gb(idle, RL_L1, 10, 0, 0);
    assert_phrase(
        run, idle,
        "does little floating-point work, and is far below every roof: at 5% of its L1 ceiling");
    assert_phrase(run, copy, "executed no FLOPs, and is memory-bound, at 90% of its DRAM ceiling");
}

static void system_time_and_waiting_are_named_where_they_dominate(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *faulting = add_triad(run, 10), *sleeping = add_triad(run, 10);
    RlScope *beside_an_idle_worker = add_triad(run, 2);

    faulting->system_seconds = round_clocked(8);
    round_set_threads(sleeping, 0.2);
    sleeping->waiting_seconds = round_clocked(8);
    beside_an_idle_worker->waiting_seconds = round_clocked(6);
    assert_phrase(run, faulting,
                  "spends 80% of its time in the system, on page faults and system calls");
    assert_phrase(run, sleeping, "spends 80% of its time waiting");
    assert_int_equal(judge(run, beside_an_idle_worker).bound, RL_BOUND_MEMORY);
}

static void a_machine_with_one_peak_holds_every_instruction_to_it(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = round_function(run, "f", 1);
    RlComputeRoof peak = {RL_FP64, "any", RL_WIDTH_UNKNOWN, "peak", 0, 100, NAN};

    g_array_set_size(run->machine->compute, 0);
    g_array_append_val(run->machine->compute, peak);
    round_add_gflop(scope, RL_OP_FMA, 256, 30);
    round_add_gflop(scope, RL_OP_ADD, 0, 20);
    assert_close(judge(run, scope).share, 0.5, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_perfect_triad_is_at_its_dram_ceiling_though_below_the_roof),
        cmocka_unit_test(a_perfect_dgemm_is_at_the_fma_ceiling_though_below_the_peak),
        cmocka_unit_test(the_compute_ceiling_follows_the_instructions),
        cmocka_unit_test(scalar_code_at_its_ceiling_is_told_how_far_the_peak_is),
        cmocka_unit_test(masked_lanes_lower_the_ceiling),
        cmocka_unit_test(each_precision_takes_its_time_at_its_own_roof),
        cmocka_unit_test(x87_is_held_to_scalar_fp64_and_a_precision_without_roofs_to_nothing),
        cmocka_unit_test(a_mix_of_reads_and_writes_between_two_patterns_takes_their_time_per_byte),
        cmocka_unit_test(narrow_accesses_lower_the_l1_ceiling),
        cmocka_unit_test(roofs_are_those_of_the_threads_and_nodes),
        cmocka_unit_test(a_point_above_a_roof_is_flagged_and_not_clipped),
        cmocka_unit_test(spread_uncertainty_and_rounded_threads_excuse_a_point_above_a_roof),
        cmocka_unit_test(without_time_the_counts_still_say_what_binds),
        cmocka_unit_test(without_dram_bytes_only_a_scope_near_a_ceiling_has_a_bound),
        cmocka_unit_test(without_flops_a_scope_at_a_bandwidth_is_still_memory_bound),
        cmocka_unit_test(without_a_machine_there_are_rates_and_no_bound),
        cmocka_unit_test(a_slow_scope_is_far_below_and_one_without_flops_says_so),
        cmocka_unit_test(system_time_and_waiting_are_named_where_they_dominate),
        cmocka_unit_test(a_machine_with_one_peak_holds_every_instruction_to_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

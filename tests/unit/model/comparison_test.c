#include "model/gate.h"
#include "tests/unit/model/round_machine.h"
#include "tests/unit/testing.h"

static void assert_becomes(const RlRun *before, const RlRun *after, const RlScope *old,
                           const RlScope *new)
{
    g_autoptr(RlComparison) comparison = rl_comparison_new(before, after);
    GArray *pairs = old->kind == RL_SCOPE_LOOP ? comparison->loops : comparison->functions;
    int found = 0;

    for (guint i = 0; i < pairs->len; i++) {
        if (g_array_index(pairs, RlScopePair, i).before == old) {
            assert_ptr_equal(g_array_index(pairs, RlScopePair, i).after, new);
            found++;
        }
    }
    assert_int_equal(found, 1);
}

/* The number of regressions, or -1 if the gate refuses. */
static int gate(const RlRun *before, const RlRun *after, RlGate kind, double limit)
{
    g_autoptr(RlComparison) comparison = rl_comparison_new(before, after);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) regressions = rl_gate_check(comparison, kind, limit, &error);

    if (regressions)
        return (int)regressions->len;
    assert_contains(error->message, "\n  fix: ");
    return -1;
}

static void functions_match_across_clones_and_signatures(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"solve", "solve.constprop.0.isra.0"},
        {"step(int) [clone .part.0]", "step(int)"},
        {"double dot<double>(double const*)", "float dot<float>(float const*)"},
        {"app::run::h0123456789abcdef", "app::run::hfedcba9876543210"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(RlRun) before = round_run();
        g_autoptr(RlRun) after = round_run();

        round_function(after, "other", 2);
        assert_becomes(before, after, round_function(before, names[i][0], 1),
                       round_function(after, names[i][1], 1));
    }
}

static void namesakes_match_by_module_and_overloads_are_not_guessed(void **state)
{
    (void)state;
    g_autoptr(RlRun) before = round_run();
    g_autoptr(RlRun) after = round_run();
    RlScope *old = round_function(before, "init", 1), *new = round_function(after, "init", 1);

    old->module = g_strdup("/old/liba.so");
    new->module = g_strdup("/new/liba.so");
    round_function(after, "init", 5)->module = g_strdup("/new/libb.so");
    round_function(after, "f(float)", 1);
    round_function(after, "f(long)", 1);
    assert_becomes(before, after, old, new);
    assert_becomes(before, after, round_function(before, "f(int)", 1), NULL);
}

static RlScope *add_loop(RlRun *run, const char *function, int line, double gflop)
{
    RlScope *loop = round_loop(run, function, line, -1, 1);

    round_add_gflop(loop, RL_OP_ADD, 0, gflop);
    return loop;
}

static void loops_match_when_lines_move_onto_each_other_and_one_is_added(void **state)
{
    (void)state;
    g_autoptr(RlRun) before = round_run();
    g_autoptr(RlRun) after = round_run();
    RlScope *first = add_loop(before, "f", 10, 1), *second = add_loop(before, "f", 20, 2);

    add_loop(after, "f", 10, 7);
    RlScope *moved_second = add_loop(after, "f", 30, 2), *moved_first = add_loop(after, "f", 20, 1);
    assert_becomes(before, after, first, moved_first);
    assert_becomes(before, after, second, moved_second);
}

static void a_rewritten_loop_follows_its_renamed_function(void **state)
{
    (void)state;
    g_autoptr(RlRun) before = round_run();
    g_autoptr(RlRun) after = round_run();

    round_function(before, "f(double*)", 1);
    round_function(after, "f(float*)", 1);
    assert_becomes(before, after, add_loop(before, "f(double*)", 10, 3),
                   add_loop(after, "f(float*)", 14, 2));
}

static void changes_are_ratios_and_unknown_stays_unknown(void **state)
{
    (void)state;
    g_autoptr(RlRun) before = round_run();
    g_autoptr(RlRun) after = round_run();

    round_add_gflop(before->program, RL_OP_ADD, 0, 8);
    round_add_gflop(after->program, RL_OP_ADD, 0, 8);
    round_set_gb(before->program, RL_DRAM, 4, 0, 0);
    round_set_gb(after->program, RL_DRAM, 1, 0, 0);
    after->program->bytes[RL_L2] = (RlCount){0};
    after->program->seconds = round_clocked(5);
    g_autoptr(RlComparison) comparison = rl_comparison_new(before, after);

    assert_close(comparison->program.gflops.ratio, 2, 1e-9);
    assert_close(comparison->program.intensity[RL_DRAM].ratio, 4, 1e-9);
    assert_true(comparison->program.bytes[RL_L3].ratio == 1);
    assert_true(isnan(comparison->program.bytes[RL_L2].ratio));
    assert_int_equal(comparison->notes->len, 0);
}

static void the_time_gate_fails_only_past_the_limit_and_the_uncertainty(void **state)
{
    (void)state;
    g_autoptr(RlRun) before = round_run();
    g_autoptr(RlRun) after = round_run();

    after->program->seconds = (RlSeconds){RL_ORIGIN_SAMPLED, 11};
    assert_int_equal(gate(before, after, RL_GATE_TIME, 0.05), 1);
    assert_int_equal(gate(before, after, RL_GATE_TIME, 0.10), 0);
    assert_int_equal(gate(after, before, RL_GATE_TIME, 0), 0);
    before->program->seconds.uncertainty = after->program->seconds.uncertainty = 0.4;
    assert_int_equal(gate(before, after, RL_GATE_TIME, 0.05), 0);
}

static void the_work_gate_ignores_time_and_a_few_stray_lines(void **state)
{
    (void)state;
    g_autoptr(RlRun) before = round_run();
    g_autoptr(RlRun) after = round_run();

    after->program->seconds.value = 99;
    round_set_gb(after->program, RL_DRAM, 1e-4, 0, 0);
    assert_int_equal(gate(before, after, RL_GATE_WORK, 0), 0);
    round_set_gb(after->program, RL_DRAM, 1, 0, 0);
    round_add_gflop(after->program, RL_OP_ADD, 0, 1e-9);
    assert_int_equal(gate(before, after, RL_GATE_WORK, 0.5), 2);
}

static void gates_refuse_where_a_pass_would_mean_nothing(void **state)
{
    (void)state;
    enum { HARDWARE, OTHER_CACHES, PARTIAL, CRASHED, IMPORTED, UNTIMED, CASES };

    for (int change = 0; change < CASES; change++) {
        g_autoptr(RlRun) before = round_run();
        g_autoptr(RlRun) after = round_run();

        before->exit_status = 0;
        after->exit_status = change == CRASHED ? 139 : 0;
        after->partial = change == PARTIAL;
        after->machine->caches[RL_L3].bytes *= change == OTHER_CACHES ? 2 : 1;
        if (change == HARDWARE)
            after->program->bytes[RL_DRAM].origin = RL_ORIGIN_HARDWARE;
        if (change >= IMPORTED)
            after->program->seconds.origin =
                change == IMPORTED ? RL_ORIGIN_IMPORTED : RL_ORIGIN_UNKNOWN;
        assert_int_equal(gate(before, after, RL_GATE_WORK, 0.05), change <= CRASHED ? -1 : 0);
        assert_int_equal(gate(before, after, RL_GATE_TIME, 0.05), change >= PARTIAL ? -1 : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_match_across_clones_and_signatures),
        cmocka_unit_test(namesakes_match_by_module_and_overloads_are_not_guessed),
        cmocka_unit_test(loops_match_when_lines_move_onto_each_other_and_one_is_added),
        cmocka_unit_test(a_rewritten_loop_follows_its_renamed_function),
        cmocka_unit_test(changes_are_ratios_and_unknown_stays_unknown),
        cmocka_unit_test(the_time_gate_fails_only_past_the_limit_and_the_uncertainty),
        cmocka_unit_test(the_work_gate_ignores_time_and_a_few_stray_lines),
        cmocka_unit_test(gates_refuse_where_a_pass_would_mean_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "model/advice.h"

#include "tests/unit/model/round_machine.h"
#include "tests/unit/testing.h"

/* The gain of one kind of advice, or NAN if it is not given. */
static double gain(const RlRun *run, const RlScope *scope, RlAdviceKind kind)
{
    g_autoptr(RlJudge) judge = rl_judge_new(run);
    g_autoptr(GPtrArray) list = rl_advice_for_scope(judge, scope);

    for (guint i = 0; i < list->len; i++) {
        if (((RlAdvice *)list->pdata[i])->kind == kind)
            return ((RlAdvice *)list->pdata[i])->gain_seconds;
    }
    return NAN;
}

#define assert_silent(run, scope, kind) assert_true(isnan(gain(run, scope, kind)))

static RlScope *add_kernel(RlRun *run, double seconds, RlOp op, int width_bits, double gflop)
{
    RlScope *scope = round_function(run, "kernel", seconds);

    round_add_gflop(scope, op, width_bits, gflop);
    return scope;
}

static void stream(RlScope *scope, double asked, double read, double written, double allocated)
{
    round_set_gb(scope, RL_L1, asked, written, 0);
    for (int level = RL_L2; level < RL_LEVEL_COUNT; level++)
        round_set_gb(scope, level, read, written, allocated);
}

static void scalar_code_gains_from_vectors_only_until_memory_binds(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = add_kernel(run, 1, RL_OP_FMA, 0, 10);

    assert_close(gain(run, scope, RL_ADVICE_VECTORISE), 0.75, 1e-9);
    assert_silent(run, scope, RL_ADVICE_WIDEN);
    assert_silent(run, scope, RL_ADVICE_AT_ROOF);
    stream(scope, 5, 5, 0, 0);
    assert_close(gain(run, scope, RL_ADVICE_VECTORISE), 0.5, 1e-9);
    stream(scope, 10, 10, 0, 0);
    assert_silent(run, scope, RL_ADVICE_VECTORISE);
}

static void an_interpreter_with_a_few_flops_gets_no_advice(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = add_kernel(run, 1, RL_OP_ADD, 0, 0.02);

    round_set_gb(scope, RL_L1, 20, 10, 0);
    for (RlAdviceKind kind = 0; kind < RL_ADVICE_COUNT; kind++)
        assert_silent(run, scope, kind);
}

static void narrow_vectors_gain_from_the_widest(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();

    assert_close(gain(run, add_kernel(run, 1, RL_OP_FMA, 128, 20), RL_ADVICE_WIDEN), 0.5, 1e-9);
    assert_silent(run, add_kernel(run, 1, RL_OP_FMA, 256, 20), RL_ADVICE_WIDEN);
}

static void fusing_is_advised_only_where_it_frees_a_pipe_or_shortens_a_chain(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *more_adds = add_kernel(run, 1, RL_OP_ADD, 256, 20);
    RlScope *side_by_side = add_kernel(run, 1, RL_OP_ADD, 256, 20);
    RlScope *chained = add_kernel(run, 4, RL_OP_ADD, 256, 20);

    round_add_gflop(more_adds, RL_OP_MUL, 256, 10);
    round_add_gflop(side_by_side, RL_OP_MUL, 256, 20);
    round_add_gflop(chained, RL_OP_MUL, 256, 20);
    assert_close(gain(run, more_adds, RL_ADVICE_FUSE), 0.5, 1e-9);
    assert_silent(run, side_by_side, RL_ADVICE_FUSE);
    assert_true(gain(run, chained, RL_ADVICE_FUSE) > 1);
    assert_silent(run, add_kernel(run, 4, RL_OP_ADD, 256, 20), RL_ADVICE_FUSE);
}

static void idle_lanes_matter_only_where_arithmetic_binds(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = round_function(run, "masked", 1);

    rl_scope_add_mix(scope, (RlMixEntry){RL_FP64, RL_OP_FMA, 256, 10000000000, 40000000000});
    assert_close(gain(run, scope, RL_ADVICE_FILL_LANES), 0.75, 1e-9);
    stream(scope, 10, 10, 0, 0);
    assert_silent(run, scope, RL_ADVICE_FILL_LANES);
}

static void divides_matter_only_where_they_set_the_ceiling(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *hidden = add_kernel(run, 1, RL_OP_ADD, 256, 20);

    round_add_gflop(hidden, RL_OP_DIV, 256, 1);
    assert_close(gain(run, add_kernel(run, 1, RL_OP_DIV, 256, 4), RL_ADVICE_AVOID_DIVIDES), 0.8,
                 1e-9);
    assert_silent(run, hidden, RL_ADVICE_AVOID_DIVIDES);
}

static void a_stride_wastes_lines_and_a_write_only_stream_does_not(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *strided = add_kernel(run, 1, RL_OP_ADD, 0, 0.1),
            *fill = round_function(run, "fill", 1);

    stream(strided, 1, 8, 0, 0);
    stream(fill, 0, 8, 8, 8);
    assert_close(gain(run, strided, RL_ADVICE_USE_WHOLE_LINES), 7.0 / 8, 1e-9);
    assert_silent(run, fill, RL_ADVICE_USE_WHOLE_LINES);
}

static void a_triad_pays_for_write_allocate_and_an_update_does_not(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *triad = add_kernel(run, 2, RL_OP_FMA, 256, 2);
    RlScope *update = add_kernel(run, 0.8, RL_OP_FMA, 256, 2);

    stream(triad, 16, 24, 8, 8);
    stream(update, 8, 8, 8, 0);
    assert_close(gain(run, triad, RL_ADVICE_AVOID_WRITE_ALLOCATE), 2 - 24.0 / 20, 1e-6);
    assert_true(gain(run, triad, RL_ADVICE_AT_ROOF) == 0);
    assert_silent(run, update, RL_ADVICE_AVOID_WRITE_ALLOCATE);
}

static void blocking_needs_data_that_is_fetched_again_and_reused(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *matmul = add_kernel(run, 1, RL_OP_FMA, 256, 2.5);
    RlScope *repeated_stream = add_kernel(run, 1, RL_OP_FMA, 256, 2.5);
    RlScope *unoptimised_stream = add_kernel(run, 1, RL_OP_ADD, 256, 1.25);
    RlScope *repeated_fill = add_kernel(run, 1, RL_OP_MUL, 256, 1);

    stream(unoptimised_stream, 40, 10, 0, 0);
    stream(repeated_fill, 0, 8, 8, 8);
    stream(matmul, 20, 10, 0, 0);
    stream(repeated_stream, 10, 10, 0, 0);
    assert_silent(run, matmul, RL_ADVICE_BLOCK); /* its footprint is not known */
    run->resident_bytes = rl_counted(100000000);
    assert_close(gain(run, matmul, RL_ADVICE_BLOCK), 0.8, 1e-9); /* then L3 binds */
    assert_silent(run, repeated_stream, RL_ADVICE_BLOCK);
    assert_silent(run, unoptimised_stream, RL_ADVICE_BLOCK);
    assert_silent(run, repeated_fill, RL_ADVICE_BLOCK);
    matmul->calls = rl_counted(100); /* one pass a call */
    assert_silent(run, matmul, RL_ADVICE_BLOCK);
}

static void latency_is_blamed_only_far_below_every_ceiling(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *chase = round_function(run, "chase", 1);

    stream(chase, 0.08, 0.64, 0, 0); /* a line every 100 ns */
    assert_true(gain(run, chase, RL_ADVICE_HIDE_LATENCY) > 0.8);
    assert_close(gain(run, add_kernel(run, 1, RL_OP_FMA, 256, 6), RL_ADVICE_HIDE_LATENCY), 0.75,
                 1e-9);
    assert_silent(run, add_kernel(run, 1, RL_OP_FMA, 256, 20), RL_ADVICE_HIDE_LATENCY);
}

static void more_threads_gain_what_their_ceilings_allow(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *dgemm = add_kernel(run, 1, RL_OP_FMA, 256, 40), *sum = round_function(run, "sum", 1);

    stream(sum, 10, 10, 0, 0);
    assert_close(gain(run, dgemm, RL_ADVICE_USE_THREADS), 0.75, 1e-9);
    assert_close(gain(run, sum, RL_ADVICE_USE_THREADS), 0.5, 1e-9);
    round_set_threads(dgemm, 4);
    assert_silent(run, dgemm, RL_ADVICE_USE_THREADS);
}

static void threads_that_mostly_wait_are_imbalanced(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = add_kernel(run, 1, RL_OP_FMA, 256, 80);

    round_set_threads(run->program, 2);
    run->program->waiting_seconds = round_clocked(20);
    round_set_threads(scope, 2);
    assert_close(gain(run, scope, RL_ADVICE_BALANCE), 0.5, 1e-9);
    round_set_threads(scope, 3.9);
    assert_silent(run, scope, RL_ADVICE_BALANCE);
    round_set_threads(scope, 2);
    round_set_threads(run->program, 3.98); /* the others are busy elsewhere */
    run->program->waiting_seconds = round_clocked(0.2);
    assert_silent(run, scope, RL_ADVICE_BALANCE);
}

static void ranks_are_imbalanced_by_their_working_time(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlRank ranks[] = {{0, "a", true, round_clocked(10), round_clocked(0)},
                      {1, "a", true, round_clocked(10), round_clocked(8)}};

    g_array_append_vals(run->ranks, ranks, 2);
    assert_close(gain(run, run->program, RL_ADVICE_BALANCE), 4, 1e-9);
    g_array_index(run->ranks, RlRank, 1).complete = false;
    assert_silent(run, run->program, RL_ADVICE_BALANCE);
}

static void a_scope_above_a_roof_is_not_said_to_be_at_it(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();

    assert_true(gain(run, add_kernel(run, 1, RL_OP_FMA, 256, 38), RL_ADVICE_AT_ROOF) == 0);
    assert_silent(run, add_kernel(run, 1, RL_OP_FMA, 256, 100), RL_ADVICE_AT_ROOF);
}

static void system_time_silences_the_rest(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scope = add_kernel(run, 1, RL_OP_FMA, 0, 2);

    assert_silent(run, scope, RL_ADVICE_CUT_SYSTEM_TIME);
    scope->system_seconds = round_clocked(0.8);
    assert_close(gain(run, scope, RL_ADVICE_CUT_SYSTEM_TIME), 0.8, 1e-9);
    assert_silent(run, scope, RL_ADVICE_VECTORISE);
}

static void missing_or_vague_evidence_gives_no_advice(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *no_traffic = add_kernel(run, 1, RL_OP_FMA, 0, 3);
    RlScope *vague = add_kernel(run, 1, RL_OP_FMA, 0, 3);

    no_traffic->bytes[RL_DRAM] = (RlCount){0};
    vague->seconds.uncertainty = 0.9;
    for (RlAdviceKind kind = 0; kind < RL_ADVICE_COUNT; kind++) {
        assert_silent(run, no_traffic, kind);
        assert_silent(run, vague, kind);
    }
}

static void advice_is_ranked_by_gain_to_the_program(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();
    RlScope *scopes[] = {
        add_kernel(run, 5, RL_OP_FMA, 256, 800), add_kernel(run, 1, RL_OP_FMA, 0, 40),
        add_kernel(run, 3, RL_OP_FMA, 128, 240), add_kernel(run, 0.05, RL_OP_FMA, 0, 2)};

    for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++)
        round_set_threads(scopes[i], 4);
    g_autoptr(RlJudge) judge = rl_judge_new(run);
    g_autoptr(GPtrArray) list = rl_advice_for_scopes(judge, run->functions);
    RlAdvice **advice = (RlAdvice **)list->pdata;

    assert_int_equal(list->len, 3);
    assert_int_equal(advice[0]->kind, RL_ADVICE_WIDEN);
    assert_close(advice[0]->gain_share, 0.15, 1e-9);
    assert_ptr_equal(advice[1]->scope, scopes[1]);
    assert_int_equal(advice[2]->kind, RL_ADVICE_AT_ROOF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalar_code_gains_from_vectors_only_until_memory_binds),
        cmocka_unit_test(an_interpreter_with_a_few_flops_gets_no_advice),
        cmocka_unit_test(narrow_vectors_gain_from_the_widest),
        cmocka_unit_test(fusing_is_advised_only_where_it_frees_a_pipe_or_shortens_a_chain),
        cmocka_unit_test(idle_lanes_matter_only_where_arithmetic_binds),
        cmocka_unit_test(divides_matter_only_where_they_set_the_ceiling),
        cmocka_unit_test(a_stride_wastes_lines_and_a_write_only_stream_does_not),
        cmocka_unit_test(a_triad_pays_for_write_allocate_and_an_update_does_not),
        cmocka_unit_test(blocking_needs_data_that_is_fetched_again_and_reused),
        cmocka_unit_test(latency_is_blamed_only_far_below_every_ceiling),
        cmocka_unit_test(more_threads_gain_what_their_ceilings_allow),
        cmocka_unit_test(threads_that_mostly_wait_are_imbalanced),
        cmocka_unit_test(ranks_are_imbalanced_by_their_working_time),
        cmocka_unit_test(a_scope_above_a_roof_is_not_said_to_be_at_it),
        cmocka_unit_test(system_time_silences_the_rest),
        cmocka_unit_test(missing_or_vague_evidence_gives_no_advice),
        cmocka_unit_test(advice_is_ranked_by_gain_to_the_program),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

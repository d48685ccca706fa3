/* Control flow written out step by step. Each step is one byte long, so its index is its address.
 */
#include "measure/symbols/loops.h"
#include "tests/unit/testing.h"

#define PLAIN(n)                                                                                   \
    {                                                                                              \
        .flow = RL_FLOW_NEXT, .executions = (n)                                                    \
    }
#define CALL(n)                                                                                    \
    {                                                                                              \
        .flow = RL_FLOW_CALL, .executions = (n)                                                    \
    }
#define RETURN(n)                                                                                  \
    {                                                                                              \
        .flow = RL_FLOW_RETURN, .executions = (n)                                                  \
    }
#define SWITCH(n)                                                                                  \
    {                                                                                              \
        .flow = RL_FLOW_JUMP_INDIRECT, .executions = (n)                                           \
    }
#define JUMP(n, to)                                                                                \
    {                                                                                              \
        .flow = RL_FLOW_JUMP, .target = (to), .executions = (n)                                    \
    }
#define BRANCH(n, to, times)                                                                       \
    {                                                                                              \
        .flow = RL_FLOW_BRANCH, .target = (to), .executions = (n), .taken = (times)                \
    }
#define FOREST_OF(...) find((RlStep[]){__VA_ARGS__}, G_N_ELEMENTS(((RlStep[]){__VA_ARGS__})))

static RlLoopForest *find(RlStep *steps, int count)
{
    g_autoptr(RlModule) module = rl_module_open_anonymous("code", NULL);

    for (int i = 0; i < count; i++) {
        steps[i].address = i;
        steps[i].length = 1;
    }
    return rl_loops_find(module, steps, count, RL_LOOPS_COUNTED | RL_LOOPS_WITH_SOURCE);
}

static void check_only_loop(RlLoopForest *forest, int entries, int iterations, const char *inside)
{
    assert_int_equal(forest->count, 1);
    assert_int_equal(forest->loops[0].entries, entries);
    assert_int_equal(forest->loops[0].iterations, iterations);
    for (size_t i = 0; inside[i]; i++)
        assert_int_equal(forest->innermost[i], inside[i] == '#' ? 0 : -1);
    rl_loop_forest_free(forest);
}

static void check_no_loop(RlLoopForest *forest)
{
    assert_int_equal(forest->count, 0);
    rl_loop_forest_free(forest);
}

static void a_test_at_the_top_is_no_iteration(void **state)
{
    (void)state;
    check_only_loop(FOREST_OF(JUMP(2, 3), PLAIN(20), PLAIN(20), BRANCH(22, 1, 20), RETURN(2)), 2,
                    20, ".###.");
}

static void a_body_that_is_entered_in_the_middle_counts_every_pass(void **state)
{
    (void)state;
    check_only_loop(FOREST_OF(JUMP(2, 2), PLAIN(18), PLAIN(20), BRANCH(20, 1, 18), RETURN(2)), 2,
                    20, ".###.");
}

static void a_loop_may_start_at_the_entry_or_have_two(void **state)
{
    (void)state;
    check_only_loop(FOREST_OF(PLAIN(30), BRANCH(30, 0, 27), RETURN(3)), 3, 30, "##.");
    check_only_loop(FOREST_OF(BRANCH(3, 2, 1), PLAIN(29), PLAIN(30), BRANCH(30, 1, 27), RETURN(3)),
                    3, 29, ".###.");
}

static void a_test_that_was_copied_to_the_end_makes_no_inner_loop(void **state)
{
    (void)state;
    /* Of ten passes, six start with step 1 and four with step 5; step 4 picks the next one's. */
    check_only_loop(FOREST_OF(PLAIN(1), PLAIN(6), PLAIN(10), BRANCH(10, 7, 1), BRANCH(9, 1, 5),
                              PLAIN(4), JUMP(4, 2), RETURN(1)),
                    1, 10, ".######.");
}

static void a_search_that_ends_in_its_inner_loop_is_still_a_nest(void **state)
{
    (void)state;
    g_autoptr(RlLoopForest) forest = FOREST_OF(PLAIN(1), BRANCH(3, 99, 0), BRANCH(25, 5, 1),
                                               BRANCH(24, 1, 2), JUMP(22, 2), RETURN(1));

    assert_int_equal(forest->count, 2);
    assert_int_equal(forest->loops[1].parent, 0);
    assert_int_equal(forest->loops[1].entries, 3);
}

static void a_backward_jump_alone_is_no_loop(void **state)
{
    (void)state;
    check_no_loop(FOREST_OF(BRANCH(5, 2, 2), RETURN(5), PLAIN(2), JUMP(2, 1)));
    check_no_loop(FOREST_OF(PLAIN(1), BRANCH(1, 0, 0), RETURN(1)));
}

static void a_single_pass_is_a_loop_only_if_it_is_innermost(void **state)
{
    (void)state;
    check_only_loop(FOREST_OF(PLAIN(5), PLAIN(5), BRANCH(5, 1, 0), BRANCH(5, 0, 0), RETURN(5)), 5,
                    5, ".##..");
}

static void a_call_that_never_returned_leads_nowhere(void **state)
{
    (void)state;
    check_no_loop(FOREST_OF(BRANCH(5, 4, 2), BRANCH(5, 3, 1), RETURN(4), CALL(1), JUMP(2, 1)));
}

static void the_cases_of_a_switch_are_inside_its_loop(void **state)
{
    (void)state;
    check_only_loop(
        FOREST_OF(PLAIN(1), SWITCH(10), JUMP(4, 4), PLAIN(6), BRANCH(10, 1, 9), RETURN(1)), 1, 10,
        ".####.");
}

static void threaded_dispatch_is_a_loop_and_two_switches_are_none(void **state)
{
    (void)state;
    check_only_loop(FOREST_OF(SWITCH(1), PLAIN(60), SWITCH(60), PLAIN(39), SWITCH(39), RETURN(1)),
                    1, 99, ".####.");
    check_no_loop(
        FOREST_OF(SWITCH(100), JUMP(60, 3), PLAIN(40), SWITCH(100), RETURN(70), RETURN(30)));
}

/* A random structured program, with the loops that it was made of. */
typedef struct {
    GRand *random;
    GArray *steps, *innermost, *loops;
} Program;

static int emit(Program *program, int loop, RlStep step)
{
    g_array_append_val(program->steps, step);
    g_array_append_val(program->innermost, loop);
    return program->steps->len - 1;
}

static void land_here(Program *program, int branch)
{
    g_array_index(program->steps, RlStep, branch).target = program->steps->len;
}

static void generate(Program *program, int loop, int64_t runs, int depth)
{
    emit(program, loop, (RlStep)PLAIN(runs));
    for (int left = depth ? g_rand_int_range(program->random, 0, 4) : 0; left > 0; left--) {
        int kind = g_rand_int_range(program->random, 0, 4), inner = program->loops->len;
        int64_t passes = runs * g_rand_int_range(program->random, 2, 9);
        int64_t skips = runs * g_rand_int_range(program->random, 0, 10) / 10;
        int top = program->steps->len;

        if (kind < 2)
            g_array_append_val(program->loops, ((RlLoop){loop, top, runs, passes}));
        if (kind == 0) {
            generate(program, inner, passes, depth - 1);
            emit(program, inner, (RlStep)BRANCH(passes, top, passes - runs));
        } else if (kind == 1) {
            emit(program, inner, (RlStep)BRANCH(passes + runs, 0, runs));
            generate(program, inner, passes, depth - 1);
            emit(program, inner, (RlStep)JUMP(passes, top));
            land_here(program, top);
        } else if (kind == 2) {
            emit(program, loop, (RlStep)BRANCH(runs, 0, skips));
            generate(program, loop, runs - skips, depth - 1);
            land_here(program, top);
        } else {
            emit(program, loop, (RlStep)CALL(runs));
        }
        emit(program, loop, (RlStep)PLAIN(runs));
    }
}

static void random_programs_give_back_their_loops(void **state)
{
    (void)state;
    for (int seed = 0; seed < 500; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GArray) steps = g_array_new(false, false, sizeof(RlStep));
        g_autoptr(GArray) innermost = g_array_new(false, false, sizeof(int));
        g_autoptr(GArray) loops = g_array_new(false, false, sizeof(RlLoop));

        generate(&(Program){random, steps, innermost, loops}, -1, 7, 6);
        g_autoptr(RlLoopForest) forest = find((RlStep *)steps->data, steps->len);

        assert_int_equal(forest->count, loops->len);
        assert_memory_equal(forest->innermost, innermost->data, steps->len * sizeof(int));
        for (int i = 0; i < forest->count; i++) {
            const RlLoop *made = &g_array_index(loops, RlLoop, i);

            assert_int_equal(forest->loops[i].parent, made->parent);
            assert_int_equal(forest->loops[i].header, made->header);
            assert_int_equal(forest->loops[i].entries, made->entries);
            assert_int_equal(forest->loops[i].iterations, made->iterations);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_test_at_the_top_is_no_iteration),
        cmocka_unit_test(a_body_that_is_entered_in_the_middle_counts_every_pass),
        cmocka_unit_test(a_loop_may_start_at_the_entry_or_have_two),
        cmocka_unit_test(a_test_that_was_copied_to_the_end_makes_no_inner_loop),
        cmocka_unit_test(a_search_that_ends_in_its_inner_loop_is_still_a_nest),
        cmocka_unit_test(a_backward_jump_alone_is_no_loop),
        cmocka_unit_test(a_single_pass_is_a_loop_only_if_it_is_innermost),
        cmocka_unit_test(a_call_that_never_returned_leads_nowhere),
        cmocka_unit_test(the_cases_of_a_switch_are_inside_its_loop),
        cmocka_unit_test(threaded_dispatch_is_a_loop_and_two_switches_are_none),
        cmocka_unit_test(random_programs_give_back_their_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

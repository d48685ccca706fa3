#include "model/ranking.h"

#include "tests/unit/model/round_machine.h"
#include "tests/unit/testing.h"

static void assert_hot(const RlRun *run, guint limit, const char *expected)
{
    g_autoptr(GPtrArray) hot = rl_ranking_hot(run, limit);
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < hot->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", ((RlScope *)hot->pdata[i])->name);
    assert_string_equal(names->str, expected);
}

static void regions_come_first_and_brief_or_waiting_functions_not_at_all(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();

    assert_hot(run, 8, "app");
    round_function(run, "small", 1);
    round_function(run, "brief", 0.1);
    round_function(run, "large", 8);
    round_set_threads(round_function(run, "futex", 10), 0.001);
    g_ptr_array_add(run->regions, rl_scope_new(RL_SCOPE_REGION, "marked"));
    assert_hot(run, 8, "marked, large, small");
    assert_hot(run, 2, "marked, large");
    assert_hot(run, 1, "marked");
}

static void the_only_arithmetic_is_never_crowded_out(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();

    round_function(run, "load", 5);
    round_function(run, "relocate", 4);
    round_add_gflop(round_function(run, "add", 0), RL_OP_ADD, 0, 1e-6);
    round_add_gflop(run->program, RL_OP_ADD, 0, 1e-6);
    assert_hot(run, 2, "load, add");
}

static void a_function_gives_way_to_its_loops_only_if_several_share_its_time(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = round_run();

    round_function(run, "main", 6);
    round_loop(run, "main", 10, -1, 6);
    round_loop(run, "main", 11, 0, 2);
    round_loop(run, "main", 20, 0, 3.9);
    round_function(run, "matmul", 3);
    round_loop(run, "matmul", 30, -1, 3);
    round_loop(run, "matmul", 31, 3, 3);
    assert_hot(run, 8, "main (app.c:20), matmul, main (app.c:11)");
    round_set_threads(run->functions->pdata[0], 2);
    assert_hot(run, 8, "main, matmul");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_come_first_and_brief_or_waiting_functions_not_at_all),
        cmocka_unit_test(the_only_arithmetic_is_never_crowded_out),
        cmocka_unit_test(a_function_gives_way_to_its_loops_only_if_several_share_its_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

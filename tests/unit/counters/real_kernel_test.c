/* The self-check against Linux itself, with a breakpoint for a FLOP event. */
#include <inttypes.h>
#include <unistd.h>

#include "measure/counters/check.h"
#include "tests/unit/testing.h"

enum { CALLS = 500 };

static void four_flops(void)
{
}

static void call_it(void *data, int calls)
{
    void (*volatile function)(void) = four_flops;

    (void)data;
    for (int i = 0; i < calls; i++)
        function();
}

static RlCounterCheck check_with_weight(int weight)
{
    g_autofree char *path = NULL;
    g_autofree char *recipe = g_strdup_printf("[cpu test]\ncpus = .*\nflops = %d * calls\n"
                                              "event.calls = breakpoint=%#" PRIxPTR "\n",
                                              weight, (uintptr_t)four_flops);
    g_autoptr(GArray) checks = g_array_new(FALSE, FALSE, sizeof(RlCounterCheck));

    close(g_file_open_tmp("roofline-recipe-XXXXXX", &path, NULL));
    assert_true(g_file_set_contents(path, recipe, -1, NULL));
    g_autoptr(RlPmuPlan) plan =
        rl_pmu_plan_new(rl_recipe_book_load_from((char *[]){path, NULL}, NULL));
    unlink(path);

    if (!rl_pmu_plan_has(plan, RL_QUANTITY_FLOPS)) {
        print_message("%s\n", plan->quantities[RL_QUANTITY_FLOPS].obstacle.cause);
        return (RlCounterCheck){0};
    }
    rl_check_run(plan, &(RlCheckKernel){call_it, NULL, CALLS, RL_FP64, 256, 4 * CALLS}, 1, checks);
    return *rl_check_find(plan, RL_QUANTITY_FLOPS, checks);
}

static void right_weight_passes_exactly_and_half_of_it_fails(void **state)
{
    RlCounterCheck right = check_with_weight(4), half = check_with_weight(2);

    (void)state;
    if (!right.recipe)
        skip();
    assert_true(right.passed);
    assert_true(right.error == 0);
    assert_false(half.passed);
    assert_close(half.error, -0.5, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_weight_passes_exactly_and_half_of_it_fails),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

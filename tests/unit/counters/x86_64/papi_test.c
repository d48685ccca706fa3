/* The real libpapi, made to use its presets for a Skylake server. libpfm4 never forgets a forced
 * PMU, so this is a program of its own. */
#include "measure/counters/encoding.h"
#include "tests/unit/counters/scripted_pmu.h"

static void need_papi(void)
{
    g_autoptr(GPtrArray) natives = g_ptr_array_new_with_free_func(g_free);
    const char *why_not;
    g_autoptr(GArray) terms = rl_encode_papi("PAPI_TOT_INS", natives, &why_not);

    rl_encode_release();
    if (!terms) {
        print_message("%s; it needs an x86 CPU that it knows, and perf_event_open\n", why_not);
        skip();
    }
}

static void cpu_without_a_recipe_gets_papis_presets(void **state)
{
    (void)state;
    need_papi();
    scripted_x86("CentaurHauls", 7, 0x3b);
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    const RlPmuPlan *plan = rl_counters_plan(counters);
    g_autofree char *formulas = describe_formulas(plan);

    assert_contains(formulas, "flops.fp64 1*1c7 2*4c7 4*10c7 8*40c7;"
                              "flops.fp32 1*2c7 4*8c7 8*20c7 16*80c7;");
    assert_contains(formulas, "bytes.l2.read 64*151;");
    assert_contains(plan->quantities[RL_QUANTITY_FLOPS].obstacle.cause,
                    "this CPU (CentaurHauls-7-3B-4) has no recipe");
}

static void named_preset_is_its_weighted_sum(void **state)
{
    (void)state;
    need_papi();
    scripted_x86("GenuineIntel", 6, 0x55);
    g_autoptr(RlCounters) counters = scripted_trusted_counters((char *[]){"PAPI_SP_OPS", NULL});

    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    scripted_do(
        &(Work){SCRIPTED_SECOND_NS, {{PERF_TYPE_RAW, 0x02c7, 3}, {PERF_TYPE_RAW, 0x20c7, 10}}});
    g_autoptr(RlRun) run = scripted_finish(counters, 1);
    assert_int_equal(g_array_index(run->program->events, RlEventCount, 0).count.value, 83);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scripted_test(cpu_without_a_recipe_gets_papis_presets),
        scripted_test(named_preset_is_its_weighted_sum),
    };

    g_setenv("LIBPFM_FORCE_PMU", "skx", TRUE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

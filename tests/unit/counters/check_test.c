/* The self-check, on a scripted Skylake server that can be made to count wrongly. */
#include <math.h>

#include "measure/counters/diagnosis.h"
#include "tests/unit/counters/scripted_pmu.h"

enum { RAW = PERF_TYPE_RAW, IMC = 20, MS = 1000000, LINES = 1000000 };
enum { SCALAR, WIDE, STREAM, KERNELS };

static Work works[KERNELS];

static void run_work(void *data, int index)
{
    (void)data;
    scripted_do(&works[index]);
}

static const RlCheckKernel kernels[KERNELS] = {
    {run_work, NULL, SCALAR, RL_FP32, 0, 1000},
    {run_work, NULL, WIDE, RL_FP64, 512, 8000},
    {run_work, NULL, STREAM, RL_FP64, 256, 4000, 128 * LINES, 64 * LINES},
};

static void honest_server(void)
{
    scripted_x86("GenuineIntel", 6, 0x55);
    scripted_pmu("uncore_imc_0", IMC,
                 (const char *[]){"cpumask", "0", "format/event", "config:0-15",
                                  "events/cas_count_read", "event=0x304", "events/cas_count_write",
                                  "event=0xc04", NULL});
    script.counters = script.free_counters = 4;
    script.idle_per_ms = 20000;
    works[SCALAR] = (Work){MS, {{RAW, 0x02c7, 1000}}};
    works[WIDE] = (Work){MS, {{RAW, 0x40c7, 1000}}};
    works[STREAM] = (Work){30 * MS,
                           {{RAW, 0x10c7, 1000},
                            {RAW, 0x0151, 2 * LINES},
                            {RAW, 0x0451, LINES},
                            {RAW, 0x1ff1, 2 * LINES},
                            {RAW, 0x40f0, LINES},
                            {RAW, 0x412e, 2 * LINES},
                            {IMC, 0x304, 2 * LINES},
                            {IMC, 0xc04, LINES}}};
}

static GArray *run_checks(RlCounters *counters, int kernel_count)
{
    GArray *checks = g_array_new(FALSE, FALSE, sizeof(RlCounterCheck));

    rl_check_run(rl_counters_plan(counters), kernels, kernel_count, checks);
    return checks;
}

static RlCounterCheck check_of(RlQuantity quantity)
{
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, KERNELS);

    return *rl_check_find(rl_counters_plan(counters), quantity, checks);
}

static void true_counters_pass_with_no_error(void **state)
{
    (void)state;
    honest_server();
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, KERNELS);

    assert_int_equal(checks->len, 5);
    for (guint i = 0; i < checks->len; i++) {
        assert_true(g_array_index(checks, RlCounterCheck, i).passed);
        assert_true(fabs(g_array_index(checks, RlCounterCheck, i).error) < 1e-9);
    }
}

static void counter_that_reads_half_fails_and_is_never_shown(void **state)
{
    (void)state;
    honest_server();
    works[WIDE].amounts[0].count /= 2;
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, KERNELS);

    assert_true(rl_counters_trust(counters, checks, NULL));
    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    scripted_do(&works[STREAM]);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);
    assert_false(RL_KNOWN(run->program->flops));
    assert_contains(run->program->flops.note, "failed the self-check, by -50.0%");
    assert_said(run->warnings, "no FLOPs: ");
    assert_int_equal(run->program->bytes[RL_L2].value, 192 * LINES);
}

static void flops_pass_within_two_percent_and_bytes_within_ten(void **state)
{
    (void)state;
    honest_server();
    works[WIDE].amounts[0].count = 1019;
    works[STREAM].amounts[5].count = 1.82 * LINES;
    assert_true(check_of(RL_QUANTITY_SPLIT_FLOPS).passed);
    assert_true(check_of(RL_QUANTITY_DRAM).passed);

    works[WIDE].amounts[0].count = 1021;
    works[STREAM].amounts[5].count = 1.78 * LINES;
    assert_false(check_of(RL_QUANTITY_SPLIT_FLOPS).passed);
    assert_false(check_of(RL_QUANTITY_DRAM).passed);
    assert_close(check_of(RL_QUANTITY_DRAM).error, -0.11, 1e-6);
}

static void right_total_with_a_wrong_split_fails(void **state)
{
    (void)state;
    honest_server();
    works[SCALAR].amounts[0].config = 0x01c7;
    works[STREAM].amounts[6].count = LINES;
    works[STREAM].amounts[7].count = 2 * LINES;
    assert_false(check_of(RL_QUANTITY_SPLIT_FLOPS).passed);
    assert_false(check_of(RL_QUANTITY_UNCORE).passed);
}

static void quantity_that_no_kernel_exercises_or_that_never_runs_fails(void **state)
{
    (void)state;
    honest_server();
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, STREAM);
    assert_false(rl_check_find(rl_counters_plan(counters), RL_QUANTITY_L2, checks)->passed);

    script.free_counters = 0;
    assert_false(check_of(RL_QUANTITY_SPLIT_FLOPS).passed);
    assert_true(isnan(check_of(RL_QUANTITY_SPLIT_FLOPS).error));
}

static bool is_due(const GArray *checks)
{
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);

    return rl_check_is_due(rl_counters_plan(counters), checks);
}

static void checks_lapse_with_another_recipe_or_kernel(void **state)
{
    (void)state;
    honest_server();
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, KERNELS);
    assert_false(is_due(checks));

    g_setenv("ROOFLINE_RECIPES",
             scripted_file("own.ini", "[cpu skylake-server]\nuse = skylake-server\n"
                                      "flops.fp64.512 = 16 * double_512\n"),
             TRUE);
    assert_true(is_due(checks));
    g_unsetenv("ROOFLINE_RECIPES");
    scripted_file("proc/sys/kernel/osrelease", "9.1\n");
    assert_true(is_due(checks));
}

static void total_serves_where_the_split_fails(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x1a, 2);
    works[SCALAR] = (Work){MS, {{RAW, 0x0f03, 1000}, {RAW, 0x4f03, 500}}};
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, 1);

    assert_true(rl_counters_trust(counters, checks, NULL));
    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    scripted_do(&works[SCALAR]);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);
    assert_int_equal(run->program->flops.value, 1000);
    assert_false(RL_KNOWN(run->program->flops_by_precision[RL_FP32]));
}

static void hybrid_is_checked_on_its_p_cores(void **state)
{
    (void)state;
    scripted_hybrid();
    script.counters = script.free_counters = 4;
    works[SCALAR] = (Work){MS, {{RAW, 0x02c7, 1000}}};
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, 1);

    assert_true(rl_check_find(rl_counters_plan(counters), RL_QUANTITY_SPLIT_FLOPS, checks)->passed);
}

static void diagnosis_gives_each_quantity_its_error_or_its_cause_and_fix(void **state)
{
    (void)state;
    honest_server();
    scripted_paranoid(2);
    scripted_file("proc/sys/kernel/nmi_watchdog", "1\n");
    script.free_counters = 3;
    works[WIDE].amounts[0].count = 1004;
    works[STREAM].amounts[3].count = LINES / 2;
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, NULL);
    g_autoptr(GArray) checks = run_checks(counters, KERNELS);
    g_autoptr(GString) text = g_string_new(NULL);

    assert_true(rl_diagnosis_add_counters(text, counters, checks));
    assert_contains(text->str,
                    "counters: works (CPU GenuineIntel-6-55-4, recipe skylake-server)\n"
                    "  FLOPs by precision   yes  +0.4% in the self-check\n"
                    "  L2 bytes             yes  +0.0% in the self-check\n"
                    "  L3 bytes             no   L3 bytes failed the self-check, by -50.0%");
    assert_contains(text->str, "fills only, so a lower bound\n"
                               "  DRAM bytes (uncore)  no   kernel.perf_event_paranoid is 2, and "
                               "socket-wide counters need 0 or less\n"
                               "    fix: run 'sudo sysctl kernel.perf_event_paranoid=0'\n");
    assert_contains(text->str, "4 groups of events take turns");
    assert_contains(text->str, "kernel.nmi_watchdog=0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scripted_test(true_counters_pass_with_no_error),
        scripted_test(counter_that_reads_half_fails_and_is_never_shown),
        scripted_test(flops_pass_within_two_percent_and_bytes_within_ten),
        scripted_test(right_total_with_a_wrong_split_fails),
        scripted_test(quantity_that_no_kernel_exercises_or_that_never_runs_fails),
        scripted_test(checks_lapse_with_another_recipe_or_kernel),
        scripted_test(total_serves_where_the_split_fails),
        scripted_test(hybrid_is_checked_on_its_p_cores),
        scripted_test(diagnosis_gives_each_quantity_its_error_or_its_cause_and_fix),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

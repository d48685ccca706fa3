/* Scripted samples that fall in this program's own code, which is never run. */
#include <errno.h>
#include <string.h>

#include "tests/unit/counters/scripted_pmu.h"

enum { RAW = PERF_TYPE_RAW, IMC = 20, SECOND = SCRIPTED_SECOND_NS };

#define FUNCTION(name, body)                                                                       \
    extern const char name##_inside[];                                                             \
    __asm__(".pushsection .text\n.type " #name ", @function\n" #name ":\n"                         \
            "mov $100, %ecx\n1:\n" body "\n" #name "_inside: dec %ecx\njnz 1b\nret\n"              \
            ".size " #name ", . - " #name "\n.popsection")

FUNCTION(doubles, "vfmadd231pd %ymm0, %ymm1, %ymm2\nvaddpd %ymm0, %ymm1, %ymm3");
FUNCTION(singles, "mulss %xmm0, %xmm1");
FUNCTION(masked, "vaddpd %zmm0, %zmm1, %zmm2{%k1}");
FUNCTION(extended, "fadd %st(1), %st");
FUNCTION(integers, "add %eax, %eax");

static RlCounters *attached(void)
{
    RlCounters *counters = scripted_trusted_counters(NULL);

    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, true, NULL));
    scripted_map_self();
    return counters;
}

static void samples(uint64_t config, const char *address, int count, uint64_t period)
{
    for (int i = 0; i < count; i++)
        scripted_sample(RAW, config, address, period, 1, 1);
}

static void tick(const char *address, int clock, uint32_t thread, uint64_t time_ns)
{
    scripted_sample(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, address,
                    rl_clock_periods_ns[clock], thread, time_ns);
}

static void stay(const char *address, uint64_t milliseconds, uint32_t thread, uint64_t start_ns)
{
    for (int clock = 0; clock < RL_CLOCKS; clock++)
        for (uint64_t ns = rl_clock_periods_ns[clock] / 2; ns < milliseconds * 1000000;
             ns += rl_clock_periods_ns[clock])
            tick(address, clock, thread, start_ns + ns);
}

static const RlScope *function(const RlRun *run, const char *name)
{
    for (guint i = 0; i < run->functions->len; i++)
        if (strcmp(((RlScope *)run->functions->pdata[i])->name, name) == 0)
            return run->functions->pdata[i];
    fail_msg("no function '%s'", name);
    return NULL;
}

static void precisions_come_from_the_instructions_where_the_cpu_has_none(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    g_autoptr(RlCounters) counters = attached();
    scripted_do(&(Work){SECOND, {{RAW, 0x0f03, 4000000}}});
    samples(0x0f03, doubles_inside, 150, 10000); /* half of what was counted, as when multiplexed */
    samples(0x0f03, singles_inside, 100, 5000);
    stay(integers_inside, 10, 1, 1);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);
    const RlScope *wide = function(run, "doubles"), *loop = run->loops->pdata[0];

    assert_int_equal(wide->flops.value, 3000000);
    assert_int_equal(wide->flops.origin, RL_ORIGIN_SAMPLED);
    /* In quadrature: 1.96 x sqrt(0.25^2 x 150 x 20000^2 + 0.75^2 x 100 x 10000^2), and
     * 4e6 x 3.84 / (228.6 + 3.84) for 228.6 effective samples. */
    assert_close(wide->flops.uncertainty, 200955, 0.001);
    assert_int_equal(wide->flops_by_op[RL_OP_FMA].value, 2000000);
    assert_int_equal(wide->flops_by_op[RL_OP_ADD].value, 1000000);
    assert_string_equal(loop->function, "doubles");
    assert_int_equal(loop->flops.value, 3000000);

    assert_int_equal(run->program->flops.origin, RL_ORIGIN_HARDWARE);
    assert_int_equal(run->program->flops_by_precision[RL_FP64].value, 3000000);
    assert_int_equal(run->program->flops_by_precision[RL_FP32].value, 1000000);
    assert_int_equal(run->program->flops_by_precision[RL_FP32].origin, RL_ORIGIN_ESTIMATED);
    assert_int_equal(function(run, "integers")->flops.value, 0);
    assert_true(function(run, "integers")->flops.uncertainty > 0);
}

static void masked_and_x87_arithmetic_are_pointed_out(void **state)
{
    (void)state;
    scripted_x86("GenuineIntel", 6, 0x55);
    g_autoptr(RlCounters) counters = attached();
    scripted_do(&(Work){SECOND, {{RAW, 0x40c7, 1000}, {RAW, 0x02c7, 500}}});
    samples(0x40c7, masked_inside, 100, 10);
    samples(0x02c7, singles_inside, 50, 10);
    stay(extended_inside, 10, 1, 1);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);

    assert_int_equal(function(run, "masked")->flops.value, 8000);
    assert_contains(function(run, "masked")->flops.note, "all lanes");
    assert_contains(function(run, "extended")->flops.note, "x87");
    assert_null(function(run, "singles")->flops.note);
    assert_said(run->warnings, "counts all lanes");
    assert_said(run->warnings, "x87");
}

static void wall_time_counts_overlapping_threads_once(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    g_autoptr(RlCounters) counters = attached();
    /* Far ahead of the clock, so that they stay pending and are sorted together. */
    uint64_t start_ns = UINT64_C(1) << 62;
    scripted_do(&(Work){SECOND});
    stay(doubles_inside, 200, 1, start_ns);
    stay(doubles_inside, 200, 2, start_ns + 700000);
    stay(singles_inside, 100, 1, start_ns + SECOND);
    stay(singles_inside, 100, 2, start_ns + 2 * (uint64_t)SECOND);
    g_autoptr(RlRun) run = scripted_finish(counters, 3);

    assert_close(function(run, "doubles")->thread_seconds.value, 0.4, 0.02);
    assert_close(function(run, "doubles")->seconds.value, 0.2, 0.02);
    assert_int_equal(function(run, "doubles")->threads, 2);
    assert_close(function(run, "singles")->seconds.value, 0.2, 0.02);
    assert_int_equal(function(run, "singles")->threads, 1);
}

static void loop_in_step_with_a_clock_stays_within_its_uncertainty(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    g_autoptr(RlCounters) counters = attached();
    uint64_t round_ns = rl_clock_periods_ns[0];

    scripted_do(&(Work){SECOND});
    for (int clock = 0; clock < RL_CLOCKS; clock++)
        for (uint64_t ns = 0; ns < SECOND; ns += rl_clock_periods_ns[clock])
            tick(ns % round_ns < round_ns / 2 ? doubles_inside : singles_inside, clock, 1, ns);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);
    RlSeconds time = function(run, "doubles")->thread_seconds;

    assert_true(time.value > 0.5 && time.value < 0.7);
    assert_true(time.value - time.uncertainty < 0.5);
}

static RlRun *run_with_unsampled_time(long user_seconds)
{
    g_autoptr(RlCounters) counters = attached();
    RlRun *run = rl_run_new(RL_ENGINE_COUNTERS, NULL);

    scripted_do(&(Work){user_seconds * SECOND});
    stay(doubles_inside, 750, 1, 1);
    rl_counters_stop(counters);
    rl_counters_fill(counters, &(RlOutcome){.seconds = 1, .usage.ru_utime.tv_sec = user_seconds},
                     run);
    return run;
}

static void time_that_samples_missed_is_made_up_for_within_reason(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    g_autoptr(RlRun) mostly_seen = run_with_unsampled_time(1);
    g_autoptr(RlRun) mostly_missed = run_with_unsampled_time(2);

    assert_close(function(mostly_seen, "doubles")->thread_seconds.value, 1, 0.02);
    assert_true(function(mostly_seen, "doubles")->thread_seconds.uncertainty > 0.2);
    assert_int_equal(mostly_missed->functions->len, 0);
    assert_said(mostly_missed->warnings, "cover only 38%");
}

static RlRun *run_with_uncore(void)
{
    g_autoptr(RlCounters) counters = attached();

    scripted_do(&(Work){SECOND, {{IMC, 0x10a, 3000000}, {RAW, 0x100004865, 2000000}}});
    stay(singles_inside, 10, 1, 1);
    samples(0x100004865, doubles_inside, 75, 20000);
    samples(0x100004865, integers_inside, 25, 20000);
    return scripted_finish(counters, 1);
}

static void functions_dram_bytes_are_a_labelled_estimate_or_unknown(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x1a, 2);
    scripted_pmu("amd_umc_0", IMC,
                 (const char *[]){"cpumask", "0", "format/event", "config:0-7", "format/rdwrmask",
                                  "config:8-9", NULL});
    g_autoptr(RlRun) run = run_with_uncore();
    RlCount bytes = function(run, "doubles")->bytes[RL_DRAM];

    assert_int_equal(bytes.value, 64 * 2250000);
    assert_int_equal(bytes.origin, RL_ORIGIN_ESTIMATED);
    assert_contains(bytes.note, "shared out");
    assert_false(RL_KNOWN(function(run, "singles")->bytes[RL_DRAM]));
}

static void lost_and_throttled_samples_warn_and_leave_the_totals(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    g_autoptr(RlCounters) counters = attached();
    scripted_do(&(Work){SECOND, {{RAW, 0x0f03, 4000000}}});
    samples(0x0f03, doubles_inside, 10, 1000);
    scripted_record(PERF_RECORD_LOST, (uint64_t[]){0, 3990}, 2);
    scripted_record(PERF_RECORD_THROTTLE, (uint64_t[]){0, 0, 0}, 3);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);

    assert_int_equal(run->program->flops.value, 4000000);
    assert_int_equal(function(run, "doubles")->flops.value, 4000000);
    assert_true(function(run, "doubles")->flops.uncertainty > 1000000);
    assert_said(run->warnings, "3990 samples were lost");
    assert_said(run->warnings, "throttled");
}

static void event_without_samples_leaves_functions_unknown(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    g_autoptr(RlCounters) counters = attached();
    scripted_do(&(Work){SECOND, {{RAW, 0x0f03, 4000000}}});
    stay(doubles_inside, 200, 1, 1);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);

    assert_false(RL_KNOWN(function(run, "doubles")->flops));
    assert_null(run->program->mix);
}

static int (*open_scripted)(const struct perf_event_attr *, pid_t, int, int);

static int refuse_sampling(const struct perf_event_attr *attr, pid_t pid, int cpu, int group)
{
    errno = EOPNOTSUPP;
    return attr->sample_type && attr->type == RAW ? -1 : open_scripted(attr, pid, cpu, group);
}

static void pmu_that_cannot_sample_still_gives_totals_and_times(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    open_scripted = rl_system.open;
    rl_system.open = refuse_sampling;
    g_autoptr(RlCounters) counters = attached();

    scripted_do(&(Work){SECOND, {{RAW, 0x0f03, 77}}});
    stay(doubles_inside, 100, 1, 1);
    g_autoptr(RlRun) run = scripted_finish(counters, 1);
    assert_int_equal(run->program->flops.value, 77);
    assert_close(function(run, "doubles")->seconds.value, 0.1, 0.03);
    assert_false(RL_KNOWN(function(run, "doubles")->flops));
    assert_said(run->warnings, "cannot be sampled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scripted_test(precisions_come_from_the_instructions_where_the_cpu_has_none),
        scripted_test(masked_and_x87_arithmetic_are_pointed_out),
        scripted_test(wall_time_counts_overlapping_threads_once),
        scripted_test(loop_in_step_with_a_clock_stays_within_its_uncertainty),
        scripted_test(time_that_samples_missed_is_made_up_for_within_reason),
        scripted_test(functions_dram_bytes_are_a_labelled_estimate_or_unknown),
        scripted_test(lost_and_throttled_samples_warn_and_leave_the_totals),
        scripted_test(event_without_samples_leaves_functions_unknown),
        scripted_test(pmu_that_cannot_sample_still_gives_totals_and_times),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Totals on machines that are scripted: their sysfs, their PMUs and their faults. */
#include <errno.h>

#include "measure/counters/packing.h"
#include "tests/unit/counters/scripted_pmu.h"

enum { RAW = PERF_TYPE_RAW, IMC = 20, SECOND = SCRIPTED_SECOND_NS };
#define INTEL_FORMAT "format/event", "config:0-7", "format/umask", "config:8-15"

static void two_socket_skylake(void)
{
    scripted_x86("GenuineIntel", 6, 0x55);
    for (int channel = 0; channel < 3; channel++)
        scripted_pmu(rl_interned("uncore_imc_%d", channel), IMC + channel,
                     (const char *[]){"cpumask", "0,28", INTEL_FORMAT, "events/cas_count_read",
                                      "event=0x04,umask=0x03", "events/cas_count_write",
                                      "event=0x04,umask=0x0c", NULL});
    scripted_pmu("uncore_imc_free_running_0", IMC + 9,
                 (const char *[]){"cpumask", "0,28", INTEL_FORMAT, "events/read",
                                  "event=0xff,umask=0x20", "events/write", "event=0xff,umask=0x21",
                                  NULL});
}

static void each_socket_counts_once_and_idle_traffic_is_taken_off(void **state)
{
    (void)state;
    two_socket_skylake();
    script.idle_per_ms = 50;
    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND,
                                                {{RAW, 0x40c7, 1000},
                                                 {RAW, 0x02c7, 7},
                                                 {IMC, 0x0304, 1000000},
                                                 {IMC + 2, 0x0304, 2000000},
                                                 {IMC + 1, 0x0c04, 500000},
                                                 {IMC + 9, 0x20ff, 999999999}}});
    RlCount dram = run->program->bytes[RL_DRAM];

    assert_int_equal(run->program->flops.value, 8007);
    assert_int_equal(run->program->flops.origin, RL_ORIGIN_HARDWARE);
    assert_int_equal(run->program->flops_by_precision[RL_FP32].value, 7);
    assert_int_equal(dram.value, 2 * 64 * 3500000);
    assert_int_equal(run->program->written_bytes[RL_DRAM].value, 2 * 64 * 500000);
    assert_true(dram.uncertainty > 0);
    assert_contains(dram.note, "socket-wide");
    assert_false(RL_KNOWN(run->program->bytes[RL_L1]));
}

static void traffic_that_drowns_in_the_background_is_not_the_controllers(void **state)
{
    (void)state;
    two_socket_skylake();
    script.idle_per_ms = 50000;
    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND, {{IMC, 0x0304, 100}, {RAW, 0x412e, 90}}});

    assert_int_equal(run->program->bytes[RL_DRAM].value, 90 * 64);
    assert_int_equal(run->program->bytes[RL_DRAM].origin, RL_ORIGIN_ESTIMATED);
    assert_contains(run->program->bytes[RL_DRAM].note, "lower bound");
}

static void assert_dram(const Work *work, int64_t bytes)
{
    g_autoptr(RlRun) run = scripted_run(work);

    assert_int_equal(run->program->bytes[RL_DRAM].origin, RL_ORIGIN_HARDWARE);
    assert_int_equal(run->program->bytes[RL_DRAM].value, bytes);
}

static void granite_rapids_has_both_sub_channels_whatever_the_kernel_names(void **state)
{
    Work work = {SECOND,
                 {{IMC, 0xcf05, 1}, {IMC, 0xcf06, 20}, {IMC, 0xf005, 300}, {IMC, 0xf006, 4000}}};

    (void)state;
    scripted_x86("GenuineIntel", 6, 0xad);
    scripted_pmu("uncore_imc_0", IMC,
                 (const char *[]){"cpumask", "0", INTEL_FORMAT, "events/cas_count_read",
                                  "event=0x05,umask=0xcf", "events/cas_count_write",
                                  "event=0x05,umask=0xf0", NULL});
    assert_dram(&work, 64 * 4321);
    scripted_pmu("uncore_imc_0", IMC,
                 (const char *[]){"events/cas_count_read_sch0", "event=0x05,umask=0xcf",
                                  "events/cas_count_read_sch1", "event=0x06,umask=0xcf", NULL});
    assert_dram(&work, 64 * 4321);
}

static void intel_clients_have_their_own_controllers(void **state)
{
    (void)state;
    scripted_x86("GenuineIntel", 6, 0x9e);
    scripted_pmu("uncore_imc", IMC,
                 (const char *[]){"cpumask", "0", INTEL_FORMAT, "events/data_reads", "event=0x01",
                                  "events/data_writes", "event=0x02", NULL});
    assert_dram(&(Work){SECOND, {{IMC, 1, 30}, {IMC, 2, 4}}}, 64 * 34);
    scripted_pmu("uncore_imc_free_running_0", IMC + 1,
                 (const char *[]){"cpumask", "0", INTEL_FORMAT, "events/data_read",
                                  "event=0xff,umask=0x20", "events/data_write",
                                  "event=0xff,umask=0x30", NULL});
    assert_dram(&(Work){SECOND, {{IMC + 1, 0x20ff, 50}, {IMC + 1, 0x30ff, 6}}}, 64 * 56);
}

static void zen_5_splits_precisions_and_reads_each_umc(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x1a, 2);
    for (int umc = 0; umc < 2; umc++)
        scripted_pmu(rl_interned("amd_umc_%d", umc), IMC + umc,
                     (const char *[]){"cpumask", umc ? "96" : "0", "format/event", "config:0-7",
                                      "format/rdwrmask", "config:8-9", NULL});
    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND,
                                                {{RAW, 0x8f03, 5},
                                                 {RAW, 0xaf03, 800},
                                                 {RAW, 0x6f03, 16000},
                                                 {RAW, 0x0f03, 16805},
                                                 {RAW, 0xe060, 10},
                                                 {IMC, 0x10a, 100},
                                                 {IMC + 1, 0x20a, 11}}});

    assert_int_equal(run->program->flops.value, 16805);
    assert_int_equal(run->program->flops_by_precision[RL_FP64].value, 805);
    assert_int_equal(run->program->bytes[RL_DRAM].value, 64 * 111);
    assert_int_equal(run->program->bytes[RL_L2].origin, RL_ORIGIN_ESTIMATED);
    assert_false(RL_KNOWN(run->program->written_bytes[RL_L2]));
}

static void data_fabric_event_numbers_are_split_over_the_config(void **state)
{
    (void)state;
    scripted_x86("AuthenticAMD", 0x19, 1);
    scripted_pmu("amd_df", IMC,
                 (const char *[]){"cpumask", "0", "format/event", "config:0-7,32-35,59-60",
                                  "format/umask", "config:8-15", NULL});
    assert_dram(&(Work){SECOND, {{IMC, 0x3807, 1}, {IMC, 0x1000038c7, 20}}}, 64 * 21);
}

static void grace_weighs_reads_and_writes_differently(void **state)
{
    (void)state;
    scripted_arm(0x41, 0xd4f, 16);
    scripted_pmu("nvidia_scf_pmu_0", IMC,
                 (const char *[]){"cpumask", "0", "format/event", "config:0-31",
                                  "events/cmem_rd_data", "event=0x1a5", NULL});
    assert_dram(&(Work){SECOND, {{IMC, 0x1a5, 100}, {IMC, 0x1db, 64}}}, 3264);
}

static void arm_mesh_does_not_count_retries(void **state)
{
    (void)state;
    scripted_arm(0x41, 0xd40, 32);
    scripted_pmu("arm_cmn_0", IMC,
                 (const char *[]){"cpumask", "0", "format/type", "config:0-15", "format/eventid",
                                  "config:16-26", NULL});
    assert_dram(&(Work){SECOND, {{IMC, 0xd0200, 50}, {IMC, 0xc0200, 5}}}, 64 * 45);
    scripted_pmu("arm_cmn_0", IMC,
                 (const char *[]){"events/hnf_mc_reqs", "type=0x5,eventid=0xd",
                                  "events/hnf_mc_retries", "type=0x5,eventid=0xc", NULL});
    assert_dram(&(Work){SECOND, {{IMC, 0xd0005, 100}, {IMC, 0xc0005, 10}}}, 64 * 90);
}

static void sve_work_needs_a_vector_length(void **state)
{
    (void)state;
    scripted_arm(0x41, 0xd40, 0);
    g_autoptr(RlRun) neon = scripted_run(&(Work){SECOND, {{RAW, 0x80c1, 12}}});
    g_autoptr(RlRun) sve = scripted_run(&(Work){SECOND, {{RAW, 0x80c0, 12}}});

    assert_int_equal(neon->program->flops.value, 12);
    assert_false(RL_KNOWN(sve->program->flops));
}

static void hybrid_cores_are_summed_unscaled(void **state)
{
    (void)state;
    scripted_hybrid();
    script.efficient_share = 0.25;
    Work work = {SECOND,
                 {{RAW, 0x412e, 3000}, {SCRIPTED_ATOM_TYPE, 0x412e, 500}, {RAW, 0x01c7, 80}}};
    g_autoptr(RlRun) run = scripted_run(&work);

    assert_int_equal(run->program->bytes[RL_DRAM].value, 64 * 3500);
    assert_false(RL_KNOWN(run->program->flops));
    assert_contains(run->program->flops.note, "25% of the time was on cores that lack");
    assert_said(run->warnings, "taskset -c 0");

    script.running_share = 0.5;
    g_autoptr(RlRun) multiplexed = scripted_run(&work);
    assert_int_equal(multiplexed->program->bytes[RL_DRAM].value, 64 * 3500);
}

static void hybrid_run_that_keeps_to_p_cores_has_flops(void **state)
{
    (void)state;
    scripted_hybrid();
    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND, {{RAW, 0x01c7, 80}, {RAW, 0x412e, 2}}});

    assert_int_equal(run->program->flops.value, 80);
    assert_int_equal(run->program->bytes[RL_DRAM].value, 128);
    assert_int_equal(run->warnings->len, 0);
}

static void half_the_time_is_scaled_and_labelled(void **state)
{
    (void)state;
    two_socket_skylake();
    script.running_share = 0.5;
    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND, {{RAW, 0x01c7, 1000000}}});

    assert_int_equal(run->program->flops.value, 1000000);
    assert_contains(run->program->flops.note, "counted 50% of the time");
    assert_true(run->program->flops.uncertainty > 0);
    assert_said(run->notes, "took turns on the counters, some for only 50%");
}

static void group_that_never_ran_is_unknown(void **state)
{
    (void)state;
    two_socket_skylake();
    script.running_share = 0;
    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND, {{RAW, 0x01c7, 1000000}}});

    assert_false(RL_KNOWN(run->program->flops));
    assert_false(RL_KNOWN(run->program->flops_by_precision[RL_FP32]));
    assert_false(RL_KNOWN(run->program->bytes[RL_L2]));
    assert_contains(run->program->flops.note, "never got a counter");
    assert_said(run->warnings, "never got a counter");
}

static void wrapped_reading_is_unknown_and_a_large_true_one_exact(void **state)
{
    (void)state;
    two_socket_skylake();
    g_autoptr(RlRun) run = scripted_run(
        &(Work){SECOND, {{IMC + 1, 0x0304, UINT64_MAX - 5}, {RAW, 0x01c7, UINT64_C(1) << 48}}});
    assert_said(run->warnings, "impossible reading");
    assert_false(RL_KNOWN(run->program->flops));
    assert_int_not_equal(run->program->bytes[RL_DRAM].origin, RL_ORIGIN_HARDWARE);

    int64_t large = (INT64_C(1) << 62) + 1;
    g_autoptr(RlRun) long_run = scripted_run(&(Work){UINT64_C(1) << 60, {{RAW, 0x01c7, large}}});
    assert_int_equal(long_run->program->flops.value, large);
}

static void counter_that_cannot_be_read_is_unknown(void **state)
{
    (void)state;
    two_socket_skylake();
    script.reads_fail = true;
    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND, {{RAW, 0x01c7, 5}}});

    assert_false(RL_KNOWN(run->program->flops));
    assert_false(RL_KNOWN(run->program->thread_seconds));
}

static void groups_fit_the_counters_that_are_really_free(void **state)
{
    (void)state;
    scripted_x86("GenuineIntel", 6, 0x55); /* 13 events */
    g_autoptr(RlCounters) counters = scripted_trusted_counters(NULL);

    assert_int_equal(rl_pmu_plan_pack(rl_counters_plan(counters)), 2);
    script.counters = script.free_counters = 4;
    assert_int_equal(rl_pmu_plan_pack(rl_counters_plan(counters)), 4);
    script.free_counters = 3;
    assert_int_equal(rl_pmu_plan_pack(rl_counters_plan(counters)), 5);

    g_autoptr(RlRun) run = scripted_run(&(Work){SECOND, {{RAW, 0x80c7, 2}}});
    assert_int_equal(run->program->flops.value, 32);
}

static void intervals_add_up_to_a_region(void **state)
{
    (void)state;
    scripted_x86("GenuineIntel", 6, 0x55);
    g_autoptr(RlCounters) counters = scripted_trusted_counters(NULL);
    g_autoptr(RlScope) region = rl_scope_new(RL_SCOPE_REGION, "solve");
    g_autoptr(RlTally) sum = NULL;

    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    for (int call = 0; call < 3; call++) {
        scripted_do(&(Work){SECOND, {{RAW, 0x01c7, 1000}}});
        g_autoptr(RlTally) begin = rl_counters_read(counters);
        scripted_do(&(Work){SECOND / 2, {{RAW, 0x04c7, 7}}});
        g_autoptr(RlTally) end = rl_counters_read(counters);
        rl_tally_add_interval(&sum, begin, end);
    }
    rl_counters_fill_scope(counters, sum, region);
    assert_int_equal(region->flops.value, 3 * 2 * 7);
    assert_close(region->thread_seconds.value, 1.5, 1e-9);
}

static char *why_unusable(char *const *event_names, RlErrorCode code)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) checks = g_array_new(FALSE, FALSE, sizeof(RlCounterCheck));
    g_autoptr(RlCounters) counters = rl_counters_new(event_names, &error);

    assert_false(counters && rl_counters_trust(counters, checks, &error));
    assert_int_equal(error->code, code);
    assert_contains(error->message, "\n  fix: ");
    return g_strdup(error->message);
}

static void assert_unusable(const char *part)
{
    g_autofree char *message = why_unusable(NULL, RL_ERROR_UNSUPPORTED);

    assert_contains(message, part);
}

static void each_errno_has_its_cause(void **state)
{
    static const struct {
        int number;
        const char *cause;
    } cases[] = {
        {ENOENT, "no PMU"},         {EACCES, "SELinux"},        {EPERM, "SELinux"},
        {EINVAL, "rejects"},        {EOPNOTSUPP, "PMU lacks"},  {ENODEV, "CPU lacks"},
        {EMFILE, "ulimit -n"},      {ESRCH, "already ended"},   {EBUSY, "exclusively"},
        {E2BIG, "too old"},         {ENOSPC, "debug register"}, {ENOSYS, "CONFIG_PERF_EVENTS"},
        {EIO, "Input/output error"}};

    (void)state;
    scripted_x86("GenuineIntel", 6, 0x55);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        script.refusal = cases[i].number;
        assert_unusable(cases[i].cause);
    }
    scripted_file("proc/self/status", "Name:\troofline\nSeccomp:\t2\n");
    script.refusal = EPERM;
    assert_unusable("--cap-add PERFMON");
}

static void missing_pmu_is_named_before_a_permission_that_would_not_help(void **state)
{
    (void)state;
    scripted_file("proc/cpuinfo", "vendor_id\t: GenuineIntel\nflags\t\t: fpu hypervisor sse\n");
    scripted_paranoid(4);
    assert_unusable("this virtual machine exposes no PMU");
    scripted_x86("GenuineIntel", 6, 0x55);
    assert_unusable("perf_event_paranoid is 4, and 2 or less is needed");
}

static void ordinary_user_gets_the_core_but_not_the_uncore_or_the_kernel(void **state)
{
    (void)state;
    two_socket_skylake();
    scripted_paranoid(2);
    g_autoptr(RlCounters) counters = scripted_trusted_counters((char *[]){"page-faults", NULL});
    assert_contains(rl_counters_plan(counters)->quantities[RL_QUANTITY_UNCORE].obstacle.fix,
                    "perf_event_paranoid=0");

    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    assert_int_equal(scripted_open_count(IMC), 0);
    scripted_do(
        &(Work){SECOND, {{RAW, 0x01c7, 3}, {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 9}}});
    g_autoptr(RlRun) run = scripted_finish(counters, 1);
    RlEventCount faults = g_array_index(run->program->events, RlEventCount, 0);
    assert_int_equal(run->program->flops.value, 3);
    assert_int_equal(faults.count.value, 9);
    assert_contains(faults.count.note, "user mode only");

    g_autofree char *message = why_unusable((char *[]){"context-switches", NULL}, RL_ERROR_USAGE);
    assert_contains(message, "happens in the kernel");
}

static RlRun *merged_run(const Work *work, RlMixEntry counted, int64_t simulated_bytes)
{
    g_autoptr(RlCounters) counters = scripted_trusted_counters(NULL);
    RlRun *run = rl_run_new(RL_ENGINE_INSTRUMENT, NULL);

    run->program = rl_scope_new(RL_SCOPE_PROGRAM, "app");
    rl_scope_start_mix(run->program, RL_ORIGIN_COUNTED);
    rl_scope_add_mix(run->program, counted);
    run->program->bytes[RL_DRAM] = (RlCount){RL_ORIGIN_SIMULATED, simulated_bytes};
    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    scripted_do(work);
    rl_counters_stop(counters);
    rl_counters_merge(counters, run);
    return run;
}

static void merging_takes_dram_from_the_uncore_and_cross_checks_the_rest(void **state)
{
    Work work = {SECOND, {{RAW, 0x40c7, 1000000}, {IMC, 0x0304, 10000000}}};

    (void)state;
    two_socket_skylake();
    g_autoptr(RlRun) masked =
        merged_run(&work, (RlMixEntry){RL_FP64, RL_OP_ADD, 512, 3000000, 8000000}, 1200000000);
    assert_int_equal(masked->engine, RL_ENGINE_BOTH);
    assert_int_equal(masked->program->flops.value, 3000000);
    assert_int_equal(masked->program->bytes[RL_DRAM].value, 1280000000);
    assert_int_equal(masked->warnings->len, 0);

    g_autoptr(RlRun) apart =
        merged_run(&work, (RlMixEntry){RL_FP64, RL_OP_ADD, 512, 8400000, 8400000}, 600000000);
    assert_said(apart->warnings, "the hardware counted 8.00 MFLOP, and the instrument engine 8.40");
    assert_said(apart->warnings, "the memory controllers moved 1.28 GB");
}

static void merging_keeps_simulated_dram_when_only_the_cores_count(void **state)
{
    (void)state;
    scripted_x86("GenuineIntel", 6, 0x55);
    g_autoptr(RlRun) run = merged_run(&(Work){SECOND, {{RAW, 0x412e, 5}}},
                                      (RlMixEntry){RL_FP80, RL_OP_ADD, 0, 900000, 900000}, 4096);

    assert_int_equal(run->program->bytes[RL_DRAM].value, 4096);
    assert_int_equal(run->warnings->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scripted_test(each_socket_counts_once_and_idle_traffic_is_taken_off),
        scripted_test(traffic_that_drowns_in_the_background_is_not_the_controllers),
        scripted_test(granite_rapids_has_both_sub_channels_whatever_the_kernel_names),
        scripted_test(intel_clients_have_their_own_controllers),
        scripted_test(zen_5_splits_precisions_and_reads_each_umc),
        scripted_test(data_fabric_event_numbers_are_split_over_the_config),
        scripted_test(grace_weighs_reads_and_writes_differently),
        scripted_test(arm_mesh_does_not_count_retries),
        scripted_test(sve_work_needs_a_vector_length),
        scripted_test(hybrid_cores_are_summed_unscaled),
        scripted_test(hybrid_run_that_keeps_to_p_cores_has_flops),
        scripted_test(half_the_time_is_scaled_and_labelled),
        scripted_test(group_that_never_ran_is_unknown),
        scripted_test(wrapped_reading_is_unknown_and_a_large_true_one_exact),
        scripted_test(counter_that_cannot_be_read_is_unknown),
        scripted_test(groups_fit_the_counters_that_are_really_free),
        scripted_test(intervals_add_up_to_a_region),
        scripted_test(each_errno_has_its_cause),
        scripted_test(missing_pmu_is_named_before_a_permission_that_would_not_help),
        scripted_test(ordinary_user_gets_the_core_but_not_the_uncore_or_the_kernel),
        scripted_test(merging_takes_dram_from_the_uncore_and_cross_checks_the_rest),
        scripted_test(merging_keeps_simulated_dram_when_only_the_cores_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

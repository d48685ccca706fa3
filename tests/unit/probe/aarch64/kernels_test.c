/* Runs every kernel for this CPU, and checks every lane that it leaves. */
#include "tests/unit/testing.h"

#include <math.h>
#include <string.h>
#include <sys/auxv.h>

#include "probe/aarch64/features.h"
#include "probe/operands.h"
#include "tests/unit/probe/kernel_checks.h"

enum { ITERATIONS = 2 };

/* With operands of 1, each product adds 1 to some lane. */
static void check_dot_products(const RlCandidate *candidate, const uint8_t *code)
{
    static RlOperands ones;
    _Alignas(64) uint8_t results[RL_RESULT_BYTES] = {0};
    double products = 0;

    for (size_t at = 0; at < sizeof ones; at += 2)
        memcpy((uint8_t *)&ones + at, &(uint16_t){0x3f80}, 2);
    ((RlComputeFunction)code)(ITERATIONS, &ones, results);
    for (int i = 0; i < candidate->compute.leading_chains * candidate->compute.width_bits / 32; i++)
        products += round(number_at(results, RL_FP32, i) - 1);
    assert_close(2 * products, ITERATIONS * candidate->yield, 0);
}

/* After whole rounds, additions and FMAs have undone themselves, and so have divisions. */
static void check_results(Target target G_GNUC_UNUSED, const RlContest *contest G_GNUC_UNUSED,
                          const RlCandidate *candidate, const uint8_t *code)
{
    static const int lane_bits[] = {[RL_FP64] = 64, [RL_FP32] = 32, [RL_FP16] = 16};
    static const double tolerances[] = {[RL_FP64] = 1e-14, [RL_FP32] = 1e-5, [RL_FP16] = 0.01};
    const RlComputeKernel *kernel = &candidate->compute;
    RlPrecision precision = kernel->precision;

    if (precision == RL_BF16) {
        check_dot_products(candidate, code);
        return;
    }

    const RlOperands *operands = rl_operands(precision);
    _Alignas(64) uint8_t results[RL_RESULT_BYTES] = {0};
    int lanes = MAX(128, kernel->width_bits) / lane_bits[precision];

    ((RlComputeFunction)code)(ITERATIONS, operands, results);
    for (int lane = 0; lane < (kernel->width_bits ? lanes : 1); lane++) {
        double a = number_at(operands->a, precision, lane);
        double b = number_at(operands->b, precision, lane);
        double expected = kernel->op == RL_OP_MUL ? a * b : kernel->op == RL_OP_SQRT ? sqrt(a) : b;

        for (int chain = 0; chain < kernel->leading_chains; chain++)
            assert_close(number_at(results, precision, chain * lanes + lane), expected,
                         tolerances[precision]);
        if (kernel->adds > 0 && kernel->add_chains == 0)
            assert_close(number_at(results, precision, kernel->leading_chains * lanes + lane),
                         a + b, tolerances[precision]);
    }
}

static void compute_kernels_agree_with_plain_c(void **state G_GNUC_UNUSED)
{
    for_each_kernel((Target){rl_backend_features()}, true, false, check_results);
}

static void stream_kernels_store_what_they_load(void **state G_GNUC_UNUSED)
{
    for_each_kernel((Target){rl_backend_features()}, false, false, check_stores);
}

static void the_vector_length_is_the_cpus(void **state G_GNUC_UNUSED)
{
    int64_t bytes = 0;

    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        __asm__ volatile(".arch_extension sve\nrdvl %0, #1" : "=r"(bytes));
    print_message("SVE bits: %d\n", (int)(8 * bytes));
    assert_int_equal(rl_arm_sve_bits(rl_backend_features()), 8 * bytes);
}

static void features_and_lines_follow_what_the_system_reports(void **state G_GNUC_UNUSED)
{
    RlArmReport a64fx = {HWCAP_FPHP | HWCAP_ASIMDHP | HWCAP_SVE, 0, 64, 0x86668006};
    RlArmReport sve_turned_off = {HWCAP_FPHP, HWCAP2_BF16 | HWCAP2_SVEBF16, 32, 0x8444c004};

    assert_int_equal(rl_arm_decode_features(a64fx), rl_arm_features(RL_ARM_FP16, 512, 256));
    assert_int_equal(rl_arm_decode_features(sve_turned_off), rl_arm_features(RL_ARM_BF16, 0, 64));
}

static void assert_name(uint32_t first, uint32_t last, const char *expected)
{
    g_autofree char *name = rl_arm_cpu_name(first, last);

    assert_string_equal(name, expected);
}

static void cpus_are_named_by_their_parts(void **state G_GNUC_UNUSED)
{
    assert_name(0x413fd0c1, 0x413fd0c1, "Arm Neoverse N1");
    assert_name(0x461f0010, 0, "Fujitsu A64FX");
    assert_name(0x611f0221, 0x611f0231, "Apple M1");
    assert_name(0x412fd050, 0x414fd0b0, "Arm Cortex-A55 + Arm Cortex-A76");
    assert_name(0x510f1230, 0x510f1230, "AArch64 CPU 51:123");
    assert_name(0, 0, "AArch64 CPU");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compute_kernels_agree_with_plain_c),
        cmocka_unit_test(stream_kernels_store_what_they_load),
        cmocka_unit_test(the_vector_length_is_the_cpus),
        cmocka_unit_test(features_and_lines_follow_what_the_system_reports),
        cmocka_unit_test(cpus_are_named_by_their_parts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Published likwid-perfctr readings. Their times are rounded, hence the tolerance. */
#include <math.h>

#include "measure/counters/readings.h"
#include "tests/unit/testing.h"

#define PUBLISHED 1e-4
#define FP_ARITH "FP_ARITH_INST_RETIRED_"
#define EVALUATE(...)                                                                              \
    evaluate((RlReading[]){__VA_ARGS__}, sizeof((RlReading[]){__VA_ARGS__}) / sizeof(RlReading))

static RlScope *evaluate(const RlReading *readings, size_t count)
{
    g_autoptr(RlRecipeBook) book = rl_recipe_book_load(NULL);
    RlScope *scope = rl_scope_new(RL_SCOPE_PROGRAM, "");

    rl_readings_evaluate(book, readings, count, scope);
    return scope;
}

static double mflops(const RlScope *scope, double seconds)
{
    return (double)scope->flops.value / seconds / 1e6;
}

static void cascade_lake_single_precision_axpy(void **state)
{
    (void)state;
    g_autoptr(RlScope) scope =
        EVALUATE({FP_ARITH "SCALAR_SINGLE", 111}, {FP_ARITH "128B_PACKED_SINGLE", 0},
                 {FP_ARITH "256B_PACKED_SINGLE", 25000000}, {FP_ARITH "512B_PACKED_SINGLE", 0});

    assert_close(mflops(scope, 0.090796), 2202.7354, PUBLISHED);
    assert_int_equal(scope->flops_by_precision[RL_FP32].value, scope->flops.value);
    assert_false(RL_KNOWN(scope->flops_by_precision[RL_FP64]));
    assert_contains(scope->flops.note, "SCALAR_DOUBLE and 3 more");
    assert_false(RL_KNOWN(scope->bytes[RL_DRAM]));
}

static void skylake_server_with_six_channels(void **state)
{
    (void)state;
    g_autoptr(RlScope) scope =
        EVALUATE({FP_ARITH "SCALAR_DOUBLE", 712833400}, {FP_ARITH "128B_PACKED_DOUBLE", 23000},
                 {FP_ARITH "256B_PACKED_DOUBLE", 15090}, {FP_ARITH "512B_PACKED_DOUBLE", 141851},
                 {"CAS_COUNT_RD", 281705}, {"CAS_COUNT_RD", 282426}, {"CAS_COUNT_RD", 281820},
                 {"CAS_COUNT_RD", 234409}, {"CAS_COUNT_RD", 234236}, {"CAS_COUNT_RD", 234076},
                 {"CAS_COUNT_WR", 562894}, {"CAS_COUNT_WR", 563732}, {"CAS_COUNT_WR", 562802},
                 {"CAS_COUNT_WR", 551552}, {"CAS_COUNT_WR", 552392}, {"CAS_COUNT_WR", 551400});
    double bytes = (double)scope->bytes[RL_DRAM].value;

    assert_close(mflops(scope, 0.806196), 885.7330, PUBLISHED);
    assert_close(bytes / 0.806196 / 1e6, 388.4667, PUBLISHED);
    assert_close((double)scope->flops.value / bytes, 2.2801, PUBLISHED);
    assert_int_equal(scope->bytes[RL_DRAM].origin, RL_ORIGIN_IMPORTED);
}

static void sapphire_rapids_counts_an_fma_twice_already(void **state)
{
    (void)state;
    g_autoptr(RlScope) scope = EVALUATE({FP_ARITH "512B_PACKED_DOUBLE", 9544.2090e6});

    assert_close(mflops(scope, 1), 76353.67, PUBLISHED);
}

static void zen_3_has_no_precisions(void **state)
{
    (void)state;
    g_autoptr(RlScope) scope = EVALUATE({"RETIRED_SSE_AVX_FLOPS_ALL", 21158});

    assert_close(mflops(scope, 0.019639), 1.0774, PUBLISHED);
    assert_false(RL_KNOWN(scope->flops_by_precision[RL_FP64]));
}

static void a64fx_needs_the_vector_length_only_for_sve_work(void **state)
{
    (void)state;
    g_autoptr(RlScope) fixed =
        EVALUATE({"FP_DP_FIXED_OPS_SPEC", 1166}, {"FP_DP_SCALE_OPS_SPEC", 0});
    g_autoptr(RlScope) sve = EVALUATE({"FP_DP_FIXED_OPS_SPEC", 1166}, {"FP_DP_SCALE_OPS_SPEC", 5});

    assert_close(mflops(fixed, 0.000476), 2.4496, PUBLISHED);
    assert_false(RL_KNOWN(sve->flops));
    assert_contains(sve->flops.note, "vector length");
}

static void perfs_spellings_and_units_are_understood(void **state)
{
    (void)state;
    g_autoptr(RlScope) scope = EVALUATE({"fp_arith_inst_retired.scalar_double:u", 1},
                                        {"cpu_core/fp_arith_inst_retired.256b_packed_double/u", 10},
                                        {"skx::FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE", 100},
                                        {"uncore_imc_0/cas_count_read/", 1.5, "MiB"},
                                        {"uncore_imc_1/cas_count_read/", 0.5, "MiB"},
                                        {"uncore_imc_1/cas_count_write/", 10}, {"cycles", 7});

    assert_int_equal(scope->flops.value, 1 + 40 + 400);
    assert_int_equal(scope->bytes[RL_DRAM].value, 2 * 1048576 + 640);
    assert_int_equal(scope->written_bytes[RL_DRAM].value, 640);
}

static void event_that_was_not_counted_or_wrapped_gives_no_figure(void **state)
{
    (void)state;
    g_autoptr(RlScope) scope =
        EVALUATE({FP_ARITH "SCALAR_DOUBLE", 5}, {FP_ARITH "256B_PACKED_DOUBLE", NAN},
                 {"CAS_COUNT_RD", 18446744073709551615.0}, {"CAS_COUNT_WR", 1});

    assert_false(RL_KNOWN(scope->flops));
    assert_contains(scope->flops.note, "256B_PACKED_DOUBLE was not counted");
    assert_false(RL_KNOWN(scope->bytes[RL_DRAM]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cascade_lake_single_precision_axpy),
        cmocka_unit_test(skylake_server_with_six_channels),
        cmocka_unit_test(sapphire_rapids_counts_an_fma_twice_already),
        cmocka_unit_test(zen_3_has_no_precisions),
        cmocka_unit_test(a64fx_needs_the_vector_length_only_for_sve_work),
        cmocka_unit_test(perfs_spellings_and_units_are_understood),
        cmocka_unit_test(event_that_was_not_counted_or_wrapped_gives_no_figure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

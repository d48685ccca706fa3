/* How numbers, names and ticks are written. */
#include "plot/chart/axis.h"
#include "plot/names.h"
#include "plot/report/digits.h"
#include "plot/report/facts.h"
#include "tests/unit/testing.h"

/* Frees `actual`. */
static void assert_text(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    g_free(actual);
}

static char *tick_labels(RlAxis axis, double most_labels)
{
    g_autoptr(GArray) ticks = rl_axis_ticks(&axis, most_labels);
    GString *labels = g_string_new(NULL);

    for (guint i = 0; i < ticks->len; i++)
        if (*g_array_index(ticks, RlTick, i).label)
            g_string_append_printf(labels, "%s|", g_array_index(ticks, RlTick, i).label);
    return g_string_free(labels, FALSE);
}

static void ticks_are_round_and_thin_out_as_the_range_grows(void **state)
{
    (void)state;
    assert_text(tick_labels((RlAxis){.low = 0.15, .high = 30}, 10), "0.2|0.5|1|2|5|10|20|");
    assert_text(tick_labels((RlAxis){.low = 0.005, .high = 2000}, 10), "0.01|0.1|1|10|100|1000|");
    assert_text(tick_labels((RlAxis){.low = 5e-13, .high = 2e4}, 5), "10⁻¹²|10⁻⁸|10⁻⁴|10⁰|10⁴|");
    assert_text(tick_labels((RlAxis){.in_bytes = true, .low = 3000, .high = 5e6}, 6),
                "4 KiB|16 KiB|64 KiB|256 KiB|1 MiB|4 MiB|");
}

static void long_names_lose_arguments_before_they_lose_their_middle(void **state)
{
    (void)state;
    const char *name = "solve<Grid<3, double>>(Field const&, int) (main.cpp:7)";

    assert_text(rl_name_short(name, 60), name);
    assert_text(rl_name_short(name, 45), "solve<…>(Field const&, int) (main.cpp:7)");
    assert_text(rl_name_short(name, 30), "solve<…>(…) (main.cpp:7)");
    assert_text(rl_name_short(name, 11), "solve…pp:7)");
    assert_text(rl_name_short("dgemm (libblas-r0.3.21.so+0x1f0)", 24), "dgemm (libblas…+0x1f0)");
    assert_text(rl_name_short("operator<(Key const&)", 14), "operator<(…)");
    assert_text(rl_name_short("行列の積を求める", 9), "行列…める");
}

static void an_uncertainty_has_the_unit_and_decimals_of_its_figure(void **state)
{
    (void)state;
    assert_text(rl_facts_seconds((RlSeconds){RL_ORIGIN_SAMPLED, 0.412, 0.0052}), "412 ± 5 ms");
    assert_text(rl_facts_seconds((RlSeconds){RL_ORIGIN_SAMPLED, 0.9998, 0.04}), "1.00 ± 0.04 s");
    assert_text(rl_facts_seconds((RlSeconds){RL_ORIGIN_SAMPLED, 2.3, 1e-5}), "2.30 ± 0.01 s");
    assert_text(rl_facts_seconds((RlSeconds){RL_ORIGIN_SAMPLED, 0, 0.003}), "under 3.00 ms");
    assert_text(rl_facts_seconds((RlSeconds){RL_ORIGIN_COUNTED, 2.3}), "2.30 s");
    assert_text(rl_facts_seconds((RlSeconds){0}), "n/a");
}

static void quick_digits_read_back_as_their_value(void **state)
{
    (void)state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);

    assert_string_equal(rl_digits_of_integer(INT64_MAX).text, "9223372036854775807");
    assert_string_equal(rl_digits_of_integer(-100).text, "-100");
    assert_string_equal(rl_digits_of_real(0, 9).text, "0");
    assert_string_equal(rl_digits_of_real(0.00125, 9).text, "0.00125");
    assert_string_equal(rl_digits_of_real(-9.999999, 5).text, "-10");
    for (int i = 0; i < 20000; i++) {
        double value = exp10(g_rand_double_range(chance, -25, 25));
        int digits = g_rand_int_range(chance, 1, 13);

        assert_close(g_ascii_strtod(rl_digits_of_real(value, digits).text, NULL), value,
                     5.01 * exp10(-digits));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round_and_thin_out_as_the_range_grows),
        cmocka_unit_test(long_names_lose_arguments_before_they_lose_their_middle),
        cmocka_unit_test(an_uncertainty_has_the_unit_and_decimals_of_its_figure),
        cmocka_unit_test(quick_digits_read_back_as_their_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

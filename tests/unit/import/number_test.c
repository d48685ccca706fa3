#include "measure/import/number.h"

#include <math.h>

#include "measure/import/csv.h"
#include "tests/unit/testing.h"

static bool same(long double actual, double expected)
{
    return isnan(expected) ? isnan(actual) : (double)actual == expected;
}

static void a_number_has_only_the_readings_that_its_marks_allow(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double with_point, with_comma;
    } cases[] = {
        {"12", 12, 12},
        {"1.5", 1.5, NAN},
        {"1,234", 1234, 1.234},
        {"0,234", NAN, 0.234},
        {"1234,567", NAN, 1234.567},
        {"1.234.567", NAN, 1234567},
        {"1,234.5", 1234.5, NAN},
        {"1.234,5", NAN, 1234.5},
        {"1\u202f234\u202f567,5", NAN, 1234567.5},
        {"1'234.5", 1234.5, NAN},
        {"1,70,75,053", 17075053, NAN},
        {"2,5E+09", NAN, 2.5e9},
        {".5", 0.5, NAN},
        {"1,23,4", NAN, NAN},
        {"1.2.3", NAN, NAN},
        {"12 34", NAN, NAN},
        {"-1", NAN, NAN},
        {".", NAN, NAN},
        {"", NAN, NAN},
        {"inf", NAN, NAN},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RlNumber number = rl_number_scan(cases[i].text);

        if (!same(number.with_point, cases[i].with_point) ||
            !same(number.with_comma, cases[i].with_comma))
            fail_msg("'%s' gave %Lg and %Lg", cases[i].text, number.with_point, number.with_comma);
    }
}

static void units_are_totals_in_powers_of_ten_unless_they_say_otherwise(void **state)
{
    (void)state;
    assert_string_equal(rl_number_scan("2.5 GB").rest, "GB");
    assert_true(rl_unit_scale(RL_UNIT_BYTES, "GB") == 1e9);
    assert_true(rl_unit_scale(RL_UNIT_BYTES, "MiB") == 1 << 20);
    assert_close((double)rl_unit_scale(RL_UNIT_SECONDS, "µs"), 1e-6, 1e-12);
    assert_true(isnan(rl_unit_scale(RL_UNIT_FLOPS, "GFLOPS")));
    assert_true(isnan(rl_unit_scale(RL_UNIT_BYTES, "GB/s")));
}

static void quotes_hold_separators_quotes_and_lines(void **state)
{
    (void)state;
    g_auto(RlCsv) csv = {" a ; \"b;\"\"\n c\" ;\nnext;\"open", ';', 1};

    assert_true(rl_csv_next(&csv));
    assert_int_equal(csv.cells->len, 3);
    assert_string_equal(rl_csv_cell(&csv, 0), "a");
    assert_string_equal(rl_csv_cell(&csv, 1), "b;\"\n c");
    assert_false(csv.unclosed);
    assert_true(rl_csv_next(&csv));
    assert_int_equal(csv.line, 3);
    assert_true(csv.unclosed);
    assert_false(rl_csv_next(&csv));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_has_only_the_readings_that_its_marks_allow),
        cmocka_unit_test(units_are_totals_in_powers_of_ten_unless_they_say_otherwise),
        cmocka_unit_test(quotes_hold_separators_quotes_and_lines),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

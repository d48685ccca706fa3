#include "model/units.h"

#include <math.h>

#include "tests/unit/testing.h"

static void numbers_keep_three_digits_and_round_before_they_choose_a_prefix(void **state)
{
    (void)state;
    assert_string_equal(rl_units_number(0.125).text, "0.125");
    assert_string_equal(rl_units_number(9.996).text, "10.0");
    assert_string_equal(rl_units_number(12449).text, "12400");
    assert_string_equal(rl_units_number(3e-7).text, "3.00e-07");
    assert_string_equal(rl_units_prefixed(999, "FLOP").text, "999 FLOP");
    assert_string_equal(rl_units_prefixed(999700, "B").text, "1.00 MB");
    assert_string_equal(rl_units_seconds(0.99996).text, "1.00 s");
    assert_string_equal(rl_units_seconds(0.001).text, "1.00 ms");
    assert_string_equal(rl_units_seconds(4.2e-5).text, "42.0 µs");
}

static void a_small_share_is_not_zero_and_an_unknown_is_not_a_number(void **state)
{
    (void)state;
    assert_string_equal(rl_units_percent(0.004).text, "0.4%");
    assert_string_equal(rl_units_percent(1e-6).text, "<0.1%");
    assert_string_equal(rl_units_percent(1.234).text, "123%");
    assert_string_equal(rl_units_percent(NAN).text, "n/a");
    assert_string_equal(rl_units_seconds(NAN).text, "n/a");
    assert_string_equal(rl_units_prefixed(NAN, "B").text, "n/a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_keep_three_digits_and_round_before_they_choose_a_prefix),
        cmocka_unit_test(a_small_share_is_not_zero_and_an_unknown_is_not_a_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "plot/report/digits.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* `value` / 10^decimals, without trailing zeros after the point. */
static RlDigits with_point(int64_t value, int decimals)
{
    RlDigits digits;
    char *end = digits.text + sizeof digits.text - 1;
    char *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    for (; decimals > 0 && rest % 10 == 0; decimals--)
        rest /= 10;
    *at = '\0';
    do {
        *--at = (char)('0' + rest % 10);
        rest /= 10;
        if (--decimals == 0)
            *--at = '.';
    } while (rest > 0 || decimals >= 0);
    if (value < 0)
        *--at = '-';
    memmove(digits.text, at, end - at + 1);
    return digits;
}

RlDigits rl_digits_of_integer(int64_t value)
{
    return with_point(value, 0);
}

RlDigits rl_digits_of_real(double value, int significant)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    RlDigits digits;

    if (value == 0)
        return with_point(0, 0);
    if (fabs(value) < 1e-6 || fabs(value) >= 1e18) {
        g_snprintf(digits.text, sizeof digits.text, "%.*g", significant, value);
        return digits;
    }

    int decimals = 0;
    while (fabs(value) * powers[decimals] < powers[significant - 1])
        decimals++;
    return with_point((int64_t)(value * powers[decimals] + copysign(0.5, value)), decimals);
}

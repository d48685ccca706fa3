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
    RlDigits digits;

    if (value == 0)
        return with_point(0, 0);
    if (fabs(value) < 1e-9 || fabs(value) >= 1e18) {
        g_snprintf(digits.text, sizeof digits.text, "%.*g", significant, value);
        return digits;
    }

    int decimals = MAX(0, significant - 1 - (int)floor(log10(fabs(value))));
    return with_point(llround(value * exp10(decimals)), decimals);
}

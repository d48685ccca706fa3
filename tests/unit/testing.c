#include "tests/unit/testing.h"

#include <math.h>
#include <string.h>

void assert_close(double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= fabs(expected) * tolerance))
        fail_msg("%.9g is not within %g%% of %.9g", actual, tolerance * 100, expected);
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("'%s' does not contain '%s'", text ? text : "(null)", part);
}

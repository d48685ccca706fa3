/* digits.h: numbers for files that hold millions of them, where printf would take most of the time.
 */
#pragma once

#include <stdint.h>

typedef struct {
    char text[32];
} RlDigits;

RlDigits rl_digits_of_integer(int64_t value);
/* With at least this many significant digits, up to 12. The value is finite. */
RlDigits rl_digits_of_real(double value, int significant);

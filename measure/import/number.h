/* number.h: numbers as people and tools write them in any country, with their units. */
#pragma once

#include "measure/import/import.h"

/* The number that a text starts with, read both ways: "1,234" is 1234 with a decimal point, and
 * 1.234 with a decimal comma. A reading that the text does not allow is NAN. There is no sign. */
typedef struct {
    long double with_point, with_comma;
    const char *rest; /* what follows the number and any space */
} RlNumber;

RlNumber rl_number_scan(const char *text);
/* The decimal mark that the number proves, if only one reading is possible. */
RlDecimal rl_number_mark(RlNumber number);
/* The one reading that is possible, or else that with `mark`; NAN if that is unknown too. */
long double rl_number_value(RlNumber number, RlDecimal mark);

typedef enum { RL_UNIT_PLAIN, RL_UNIT_FLOPS, RL_UNIT_BYTES, RL_UNIT_SECONDS } RlUnitKind;

/* FLOPs, bytes or seconds in one `unit`, such as "GFLOP", "MiB" or "ms"; 1 for none; else NAN. */
long double rl_unit_scale(RlUnitKind kind, const char *unit);

/* units.h: numbers as people read them, to about three digits and the same in every locale.
 * NAN reads "n/a". The text is returned by value, so `rl_units_seconds(t).text` can be an argument
 * of printf; it lasts until the end of that statement. */
#pragma once

typedef struct {
    char text[40];
} RlNumberText;

RlNumberText rl_units_number(double value);                     /* 0.125, 2.30, 145, 12400 */
RlNumberText rl_units_prefixed(double value, const char *unit); /* 999 FLOP, 3.20 GB */
RlNumberText rl_units_seconds(double seconds);                  /* 412 ms, 3.10 s */
RlNumberText rl_units_percent(double share);                    /* 92%, 0.4%, <0.1% */

/* testing.h: cmocka with the headers that it needs first, and assertions that many tests share. */
#pragma once

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* `tolerance` is a share of `expected`: 0.01 is 1%. */
void assert_close(double actual, double expected, double tolerance);
void assert_contains(const char *text, const char *part);

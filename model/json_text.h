/* json_text.h: appends compact JSON to a string, with no tree in between, for the same reason as
 * json_stream.h. A key is one of our own words and is not escaped; in an array it is NULL.
 * Commas are added where they are due. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* `literal` is JSON already: "true", "null", or "{" and "[" to open a container. */
void rl_json_put(GString *out, const char *key, const char *literal);
void rl_json_close(GString *out, char bracket);
/* Starts the next member on a line of its own. */
void rl_json_break_line(GString *out);

/* NULL, and numbers that are not finite, are written as null. */
void rl_json_put_text(GString *out, const char *key, const char *text);
void rl_json_put_integer(GString *out, const char *key, int64_t value);
void rl_json_put_real(GString *out, const char *key, double value);

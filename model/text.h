/* text.h: users' text, made safe to show. */
#pragma once

#include <stdbool.h>

/* Valid UTF-8 in which control characters are spelled out, so that a name cannot drive a
 * terminal. With `keep_lines`, line feeds stay. The caller frees the result. */
char *rl_text_printable(const char *text, bool keep_lines);

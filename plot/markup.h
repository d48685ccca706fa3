/* markup.h: writes HTML and SVG. */
#pragma once

#include <glib.h>

/* Like g_string_append_printf, with every argument escaped. Text must be printable already. */
void rl_markup_append(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

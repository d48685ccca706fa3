/* font.h: measures and draws one line of text, unhinted, so that it has the same size in every
 * format. The fonts are loaded once for the process. Safe from any thread. */
#pragma once

#include <cairo.h>
#include <glib.h>
#include <stdbool.h>

#define RL_FONT_FAMILY "DejaVu Sans"

typedef struct {
    double size; /* pixels */
    bool bold;
} RlFont;

/* `ascent` and `descent` hold the ink, and are the same for all ordinary text of one size. */
typedef struct {
    double width, ascent, descent;
} RlExtent;

RlExtent rl_font_measure(RlFont font, const char *text);
/* The text, cut short with an ellipsis if it is wider than `width`. The caller frees it. */
char *rl_font_fit(RlFont font, const char *text, double width);
/* Appends at most `most_lines` strings to `lines`; the last one is cut short if need be. */
void rl_font_wrap(RlFont font, const char *text, double width, int most_lines, GPtrArray *lines);
/* The baseline starts at the current point. */
void rl_font_draw(RlFont font, const char *text, cairo_t *cairo);

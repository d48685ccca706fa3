/* draw.h: the back ends. Each appends a chart to `out` in one format, and decides nothing. */
#pragma once

#include "model/error.h"
#include "plot/chart/scene.h"
#include "plot/terminal.h"

/* Through cairo. Letters are outlines, so they look the same wherever the file goes. The SVG also
 * holds its words as invisible text, to be searched and read aloud. */
bool rl_draw_svg(const RlScene *scene, GString *out, GError **error);
bool rl_draw_pdf(const RlScene *scene, GString *out, GError **error);
bool rl_draw_png(const RlScene *scene, GString *out, GError **error);

/* A script that holds its data, and draws into the file `picture`. */
void rl_draw_gnuplot(const RlScene *scene, const char *picture, GString *out);

/* An <svg> element for report.html. Its colours are the page's CSS variables, named after the
 * inks, and its data- attributes say what each part is. */
void rl_draw_inline_svg(const RlScene *scene, GString *out);
/* The attributes that place a text item in an SVG, with the space before each. */
void rl_draw_text_attributes(const RlItem *item, GString *out);

/* In character cells, which need none of the layout: subjects are numbered, and listed below. */
void rl_draw_terminal(const RlChart *chart, RlTerminal terminal, GString *out);

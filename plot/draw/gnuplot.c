#include <math.h>

#include "model/text.h"
#include "plot/draw/draw.h"

/* Gnuplot runs what is between backticks and expands @macros, but not once they are in octal.
 * Single quotes would be simpler, were it not that it misreads doubled ones. */
static void append_quoted(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; text++) {
        if (*text == '`' || *text == '@')
            g_string_append_printf(out, "\\%o", *text);
        else
            g_string_append_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    }
    g_string_append_c(out, '"');
}

/* The `pointtype` of a shape, and the `pointsize` that gives it this radius in the SVG terminal. */
static int point_type(RlShape shape, bool hollow)
{
    static const int filled[] = {[RL_SHAPE_TRIANGLE] = 9,
                                 [RL_SHAPE_DIAMOND] = 13,
                                 [RL_SHAPE_SQUARE] = 5,
                                 [RL_SHAPE_CIRCLE] = 7};

    return filled[shape] - hollow;
}

static double point_size(const RlScene *scene, const RlItem *item)
{
    return item->radius * scene->chart->scale / 4.5 * (item->shape == RL_SHAPE_CIRCLE ? 1 : 0.95);
}

static void append_position(const RlScene *scene, const RlItem *item, RlXy at, GString *out)
{
    if (item->role == RL_ROLE_CAPTION) {
        g_string_append_printf(out, "screen %.4f,%.4f", at.x / scene->chart->width,
                               1 - at.y / scene->chart->height);
    } else {
        RlXy value = rl_scene_value(scene, at);

        g_string_append_printf(out, "%.6g,%.6g", value.x, value.y);
    }
}

static void append_axis(const RlAxis *axis, char name, GString *out)
{
    g_string_append_printf(out, "set logscale %c %d\nset %crange [%.9g:%.9g]\n", name,
                           axis->in_bytes ? 2 : 10, name, axis->low, axis->high);
    g_string_append_printf(
        out, "set %ctics out nomirror textcolor rgb c_muted offset %s format '%s'\n", name,
        name == 'x' ? "0,0.3" : "0.5,0", axis->in_bytes ? "%.0b %BB" : "%g");
    g_string_append_printf(out, "set %clabel '%s' textcolor rgb c_text offset %s\n", name,
                           axis->title, name == 'x' ? "0,0.8" : "1,0");
}

static void append_frame(const RlScene *scene, const char *picture, GString *out)
{
    const RlChart *chart = scene->chart;
    const RlRectangle *plot = &scene->plot;
    g_autofree char *output = rl_text_printable(picture, false);

    g_string_append(out, "# A chart from roofline. Edit it, then run gnuplot on this file.\n"
                         "set encoding utf8\n");
    for (int ink = RL_INK_PAPER; ink < RL_INK_COUNT; ink++)
        g_string_append_printf(out, "c_%s = '#%06x'\n", rl_ink_names[ink],
                               rl_ink_rgb(ink, chart->dark));
    g_string_append_printf(out,
                           "\nset terminal svg size %.0f,%.0f noenhanced font '" RL_FONT_FAMILY
                           ",11' fontscale %g background c_paper\nset output ",
                           chart->width * chart->scale, chart->height * chart->scale, chart->scale);
    /* A name that starts with "|" would be run as a command. */
    g_autofree char *relative = g_strconcat("./", output, NULL);
    append_quoted(out, relative);
    g_string_append_printf(
        out,
        "\nset margins at screen %.5f, at screen %.5f, at screen %.5f, at screen %.5f\n"
        "set border 3 linecolor rgb c_axis\n"
        "set grid linetype 1 linecolor rgb c_grid\n"
        "set tics scale 0.55, 0.3\n"
        "unset key\n",
        plot->left / chart->width, plot->right / chart->width, 1 - plot->bottom / chart->height,
        1 - plot->top / chart->height);
    append_axis(&chart->x, 'x', out);
    append_axis(&chart->y, 'y', out);
}

static void append_text(const RlScene *scene, const RlItem *item, GString *out)
{
    static const char *const alignments[] = {"left", "center", "right"};

    /* Gnuplot places the middle of a line, not its baseline. */
    g_string_append(out, "set label ");
    append_quoted(out, item->text);
    g_string_append(out, " at ");
    append_position(scene, item,
                    rl_xy_step(item->at, rl_xy_across(item->along), -0.35 * item->font.size), out);
    g_string_append_printf(out, " %s font '%s,%g' textcolor rgb c_%s noenhanced front",
                           alignments[item->align], item->font.bold ? RL_FONT_FAMILY " Bold" : "",
                           item->font.size, rl_ink_names[item->fill]);
    if (item->along.y != 0)
        g_string_append_printf(out, " rotate by %.0f",
                               -atan2(item->along.y, item->along.x) * 180 / G_PI);
    g_string_append_c(out, '\n');
}

static void append_marker(const RlScene *scene, const RlItem *item, GString *out)
{
    bool hollow = item->fill == RL_INK_PAPER;

    g_string_append(out, "set label '' at ");
    append_position(scene, item, item->at, out);
    g_string_append_printf(out, " point pointtype %d pointsize %.2f linecolor rgb c_%s\n",
                           point_type(item->shape, hollow), point_size(scene, item),
                           rl_ink_names[hollow ? item->stroke : item->fill]);
}

static void append_path(const RlScene *scene, const RlItem *item, GString *out)
{
    bool filled = item->fill != RL_INK_NONE;
    guint count = item->points->len;

    g_string_append(out, filled ? "set object polygon from " : "set arrow from ");
    for (guint i = 0; i < count + filled; i++) {
        g_string_append(out, i ? " to " : "");
        append_position(scene, item, g_array_index(item->points, RlXy, i % count), out);
    }
    if (filled)
        g_string_append_printf(out,
                               " fillcolor rgb c_%s fillstyle transparent solid %g noborder %s%s\n",
                               rl_ink_names[item->fill], item->fill_opacity,
                               item->role == RL_ROLE_DATA ? "back" : "front",
                               item->role == RL_ROLE_CAPTION ? " noclip" : "");
    else
        g_string_append_printf(out, " nohead linewidth %g linecolor rgb c_%s\n", item->stroke_width,
                               rl_ink_names[item->stroke]);
}

/* All but the curves and the marks, which are plotted from data. */
static void append_annotations(const RlScene *scene, GString *out)
{
    g_string_append(out, "\n# Captions, labels and their lines\n");
    for (guint i = 0; i < scene->items->len; i++) {
        const RlItem *item = &g_array_index(scene->items, RlItem, i);
        bool is_curve = item->role == RL_ROLE_DATA && !item->subject && item->fill == RL_INK_NONE;

        if (item->role == RL_ROLE_SCALE || item->role == RL_ROLE_FRAME || is_curve)
            continue;
        if (item->kind == RL_ITEM_TEXT)
            append_text(scene, item, out);
        else if (item->kind == RL_ITEM_PATH)
            append_path(scene, item, out);
        else if (item->role == RL_ROLE_CAPTION)
            append_marker(scene, item, out);
    }
}

static void append_curves(const RlChart *chart, GString *out, GString *plot)
{
    for (guint i = chart->curves->len; i-- > 0;) {
        const RlCurve *curve = &g_array_index(chart->curves, RlCurve, i);

        g_string_append(out, "\n# ");
        append_quoted(out, curve->label ? curve->label : "");
        g_string_append_printf(out, "\n$line%u << END\n", i);
        for (guint k = 0; k < curve->points->len; k++)
            g_string_append_printf(out, "%.9g %.9g\n", g_array_index(curve->points, RlXy, k).x,
                                   g_array_index(curve->points, RlXy, k).y);
        g_string_append(out, "END\n");
        g_string_append_printf(
            plot, "$line%u with lines linewidth %g dashtype %d linecolor rgb c_%s, \\\n     ", i,
            curve->width, 1 + curve->dashed, rl_ink_names[curve->ink]);
    }
}

static void append_marks(const RlScene *scene, GString *out, GString *plot)
{
    int count = 0;

    g_string_append(out, "\n# x, y, point size, point type, colour\n$points << END\n");
    for (guint i = 0; i < scene->items->len; i++) {
        const RlItem *item = &g_array_index(scene->items, RlItem, i);
        bool hollow = item->fill == RL_INK_PAPER;

        if (item->kind != RL_ITEM_MARKER || !item->subject)
            continue;

        RlXy value = rl_scene_value(scene, item->at);
        g_string_append_printf(out, "%.9g %.9g %.2f %d 0x%06x # %s ", value.x, value.y,
                               point_size(scene, item), point_type(item->shape, hollow),
                               rl_ink_rgb(hollow ? item->stroke : item->fill, scene->chart->dark),
                               item->layer ? item->layer : "");
        append_quoted(out, item->subject->name ? item->subject->name : "");
        g_string_append_c(out, '\n');
        count++;
    }
    g_string_append(out, "END\n");
    g_string_append(plot, count ? "$points using 1:2:3:4:5 with points pointsize variable "
                                  "pointtype variable linecolor rgb variable\n"
                                : "NaN\n");
}

void rl_draw_gnuplot(const RlScene *scene, const char *picture, GString *out)
{
    g_autoptr(GString) plot = g_string_new("\nplot ");

    append_frame(scene, picture, out);
    append_curves(scene->chart, out, plot);
    append_marks(scene, out, plot);
    append_annotations(scene, out);
    g_string_append(out, plot->str);
}

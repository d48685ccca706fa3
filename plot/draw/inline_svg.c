#include <math.h>

#include "plot/draw/draw.h"
#include "plot/markup.h"

static const char *const role_names[] = {[RL_ROLE_SCALE] = "scale",
                                         [RL_ROLE_FRAME] = "frame",
                                         [RL_ROLE_CAPTION] = "caption",
                                         [RL_ROLE_DATA] = "data",
                                         [RL_ROLE_PINNED] = "pinned"};

void rl_draw_text_attributes(const RlItem *item, GString *out)
{
    static const char *const anchors[] = {"start", "middle", "end"};

    g_string_append_printf(out, " x=\"%.2f\" y=\"%.2f\" font-size=\"%g\" text-anchor=\"%s\"",
                           item->at.x, item->at.y, item->font.size, anchors[item->align]);
    if (item->font.bold)
        g_string_append(out, " font-weight=\"bold\"");
    if (item->along.y != 0)
        g_string_append_printf(out, " transform=\"rotate(%.2f %.2f %.2f)\"",
                               atan2(item->along.y, item->along.x) * 180 / G_PI, item->at.x,
                               item->at.y);
}

static void append_outline(const RlItem *item, GString *out)
{
    RlXy corners[4];
    bool marker = item->kind == RL_ITEM_MARKER;
    int count =
        marker ? rl_shape_corners(item->shape, item->radius, corners) : (int)item->points->len;
    const RlXy *points = marker ? corners : &g_array_index(item->points, RlXy, 0);
    RlXy origin = marker ? item->at : (RlXy){0, 0};

    if (count == 0) {
        g_string_append_printf(out, "<circle cx=\"%.2f\" cy=\"%.2f\" r=\"%.2f\"", origin.x,
                               origin.y, item->radius);
        return;
    }
    g_string_append(out, "<path d=\"M");
    for (int i = 0; i < count; i++)
        g_string_append_printf(out, " %.2f %.2f", origin.x + points[i].x, origin.y + points[i].y);
    g_string_append(out, item->fill != RL_INK_NONE ? "Z\"" : "\"");
}

static void append_paint(const RlItem *item, GString *out)
{
    if (item->fill != RL_INK_NONE)
        g_string_append_printf(out, " fill=\"var(--%s)\" fill-opacity=\"%g\"",
                               rl_ink_names[item->fill], item->fill_opacity);
    if (item->stroke != RL_INK_NONE)
        g_string_append_printf(out, " stroke=\"var(--%s)\" stroke-width=\"%g\"",
                               rl_ink_names[item->stroke], item->stroke_width);
    if (item->dashed)
        g_string_append_printf(out, " stroke-dasharray=\"%d %d\"", RL_DASH_LENGTH, RL_DASH_GAP);
}

static void append_item(const RlScene *scene, const RlItem *item, GString *out)
{
    g_string_append_printf(out, "<g class=\"%s%s\"", role_names[item->role],
                           item->kind == RL_ITEM_MARKER ? " marker" : "");
    if (item->role == RL_ROLE_PINNED)
        g_string_append_printf(out, " data-pin=\"%.2f %.2f\"", item->pin.x, item->pin.y);
    if (item->layer)
        g_string_append_printf(out, " data-layer=\"%s\"", item->layer);
    if (item->subject && item->subject->scope)
        g_string_append_printf(out, " data-subject=\"%td\"",
                               item->subject -
                                   &g_array_index(scene->chart->subjects, RlSubject, 0));
    g_string_append_c(out, '>');
    if (item->kind == RL_ITEM_TEXT) {
        g_string_append(out, "<text");
        rl_draw_text_attributes(item, out);
        append_paint(item, out);
        rl_markup_append(out, ">%s</text></g>\n", item->text);
    } else {
        append_outline(item, out);
        append_paint(item, out);
        g_string_append(out, "/></g>\n");
    }
}

/* One of each, of radius 1, for the points that the page adds. */
static void append_shapes(GString *out)
{
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        append_outline(&(RlItem){.kind = RL_ITEM_MARKER,
                                 .shape = rl_mark_of_level(level, (RlXy){0, 0}).shape,
                                 .radius = 1,
                                 .fill = RL_INK_PAPER},
                       out);
        g_string_append_printf(out, " id=\"shape-%s\"/>", rl_level_names[level]);
    }
}

void rl_draw_inline_svg(const RlScene *scene, GString *out)
{
    const RlChart *chart = scene->chart;
    const RlRectangle *plot = &scene->plot;

    g_string_append_printf(
        out,
        "<svg id=\"chart\" viewBox=\"0 0 %g %g\" fill=\"none\" stroke-linejoin=\"round\" "
        "font-family=\"" RL_FONT_FAMILY ",Helvetica,Arial,sans-serif\" "
        "data-full-radius=\"%.9g\" data-axes=\"%.9g %.9g %.9g %.9g\">\n<defs><clipPath "
        "id=\"inside\">"
        "<rect id=\"plot\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"/></clipPath>",
        chart->width, chart->height, scene->full_radius, chart->x.low, chart->x.high, chart->y.low,
        chart->y.high, plot->left, plot->top, plot->right - plot->left, plot->bottom - plot->top);
    append_shapes(out);
    g_string_append(out, "</defs>\n<rect width=\"100%\" height=\"100%\" fill=\"var(--paper)\"/>\n");
    for (int inside = 0; inside <= 1; inside++) {
        g_string_append(out, inside ? "<g id=\"content\" clip-path=\"url(#inside)\">\n" : "<g>\n");
        for (guint i = 0; i < scene->items->len; i++) {
            const RlItem *item = &g_array_index(scene->items, RlItem, i);

            if ((item->role == RL_ROLE_DATA || item->role == RL_ROLE_PINNED) == inside)
                append_item(scene, item, out);
        }
        g_string_append(out, "</g>\n");
    }
    g_string_append(out, "</svg>");
}

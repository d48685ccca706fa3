/* Divides the page between captions and axes, and turns a chart's content into items. */
#include <math.h>

#include "plot/chart/labels.h"
#include "plot/chart/scene.h"

static const RlFont title_font = {15, true};
static const RlFont body_font = {11};
static const RlFont axis_font = {12};
static const RlFont key_font = {10.5};
static const RlFont note_font = {9.5};
static const double margin = 14;

/* Writes one line whose top is at `top`, and returns its bottom. */
static double add_caption(RlScene *scene, RlFont font, RlInk ink, double top, const char *text)
{
    g_autofree char *fitted = rl_font_fit(font, text, scene->chart->width - 2 * margin);
    RlExtent extent = rl_font_measure(font, fitted);

    /* Stacked accents can make a line of any height. */
    if (extent.ascent + extent.descent > 3 * font.size)
        return top;
    rl_scene_add_text(scene, (RlItem){.role = RL_ROLE_CAPTION, .font = font, .fill = ink},
                      (RlXy){margin, top + extent.ascent}, fitted);
    return top + extent.ascent + extent.descent;
}

static double add_heading(RlScene *scene)
{
    const RlChart *chart = scene->chart;
    double top = margin;

    if (chart->title && *chart->title)
        top = add_caption(scene, title_font, RL_INK_TEXT, top, chart->title) + 4;
    if (chart->subtitle)
        top = add_caption(scene, body_font, RL_INK_MUTED, top, chart->subtitle) + 4;
    return top;
}

static void add_key_symbol(RlScene *scene, const RlKey *key, RlXy at)
{
    RlItem style = {.role = RL_ROLE_CAPTION, .stroke = key->mark.ink, .stroke_width = 1.2};
    RlXy left = {at.x - 7, at.y};
    RlXy right = {at.x + 7, at.y};

    switch (key->kind) {
    case RL_KEY_MARK:
        rl_scene_add_mark(scene, style, &key->mark, at, key->mark.hollow ? 3.7 : 4.3);
        break;
    case RL_KEY_LINE:
        style.stroke_width = 2;
        rl_scene_add_line(scene, style, left, right);
        break;
    case RL_KEY_CEILING:
        rl_scene_add_ceiling(scene, style, (RlXy){at.x, at.y + 5}, (RlXy){at.x, at.y - 4});
        break;
    case RL_KEY_ARROW:
        rl_scene_add_arrow(scene, style, left, right);
        break;
    case RL_KEY_TEXT:
        break;
    }
}

/* Flows the keys into rows from `top`, and returns the bottom of the last. */
static double add_legend(RlScene *scene, double top)
{
    const RlChart *chart = scene->chart;
    const double row_height = 17;
    RlXy at = {margin, top + row_height / 2};

    for (guint i = 0; i < chart->keys->len; i++) {
        const RlKey *key = &g_array_index(chart->keys, RlKey, i);
        double indent = key->kind == RL_KEY_TEXT ? 0 : 17;
        g_autofree char *text =
            rl_font_fit(key_font, key->text, chart->width - 2 * margin - indent);
        RlExtent extent = rl_font_measure(key_font, text);

        if (at.x + indent + extent.width > chart->width - margin) {
            if (at.y + row_height > chart->height * 0.38)
                break;
            at = (RlXy){margin, at.y + row_height};
        }
        add_key_symbol(scene, key, (RlXy){at.x + 6, at.y});
        rl_scene_add_text(scene,
                          (RlItem){.role = RL_ROLE_CAPTION, .font = key_font, .fill = RL_INK_MUTED},
                          (RlXy){at.x + indent, at.y + 0.35 * key_font.size}, text);
        at.x += indent + extent.width + 13;
    }
    return chart->keys->len ? at.y + row_height / 2 : top;
}

/* Sets the notes at the foot of the page, and returns their top. */
static double add_notes(RlScene *scene, const GPtrArray *notes)
{
    const RlChart *chart = scene->chart;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    int most_lines = (int)(chart->height * 0.2 / 13);
    double height = 0;

    for (guint i = 0; i < notes->len && (int)lines->len < most_lines; i++) {
        int spare = most_lines - (int)lines->len - (int)(notes->len - 1 - i);

        rl_font_wrap(note_font, notes->pdata[i], chart->width - 2 * margin, CLAMP(spare, 1, 3),
                     lines);
    }

    guint first = scene->items->len;
    for (guint i = 0; i < lines->len; i++)
        height = add_caption(scene, note_font, RL_INK_MUTED, height + 3, lines->pdata[i]);

    double top = chart->height - margin + 3 - height;
    for (guint i = first; i < scene->items->len; i++)
        g_array_index(scene->items, RlItem, i).at.y += top;
    return top - (lines->len ? 4 : 0);
}

/* Fixes the plot's area and its ticks, between the captions. */
static void size_plot(RlScene *scene, double top, double bottom)
{
    const RlChart *chart = scene->chart;
    RlRectangle *plot = &scene->plot;
    double widest = 0;

    plot->top = round(top + 8);
    plot->bottom = round(bottom - 40);
    scene->y_ticks =
        rl_axis_ticks(&chart->y, (plot->bottom - plot->top) / (chart->height < 400 ? 22 : 44));
    for (guint i = 0; i < scene->y_ticks->len; i++) {
        const char *label = g_array_index(scene->y_ticks, RlTick, i).label;

        if (*label)
            widest = fmax(widest, rl_font_measure(body_font, label).width);
    }
    plot->left = round(margin + axis_font.size + 16 + widest);
    plot->right = round(chart->width - margin - 4);
    scene->x_ticks = rl_axis_ticks(&chart->x, (plot->right - plot->left) / 62);
}

static void add_scale(RlScene *scene, bool vertical)
{
    const RlChart *chart = scene->chart;
    const GArray *ticks = vertical ? scene->y_ticks : scene->x_ticks;
    RlXy outward = vertical ? (RlXy){-1, 0} : (RlXy){0, 1};
    RlItem grid = {.role = RL_ROLE_SCALE, .stroke = RL_INK_GRID, .stroke_width = 0.8};
    RlItem stroke = {.role = RL_ROLE_SCALE, .stroke = RL_INK_AXIS, .stroke_width = 0.8};
    RlItem text = {.role = RL_ROLE_SCALE,
                   .font = body_font,
                   .fill = RL_INK_MUTED,
                   .align = vertical ? RL_ALIGN_END : RL_ALIGN_MIDDLE};

    for (guint i = 0; i < ticks->len; i++) {
        const RlTick *tick = &g_array_index(ticks, RlTick, i);
        RlXy at = rl_scene_place(scene, vertical ? (RlXy){chart->x.low, tick->value}
                                                 : (RlXy){tick->value, chart->y.low});

        rl_scene_add_line(scene, stroke, at, rl_xy_step(at, outward, *tick->label ? 5 : 2.5));
        if (!*tick->label)
            continue;
        rl_scene_add_line(scene, grid, at,
                          vertical ? (RlXy){scene->plot.right, at.y}
                                   : (RlXy){at.x, scene->plot.top});
        if (vertical)
            rl_scene_add_text(scene, text, (RlXy){at.x - 8, at.y + 4}, tick->label);
        else if (at.x + rl_font_measure(body_font, tick->label).width / 2 < chart->width - 1)
            rl_scene_add_text(scene, text, (RlXy){at.x, at.y + 18}, tick->label);
    }
}

static void add_frame(RlScene *scene)
{
    const RlRectangle *plot = &scene->plot;
    RlXy axes[] = {
        {plot->left, plot->top}, {plot->left, plot->bottom}, {plot->right, plot->bottom}};
    RlItem text = {
        .role = RL_ROLE_FRAME, .font = axis_font, .fill = RL_INK_TEXT, .align = RL_ALIGN_MIDDLE};
    double height = plot->bottom - plot->top + 14;

    rl_scene_add_path(scene,
                      (RlItem){.role = RL_ROLE_FRAME, .stroke = RL_INK_AXIS, .stroke_width = 1},
                      axes, G_N_ELEMENTS(axes));
    rl_scene_add_text(scene, text, (RlXy){(plot->left + plot->right) / 2, plot->bottom + 35},
                      scene->chart->x.title);

    bool fits = rl_font_measure(axis_font, scene->chart->y.title).width <= height;
    text.along = (RlXy){0, -1};
    rl_scene_add_text(scene, text,
                      (RlXy){margin + axis_font.size - 2, (plot->top + plot->bottom) / 2},
                      fits ? scene->chart->y.title : scene->chart->y.unit);
}

static void add_curve(RlScene *scene, const RlCurve *curve, bool as_shade)
{
    guint count = curve->points->len;
    g_autofree RlXy *points = g_new(RlXy, count + 3);
    RlItem style = {.role = RL_ROLE_DATA, .layer = curve->layer};

    for (guint i = 0; i < count; i++)
        points[i] = rl_scene_place(scene, g_array_index(curve->points, RlXy, i));
    if (as_shade) {
        points[count] = (RlXy){scene->plot.right, points[count - 1].y};
        points[count + 1] = (RlXy){scene->plot.right, scene->plot.bottom};
        points[count + 2] = (RlXy){points[0].x, scene->plot.bottom};
        style.fill = RL_INK_SHADE;
        style.fill_opacity = 0.022;
    } else {
        style.stroke = curve->ink;
        style.stroke_width = curve->width;
        style.dashed = curve->dashed;
    }
    rl_scene_add_path(scene, style, points, count + (as_shade ? 3 : 0));
}

static void add_curves(RlScene *scene)
{
    const GArray *curves = scene->chart->curves;

    for (guint i = 0; i < curves->len; i++)
        if (g_array_index(curves, RlCurve, i).shaded)
            add_curve(scene, &g_array_index(curves, RlCurve, i), true);
    for (guint i = curves->len; i-- > 0;)
        add_curve(scene, &g_array_index(curves, RlCurve, i), false);
}

/* The lines that belong to a subject: between its marks, and up to its ceiling. */
static void add_ties(RlScene *scene, const RlSubject *subject)
{
    const RlMark *main = &subject->marks[subject->main];
    RlItem style = {
        .role = RL_ROLE_DATA, .subject = subject, .stroke = RL_INK_AXIS, .stroke_width = 0.8};
    RlXy from = rl_scene_place(scene, subject->marks[0].at);
    RlXy to = rl_scene_place(scene, subject->marks[subject->mark_count - 1].at);
    double reach = rl_shape_reach(main->shape, rl_scene_radius(scene, subject));

    if (subject->arrow) {
        RlXy along = rl_xy_direction(from, to);

        style.stroke = RL_INK_TEXT;
        style.stroke_width = 1.2;
        if (rl_xy_distance(from, to) > reach + 9)
            rl_scene_add_arrow(scene, style, from, rl_xy_step(to, along, -reach - 1));
    } else if (subject->mark_count > 1) {
        for (int i = 0; i < subject->mark_count; i++) {
            double x = rl_scene_place(scene, subject->marks[i].at).x;

            from.x = fmin(from.x, x);
            to.x = fmax(to.x, x);
        }
        rl_scene_add_line(scene, style, from, to);
    }
    if (!isnan(subject->ceiling)) {
        from = rl_scene_place(scene, main->at);
        to = rl_scene_place(scene, (RlXy){main->at.x, subject->ceiling});
        style.stroke = RL_INK_MUTED;
        style.layer = "headroom";
        if (from.y - to.y > reach + 1)
            rl_scene_add_ceiling(scene, style, from, to);
    }
}

static void add_marks(RlScene *scene, const RlSubject *subject)
{
    RlItem style = {.role = RL_ROLE_PINNED, .subject = subject};
    double radius = rl_scene_radius(scene, subject);

    /* The main mark comes last, to lie on top. */
    for (int i = 1; i <= subject->mark_count; i++) {
        const RlMark *mark = &subject->marks[(subject->main + i) % subject->mark_count];
        RlXy at = rl_scene_place(scene, mark->at);

        if (subject->flagged && i == subject->mark_count) {
            RlMark ring = {.shape = RL_SHAPE_CIRCLE,
                           .ink = RL_INK_ALERT,
                           .hollow = true,
                           .layer = mark->layer};

            rl_scene_add_mark(scene, style, &ring, at, rl_shape_reach(mark->shape, radius) + 3);
        }
        rl_scene_add_mark(scene, style, mark, at, radius);
    }
}

static RlScene *lay_out_with(const RlChart *chart, const GPtrArray *notes, GPtrArray *homeless)
{
    RlScene *scene = rl_scene_new(chart);
    double top = add_legend(scene, add_heading(scene) + 2);

    size_plot(scene, top, add_notes(scene, notes));
    add_scale(scene, false);
    add_scale(scene, true);
    add_frame(scene);
    add_curves(scene);
    for (guint i = 0; i < chart->subjects->len; i++)
        add_ties(scene, &g_array_index(chart->subjects, RlSubject, i));
    /* The first are the largest, so the small ones stay visible on top of them. */
    for (guint i = 0; i < chart->subjects->len; i++)
        add_marks(scene, &g_array_index(chart->subjects, RlSubject, i));
    rl_labels_place(scene, homeless);
    return scene;
}

RlScene *rl_scene_lay_out(const RlChart *chart)
{
    g_autoptr(GPtrArray) noted = g_ptr_array_new();

    /* A note takes room from the plot, which can cost another curve its label. */
    for (;;) {
        g_autoptr(GPtrArray) notes = g_ptr_array_new();
        g_autoptr(GString) note = g_string_new("Lines without room for their labels:");
        g_autoptr(GPtrArray) homeless = g_ptr_array_new();
        guint known = noted->len;

        g_ptr_array_extend(notes, chart->notes, NULL, NULL);

        for (guint i = 0; i < known; i++)
            g_string_append_printf(note, " %s%c", (char *)noted->pdata[i],
                                   i + 1 < known ? ';' : '.');
        if (known)
            g_ptr_array_add(notes, note->str);

        g_autoptr(RlScene) scene = lay_out_with(chart, notes, homeless);
        for (guint i = 0; i < homeless->len; i++)
            if (!g_ptr_array_find(noted, homeless->pdata[i], NULL))
                g_ptr_array_add(noted, homeless->pdata[i]);
        if (noted->len == known)
            return g_steal_pointer(&scene);
    }
}

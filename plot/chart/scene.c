#include "plot/chart/scene.h"

static void clear_item(void *data)
{
    RlItem *item = data;

    if (item->points)
        g_array_unref(item->points);
    g_free(item->text);
}

RlScene *rl_scene_new(const RlChart *chart)
{
    RlScene *scene = g_new0(RlScene, 1);
    double largest_share = 0;

    scene->chart = chart;
    for (guint i = 0; i < chart->subjects->len; i++)
        largest_share = fmax(largest_share, g_array_index(chart->subjects, RlSubject, i).share);
    if (largest_share > 0)
        scene->full_radius = 8 * sqrt(fmin(1, chart->width / 700) / largest_share);
    scene->items = g_array_new(FALSE, FALSE, sizeof(RlItem));
    g_array_set_clear_func(scene->items, clear_item);
    return scene;
}

void rl_scene_free(RlScene *scene)
{
    if (!scene)
        return;
    g_array_unref(scene->x_ticks);
    g_array_unref(scene->y_ticks);
    g_array_unref(scene->items);
    g_free(scene);
}

RlXy rl_scene_place(const RlScene *scene, RlXy value)
{
    const RlRectangle *plot = &scene->plot;

    return (RlXy){
        plot->left + (plot->right - plot->left) * rl_axis_share(&scene->chart->x, value.x),
        plot->bottom - (plot->bottom - plot->top) * rl_axis_share(&scene->chart->y, value.y)};
}

RlXy rl_scene_value(const RlScene *scene, RlXy place)
{
    const RlRectangle *plot = &scene->plot;

    return (RlXy){
        rl_axis_value(&scene->chart->x, (place.x - plot->left) / (plot->right - plot->left)),
        rl_axis_value(&scene->chart->y, (plot->bottom - place.y) / (plot->bottom - plot->top))};
}

double rl_scene_radius(const RlScene *scene, const RlSubject *subject)
{

    if (subject->landmark)
        return 2.4;
    return isnan(subject->share) ? 5 : fmax(2.6, scene->full_radius * sqrt(subject->share));
}

void rl_scene_add_path(RlScene *scene, RlItem style, const RlXy *points, guint count)
{
    style.kind = RL_ITEM_PATH;
    style.points = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(RlXy)), points, count);
    g_array_append_val(scene->items, style);
}

void rl_scene_add_line(RlScene *scene, RlItem style, RlXy from, RlXy to)
{
    rl_scene_add_path(scene, style, (RlXy[]){from, to}, 2);
}

/* The style of an ornament that keeps its size at one end of a line. */
static RlItem pinned_at(RlItem style, RlXy pin)
{
    if (style.role == RL_ROLE_DATA)
        style.role = RL_ROLE_PINNED;
    style.pin = pin;
    style.dashed = false;
    return style;
}

void rl_scene_add_arrow(RlScene *scene, RlItem style, RlXy from, RlXy to)
{
    RlXy along = rl_xy_direction(from, to);
    RlXy neck = rl_xy_step(to, along, -7);
    RlXy head[] = {to, rl_xy_step(neck, rl_xy_across(along), 3),
                   rl_xy_step(neck, rl_xy_across(along), -3)};

    rl_scene_add_line(scene, style, from, neck);
    style = pinned_at(style, to);
    style.fill = style.stroke;
    style.fill_opacity = 1;
    style.stroke = RL_INK_NONE;
    rl_scene_add_path(scene, style, head, G_N_ELEMENTS(head));
}

void rl_scene_add_ceiling(RlScene *scene, RlItem style, RlXy from, RlXy to)
{
    style.stroke_width = 0.8;
    rl_scene_add_line(scene, style, from, to);
    style = pinned_at(style, to);
    style.stroke_width = 1.6;
    rl_scene_add_line(scene, style, (RlXy){to.x - 4, to.y}, (RlXy){to.x + 4, to.y});
}

void rl_scene_add_mark(RlScene *scene, RlItem style, const RlMark *mark, RlXy at, double radius)
{
    style.kind = RL_ITEM_MARKER;
    style.pin = style.at = at;
    style.layer = mark->layer;
    style.shape = mark->shape;
    style.radius = radius;
    style.fill = mark->hollow ? RL_INK_PAPER : mark->ink;
    style.fill_opacity = mark->hollow ? 0.75 : 1;
    style.stroke = mark->hollow ? mark->ink : RL_INK_PAPER;
    style.stroke_width = mark->hollow ? 1.2 : 0.7;
    g_array_append_val(scene->items, style);
}

void rl_scene_add_text(RlScene *scene, RlItem style, RlXy at, const char *text)
{
    style.kind = RL_ITEM_TEXT;
    style.at = at;
    style.text = g_strdup(text);
    style.extent = rl_font_measure(style.font, text);
    style.fill_opacity = 1;
    if (style.along.x == 0 && style.along.y == 0)
        style.along.x = 1;
    g_array_append_val(scene->items, style);
}

RlXy rl_item_text_start(const RlItem *item)
{
    return rl_xy_step(item->at, item->along, -item->extent.width * item->align / 2);
}

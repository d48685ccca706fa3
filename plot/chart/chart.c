#include "plot/chart/chart.h"

static void clear_curve(void *data)
{
    RlCurve *curve = data;

    g_array_unref(curve->points);
    g_free(curve->label);
}

static void clear_subject(void *data)
{
    RlSubject *subject = data;

    g_free(subject->name);
    g_free(subject->detail);
}

static void clear_key(void *data)
{
    g_free(((RlKey *)data)->text);
}

static GArray *owning_array(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);

    g_array_set_clear_func(array, clear);
    return array;
}

RlChart *rl_chart_new(void)
{
    RlChart *chart = g_new0(RlChart, 1);

    chart->scale = 1;
    chart->width = RL_CHART_WIDTH;
    chart->height = RL_CHART_HEIGHT;
    chart->curves = owning_array(sizeof(RlCurve), clear_curve);
    chart->subjects = owning_array(sizeof(RlSubject), clear_subject);
    chart->keys = owning_array(sizeof(RlKey), clear_key);
    chart->notes = g_ptr_array_new_with_free_func(g_free);
    return chart;
}

void rl_chart_free(RlChart *chart)
{
    if (!chart)
        return;
    g_free(chart->title);
    g_free(chart->subtitle);
    g_array_unref(chart->curves);
    g_array_unref(chart->subjects);
    g_array_unref(chart->keys);
    g_ptr_array_unref(chart->notes);
    g_free(chart);
}

void rl_chart_add_curve(RlChart *chart, RlCurve curve, const RlXy *points, guint count)
{
    curve.points = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(RlXy)), points, count);
    g_array_append_val(chart->curves, curve);
}

void rl_chart_add_key(RlChart *chart, RlKeyKind kind, RlMark mark, const char *text)
{
    RlKey key = {kind, mark, g_strdup(text)};

    g_array_append_val(chart->keys, key);
}

void rl_chart_add_note(RlChart *chart, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(chart->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

RlMark rl_mark_of_level(RlLevel level, RlXy at)
{
    return (RlMark){.at = at,
                    .shape = (RlShape)level,
                    .ink = (RlInk)(RL_INK_SERIES + level),
                    .layer = rl_level_names[level]};
}

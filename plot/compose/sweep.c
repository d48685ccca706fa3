/* The probe's working-set sweep: read bandwidth against size, with the caches' edges. */
#include "model/units.h"
#include "plot/compose/composer.h"
#include "plot/names.h"

static void add_cache_edge(RlChart *chart, const RlMachine *machine, RlLevel level)
{
    double bytes = (double)machine->caches[level].bytes;

    if (bytes <= chart->x.low || bytes >= chart->x.high)
        return;

    g_autofree char *size = rl_name_size(machine->caches[level].bytes);
    RlCurve edge = {.ink = rl_mark_of_level(level, (RlXy){0, 0}).ink,
                    .width = 1,
                    .dashed = true,
                    .label = g_strdup_printf("%s %s", rl_level_labels[level], size)};
    rl_chart_add_curve(chart, edge, (RlXy[]){{bytes, chart->y.low}, {bytes, chart->y.high}}, 2);
}

static RlLevel level_holding(const RlMachine *machine, double bytes)
{
    RlLevel level = RL_L1;

    while (level < RL_DRAM && bytes > (double)machine->caches[level].bytes)
        level++;
    return level;
}

/* Each point takes the mark of the level that holds it; the middle one of a level is labelled. */
static void add_points(RlChart *chart, const RlMachine *machine, const GArray *points)
{
    for (guint first = 0, end = 0; first < points->len; first = end) {
        RlLevel level = level_holding(machine, g_array_index(points, RlXy, first).x);

        while (end < points->len &&
               level_holding(machine, g_array_index(points, RlXy, end).x) == level)
            end++;
        for (guint i = first; i < end; i++) {
            RlXy at = g_array_index(points, RlXy, i);
            RlSubject point = {.marks = {rl_mark_of_level(level, at)},
                               .mark_count = 1,
                               .ceiling = NAN,
                               .landmark = true};

            if (i == (level == RL_DRAM ? end - 1 : (first + end - 1) / 2)) {
                point.landmark = false;
                point.share = NAN;
                point.name = g_strdup_printf("%s %s GB/s", rl_level_labels[level],
                                             rl_units_number(at.y).text);
                if (machine->latency_ns[level] > 0)
                    point.detail = g_strdup_printf(
                        "latency %s ns", rl_units_number(machine->latency_ns[level]).text);
            }
            g_array_append_val(chart->subjects, point);
        }
    }
}

RlChart *rl_chart_of_sweep(const RlMachine *machine, const RlChartOptions *options, GError **error)
{
    g_autoptr(RlChart) chart = rl_composer_blank_chart(options, "Working-set sweep");
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(RlXy));

    chart->x = (RlAxis){"Working set", "bytes", .in_bytes = true};
    chart->y = (RlAxis){"Read bandwidth (GB/s)", "GB/s"};
    for (guint i = 0; machine && i < machine->sweep->len; i++) {
        const RlSweepPoint *point = &g_array_index(machine->sweep, RlSweepPoint, i);
        RlXy at = {(double)point->bytes, point->gb_per_s};

        if (!rl_axis_can_show(at.x) || !rl_axis_can_show(at.y))
            continue;
        rl_axis_cover(&chart->x, at.x, 1.5, 1.5);
        rl_axis_cover(&chart->y, at.y, 2, 1.6);
        g_array_append_val(points, at);
    }
    if (!machine || points->len == 0) {
        rl_fail(error, RL_ERROR_INPUT,
                "there is no working-set sweep to draw\n  fix: 'roofline probe' measures one");
        return NULL;
    }

    g_autofree char *name = rl_name_short(machine->name, 60);
    if (*chart->title)
        chart->subtitle = g_strconcat(name, ": 1 thread", NULL);
    for (int level = 0; level < RL_DRAM; level++)
        add_cache_edge(chart, machine, level);
    rl_chart_add_curve(chart, (RlCurve){.ink = RL_INK_MUTED, .width = 1.2},
                       &g_array_index(points, RlXy, 0), points->len);
    add_points(chart, machine, points);
    return g_steal_pointer(&chart);
}

bool rl_chart_write_sweep(const RlMachine *machine, const char *path, GError **error)
{
    g_autoptr(RlChart) chart = rl_chart_of_sweep(machine, NULL, error);

    return chart && rl_chart_write(chart, path, error);
}

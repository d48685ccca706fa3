#include "plot/compose/roofs.h"

#include <string.h>

#include "model/machine_roofs.h"
#include "model/units.h"
#include "plot/names.h"

/* Roofs nearer to each other than this factor would be drawn as one line. */
static const double distinct = 1.08;

/* The needs for one machine and number of threads, merged. */
typedef struct {
    RlRoofNeed need;
    RlRoofs *roofs;
    bool whole;   /* the machine's outermost set */
    char *suffix; /* tells its labels from those of other sets */
} RoofSet;

typedef struct {
    RlChart *chart;
    const RlChartOptions *options;
    GArray *sets;
    int machines;
} Drawing;

static void clear_set(void *data)
{
    RoofSet *set = data;

    rl_roofs_free(set->roofs);
    g_free(set->suffix);
}

static bool same_compute(const GArray *one, const GArray *other)
{
    bool same = one->len == other->len;

    for (guint i = 0; same && i < one->len; i++)
        same = g_array_index(one, RlComputeRoof, i).gflops ==
               g_array_index(other, RlComputeRoof, i).gflops;
    return same;
}

static bool same_bandwidth(const GArray *one, const GArray *other)
{
    bool same = one->len == other->len;

    for (guint i = 0; same && i < one->len; i++)
        same = g_array_index(one, RlBandwidthRoof, i).gb_per_s ==
               g_array_index(other, RlBandwidthRoof, i).gb_per_s;
    return same;
}

bool rl_roofs_same_machine(const RlMachine *one, const RlMachine *other)
{
    return one == other || (one && other && g_strcmp0(one->name, other->name) == 0 &&
                            same_compute(one->compute, other->compute) &&
                            same_bandwidth(one->bandwidth, other->bandwidth));
}

static void merge_need(Drawing *drawing, RlRoofNeed need)
{
    if (drawing->options->threads)
        need.threads = (drawing->options->threads + need.nodes - 1) / need.nodes;

    g_autoptr(RlRoofs) roofs = NULL;
    for (guint i = 0; i < drawing->sets->len; i++) {
        RoofSet *known = &g_array_index(drawing->sets, RoofSet, i);

        if (known->need.nodes != need.nodes ||
            !rl_roofs_same_machine(known->need.machine, need.machine))
            continue;
        if (known->need.threads != need.threads && !roofs)
            roofs = rl_machine_roofs(need.machine, need.threads);
        /* Counts outside the probed range have the same roofs as its ends. */
        if (known->need.threads == need.threads ||
            (same_compute(known->roofs->compute, roofs->compute) &&
             same_bandwidth(known->roofs->bandwidth, roofs->bandwidth))) {
            known->need.precisions |= need.precisions;
            known->need.levels |= need.levels;
            return;
        }
    }

    RoofSet set = {need, rl_machine_roofs(need.machine, need.threads)};
    g_array_append_val(drawing->sets, set);
}

static int total_threads(const RoofSet *set)
{
    return set->roofs->threads * set->need.nodes;
}

static char *describe_threads(const RoofSet *set)
{
    g_autofree char *threads = rl_name_count(total_threads(set), "thread");

    if (total_threads(set) == 0)
        return NULL;
    return set->need.nodes > 1 ? g_strdup_printf("%s on %d nodes", threads, set->need.nodes)
                               : g_steal_pointer(&threads);
}

static void mark_whole_sets(Drawing *drawing)
{
    for (guint i = 0; i < drawing->sets->len; i++) {
        RoofSet *set = &g_array_index(drawing->sets, RoofSet, i);

        set->whole = true;
        for (guint k = 0; k < drawing->sets->len; k++) {
            const RoofSet *other = &g_array_index(drawing->sets, RoofSet, k);

            if (rl_roofs_same_machine(set->need.machine, other->need.machine) &&
                (total_threads(other) > total_threads(set) ||
                 (total_threads(other) == total_threads(set) && k < i)))
                set->whole = false;
        }
        drawing->machines += set->whole;
    }
}

static void settle_sets(Drawing *drawing)
{
    const RlChartOptions *options = drawing->options;

    mark_whole_sets(drawing);
    for (guint i = 0; i < drawing->sets->len; i++) {
        RoofSet *set = &g_array_index(drawing->sets, RoofSet, i);
        g_autofree char *threads = describe_threads(set);
        g_autofree char *name = rl_name_short(set->need.machine->name, 20);
        bool name_threads = threads && (int)drawing->sets->len > drawing->machines;

        if (options->precisions)
            set->need.precisions = options->precisions;
        if (options->levels)
            set->need.levels = options->levels;
        else if (set->whole)
            set->need.levels |= drawing->machines == 1 ? (1U << RL_LEVEL_COUNT) - 1 : 1U << RL_DRAM;
        set->suffix =
            g_strconcat(drawing->machines > 1 ? ", " : "", drawing->machines > 1 ? name : "",
                        name_threads ? ", " : "", name_threads ? threads : "", NULL);
    }
}

/* NAN where the set has no such roof, or does not draw it. */
static double bandwidth_of(const RoofSet *set, RlLevel level)
{
    const RlBandwidthRoof *roof = rl_roofs_bandwidth(set->roofs, level, NULL);

    return roof && set->need.levels & 1U << level && rl_axis_can_show(roof->gb_per_s)
               ? roof->gb_per_s * set->need.nodes
               : NAN;
}

static double gflops_of(const RoofSet *set, const RlComputeRoof *roof)
{
    return roof && rl_axis_can_show(roof->gflops) ? roof->gflops * set->need.nodes : NAN;
}

static double peak_of(const RoofSet *set, RlPrecision precision)
{
    return set->need.precisions & 1U << precision
               ? gflops_of(set, rl_roofs_compute(set->roofs, precision, RL_ANY_WIDTH, NULL))
               : NAN;
}

static double highest_peak(const RoofSet *set)
{
    double peak = NAN;

    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        peak = fmax(peak, peak_of(set, precision));
    return peak;
}

static void cover_set(RlChart *chart, const RoofSet *set)
{
    rl_axis_cover(&chart->y, highest_peak(set), 64, 1.1);
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        rl_axis_cover(&chart->y, peak_of(set, precision), 3, 1);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        rl_axis_cover(&chart->x, highest_peak(set) / bandwidth_of(set, level), 10, 12);
}

static void settle_axes(const Drawing *drawing)
{
    RlChart *chart = drawing->chart;

    for (guint i = 0; i < drawing->sets->len; i++)
        cover_set(chart, &g_array_index(drawing->sets, RoofSet, i));
    if (chart->x.high == 0)
        rl_axis_cover(&chart->x, 1, 100, 100);
    /* Bandwidth roofs without a peak run on to the edge, and must cross the chart. */
    for (guint i = 0; i < drawing->sets->len; i++) {
        const RoofSet *set = &g_array_index(drawing->sets, RoofSet, i);

        for (int level = 0; level < RL_LEVEL_COUNT && isnan(highest_peak(set)); level++)
            rl_axis_cover(&chart->y, bandwidth_of(set, level) * sqrt(chart->x.low * chart->x.high),
                          4, 4);
    }
    if (chart->y.high == 0)
        rl_axis_cover(&chart->y, 10, 20, 20);

    /* Room for a line of labels above the highest thing, about 180 pixels going to captions. */
    chart->y.high *= pow(chart->y.high / chart->y.low, 20 / fmax(90, chart->height - 180));

    RlAxis *axes[] = {&chart->x, &chart->y};
    for (size_t i = 0; i < G_N_ELEMENTS(axes); i++) {
        double middle = sqrt(axes[i]->low * axes[i]->high);
        double spare = pow(axes[i]->high / axes[i]->low, 0.015);

        axes[i]->low = fmin(axes[i]->low / spare, middle / 5);
        axes[i]->high = fmax(axes[i]->high * spare, middle * 5);
    }
}

static void draw_bandwidth(const Drawing *drawing, const RoofSet *set, RlLevel level)
{
    RlChart *chart = drawing->chart;
    double gb_per_s = bandwidth_of(set, level);
    double peak = highest_peak(set);
    double from = fmax(chart->x.low, chart->y.low / gb_per_s);
    double to = fmin(chart->x.high, fmin(peak, chart->y.high) / gb_per_s);

    if (isnan(gb_per_s) || from >= to)
        return;

    RlMark ridge = rl_mark_of_level(level, (RlXy){to, to * gb_per_s});
    RlCurve curve = {.ink = drawing->machines > 1 ? set->need.ink : ridge.ink,
                     .width = set->whole ? 1.8 : 1.1,
                     .dashed = !set->whole,
                     .shaded = set->whole && drawing->machines == 1,
                     .label = g_strdup_printf("%s %s GB/s%s", rl_level_labels[level],
                                              rl_units_number(gb_per_s).text, set->suffix),

                     .layer = ridge.layer};
    rl_chart_add_curve(chart, curve, (RlXy[]){{from, from * gb_per_s}, ridge.at}, 2);
    if (!set->whole || !rl_axis_can_show(peak / gb_per_s))
        return;

    ridge.shape = RL_SHAPE_CIRCLE;
    ridge.ink = curve.ink;
    RlSubject point = {.name = g_strdup_printf("%s%s", rl_units_number(to).text,
                                               level == RL_DRAM ? " FLOP/B" : ""),
                       .marks = {ridge},
                       .mark_count = 1,
                       .landmark = true,
                       .ceiling = NAN};
    g_array_append_val(chart->subjects, point);
}

/* A level line, from where it meets the set's fastest memory. Takes the curve's label. */
static void draw_level_line(RlChart *chart, const RoofSet *set, RlCurve curve, double gflops)
{
    double from = chart->x.high;

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        from = fmin(from, gflops / bandwidth_of(set, level));
    if (from < chart->x.low || from == chart->x.high)
        from = chart->x.low;
    curve.label_at = 1;
    rl_chart_add_curve(chart, curve, (RlXy[]){{from, gflops}, {chart->x.high, gflops}}, 2);
}

/* Such as "AVX2 FMA+add" or "scalar". */
static char *describe_instructions(const RlComputeRoof *roof)
{
    g_autofree char *isa = rl_name_short(roof->isa, 16);
    g_autofree char *op = rl_name_short(roof->op, 16);
    g_autofree char *upper = g_ascii_strup(isa, -1);
    GString *text = g_string_new(strcmp(isa, "any") == 0      ? ""
                                 : strcmp(isa, "scalar") == 0 ? isa
                                                              : upper);

    if (strcmp(op, "peak") != 0)
        g_string_append_printf(text, "%s%s", text->len ? " " : "", op);
    g_string_replace(text, "fma", "FMA", 0);
    g_string_replace(text, "AVX512", "AVX-512", 0);
    return g_string_free(text, FALSE);
}

static void draw_peak(const Drawing *drawing, const RoofSet *set, RlPrecision precision)
{
    const RlComputeRoof *roof = rl_roofs_compute(set->roofs, precision, RL_ANY_WIDTH, NULL);
    g_autofree char *how = describe_instructions(roof);
    bool with_how = *how && !*set->suffix && drawing->options->ceilings == RL_CEILINGS_ALL;
    RlCurve curve = {.ink = drawing->machines > 1 ? set->need.ink : RL_INK_TEXT,
                     .width = set->whole ? 1.8 : 1.1,
                     .dashed = !set->whole,
                     .label =
                         g_strdup_printf("%s peak %s GFLOP/s%s%s", rl_precision_labels[precision],
                                         rl_units_number(gflops_of(set, roof)).text,
                                         with_how ? ", " : "", with_how ? how : set->suffix)};

    draw_level_line(drawing->chart, set, curve, gflops_of(set, roof));
}

static bool is_usual_ceiling(const RoofSet *set, const RlComputeRoof *roof)
{
    const RlComputeRoof *peak = rl_roofs_compute(set->roofs, roof->precision, RL_ANY_WIDTH, NULL);

    if (roof->width_bits == peak->width_bits)
        return g_strv_contains((const char *[]){"fma", "add", NULL}, roof->op);
    return roof == rl_roofs_compute(set->roofs, roof->precision, 0, NULL);
}

static bool is_distinct(const GArray *heights, double gflops)
{
    for (guint i = 0; i < heights->len; i++) {
        double ratio = gflops / g_array_index(heights, double, i);

        if (ratio < distinct && ratio > 1 / distinct)
            return false;
    }
    return true;
}

/* Of the set's first precision. `heights` holds the level lines so far. */
static void draw_ceilings(const Drawing *drawing, const RoofSet *set, GArray *heights)
{
    RlPrecision precision = (RlPrecision)g_bit_nth_lsf(set->need.precisions, -1);
    bool alone = (set->need.precisions & (set->need.precisions - 1)) == 0;

    for (guint i = set->roofs->compute->len; i-- > 0;) {
        const RlComputeRoof *roof = &g_array_index(set->roofs->compute, RlComputeRoof, i);
        double gflops = gflops_of(set, roof);

        if (roof->precision != precision || !(gflops > drawing->chart->y.low * distinct) ||
            !is_distinct(heights, gflops) ||
            (drawing->options->ceilings == RL_CEILINGS_USUAL && !is_usual_ceiling(set, roof)))
            continue;

        g_autofree char *how = describe_instructions(roof);
        RlCurve curve = {.ink = RL_INK_AXIS,
                         .width = 0.9,
                         .minor = true,
                         .dashed = true,
                         .label = g_strdup_printf("%s%s%s%s%s GFLOP/s%s",
                                                  alone ? "" : rl_precision_labels[precision],
                                                  alone ? "" : " ", how, *how ? " " : "",
                                                  rl_units_number(gflops).text, set->suffix),
                         .layer = "ceilings"};
        draw_level_line(drawing->chart, set, curve, gflops);
        g_array_append_val(heights, gflops);
    }
}

static void draw_set(const Drawing *drawing, const RoofSet *set, GArray *heights)
{
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        double peak = peak_of(set, precision);

        if (!isnan(peak)) {
            draw_peak(drawing, set, precision);
            g_array_append_val(heights, peak);
        } else if (set->need.precisions & 1U << precision && set->whole) {
            g_autofree char *name = rl_name_short(set->need.machine->name, 40);

            rl_chart_add_note(drawing->chart, "%s has no %s roof.", name,
                              rl_precision_labels[precision]);
        }
    }
    for (int level = RL_LEVEL_COUNT; level-- > 0;)
        draw_bandwidth(drawing, set, level);
}

static void describe_machine(const Drawing *drawing, const RoofSet *set)
{
    const RlMachine *machine = set->need.machine;
    g_autofree char *name = rl_name_short(machine->name, 60);
    g_autofree char *threads = describe_threads(set);
    g_autofree char *text =
        g_strconcat(name, threads ? ": roofs for " : "", threads ? threads : "",
                    machine->theoretical ? " (theoretical roofs, from a data sheet)"
                    : machine->disturbed ? " (a disturbed probe: the roofs may be too low)"
                                         : "",
                    NULL);

    if (drawing->machines > 1)
        rl_chart_add_key(drawing->chart, RL_KEY_LINE, (RlMark){.ink = set->need.ink}, text);
    else
        drawing->chart->subtitle = g_steal_pointer(&text);
}

void rl_roofs_draw(RlChart *chart, const GArray *needs, const RlChartOptions *options)
{
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(RoofSet));
    g_autoptr(GArray) heights = g_array_new(FALSE, FALSE, sizeof(double));
    Drawing drawing = {chart, options, sets};

    g_array_set_clear_func(sets, clear_set);
    for (guint i = 0; i < needs->len; i++)
        merge_need(&drawing, g_array_index(needs, RlRoofNeed, i));
    settle_sets(&drawing);
    settle_axes(&drawing);
    for (guint i = 0; i < sets->len; i++)
        draw_set(&drawing, &g_array_index(sets, RoofSet, i), heights);

    bool roomy = drawing.machines == 1 && chart->height >= 400;
    for (guint i = 0; i < sets->len; i++) {
        const RoofSet *set = &g_array_index(sets, RoofSet, i);

        if (!set->whole)
            continue;
        describe_machine(&drawing, set);
        if (options->ceilings == RL_CEILINGS_ALL ||
            (options->ceilings == RL_CEILINGS_USUAL && roomy && sets->len == 1))
            draw_ceilings(&drawing, set, heights);
    }
}

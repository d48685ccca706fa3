/* Properties of the layout, over seeded random runs and options. */
#include <string.h>

#include "plot/chart/scene.h"
#include "plot/reports.h"
#include "tests/unit/testing.h"

enum { SEEDS = 150 };

static double log_uniform(GRand *chance, double low, double high)
{
    return low * pow(high / low, g_rand_double(chance));
}

static bool one_in(GRand *chance, int count)
{
    return g_rand_int_range(chance, 0, count) == 0;
}

static char *random_name(GRand *chance)
{
    static const char *const parts[] = {"solve", "_",    "WWW",   "i",
                                        "::",    "<T>",  "(int)", " ",
                                        "行列",  "Ågjÿ", "\n",    "e\u0301\u0302\u0303\u0304"};
    GString *name = g_string_new("f");

    for (int count = (int)log_uniform(chance, 1, one_in(chance, 10) ? 500 : 10); count > 0; count--)
        g_string_append(name, parts[g_rand_int_range(chance, 0, G_N_ELEMENTS(parts))]);
    return g_string_free(name, FALSE);
}

/* Some have levels of almost the same speed, and some lack roofs. */
static RlMachine *random_machine(GRand *chance)
{
    RlMachine *machine = rl_machine_new();
    double peak = log_uniform(chance, 1, 1e5);
    double gb_per_s = peak * log_uniform(chance, 0.3, 10);

    machine->name = random_name(chance);
    for (int kind = one_in(chance, 10) ? 6 : 0; kind < 6; kind++) {
        RlPrecision precision = kind % 2 ? RL_FP32 : RL_FP64;

        for (int threads = 1; threads <= 8; threads *= 8) {
            RlComputeRoof roof = {precision,
                                  kind < 4 ? "avx2" : "scalar",
                                  kind < 4 ? 256 : 0,
                                  kind < 2 ? "fma" : "add",
                                  threads,
                                  peak * threads * (1 + kind % 2) /
                                      (kind < 2   ? 1
                                       : kind < 4 ? 2
                                                  : 8)};

            g_array_append_val(machine->compute, roof);
        }
    }
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        gb_per_s /= log_uniform(chance, 1, 4);
        for (int threads = one_in(chance, 10) ? 64 : 1; threads <= 8; threads *= 8) {
            RlBandwidthRoof roof = {level, "triad", threads, gb_per_s * sqrt(threads)};

            g_array_append_val(machine->bandwidth, roof);
        }
    }
    return machine;
}

/* With a `spread` of 1, all scopes fall on one point. */
static RlScope *random_scope(GRand *chance, RlScopeKind kind, double spread)
{
    g_autofree char *name = random_name(chance);
    RlScope *scope = rl_scope_new(kind, name);
    int64_t flops =
        one_in(chance, 12) ? 0 : (int64_t)(1e9 * log_uniform(chance, 1 / spread, spread));
    double bytes = 1e10 * log_uniform(chance, 1 / spread, spread);

    scope->threads = one_in(chance, 4) ? g_rand_int_range(chance, 0, 12) : 1;
    if (!one_in(chance, 15))
        scope->seconds = (RlSeconds){RL_ORIGIN_SAMPLED, log_uniform(chance, 1 / spread, 1), 0.01};
    if (!one_in(chance, 15)) {
        rl_scope_start_mix(scope, RL_ORIGIN_COUNTED);
        rl_scope_add_mix(scope, (RlMixEntry){one_in(chance, 5) ? RL_FP32 : RL_FP64, RL_OP_FMA, 256,
                                             flops, flops});
    }
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        if (!one_in(chance, 8))
            scope->bytes[level] = rl_counted(one_in(chance, 12) ? 0 : (int64_t)bytes);
        bytes /= log_uniform(chance, 1, fmin(spread, 30));
    }
    return scope;
}

static RlRun *random_run(GRand *chance)
{
    g_autofree char *command = random_name(chance);
    RlRun *run = rl_run_new(RL_ENGINE_IMPORT, (char *[]){command, NULL});
    double spread = one_in(chance, 8) ? 1 : log_uniform(chance, 1, 1e6);

    run->machine = one_in(chance, 8) ? NULL : random_machine(chance);
    run->program = random_scope(chance, RL_SCOPE_PROGRAM, spread);
    run->partial = one_in(chance, 8);
    for (int count = (int)log_uniform(chance, 0.7, 200); count > 0; count--) {
        RlScopeKind kind = one_in(chance, 3) ? RL_SCOPE_REGION : RL_SCOPE_FUNCTION;

        g_ptr_array_add(rl_run_scopes(run, kind), random_scope(chance, kind, spread));
    }
    return run;
}

static RlChartOptions random_options(GRand *chance)
{
    RlChartOptions options = {.ceilings = g_rand_int_range(chance, 0, 3)};

    if (one_in(chance, 2)) {
        options.width = fmax(RL_CHART_MIN_WIDTH, log_uniform(chance, 250, 1600));
        options.height = fmax(RL_CHART_MIN_HEIGHT, log_uniform(chance, 180, 1000));
    }
    options.selection.top = one_in(chance, 2) ? (guint)log_uniform(chance, 1, 300) : 0;
    options.levels = one_in(chance, 4) ? g_rand_int_range(chance, 1, 16) : 0;
    options.threads = one_in(chance, 8) ? g_rand_int_range(chance, 1, 20) : 0;
    return options;
}

static void for_random_scenes(void (*check)(const RlScene *scene, guint32 seed))
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
        g_autoptr(RlRun) one = random_run(chance);
        g_autoptr(RlRun) other = random_run(chance);
        RlChartSource sources[] = {{one, .name = "one"}, {other, .name = "other"}};
        RlChartOptions options = random_options(chance);
        g_autoptr(RlComparison) comparison = rl_comparison_new(one, seed % 20 ? other : one);
        g_autoptr(RlChart) chart =
            seed % 10 == 0 ? rl_chart_of_comparison(comparison, &options)
                           : rl_chart_of_sources(sources, 1 + (seed % 4 == 0), &options);
        g_autoptr(RlScene) scene = rl_scene_lay_out(chart);

        check(scene, seed);
    }
}

typedef struct {
    RlXy corners[4];
} Quad;

/* Around the ink that cairo really lays down, which the layout's own measurements play no part in.
 */
static Quad ink_of(const RlItem *text)
{
    cairo_surface_t *surface = cairo_recording_surface_create(CAIRO_CONTENT_ALPHA, NULL);
    cairo_t *cairo = cairo_create(surface);
    RlXy start = rl_item_text_start(text);
    double left, top, width, height;
    Quad quad;

    cairo_move_to(cairo, 0, 0);
    rl_font_draw(text->font, text->text, cairo);
    cairo_recording_surface_ink_extents(surface, &left, &top, &width, &height);
    cairo_destroy(cairo);
    cairo_surface_destroy(surface);
    for (int i = 0; i < 4; i++) {
        /* Cairo rounds the extents outwards, to whole pixels. */
        double x = i == 1 || i == 2 ? left + width - 1 : left + 1;
        double y = i >= 2 ? top + height - 1 : top + 1;

        quad.corners[i] = (RlXy){start.x + x * text->along.x - y * text->along.y,
                                 start.y + x * text->along.y + y * text->along.x};
    }
    return quad;
}

static double turn(RlXy from, RlXy to, RlXy point)
{
    return (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
}

static bool has_side_that_excludes(const Quad *quad, const Quad *other)
{
    for (int side = 0; side < 4; side++) {
        int outside = 0;

        for (int i = 0; i < 4; i++)
            outside +=
                turn(quad->corners[side], quad->corners[(side + 1) % 4], other->corners[i]) <= 0;
        if (outside == 4)
            return true;
    }
    return false;
}

static void check_texts(const RlScene *scene, guint32 seed)
{
    g_autoptr(GArray) quads = g_array_new(FALSE, FALSE, sizeof(Quad));
    g_autoptr(GPtrArray) texts = g_ptr_array_new();

    for (guint i = 0; i < scene->items->len; i++) {
        const RlItem *item = &g_array_index(scene->items, RlItem, i);

        if (item->kind != RL_ITEM_TEXT)
            continue;

        Quad quad = ink_of(item);
        for (const RlXy *at = quad.corners; at < quad.corners + 4; at++)
            if (!(at->x >= 0 && at->x <= scene->chart->width && at->y >= 0 &&
                  at->y <= scene->chart->height))
                fail_msg("seed %u: '%s' leaves the page", seed, item->text);
        for (guint k = 0; k < quads->len; k++) {
            const Quad *other = &g_array_index(quads, Quad, k);

            if (!has_side_that_excludes(&quad, other) && !has_side_that_excludes(other, &quad))
                fail_msg("seed %u: '%s' lies over '%s'", seed, item->text, (char *)texts->pdata[k]);
        }
        g_array_append_val(quads, quad);
        g_ptr_array_add(texts, item->text);
    }
    assert_true(quads->len >= 3);
}

static void no_text_overlaps_another_or_leaves_the_page(void **state)
{
    (void)state;
    for_random_scenes(check_texts);
}

static double share_of(double value, const RlAxis *axis)
{
    return (log10(value) - log10(axis->low)) / (log10(axis->high) - log10(axis->low));
}

static bool is_inside(const RlScene *scene, RlXy at)
{
    const RlRectangle *plot = &scene->plot;

    return at.x > plot->left - 1e-6 && at.x < plot->right + 1e-6 && at.y > plot->top - 1e-6 &&
           at.y < plot->bottom + 1e-6;
}

static int points_checked;

static void check_points(const RlScene *scene, guint32 seed)
{
    const RlRectangle *plot = &scene->plot;

    assert_true(plot->right - plot->left > 200 && plot->bottom - plot->top > 30);
    for (guint i = 0; i < scene->items->len; i++) {
        const RlItem *item = &g_array_index(scene->items, RlItem, i);
        const RlScope *scope = item->subject ? item->subject->scope : NULL;

        for (guint k = 0; item->role == RL_ROLE_DATA && k < item->points->len; k++)
            if (!is_inside(scene, g_array_index(item->points, RlXy, k)))
                fail_msg("seed %u: a line leaves the axes", seed);
        /* A comparison's hollow marks are those of the earlier run's scope. */
        if (item->kind != RL_ITEM_MARKER || !scope || item->stroke == RL_INK_ALERT ||
            (seed % 10 == 0 && item->fill == RL_INK_PAPER))
            continue;

        double x = share_of((double)scope->flops.value / (double)scope->bytes[item->shape].value,
                            &scene->chart->x);
        double y =
            share_of((double)scope->flops.value / scope->seconds.value / 1e9, &scene->chart->y);
        assert_string_equal(item->layer, rl_level_names[item->shape]);
        assert_true(is_inside(scene, item->at));
        assert_close(item->at.x, plot->left + x * (plot->right - plot->left), 1e-9);
        assert_close(item->at.y, plot->bottom - y * (plot->bottom - plot->top), 1e-9);
        points_checked++;
    }
}

static void every_point_is_where_its_figures_put_it(void **state)
{
    (void)state;
    for_random_scenes(check_points);
    assert_true(points_checked > 5 * SEEDS);
}

/* Reads each roof's figure back from its label. */
static void check_roofs(const RlScene *scene, guint32 seed)
{
    (void)seed;
    for (guint i = 0; i < scene->chart->curves->len; i++) {
        const RlCurve *curve = &g_array_index(scene->chart->curves, RlCurve, i);
        const char *sloped = strstr(curve->label, " GB/s");
        const char *figure = sloped ? sloped : strstr(curve->label, " GFLOP/s");

        while (figure > curve->label && figure[-1] != ' ')
            figure--;
        for (guint k = 0; k < curve->points->len; k++) {
            RlXy at = g_array_index(curve->points, RlXy, k);

            assert_close(sloped ? at.y / at.x : at.y, g_ascii_strtod(figure, NULL), 0.0051);
        }
    }
}

static void every_roof_is_as_high_as_its_label_says(void **state)
{
    (void)state;
    for_random_scenes(check_roofs);
}

static void reports_of_any_run_hold_no_stray_numbers_or_control_characters(void **state)
{
    (void)state;
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
        g_autoptr(RlRun) run = random_run(chance);
        RlReportOptions options = {random_options(chance)};
        g_autoptr(GString) out = g_string_new(NULL);

        rl_report_summary(run, &options, (RlTerminal){g_rand_int_range(chance, 60, 121)}, false,
                          out);
        rl_report_markdown(run, &options, "chart.svg", out);
        rl_report_csv(run, &options, out);
        assert_true(g_utf8_validate(out->str, (gssize)out->len, NULL));
        if (g_regex_match_simple("\\bnan\\b|\\binf\\b|\\(null\\)|[\\x01-\\x09\\x0b-\\x1f]",
                                 out->str, 0, 0))
            fail_msg("seed %u:\n%s", seed, out->str);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_text_overlaps_another_or_leaves_the_page),
        cmocka_unit_test(every_point_is_where_its_figures_put_it),
        cmocka_unit_test(every_roof_is_as_high_as_its_label_says),
        cmocka_unit_test(reports_of_any_run_hold_no_stray_numbers_or_control_characters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "plot/compose/composer.h"

#include "model/text.h"
#include "model/units.h"
#include "plot/names.h"

enum { MOST_ABSENT_NAMES = 4 };

static const char *const absence_titles[RL_ABSENT_COUNT] = {
    [RL_ABSENT_NO_FLOPS] = "No FLOPs",           [RL_ABSENT_FEW_FLOPS] = "Almost no FLOPs",
    [RL_ABSENT_NO_BYTES] = "No bytes moved",     [RL_ABSENT_UNKNOWN_FLOPS] = "FLOPs not measured",
    [RL_ABSENT_UNKNOWN_TIME] = "Not timed",      [RL_ABSENT_UNKNOWN_BYTES] = "Bytes not measured",
    [RL_ABSENT_PRECISION] = "Another precision",
};

RlChart *rl_composer_blank_chart(const RlChartOptions *options, const char *title)
{
    RlChart *chart = rl_chart_new();

    chart->title = rl_text_printable(options && options->title ? options->title : title, false);
    chart->dark = options && options->dark;
    if (options && options->width > 0) {
        /* A figure for one column of a paper has letters of 7 points, not 8. */
        chart->scale = options->width < 480 ? 0.85 : 1;
        chart->width = options->width / chart->scale;
        chart->height = options->height / chart->scale;
    }
    return chart;
}

void rl_composer_start(RlComposer *composer, const RlChartOptions *options, const char *title)
{
    *composer = (RlComposer){.chart = rl_composer_blank_chart(options, title),
                             .options = options ? *options : (RlChartOptions){0},
                             .needs = g_array_new(FALSE, FALSE, sizeof(RlRoofNeed))};
    composer->chart->x = (RlAxis){"Arithmetic intensity (FLOP/B)", "FLOP/B"};
    composer->chart->y = (RlAxis){"Performance (GFLOP/s)", "GFLOP/s"};
}

RlChart *rl_composer_finish(RlComposer *composer)
{
    RlChart *chart = composer->chart;

    for (int why = 0; why < RL_ABSENT_COUNT; why++) {
        g_autoptr(GString) names = composer->absent[why].names;
        int more = composer->absent[why].count - MOST_ABSENT_NAMES;

        if (!names)
            continue;
        if (more > 0)
            g_string_append_printf(names, " and %d more", more);
        rl_chart_add_note(chart, "%s, so not drawn: %s.", absence_titles[why], names->str);
    }
    rl_roofs_draw(chart, composer->needs, &composer->options);
    g_array_unref(composer->needs);
    if (!*chart->title)
        g_clear_pointer(&chart->subtitle, g_free);
    return chart;
}

static bool allows_level(const RlComposer *composer, RlLevel level)
{
    return !composer->options.levels || composer->options.levels & 1U << level;
}

unsigned rl_composer_levels(const RlComposer *composer, const RlVerdict *verdict)
{
    unsigned levels = 0;

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        if (allows_level(composer, level) && rl_axis_can_show(verdict->intensity[level]))
            levels |= 1U << level;
    return levels;
}

RlLevel rl_composer_main_level(const RlVerdict *verdict, unsigned levels)
{
    return levels & 1U << verdict->level ? verdict->level : (RlLevel)g_bit_nth_msf(levels, -1);
}

RlAbsence rl_composer_absence(const RlComposer *composer, const RlScope *scope,
                              const RlVerdict *verdict)
{
    if (!RL_KNOWN(scope->flops))
        return RL_ABSENT_UNKNOWN_FLOPS;
    if (scope->flops.value == 0)
        return RL_ABSENT_NO_FLOPS;
    if (composer->options.precisions && !(composer->options.precisions & 1U << verdict->precision))
        return RL_ABSENT_PRECISION;
    if (!rl_axis_can_show(verdict->compute.rate))
        return RL_ABSENT_UNKNOWN_TIME;
    if (rl_composer_levels(composer, verdict))
        return RL_PRESENT;
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        if (allows_level(composer, level) && RL_KNOWN(scope->bytes[level]))
            return RL_ABSENT_NO_BYTES;
    return RL_ABSENT_UNKNOWN_BYTES;
}

void rl_composer_list_absent(RlComposer *composer, RlAbsence why, const RlScope *scope,
                             double time_share)
{
    int position = composer->absent[why].count++;

    if (position >= MOST_ABSENT_NAMES)
        return;
    if (position == 0)
        composer->absent[why].names = g_string_new(NULL);

    GString *names = composer->absent[why].names;
    g_autofree char *name = rl_name_short(scope->name, 36);
    g_string_append_printf(names, "%s%s", position ? ", " : "", name);
    if (time_share > 0 && scope->kind != RL_SCOPE_PROGRAM)
        g_string_append_printf(names, " (%s%s)", rl_units_percent(time_share).text,
                               position ? "" : " of the time");
}

void rl_composer_need_roofs(RlComposer *composer, const RlRun *run, const RlVerdict *verdict,
                            RlLevel level, RlInk ink)
{
    int nodes = MAX(1, verdict->nodes);
    RlRoofNeed need = {.machine = run->machine,
                       .nodes = nodes,
                       .threads = (verdict->threads + nodes - 1) / nodes,
                       .precisions = 1U << verdict->precision,
                       .levels = 1U << level,
                       .ink = ink};

    if (run->machine)
        g_array_append_val(composer->needs, need);
}

void rl_composer_add_subject(RlComposer *composer, RlSubject subject)
{
    RlChart *chart = composer->chart;

    for (int i = 0; i < subject.mark_count; i++) {
        rl_axis_cover(&chart->x, subject.marks[i].at.x, 3, 6);
        rl_axis_cover(&chart->y, subject.marks[i].at.y, 2.2, 1.2);
    }
    if (!rl_axis_can_show(subject.ceiling))
        subject.ceiling = NAN;
    rl_axis_cover(&chart->y, subject.ceiling, 1, 1);
    g_array_append_val(chart->subjects, subject);
}

void rl_composer_add_level_keys(RlComposer *composer, RlInk ink)
{
    RlChart *chart = composer->chart;
    unsigned shapes = 0;

    for (guint i = 0; i < chart->subjects->len; i++) {
        const RlSubject *subject = &g_array_index(chart->subjects, RlSubject, i);

        for (int k = 0; k < subject->mark_count; k++)
            shapes |= 1U << subject->marks[k].shape;
    }
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        RlMark mark = rl_mark_of_level(level, (RlXy){0, 0});

        if (ink != RL_INK_NONE)
            mark.ink = ink;
        if (shapes & 1U << mark.shape)
            rl_chart_add_key(chart, RL_KEY_MARK, mark, rl_level_labels[level]);
    }
}

char *rl_composer_name(const RlComposer *composer, const char *name)
{
    return rl_name_short(name, (int)CLAMP(composer->chart->width / 22, 18, 60));
}

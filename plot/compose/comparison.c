/* The roofline of a comparison: an arrow from each scope's earlier point to its later one. */
#include "model/ranking.h"
#include "model/units.h"
#include "plot/compose/composer.h"
#include "plot/names.h"

static const RlInk machine_inks[] = {RL_INK_AXIS, RL_INK_TEXT};

/* One end of an arrow. */
typedef struct {
    const RlScope *scope;
    RlVerdict verdict;
    unsigned levels; /* 0 if it cannot be drawn */
} End;

static End end_of(const RlComposer *composer, RlJudge *judge, const RlScope *scope)
{
    End end = {scope};

    if (scope) {
        end.verdict = rl_judge_scope(judge, scope);
        if (rl_composer_absence(composer, scope, &end.verdict) == RL_PRESENT)
            end.levels = rl_composer_levels(composer, &end.verdict);
    }
    return end;
}

static char *describe_change(const RlScopePair *pair)
{
    const RlChange *time = &pair->seconds;

    if (!pair->before || !pair->after)
        return g_strdup(pair->before ? "gone" : "new");
    if (!(time->ratio > 0) || isinf(time->ratio))
        return NULL;
    if (fabs(time->after - time->before) <= time->uncertainty || fabs(time->ratio - 1) < 0.005)
        return g_strdup("no change in time");
    return g_strdup_printf("%s× %s", rl_units_number(fmax(time->ratio, 1 / time->ratio)).text,
                           time->ratio < 1 ? "faster" : "slower");
}

static void add_pair(RlComposer *composer, RlJudge *judges[2], const RlScopePair *pair)
{
    End ends[] = {end_of(composer, judges[0], pair->before),
                  end_of(composer, judges[1], pair->after)};
    const End *latest = &ends[pair->after != NULL];
    unsigned shared = ends[0].levels & ends[1].levels;

    if (!ends[0].levels && !ends[1].levels) {
        rl_composer_list_absent(composer,
                                rl_composer_absence(composer, latest->scope, &latest->verdict),
                                latest->scope, latest->verdict.time_share);
        return;
    }

    RlSubject subject = {.name = rl_composer_name(composer, latest->scope->name),
                         .detail = describe_change(pair),
                         .scope = latest->scope,
                         .share = NAN,
                         .arrow = ends[0].levels && ends[1].levels,
                         .ceiling = NAN};
    for (int side = 0; side < 2; side++) {
        const End *end = &ends[side];

        if (!end->levels)
            continue;

        /* Both ends are at the level that held the scope back before the change. */
        RlLevel level = shared ? rl_composer_main_level(&ends[0].verdict, shared)
                               : rl_composer_main_level(&end->verdict, end->levels);
        RlMark mark = rl_mark_of_level(
            level, (RlXy){end->verdict.intensity[level], end->verdict.compute.rate});

        mark.hollow = side == 0;
        subject.main = subject.mark_count;
        subject.marks[subject.mark_count++] = mark;
        subject.flagged = end->verdict.above_roof;
        subject.share = fmax(subject.share, end->verdict.time_share);
        rl_composer_need_roofs(composer, rl_judge_run(judges[side]), &end->verdict, level,
                               machine_inks[side]);
    }
    rl_composer_add_subject(composer, subject);
}

RlChart *rl_chart_of_comparison(const RlComparison *comparison, const RlChartOptions *options)
{
    g_autoptr(RlJudge) before = rl_judge_new(comparison->before);
    g_autoptr(RlJudge) after = rl_judge_new(comparison->after);
    RlJudge *judges[] = {before, after};
    guint top =
        options && options->selection.top ? options->selection.top : RL_RANKING_DEFAULT_LIMIT;
    g_autoptr(GPtrArray) pairs = rl_comparison_hot(comparison, top);
    g_autofree char *command = rl_name_command(comparison->after, 60);
    g_autofree char *title = g_strconcat(command, ": before and after", NULL);
    RlMark grey = {.shape = RL_SHAPE_CIRCLE, .ink = RL_INK_TEXT};
    RlComposer composer;
    bool any_arrow = false;

    rl_composer_start(&composer, options, title);
    for (guint i = 0; i < pairs->len; i++) {
        const RlScopePair *pair = pairs->pdata[i];

        add_pair(&composer, judges, pair);
        any_arrow |= (pair->before && pair->after) || pair == &comparison->program;
    }
    /* Where no scope kept its name, the programs can still be held against each other. */
    if (!any_arrow)
        add_pair(&composer, judges, &comparison->program);
    if (composer.needs->len == 0) {
        RlVerdict verdict = rl_judge_scope(after, comparison->after->program);

        rl_composer_need_roofs(&composer, comparison->after, &verdict, RL_DRAM, RL_INK_TEXT);
    }
    rl_composer_add_level_keys(&composer, RL_INK_NONE);
    rl_chart_add_key(composer.chart, RL_KEY_ARROW, grey, "before (hollow) to after (filled)");
    for (guint i = 0; i < comparison->notes->len; i++) {
        g_autofree char *note = rl_name_sentence(comparison->notes->pdata[i]);

        rl_chart_add_note(composer.chart, "%s", note);
    }
    return rl_composer_finish(&composer);
}

bool rl_chart_write_comparison(const RlComparison *comparison, const char *path, GError **error)
{
    g_autoptr(RlChart) chart = rl_chart_of_comparison(comparison, NULL);

    return rl_chart_write(chart, path, error);
}

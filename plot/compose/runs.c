/* The roofline of one or more runs. */
#include "model/units.h"
#include "plot/compose/composer.h"
#include "plot/names.h"

/* More scopes than these get only one point each, and no mark of their ceilings. */
enum { MOST_AT_EVERY_LEVEL = 12, MOST_WITH_CEILINGS = 6 };

/* Unless asked for, a point so far out is left off, since it would squeeze all the others. */
static const double least_share_of_traffic = 1e-3;
static const double lowest_share_of_best_rate = 1e-4;

typedef struct {
    const RlChartSource *source;
    RlInk ink;
    const RlScope *scope;
    RlVerdict verdict;
    char *name; /* add_entry takes it */
    guint rank; /* within its run */
} Entry;

typedef struct {
    RlComposer composer;
    int runs;
    bool every_level;    /* a mark for each level, not only the main one */
    bool several_levels; /* some scope has more than one mark */
    bool with_ceilings;
    bool mixed_threads;

    bool any_quiet, any_hollow, any_ceiling, any_flagged;
} Drawing;

static char *describe_limit(const Drawing *drawing, const Entry *entry)
{
    const RlVerdict *verdict = &entry->verdict;
    GString *text = g_string_new(NULL);

    if (verdict->above_roof)
        g_string_append(text, "above the roof");
    else if (verdict->bound == RL_BOUND_SYSTEM)
        g_string_append(text, "mostly system time");
    else if (verdict->bound == RL_BOUND_WAITING)
        g_string_append(text, "mostly waiting");
    else if (verdict->bound != RL_BOUND_UNKNOWN)
        g_string_append_printf(text, "%s of its %s ceiling", rl_units_percent(verdict->share).text,
                               rl_verdict_label(verdict));
    else
        g_string_append_printf(text, "%s GFLOP/s", rl_units_number(verdict->compute.rate).text);
    if (drawing->mixed_threads && entry->scope->threads > 0) {
        g_autofree char *threads = rl_name_count(entry->scope->threads, "thread");

        g_string_append_printf(text, ", %s", threads);
    }
    return g_string_free(text, FALSE);
}

static void add_marks(Drawing *drawing, const Entry *entry, RlSubject *subject)
{
    const RlVerdict *verdict = &entry->verdict;
    unsigned levels = rl_composer_levels(&drawing->composer, verdict);
    RlLevel main = rl_composer_main_level(verdict, levels);
    bool binds = verdict->bound == RL_BOUND_MEMORY && verdict->level == main;
    bool has_verdict = verdict->bound != RL_BOUND_UNKNOWN && drawing->several_levels;
    double busiest = 0;

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        busiest = fmax(busiest, RL_VALUE(entry->scope->bytes[level]));
    for (RlLevel level = 0; level < RL_LEVEL_COUNT; level++) {
        RlMark mark =
            rl_mark_of_level(level, (RlXy){verdict->intensity[level], verdict->compute.rate});

        if (level != main && !(drawing->every_level && levels & 1U << level))
            continue;
        if (level != main && !drawing->composer.options.levels &&
            (double)entry->scope->bytes[level].value < least_share_of_traffic * busiest) {
            drawing->any_quiet = true;
            continue;
        }
        if (drawing->runs > 1)
            mark.ink = entry->ink;
        mark.hollow = has_verdict && !(binds && level == main);
        drawing->any_hollow |= mark.hollow;
        if (level == main)
            subject->main = subject->mark_count;
        subject->marks[subject->mark_count++] = mark;
    }
    if (drawing->with_ceilings && (binds || verdict->bound == RL_BOUND_COMPUTE) &&
        verdict->share < 1)
        subject->ceiling = verdict->attainable_gflops;
    rl_composer_need_roofs(&drawing->composer, entry->source->run, verdict, main, entry->ink);
}

static void add_entry(Drawing *drawing, const Entry *entry)
{
    g_autofree char *name = entry->name;
    g_autofree char *run = drawing->runs > 1 ? rl_name_short(entry->source->name, 16) : NULL;
    RlSubject subject = {.name =
                             run ? g_strdup_printf("%s [%s]", name, run) : g_steal_pointer(&name),
                         .detail = describe_limit(drawing, entry),
                         .scope = entry->scope,
                         .share = entry->verdict.time_share,
                         .ceiling = NAN,
                         .flagged = entry->verdict.above_roof};

    add_marks(drawing, entry, &subject);
    drawing->any_ceiling |= !isnan(subject.ceiling);
    drawing->any_flagged |= subject.flagged;
    rl_composer_add_subject(&drawing->composer, subject);
}

static void append_entry(const RlComposer *composer, GArray *entries, Entry entry, const char *name)
{
    entry.name = rl_composer_name(composer, name);
    g_array_append_val(entries, entry);
}

/* A region marked around one function would put two labels on one point. */
static bool repeats_region(const GPtrArray *scopes, const RlScope *scope)
{
    for (guint i = 0; i < scopes->len && scope->kind != RL_SCOPE_REGION; i++) {
        const RlScope *region = scopes->pdata[i];

        if (region->kind == RL_SCOPE_REGION && RL_KNOWN(region->bytes[RL_L1]) &&
            fabs(RL_VALUE(scope->flops) / RL_VALUE(region->flops) - 1) < 0.01 &&
            fabs(RL_VALUE(scope->seconds) / RL_VALUE(region->seconds) - 1) < 0.15)
            return true;
    }
    return false;
}

/* Appends the scopes that can be drawn, and lists the others. Returns how many it appended. */
static guint gather_scopes(RlComposer *composer, RlJudge *judge, const GPtrArray *scopes,
                           Entry entry, GArray *entries)
{
    const RlSelection *selection = &composer->options.selection;
    g_autoptr(GHashTable) aliases = rl_name_aliases(scopes);
    guint before = entries->len;
    double best = 0;

    for (guint i = 0; i < scopes->len && !selection->patterns; i++)
        best = fmax(best, rl_judge_scope(judge, scopes->pdata[i]).compute.rate);
    for (guint i = 0; i < scopes->len; i++) {
        if (rl_selection_is_default(selection) && repeats_region(scopes, scopes->pdata[i]))
            continue;
        entry.rank = i;
        entry.scope = scopes->pdata[i];
        entry.verdict = rl_judge_scope(judge, entry.scope);

        RlAbsence why = rl_composer_absence(composer, entry.scope, &entry.verdict);
        if (why == RL_PRESENT && entry.scope->kind != RL_SCOPE_REGION &&
            entry.verdict.compute.rate < best * lowest_share_of_best_rate)
            why = RL_ABSENT_FEW_FLOPS;
        if (why == RL_PRESENT)
            append_entry(composer, entries, entry, rl_name_of(aliases, entry.scope));
        else
            rl_composer_list_absent(composer, why, entry.scope, entry.verdict.time_share);
    }
    return entries->len - before;
}

static void gather_run(RlComposer *composer, const RlChartSource *source, RlInk ink,
                       GArray *entries)
{
    const RlRun *run = source->run;
    const RlSelection *selection = &composer->options.selection;
    g_autoptr(RlJudge) judge = rl_judge_new(run);
    guint left_out;
    g_autoptr(GPtrArray) scopes = rl_selection_apply(selection, run, &left_out);
    Entry entry = {source, ink, run->program, rl_judge_scope(judge, run->program)};

    if (run->partial)
        rl_chart_add_note(composer->chart, "Partial result: some of the work is missing.");
    if (RL_KNOWN(run->program->flops) && run->program->flops.value == 0)
        rl_chart_add_note(
            composer->chart,
            "No FLOPs were executed: the compiler may have folded or removed the work.");
    if (left_out && !selection->top)
        rl_chart_add_note(composer->chart, "The %u longest scopes are shown, of %u.", scopes->len,
                          scopes->len + left_out);
    if (gather_scopes(composer, judge, scopes, entry, entries) > 0)
        return;
    /* Counters can know the bytes of the program and not those of its functions. */
    if (!selection->kinds && !selection->patterns &&
        rl_composer_absence(composer, run->program, &entry.verdict) == RL_PRESENT)
        append_entry(composer, entries, entry, run->program->name);
    else
        rl_composer_need_roofs(composer, run, &entry.verdict, RL_DRAM, ink);
}

/* A machine alone shows all its vector precisions; among others, only the first. */
static void gather_machine(RlComposer *composer, const RlMachine *machine, RlInk ink, bool alone)
{
    RlRoofNeed need = {.machine = machine, .nodes = 1, .ink = ink};

    g_assert(machine);
    for (guint i = 0; i < machine->compute->len; i++)
        need.precisions |= 1U << g_array_index(machine->compute, RlComputeRoof, i).precision;
    if (!alone)
        need.precisions &= -need.precisions;
    else if (need.precisions != 1U << RL_FP80)
        need.precisions &= ~(1U << RL_FP80);
    g_array_append_val(composer->needs, need);
}

/* Blue and orange first: the pair that is easiest to tell apart. */
static RlInk ink_of(int index)
{
    static const int order[RL_SERIES_COUNT] = {2, 5, 1, 3, 4, 0, 6, 7};

    return (RlInk)(RL_INK_SERIES + order[index]);
}

static void add_keys(Drawing *drawing, const RlChartSource *sources, int count)
{
    RlChart *chart = drawing->composer.chart;
    RlMark grey = {.shape = RL_SHAPE_CIRCLE, .ink = RL_INK_MUTED};

    for (int i = 0; i < count && drawing->runs > 1; i++) {
        g_autofree char *name = sources[i].run ? rl_name_short(sources[i].name, 32) : NULL;

        if (name)
            rl_chart_add_key(chart, RL_KEY_MARK,
                             (RlMark){.shape = RL_SHAPE_CIRCLE, .ink = ink_of(i)}, name);
    }
    rl_composer_add_level_keys(&drawing->composer, drawing->runs > 1 ? RL_INK_MUTED : RL_INK_NONE);
    if (drawing->any_hollow)
        rl_chart_add_key(chart, RL_KEY_TEXT, grey,
                         chart->scale < 1 ? "filled: binding" : "filled: the level that binds");
    if (drawing->any_ceiling)
        rl_chart_add_key(chart, RL_KEY_CEILING, grey, "ceiling for its own mix");
    if (chart->subjects->len > 1 && !isnan(g_array_index(chart->subjects, RlSubject, 0).share))
        rl_chart_add_key(chart, RL_KEY_TEXT, grey,
                         chart->scale < 1 ? "area: time" : "area: share of time");
    if (drawing->any_flagged)
        rl_chart_add_key(chart, RL_KEY_MARK,
                         (RlMark){.shape = RL_SHAPE_CIRCLE, .ink = RL_INK_ALERT, .hollow = true},
                         "above a roof");
    if (drawing->any_quiet)
        rl_chart_add_note(chart, "A level with under %s of a scope's traffic has no point.",
                          rl_units_percent(least_share_of_traffic).text);
}

/* Runs take turns, so that none gets all the good places for labels. */
static int by_rank(const void *one, const void *other)
{
    return (int)((const Entry *)one)->rank - (int)((const Entry *)other)->rank;
}

static char *default_title(const RlChartSource *sources, int count)
{
    return count == 1 && sources->run ? rl_name_command(sources->run, 72) : g_strdup("Roofline");
}

RlChart *rl_chart_of_sources(const RlChartSource *sources, int count, const RlChartOptions *options)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_autofree char *title = default_title(sources, count);
    Drawing drawing = {0};
    RlComposer *composer = &drawing.composer;

    g_assert(count >= 1 && count <= RL_SERIES_COUNT);
    rl_composer_start(composer, options, title);
    for (int i = 0; i < count; i++) {
        drawing.runs += sources[i].run != NULL;
        if (sources[i].run)
            gather_run(composer, &sources[i], ink_of(i), entries);
        else
            gather_machine(composer, sources[i].machine, ink_of(i), count == 1);
    }

    g_array_sort(entries, by_rank);
    drawing.with_ceilings = entries->len <= MOST_WITH_CEILINGS && count == 1 &&
                            composer->chart->scale == 1 && !composer->options.threads;
    drawing.every_level =
        (entries->len <= MOST_AT_EVERY_LEVEL && count == 1) || composer->options.levels;
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        unsigned levels = rl_composer_levels(composer, &entry->verdict);

        drawing.several_levels |= drawing.every_level && (levels & (levels - 1)) != 0;
        drawing.mixed_threads |=
            entry->scope->threads != g_array_index(entries, Entry, 0).scope->threads;
    }
    for (guint i = 0; i < entries->len; i++)
        add_entry(&drawing, &g_array_index(entries, Entry, i));
    add_keys(&drawing, sources, count);
    if (composer->needs->len == 0)
        rl_chart_add_note(composer->chart, "No roofs: the result names no machine.");
    return rl_composer_finish(composer);
}

RlChart *rl_chart_of_run(const RlRun *run)
{
    return rl_chart_of_sources(&(RlChartSource){.run = run}, 1, NULL);
}

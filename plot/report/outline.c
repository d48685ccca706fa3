#include "plot/report/outline.h"

#include <string.h>

#include "model/ranking.h"
#include "model/units.h"
#include "plot/names.h"

enum { MOST_CALLERS = 3, MOST_CANDIDATES = 256 };

/* Shares of the program's time or FLOPs. */
static const double least_loop_share = 0.03;
static const double least_callee_share = 0.1;

typedef struct {
    const RlDigest *digest;
    RlTable *table;
    bool in_terminal, narrow;
    bool threaded;
    GPtrArray *loops; /* those to nest, the most important first */
    GPtrArray *listed;
} Outline;

static void add_header(const Outline *outline, const char *title)
{
    rl_table_add(outline->table, RL_ROW_HEADER,
                 (const char *[]){title, "time", "share", outline->in_terminal ? "thr" : "threads",
                                  "trips", "GFLOP/s", "FLOP/B", "at", "bound",
                                  outline->in_terminal ? "ceiling" : "of ceiling"});
}

static void add_row(Outline *outline, const RlScope *scope, const char *name, int depth)
{
    RlVerdict verdict = rl_judge_scope(outline->digest->judge, scope);
    bool has_level = verdict.level < RL_LEVEL_COUNT && scope->flops.value > 0;
    bool at_ceiling = verdict.bound == RL_BOUND_COMPUTE || verdict.bound == RL_BOUND_MEMORY;
    double trips = scope->kind == RL_SCOPE_LOOP ? rl_scope_trips(scope) : NAN;
    g_autofree char *threads =
        outline->threaded && scope->threads ? g_strdup_printf("%d", scope->threads) : NULL;
    g_autofree char *share = at_ceiling ? g_strconcat(rl_units_percent(verdict.share).text,
                                                      verdict.above_roof ? "!" : "", NULL)
                                        : NULL;

    rl_table_add(outline->table, depth,
                 (const char *[]){
                     name, rl_units_seconds(RL_VALUE(scope->seconds)).text,
                     outline->narrow ? NULL : rl_units_percent(verdict.time_share).text, threads,
                     isnan(trips) ? NULL : rl_units_prefixed(round(trips), "").text,
                     rl_units_number(RL_VALUE(scope->flops) == 0 ? 0 : verdict.compute.rate).text,
                     has_level ? rl_units_number(verdict.intensity[verdict.level]).text : NULL,
                     has_level && !outline->narrow ? rl_level_labels[verdict.level] : NULL,
                     outline->digest->run->machine || verdict.bound != RL_BOUND_UNKNOWN
                         ? rl_verdict_label(&verdict)
                         : NULL,
                     share});
    g_ptr_array_add(outline->listed, (void *)scope);
}

static bool belongs_to(const RlScope *loop, const RlScope *function)
{
    return g_strcmp0(loop->function, function->name) == 0 &&
           (!loop->module || g_strcmp0(loop->module, function->module) == 0);
}

static const RlScope *parent_of(const RlRun *run, const RlScope *loop)
{
    return loop->parent >= 0 ? run->loops->pdata[loop->parent] : NULL;
}

/* Below its function, a loop needs only its place, which its name ends in. */
static char *nested_name(const RlScope *loop)
{
    size_t length = loop->function ? strlen(loop->function) : 0;

    if (!length || !g_str_has_prefix(loop->name, loop->function) ||
        !g_str_has_prefix(loop->name + length, " (") || !g_str_has_suffix(loop->name, ")"))
        return g_strdup(loop->name);

    const char *place = loop->name + length + 2;
    const char *offset = loop->file ? NULL : g_strrstr(place, "+0x");

    place = offset ? offset : place;
    return g_strdup_printf("loop at %.*s", (int)strlen(place) - 1, place);
}

static void add_loops(Outline *outline, const RlScope *holder, int depth)
{
    for (guint i = 0; i < outline->loops->len; i++) {
        const RlScope *loop = outline->loops->pdata[i];
        const RlScope *parent = parent_of(outline->digest->run, loop);

        if (parent ? parent == holder
                   : holder->kind == RL_SCOPE_FUNCTION && belongs_to(loop, holder)) {
            g_autofree char *name = nested_name(loop);

            add_row(outline, loop, name, depth);
            add_loops(outline, loop, depth + 1);
        }
    }
}

static bool holds_share(const RlRun *run, const RlScope *scope, double share)
{
    return rl_ranking_time_share(run, scope) >= share ||
           (scope->flops.value > 0 &&
            (double)scope->flops.value >= share * (double)run->program->flops.value);
}

/* The loops that the chart shows, and the longest of the others that do arithmetic. */
static GPtrArray *choose_loops(const RlDigest *digest, guint most)
{
    const RlRun *run = digest->run;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    GPtrArray *loops = g_ptr_array_new();

    for (guint i = 0; i < run->loops->len; i++) {
        RlScope *loop = run->loops->pdata[i];

        /* Without a source line, a loop tells little that its function does not. */
        if (RL_VALUE(loop->flops) != 0 && (loop->file || !loop->module) &&
            holds_share(run, loop, least_loop_share))
            g_ptr_array_add(others, loop);
    }
    rl_ranking_sort(others);
    g_ptr_array_set_size(others, (int)MIN(others->len, most));
    g_ptr_array_extend(others, digest->shown, NULL, NULL);
    for (guint i = 0; i < others->len; i++)
        for (const RlScope *loop = others->pdata[i];
             loop && loop->kind == RL_SCOPE_LOOP && !g_ptr_array_find(loops, loop, NULL);
             loop = parent_of(run, loop))
            g_ptr_array_add(loops, (void *)loop);
    rl_ranking_sort(loops);
    return loops;
}

static const RlScope *function_of(const RlRun *run, const RlScope *scope)
{
    for (guint i = 0; scope->kind == RL_SCOPE_LOOP && i < run->functions->len; i++)
        if (belongs_to(scope, run->functions->pdata[i]))
            return run->functions->pdata[i];
    return scope;
}

static void add_code(Outline *outline)
{
    const RlDigest *digest = outline->digest;
    bool started = false;

    for (guint i = 0; i < digest->shown->len; i++) {
        const RlScope *scope = digest->shown->pdata[i];

        if (scope->kind != RL_SCOPE_FUNCTION && scope->kind != RL_SCOPE_LOOP)
            continue;
        scope = function_of(digest->run, scope);
        if (g_ptr_array_find(outline->listed, scope, NULL))
            continue;
        if (!started)
            add_header(outline, "function");
        started = true;
        add_row(outline, scope, rl_name_of(outline->digest->aliases, scope), 0);
        add_loops(outline, scope, 1);
    }
}

/* It has a name, its callees do much of the arithmetic, and it is not all of the program. */
static bool is_caller(const RlRun *run, const RlScope *function)
{
    const RlScope *all = function->inclusive;

    return all && !strstr(function->name, "+0x") &&
           RL_VALUE(all->flops) - RL_VALUE(function->flops) >
               least_callee_share * RL_VALUE(run->program->flops) &&
           rl_ranking_time_share(run, all) < 0.95;
}

static int by_inclusive_time(const void *left, const void *right)
{
    double one = (*(RlScope *const *)left)->inclusive->seconds.value;
    double other = (*(RlScope *const *)right)->inclusive->seconds.value;

    return (one > other) - (one < other);
}

static bool wraps_any(const RlScope *function, const GPtrArray *inner)
{
    for (guint i = 0; i < inner->len; i++) {
        const RlScope *other = inner->pdata[i];

        if (g_strcmp0(function->module, other->module) == 0 &&
            fabs(RL_VALUE(function->inclusive->flops) / RL_VALUE(other->inclusive->flops) - 1) <
                0.01)
            return true;
    }
    return false;
}

/* Of a chain of wrappers within one module, only the innermost is listed. */
static void add_callers(Outline *outline)
{
    const RlRun *run = outline->digest->run;
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    g_autoptr(GPtrArray) kept = g_ptr_array_new();

    for (guint i = 0; i < run->functions->len; i++)
        if (is_caller(run, run->functions->pdata[i]))
            g_ptr_array_add(callers, run->functions->pdata[i]);
    g_ptr_array_sort(callers, by_inclusive_time);
    for (guint i = 0; i < callers->len && kept->len < MOST_CANDIDATES; i++)
        if (!wraps_any(callers->pdata[i], kept))
            g_ptr_array_add(kept, callers->pdata[i]);
    if (kept->len)
        add_header(outline, "with callees");
    for (guint i = 1; i <= MIN(kept->len, MOST_CALLERS); i++) {
        const RlScope *function = kept->pdata[kept->len - i];

        add_row(outline, function->inclusive, function->name, 0);
    }
}

static void add_plain(Outline *outline, const char *title, bool regions_only)
{
    const GPtrArray *shown = outline->digest->shown;

    for (guint i = 0; i < shown->len; i++) {
        const RlScope *scope = shown->pdata[i];

        if (regions_only && scope->kind != RL_SCOPE_REGION)
            continue;
        if (outline->listed->len == 0)
            add_header(outline, title);
        add_row(outline, scope, rl_name_of(outline->digest->aliases, scope), 0);
    }
}

void rl_outline_write(RlDocument *document, const RlDigest *digest, guint most_loops)
{
    g_autoptr(RlTable) table = rl_table_new("nrrrrrrllr");
    g_autoptr(GPtrArray) loops = digest->by_default ? choose_loops(digest, most_loops) : NULL;
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    Outline outline = {digest,
                       table,
                       .loops = loops,
                       .listed = listed,
                       .in_terminal = document->format == RL_FORMAT_TERMINAL,
                       .narrow = document->format == RL_FORMAT_TERMINAL &&
                                 document->terminal.columns < 96};

    for (guint i = 0; i < digest->shown->len; i++)
        outline.threaded |= ((const RlScope *)digest->shown->pdata[i])->threads > 1;
    if (digest->by_default) {
        guint regions = digest->run->regions->len;

        add_plain(&outline, "region", true);
        if (regions > listed->len) {
            g_autofree char *more = g_strdup_printf("and %u more", regions - listed->len);

            rl_table_add(table, 0, (const char *[10]){more});
        }
        add_code(&outline);
        add_callers(&outline);
    } else {
        add_plain(&outline, "scope", false);
    }
    if (listed->len)
        rl_document_gap(document);
    rl_document_table(document, table);
}

/* One row for each scope. A cell is empty where its figure is unknown. */
#include <string.h>

#include "model/text.h"
#include "model/verdict.h"
#include "plot/report/digits.h"
#include "plot/reports.h"

/* The columns are named where their values are written, so the two cannot drift apart. */
typedef struct {
    GString *out;
    bool header;
    GArray *widths;    /* int: the vector widths that occur */
    GPtrArray *events; /* the names of the extra events */
} Sheet;

static void put_quoted(GString *out, const char *text)
{
    g_autofree char *printable = rl_text_printable(text, true);
    const char *start = printable + strspn(printable, " \n");

    /* A spreadsheet would run a cell that starts like a formula. */
    g_string_append(out, *start && strchr("=+-@", *start) ? "\"'" : "\"");
    for (const char *at = printable; *at; at++) {
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
    }
    g_string_append(out, "\",");
}

/* The column is called `name`, then `part` if there is one. `word` is our own, or NULL. */
static void put_word(Sheet *sheet, const char *name, const char *part, const char *word)
{
    if (sheet->header)
        g_string_append_printf(sheet->out, "%s%s%s", name, part ? "_" : "", part ? part : "");
    else if (word)
        g_string_append(sheet->out, word);
    g_string_append_c(sheet->out, ',');
}

static void put_text(Sheet *sheet, const char *name, const char *text)
{
    if (text && !sheet->header)
        put_quoted(sheet->out, text);
    else
        put_word(sheet, name, NULL, NULL);
}

static void put_real(Sheet *sheet, const char *name, const char *part, double value)
{
    put_word(sheet, name, part, isfinite(value) ? rl_digits_of_real(value, 9).text : NULL);
}

static void put_integer(Sheet *sheet, const char *name, const char *part, bool known, int64_t value)
{
    put_word(sheet, name, part, known ? rl_digits_of_integer(value).text : NULL);
}

static void put_count(Sheet *sheet, const char *name, const char *part, RlCount count)
{
    put_integer(sheet, name, part, RL_KNOWN(count), count.value);
}

static void put_provenance(Sheet *sheet, const char *figure, RlOrigin origin, double uncertainty)
{
    put_word(sheet, "origin", figure, origin ? rl_origin_names[origin] : NULL);
    put_real(sheet, "uncertainty", figure, origin ? uncertainty : NAN);
}

static void put_identity(Sheet *sheet, const RlRun *run, const RlScope *scope, const char *extent)
{
    const RlScope *parent = scope->kind == RL_SCOPE_LOOP && scope->parent >= 0
                                ? run->loops->pdata[scope->parent]
                                : NULL;

    put_text(sheet, "name", scope->name);
    put_word(sheet, "kind", NULL, rl_scope_kind_names[scope->kind]);
    put_word(sheet, "extent", NULL, extent);
    put_text(sheet, "module", scope->module);
    put_text(sheet, "file", scope->file);
    put_integer(sheet, "line", NULL, scope->line > 0, scope->line);
    put_text(sheet, "function", scope->function);
    put_text(sheet, "parent", parent ? parent->name : NULL);
    put_count(sheet, "calls", NULL, scope->calls);
    put_count(sheet, "iterations", NULL, scope->iterations);
}

static void put_flops(Sheet *sheet, const RlScope *scope)
{
    put_count(sheet, "flops", NULL, scope->flops);
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        put_count(sheet, "flops", rl_precision_names[precision],
                  scope->flops_by_precision[precision]);
    for (int op = 0; op < RL_OP_COUNT; op++)
        put_count(sheet, "flops", rl_op_names[op], scope->flops_by_op[op]);
    for (guint i = 0; i < sheet->widths->len; i++) {
        int width = g_array_index(sheet->widths, int, i);
        g_autofree char *part = sheet->header && width ? g_strdup_printf("%dbit", width) : NULL;
        int64_t flops = 0;

        for (guint k = 0; scope->mix && k < scope->mix->len; k++)
            if (g_array_index(scope->mix, RlMixEntry, k).width_bits == width)
                flops += g_array_index(scope->mix, RlMixEntry, k).flops;
        put_integer(sheet, "flops", part ? part : "scalar", scope->mix != NULL, flops);
    }
    put_real(sheet, "lane_utilisation", NULL, rl_scope_lane_utilisation(scope));
}

static void put_events(Sheet *sheet, const RlScope *scope)
{
    for (guint i = 0; i < sheet->events->len; i++) {
        RlCount count = {0};

        for (guint k = 0; scope->events && k < scope->events->len; k++)
            if (g_array_index(scope->events, RlEventCount, k).name == sheet->events->pdata[i])
                count = g_array_index(scope->events, RlEventCount, k).count;
        if (sheet->header) {
            g_autofree char *name = g_strconcat("event ", sheet->events->pdata[i], NULL);

            put_quoted(sheet->out, name);
        } else {
            put_count(sheet, NULL, NULL, count);
        }
    }
}

static void put_row(Sheet *sheet, RlJudge *judge, const RlScope *scope, const char *extent)
{
    const RlRun *run = rl_judge_run(judge);
    RlVerdict verdict = rl_judge_scope(judge, scope);
    bool bound = verdict.bound != RL_BOUND_UNKNOWN;

    put_identity(sheet, run, scope, extent);
    put_real(sheet, "seconds", NULL, RL_VALUE(scope->seconds));
    put_real(sheet, "time_share", NULL, verdict.time_share);
    put_integer(sheet, "threads", NULL, scope->threads > 0, scope->threads);
    put_real(sheet, "thread_seconds", NULL, RL_VALUE(scope->thread_seconds));
    put_real(sheet, "system_seconds", NULL, RL_VALUE(scope->system_seconds));
    put_real(sheet, "waiting_seconds", NULL, RL_VALUE(scope->waiting_seconds));
    put_flops(sheet, scope);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        put_count(sheet, "bytes", rl_level_names[level], scope->bytes[level]);
    put_real(sheet, "gflops", NULL, verdict.compute.rate);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        put_real(sheet, "intensity", rl_level_names[level], verdict.intensity[level]);
    put_word(sheet, "bound", NULL, bound ? rl_bound_names[verdict.bound] : NULL);
    put_word(sheet, "bound_level", NULL,
             verdict.bound == RL_BOUND_MEMORY ? rl_level_names[verdict.level] : NULL);
    put_real(sheet, "ceiling_gflops", NULL, bound ? verdict.attainable_gflops : NAN);
    put_real(sheet, "ceiling_share", NULL, bound ? verdict.share : NAN);
    put_integer(sheet, "above_roof", NULL, run->machine != NULL, verdict.above_roof);
    put_integer(sheet, "partial", NULL, true, run->partial);
    put_provenance(sheet, "seconds", scope->seconds.origin, scope->seconds.uncertainty);
    put_provenance(sheet, "flops", scope->flops.origin, scope->flops.uncertainty);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        put_provenance(sheet, rl_level_names[level], scope->bytes[level].origin,
                       scope->bytes[level].uncertainty);
    put_events(sheet, scope);
    sheet->out->str[sheet->out->len - 1] = '\n';
}

/* Only so many, or a damaged file could make every row as long as the file itself. */
static void collect_columns(Sheet *sheet, const RlScope *scope)
{
    enum { MOST_COLUMNS = 256 };

    for (guint i = 0; scope->mix && i < scope->mix->len && sheet->widths->len < MOST_COLUMNS; i++) {
        int width = g_array_index(scope->mix, RlMixEntry, i).width_bits;
        guint at = 0;

        while (at < sheet->widths->len && g_array_index(sheet->widths, int, at) < width)
            at++;
        if (at == sheet->widths->len || g_array_index(sheet->widths, int, at) != width)
            g_array_insert_val(sheet->widths, at, width);
    }
    for (guint i = 0; scope->events && i < scope->events->len && sheet->events->len < MOST_COLUMNS;
         i++) {
        const char *name = g_array_index(scope->events, RlEventCount, i).name;

        if (!g_ptr_array_find(sheet->events, name, NULL))
            g_ptr_array_add(sheet->events, (void *)name);
    }
}

static GPtrArray *choose_scopes(const RlRun *run, RlSelection selection)
{
    if (rl_selection_is_default(&selection))
        selection.kinds = (1U << (RL_SCOPE_LOOP + 1)) - 1;
    if (!selection.top)
        selection.top = G_MAXINT;
    /* Inclusive figures have rows of their own. */
    selection.inclusive = false;
    return rl_selection_apply(&selection, run, NULL);
}

void rl_report_csv(const RlRun *run, const RlReportOptions *options, GString *out)
{
    g_autoptr(RlJudge) judge = rl_judge_new(run);
    g_autoptr(GPtrArray) scopes = choose_scopes(run, options->chart.selection);
    g_autoptr(GArray) widths = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    Sheet sheet = {out, true, widths, events};

    for (guint i = 0; i < scopes->len; i++)
        collect_columns(&sheet, scopes->pdata[i]);
    put_row(&sheet, judge, run->program, NULL);
    sheet.header = false;
    for (RlScopeKind kind = RL_SCOPE_PROGRAM; kind <= RL_SCOPE_LOOP; kind++) {
        for (guint i = 0; i < scopes->len; i++) {
            const RlScope *scope = scopes->pdata[i];

            if (scope->kind != kind)
                continue;
            put_row(&sheet, judge, scope, NULL);
            if (scope->inclusive)
                put_row(&sheet, judge, scope->inclusive, "inclusive");
            if (scope->self)
                put_row(&sheet, judge, scope->self, "self");
        }
    }
}

/* A scope is an array, in the order of `field` in data.js. Strings that repeat, and each
 * combination of origins and notes, are written once and named by their index. */
#include <string.h>

#include "model/json_text.h"
#include "model/ranking.h"
#include "model/text.h"
#include "plot/page/page.h"
#include "plot/report/digits.h"
#include "plot/report/facts.h"

/* Only the longest scopes get a sentence, advice and source lines. */
enum { MOST_EXPLAINED = 100 };
enum { FIGURE_COUNT = 6 + RL_LEVEL_COUNT };
enum { KIND_INCLUSIVE = RL_SCOPE_LOOP + 1, KIND_SELF };

typedef struct {
    size_t origin; /* as wide as a pointer, so that there is no padding to hash */
    const char *note;
} Provenance;

typedef struct {
    const RlDigest *digest;
    GString *out;
    GHashTable *string_numbers, *provenance_numbers, *row_numbers;
    GString *strings, *provenances; /* JSON */
    Provenance latest[FIGURE_COUNT];
    guint latest_number;
    int rows;
} Data;

static void put_real(GString *out, double value)
{
    rl_json_put(out, NULL, isfinite(value) ? rl_digits_of_real(value, 5).text : "null");
}

static void put_printable(GString *out, const char *key, const char *text)
{
    g_autofree char *printable = text ? rl_text_printable(text, false) : NULL;

    rl_json_put_text(out, key, printable);
}

/* 0 stands for NULL. */
static void put_shared(Data *data, const char *text)
{
    guint number = text ? GPOINTER_TO_UINT(g_hash_table_lookup(data->string_numbers, text)) : 0;

    if (text && number == 0) {
        number = g_hash_table_size(data->string_numbers) + 1;
        g_hash_table_insert(data->string_numbers, (void *)text, GUINT_TO_POINTER(number));
        put_printable(data->strings, NULL, text);
    }
    rl_json_put_integer(data->out, NULL, number);
}

static guint number_provenance(Data *data, const Provenance all[FIGURE_COUNT])
{
    g_autoptr(GBytes) key = g_bytes_new(all, sizeof data->latest);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(data->provenance_numbers, key));

    if (number > 0)
        return number;
    number = g_hash_table_size(data->provenance_numbers) + 1;
    g_hash_table_insert(data->provenance_numbers, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    rl_json_put(data->provenances, NULL, "[");
    for (int i = 0; i < FIGURE_COUNT; i++) {
        rl_json_put_text(data->provenances, NULL,
                         all[i].origin ? rl_origin_names[all[i].origin] : NULL);
        put_printable(data->provenances, NULL, all[i].note);
    }
    rl_json_close(data->provenances, ']');
    return number;
}

static Provenance put_figure(GString *out, RlOrigin origin, double value, double uncertainty,
                             const char *note)
{
    if (origin && uncertainty > 0) {
        rl_json_put(out, NULL, "[");
        put_real(out, value);
        put_real(out, uncertainty);
        rl_json_close(out, ']');
    } else {
        put_real(out, origin ? value : NAN);
    }
    return (Provenance){origin, note};
}

#define PUT_FIGURE(out, figure)                                                                    \
    put_figure(out, (figure).origin, (double)(figure).value, (figure).uncertainty, (figure).note)

static void put_figures(Data *data, const RlScope *scope)
{
    GString *out = data->out;
    Provenance all[FIGURE_COUNT];
    Provenance *next = all;

    *next++ = PUT_FIGURE(out, scope->seconds);
    *next++ = PUT_FIGURE(out, scope->system_seconds);
    *next++ = PUT_FIGURE(out, scope->waiting_seconds);
    *next++ = PUT_FIGURE(out, scope->calls);
    *next++ = PUT_FIGURE(out, scope->iterations);
    *next++ = PUT_FIGURE(out, scope->flops);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        *next++ = PUT_FIGURE(out, scope->bytes[level]);
    if (data->latest_number == 0 || memcmp(all, data->latest, sizeof all) != 0) {
        memcpy(data->latest, all, sizeof all);
        data->latest_number = number_provenance(data, all);
    }
    rl_json_put_integer(out, NULL, data->latest_number);
}

static void put_verdict(Data *data, const RlScope *scope)
{
    RlVerdict verdict = rl_judge_scope(data->digest->judge, scope);
    bool at_ceiling = verdict.bound == RL_BOUND_COMPUTE || verdict.bound == RL_BOUND_MEMORY;
    GString *out = data->out;

    put_shared(data, rl_verdict_label(&verdict));
    put_shared(data, verdict.reason);
    rl_json_put_integer(out, NULL, verdict.level);
    rl_json_put_integer(out, NULL, verdict.above_roof);
    put_real(out, at_ceiling ? verdict.share : NAN);
    put_real(out, verdict.time_share);
    put_real(out, verdict.compute.rate);
    put_real(out, scope->flops.value > 0 ? verdict.compute.share : NAN);
    put_real(out, scope->kind == RL_SCOPE_LOOP ? rl_scope_trips(scope) : NAN);
    put_real(out, rl_scope_lane_utilisation(scope));
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        put_real(out, verdict.intensity[level]);
        put_real(out, verdict.levels[level].rate);
        put_real(out, verdict.levels[level].share);
    }
}

/* Precision, class, width and FLOPs; -1 stands for a part that is not known. */
static void put_mix_entry(GString *out, int precision, int op, int width_bits, int64_t flops)
{
    if (flops == 0)
        return;
    rl_json_put_integer(out, NULL, precision);
    rl_json_put_integer(out, NULL, op);
    rl_json_put_integer(out, NULL, width_bits);
    rl_json_put_integer(out, NULL, flops);
}

static void put_mix(GString *out, const RlScope *scope)
{
    rl_json_put(out, NULL, "[");
    for (guint i = 0; scope->mix && i < scope->mix->len; i++) {
        const RlMixEntry *entry = &g_array_index(scope->mix, RlMixEntry, i);

        put_mix_entry(out, entry->precision, entry->op, entry->width_bits, entry->flops);
    }
    for (int precision = 0; !scope->mix && precision < RL_PRECISION_COUNT; precision++)
        put_mix_entry(out, precision, -1, -1, scope->flops_by_precision[precision].value);
    for (int op = 0; !scope->mix && op < RL_OP_COUNT; op++)
        put_mix_entry(out, -1, op, -1, scope->flops_by_op[op].value);
    rl_json_close(out, ']');
}

static void put_events(Data *data, const RlScope *scope)
{
    rl_json_put(data->out, NULL, "[");
    for (guint i = 0; scope->events && i < scope->events->len; i++) {
        const RlEventCount *event = &g_array_index(scope->events, RlEventCount, i);

        put_shared(data, event->name);
        PUT_FIGURE(data->out, event->count);
        put_shared(data, RL_KNOWN(event->count) ? rl_origin_names[event->count.origin] : NULL);
        put_shared(data, event->count.note);
    }
    rl_json_close(data->out, ']');
}

/* `parent` is the row of the enclosing loop, or of the scope that this is a variant of; else -1. */
static void put_row(Data *data, const RlScope *scope, int kind, int parent)
{
    GString *out = data->out;
    void *number = GINT_TO_POINTER(data->rows++);

    if (g_hash_table_contains(data->row_numbers, scope))
        g_hash_table_insert(data->row_numbers, (void *)scope, number);
    rl_json_put(out, NULL, "[");
    rl_json_put_integer(out, NULL, kind);
    put_printable(out, NULL, kind > RL_SCOPE_LOOP ? NULL : scope->name);
    rl_json_put_integer(out, NULL, parent);
    put_shared(data, scope->module);
    put_shared(data, scope->file);
    rl_json_put_integer(out, NULL, scope->line);
    put_shared(data, scope->inlined_from);
    rl_json_put_integer(out, NULL, scope->threads);
    put_figures(data, scope);
    put_verdict(data, scope);
    put_mix(out, scope);
    put_events(data, scope);
    rl_json_close(out, ']');
}

static void put_rows(Data *data)
{
    const RlRun *run = data->digest->run;

    rl_json_put(data->out, "rows", "[");
    put_row(data, run->program, RL_SCOPE_PROGRAM, -1);
    for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++) {
        const GPtrArray *scopes = rl_run_scopes(run, kind);
        int first = data->rows;

        for (guint i = 0; i < scopes->len; i++) {
            const RlScope *scope = scopes->pdata[i];

            put_row(data, scope, kind,
                    kind == RL_SCOPE_LOOP && scope->parent >= 0 ? first + scope->parent : -1);
        }
        for (guint i = 0; i < scopes->len; i++) {
            const RlScope *scope = scopes->pdata[i];

            if (scope->inclusive)
                put_row(data, scope->inclusive, KIND_INCLUSIVE, first + (int)i);
            if (scope->self)
                put_row(data, scope->self, KIND_SELF, first + (int)i);
        }
    }
    rl_json_close(data->out, ']');
}

static void put_row_number(Data *data, const char *key, const RlScope *scope)
{
    rl_json_put_integer(data->out, key,
                        GPOINTER_TO_INT(g_hash_table_lookup(data->row_numbers, scope)));
}

static void put_advice(GString *out, RlJudge *judge, const RlScope *scope)
{
    g_autoptr(GPtrArray) all = rl_advice_for_scope(judge, scope);

    rl_json_put(out, "advice", "[");
    for (guint i = 0; i < all->len; i++) {
        const RlAdvice *advice = all->pdata[i];
        g_autofree char *gain = rl_digest_gain(advice);

        rl_json_put(out, NULL, "{");
        rl_json_put_text(out, "title", rl_advice_titles[advice->kind]);
        rl_json_put_text(out, "evidence", advice->evidence);
        rl_json_put_text(out, "action", advice->action);
        rl_json_put_text(out, "gain", gain);
        rl_json_close(out, '}');
    }
    rl_json_close(out, ']');
}

static void put_words(GString *out, const char *key, const char *const *words, guint count)
{
    rl_json_put(out, key, "[");
    for (guint i = 0; i < count; i++)
        rl_json_put_text(out, NULL, words[i]);
    rl_json_close(out, ']');
}

static void put_explanation(Data *data, const RlScope *scope, int64_t measured_at)
{
    g_autofree char *phrase = rl_digest_phrase(data->digest, scope);
    int first_line;
    g_auto(GStrv) source = rl_page_source(scope, measured_at, &first_line);
    GString *out = data->out;

    rl_json_put(out, NULL, "{");
    put_row_number(data, "row", scope);
    rl_json_put_text(out, "phrase", phrase);
    put_advice(out, data->digest->judge, scope);
    if (source) {
        rl_json_put_integer(out, "firstLine", first_line);
        put_words(out, "source", (const char *const *)source, g_strv_length(source));
    }
    rl_json_close(out, '}');
}

static GPtrArray *choose_explained(const RlDigest *digest)
{
    const RlRun *run = digest->run;
    GPtrArray *scopes = g_ptr_array_new();

    for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++) {
        for (guint i = 0; i < rl_run_scopes(run, kind)->len; i++) {
            RlScope *scope = rl_run_scopes(run, kind)->pdata[i];

            if (kind == RL_SCOPE_REGION || rl_ranking_time_share(run, scope) >= 0.002)
                g_ptr_array_add(scopes, scope);
        }
    }
    rl_ranking_sort(scopes);
    g_ptr_array_set_size(scopes, (int)MIN(scopes->len, MOST_EXPLAINED));
    for (guint i = 0; i < digest->shown->len; i++)
        if (!g_ptr_array_find(scopes, digest->shown->pdata[i], NULL))
            g_ptr_array_add(scopes, digest->shown->pdata[i]);
    if (!g_ptr_array_find(scopes, run->program, NULL))
        g_ptr_array_add(scopes, run->program);
    return scopes;
}

static void put_references(Data *data, const RlChart *chart)
{
    const GPtrArray *shown = data->digest->shown;

    put_row_number(data, "lead", data->digest->lead);
    rl_json_put(data->out, "shown", "[");
    for (guint i = 0; i < shown->len; i++)
        put_row_number(data, NULL, shown->pdata[i]);
    rl_json_close(data->out, ']');
    rl_json_put(data->out, "subjects", "[");
    for (guint i = 0; i < chart->subjects->len; i++) {
        const RlScope *scope = g_array_index(chart->subjects, RlSubject, i).scope;

        if (scope)
            put_row_number(data, NULL, scope);
        else
            rl_json_put(data->out, NULL, "null");
    }
    rl_json_close(data->out, ']');
}

/* No "<" is left, so no name can end the element or open a comment. */
static void append_for_script(GString *out, const GString *json)
{
    for (const char *at = json->str;; at++) {
        const char *stop = strchrnul(at, '<');

        g_string_append_len(out, at, stop - at);
        if (!*stop)
            return;
        g_string_append(out, "\\u003c");
        at = stop;
    }
}

void rl_page_data(const RlDigest *digest, const RlChart *chart, int64_t measured_at, GString *out)
{
    g_autoptr(GPtrArray) explained = choose_explained(digest);
    g_autoptr(GString) json = g_string_new("{");
    g_autoptr(GString) strings = g_string_new("[null");
    g_autoptr(GString) provenances = g_string_new("[null");
    g_autoptr(GHashTable) string_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) provenance_numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GHashTable) row_numbers = g_hash_table_new(NULL, NULL);
    Data data = {digest,      json,    string_numbers, provenance_numbers,
                 row_numbers, strings, provenances};

    for (guint i = 0; i < explained->len; i++)
        g_hash_table_insert(row_numbers, explained->pdata[i], NULL);
    put_rows(&data);
    put_references(&data, chart);
    rl_json_put(json, "explained", "[");
    for (guint i = 0; i < explained->len; i++)
        put_explanation(&data, explained->pdata[i], measured_at);
    rl_json_close(json, ']');
    rl_json_put(json, "strings", g_string_append_c(strings, ']')->str);
    rl_json_put(json, "provenances", g_string_append_c(provenances, ']')->str);
    put_words(json, "precisions", rl_precision_labels, RL_PRECISION_COUNT);
    put_words(json, "classes", rl_op_labels, RL_OP_COUNT);
    put_words(json, "levels", rl_level_labels, RL_LEVEL_COUNT);
    rl_json_close(json, '}');
    append_for_script(out, json);
}

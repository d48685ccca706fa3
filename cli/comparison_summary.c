#include "cli/comparison_summary.h"

#include "model/units.h"
#include "plot/names.h"

enum { TIME, FLOPS, BYTES, INTENSITY, RATE, FIGURE_COUNT };

static bool is_within_uncertainty(RlChange change)
{
    return change.before != change.after &&
           fabs(change.after - change.before) <= change.uncertainty;
}

/* "+12%", "-75%", or "x3.10" once percentages grow hard to read. */
static RlNumberText describe_ratio(RlChange change)
{
    RlNumberText result = {""};

    if (change.ratio == 1)
        return (RlNumberText){"same"};
    if (isinf(change.ratio))
        return isinf(change.after) ? result : (RlNumberText){"from 0"};
    if (change.ratio >= 2)
        g_snprintf(result.text, sizeof result.text, "×%s", rl_units_number(change.ratio).text);
    else if (!isnan(change.ratio))
        g_snprintf(result.text, sizeof result.text, "%s%s", change.ratio > 1 ? "+" : "-",
                   rl_units_percent(fabs(change.ratio - 1)).text);
    return result;
}

static RlNumberText describe_value(int figure, double value)
{
    if (figure == TIME)
        return rl_units_seconds(value);
    if (figure == FLOPS || figure == BYTES)
        return rl_units_prefixed(value, figure == FLOPS ? "FLOP" : "B");
    return rl_units_number(isinf(value) ? NAN : value);
}

static void state_change_in_time(RlDocument *document, const RlComparison *comparison)
{
    RlChange time = comparison->program.seconds;
    g_autofree char *name = rl_name_command(comparison->after, 40);
    g_autoptr(GString) text = g_string_new(NULL);

    if (isnan(time.ratio))
        g_string_append(text, "cannot be compared by time");
    else if (time.ratio == 1)
        g_string_append(text, "takes the same time");
    else if (is_within_uncertainty(time))
        g_string_append(text, "takes the same time, within the uncertainty");
    else if (time.ratio < 1 / 1.1)
        g_string_append_printf(text, "is %s times as fast", rl_units_number(1 / time.ratio).text);
    else
        g_string_append_printf(text, "is %s %s", rl_units_percent(fabs(time.ratio - 1)).text,
                               time.ratio > 1 ? "slower" : "faster");
    g_string_append_printf(text, ": %s, then %s", rl_units_seconds(time.before).text,
                           rl_units_seconds(time.after).text);
    rl_document_claim(document, (RlLine){.name = name, .text = text->str});
}

/* The farthest level at which the program, or failing that any hot scope, has bytes. */
static RlLevel shown_level(const GPtrArray *pairs)
{
    for (int level = RL_DRAM; level > RL_L1; level--) {
        for (guint i = 0; i < pairs->len; i++) {
            const RlChange *bytes = &((const RlScopePair *)pairs->pdata[i])->bytes[level];

            if (!isnan(bytes->ratio) && fmax(bytes->before, bytes->after) > 0)
                return level;
        }
    }
    return RL_L1;
}

typedef struct {
    bool uncertain, mixed;
} Marks;

static void add_rows(RlTable *table, const RlScopePair *pair, RlLevel level, Marks *marks)
{
    const RlChange changes[FIGURE_COUNT] = {pair->seconds, pair->flops, pair->bytes[level],
                                            pair->intensity[level], pair->gflops};
    const RlScope *scope = rl_scope_pair_latest(pair);
    const char *cells[2 + FIGURE_COUNT] = {scope->kind == RL_SCOPE_PROGRAM ? "whole program"
                                                                           : scope->name};
    RlNumberText texts[FIGURE_COUNT];

    for (int row = 0; row < (pair->before && pair->after ? 3 : 1); row++) {
        bool later = row == 1 || !pair->before;

        cells[1] = !pair->before  ? "added"
                   : !pair->after ? "gone"
                                  : (const char *[]){"old", "new", ""}[row];
        for (int i = 0; i < FIGURE_COUNT; i++) {
            texts[i] = row < 2 ? describe_value(i, later ? changes[i].after : changes[i].before)
                               : describe_ratio(changes[i]);
            cells[2 + i] = texts[i].text;
            if (row < 2 || !*texts[i].text)
                continue;
            if (!changes[i].same_origin) {
                g_strlcat(texts[i].text, " !", sizeof texts[i].text);
                marks->mixed = true;
            } else if (is_within_uncertainty(changes[i])) {
                g_strlcat(texts[i].text, " ?", sizeof texts[i].text);
                marks->uncertain = true;
            }
        }
        rl_table_add(table, 0, cells);
        cells[0] = NULL;
    }
}

void rl_comparison_summary(RlDocument *document, const RlComparison *comparison, guint limit)
{
    g_autoptr(GPtrArray) pairs = rl_comparison_hot(comparison, limit);
    g_autoptr(RlTable) table = rl_table_new("nlrrrrr");
    Marks marks = {0};

    g_ptr_array_remove(pairs, (void *)&comparison->program);
    g_ptr_array_insert(pairs, 0, (void *)&comparison->program);
    RlLevel level = shown_level(pairs);

    state_change_in_time(document, comparison);
    rl_document_gap(document);
    rl_table_add(table, RL_ROW_HEADER,
                 (const char *[]){"scope", "", "time", "FLOPs", rl_level_bytes_labels[level],
                                  "FLOP/B", "GFLOP/s"});
    for (guint i = 0; i < pairs->len; i++)
        add_rows(table, pairs->pdata[i], level, &marks);
    rl_document_table(document, table);
    rl_document_gap(document);
    if (marks.uncertain)
        rl_document_item(
            document,
            (RlLine){.tag = "note", .text = "? marks a change that is within the uncertainty"});
    if (marks.mixed)
        rl_document_item(document,
                         (RlLine){.tag = "note", .text = "! marks figures of different origin"});
    for (guint i = 0; i < comparison->notes->len; i++)
        rl_document_item(document, (RlLine){.tag = "note", .text = comparison->notes->pdata[i]});
}

void rl_comparison_summary_gate(RlDocument *document, RlGate gate, double percent,
                                const GArray *regressions)
{
    enum { MOST_LINES = 20 };

    if (regressions->len == 0) {
        g_autofree char *text = g_strdup_printf(
            "%s by more than %g%%, beyond the uncertainty",
            gate == RL_GATE_TIME ? "no time rose" : "neither FLOPs nor bytes rose", percent);

        rl_document_item(document, (RlLine){.tag = "passed", .text = text});
    }
    for (guint i = 0; i < MIN(regressions->len, MOST_LINES); i++) {
        const RlRegression *found = &g_array_index(regressions, RlRegression, i);
        bool is_time = gate == RL_GATE_TIME;
        RlChange change = found->change;
        g_autofree char *text = g_strdup_printf(
            "%s: its %s went from %s to %s (%s), past the limit of %g%%",
            is_time ? "is slower" : "does more work", found->figure,
            (is_time ? rl_units_seconds(change.before) : rl_units_prefixed(change.before, "")).text,
            (is_time ? rl_units_seconds(change.after) : rl_units_prefixed(change.after, "")).text,
            describe_ratio(change).text, percent);

        rl_document_item(document, (RlLine){"failed", found->scope->name, text, true});
    }
    if (regressions->len > MOST_LINES) {
        g_autofree char *text = g_strdup_printf("and %u more", regressions->len - MOST_LINES);

        rl_document_item(document, (RlLine){.tag = "failed", .text = text, .alert = true});
    }
}

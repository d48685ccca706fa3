#include "plot/report/facts.h"

#include <string.h>

#include "model/units.h"
#include "plot/names.h"

const char *const rl_op_labels[RL_OP_COUNT] = {"add",    "multiply",    "FMA",
                                               "divide", "square root", "other"};

/* System time and waiting get a line from this share of the time on. */
static const double noticeable_share = 0.05;

/* `shown` is `value` as rl_units wrote it. The uncertainty gets the same prefix and decimals. */
static char *with_uncertainty(RlNumberText shown, double value, double uncertainty)
{
    char *unit;
    double digits = g_ascii_strtod(shown.text, &unit);
    const char *point = strchr(shown.text, '.');
    int decimals = point && point < unit ? (int)strspn(point + 1, "0123456789") : 0;

    if (!(uncertainty > 0) || isnan(value))
        return g_strdup(shown.text);

    double scaled = value > 0 ? uncertainty * pow(10, round(log10(digits / value))) : uncertainty;
    if (value <= 0 || scaled > 10 * digits || memchr(shown.text, 'e', unit - shown.text))
        return g_strdup_printf("%.*s ± %s%s", (int)(unit - shown.text), shown.text,
                               rl_units_number(scaled).text, unit);
    return g_strdup_printf("%.*s ± %.*f%s", (int)(unit - shown.text), shown.text, decimals,
                           fmax(scaled, pow(10, -decimals)), unit);
}

char *rl_facts_seconds(RlSeconds seconds)
{
    if (RL_VALUE(seconds) == 0 && seconds.uncertainty > 0)
        return g_strdup_printf("under %s", rl_units_seconds(seconds.uncertainty).text);
    return with_uncertainty(rl_units_seconds(RL_VALUE(seconds)), RL_VALUE(seconds),
                            seconds.uncertainty);
}

static char *describe_count(RlCount count, const char *unit)
{
    if (RL_VALUE(count) == 0 && count.uncertainty > 0)
        return g_strdup_printf("under %s", rl_units_prefixed(count.uncertainty, unit).text);
    return with_uncertainty(rl_units_prefixed(RL_VALUE(count), unit), RL_VALUE(count),
                            count.uncertainty);
}

static void add_part(GString *list, const char *separator, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
static void add_part(GString *list, const char *separator, const char *format, ...)
{
    va_list arguments;

    g_string_append(list, list->len ? separator : "");
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

/* Takes `value`. Ends the remark with the figure's origin and note, and empties it afterwards. */
static void add_figure(RlTable *table, const char *label, char *value, GString *remark,
                       RlOrigin origin, const char *note)
{
    if (origin != RL_ORIGIN_UNKNOWN)
        add_part(remark, "; ", "%s%s%s", rl_origin_names[origin], note ? ": " : "",
                 note ? note : "");
    else
        g_string_assign(remark, note ? note : "not measured");
    rl_table_add(table, 0, (const char *[]){label, value, remark->str});
    g_string_truncate(remark, 0);
    g_free(value);
}

static void add_remark(RlTable *table, const char *label, GString *remark)
{
    if (remark->len)
        rl_table_add(table, 0, (const char *[]){label, NULL, remark->str});
    g_string_truncate(remark, 0);
}

static void add_rate(RlTable *table, const RlScope *scope, const RlVerdict *verdict,
                     GString *remark)
{
    const RlResource *compute = &verdict->compute;

    if (!(compute->rate > 0))
        return;

    g_autofree char *digits =
        with_uncertainty(rl_units_number(compute->rate), compute->rate, compute->rate_uncertainty);
    g_autofree char *value = g_strconcat(digits, " GFLOP/s", NULL);
    if (verdict->bound == RL_BOUND_MEMORY)
        add_part(remark, ", ", "%s allows %s", rl_level_labels[verdict->level],
                 rl_units_number(verdict->attainable_gflops).text);
    if (compute->ceiling < 0.995 * compute->roof)
        add_part(remark, ", ", "its mix allows %s", rl_units_number(compute->ceiling).text);
    if (!isnan(compute->roof))
        add_part(remark, ", ", "peak %s", rl_units_number(compute->roof).text);
    if (remark->len && verdict->threads > 0 && verdict->threads != scope->threads)
        g_string_append_printf(remark, " with %d thread%s", verdict->threads,
                               verdict->threads == 1 ? "" : "s");
    rl_table_add(table, 0, (const char *[]){"rate", value, remark->str});
    g_string_truncate(remark, 0);
}

static void add_lost_time(RlTable *table, const char *label, RlSeconds seconds,
                          const RlScope *scope, const char *what, GString *remark)
{
    if (!(RL_VALUE(seconds) > noticeable_share * RL_VALUE(scope->seconds)))
        return;
    add_part(remark, "; ", "%s%s", what,
             scope->threads > 1 || seconds.value > scope->seconds.value ? ", summed over threads"
                                                                        : "");
    add_figure(table, label, rl_facts_seconds(seconds), remark, seconds.origin, seconds.note);
}

static void add_time(RlTable *table, const RlScope *scope, const RlVerdict *verdict,
                     GString *remark)
{
    if (scope->kind != RL_SCOPE_PROGRAM && !isnan(verdict->time_share))
        add_part(remark, ", ", "%s of the program", rl_units_percent(verdict->time_share).text);
    if (scope->threads > 0)
        add_part(remark, ", ", "%d thread%s", scope->threads, scope->threads == 1 ? "" : "s");
    if (RL_KNOWN(scope->calls) && scope->kind != RL_SCOPE_LOOP)
        add_part(remark, ", ", "%s call%s", rl_units_prefixed(RL_VALUE(scope->calls), "").text,
                 scope->calls.value == 1 ? "" : "s");
    add_figure(table, "time", rl_facts_seconds(scope->seconds), remark, scope->seconds.origin,
               scope->seconds.note);
    add_lost_time(table, "system", scope->system_seconds, scope, "page faults and system calls",
                  remark);
    add_lost_time(table, "waiting", scope->waiting_seconds, scope, "asleep, blocked or spinning",
                  remark);
    if (!RL_KNOWN(scope->iterations))
        return;
    if (scope->calls.value > 0)
        add_part(remark, ", ", "%s on each of %s entries",
                 rl_units_prefixed(rl_scope_trips(scope), "").text,
                 rl_units_prefixed(RL_VALUE(scope->calls), "").text);
    if (scope->inlined_from) {
        g_autofree char *source = rl_name_short(scope->inlined_from, 40);

        add_part(remark, ", ", "inlined from %s", source);
    }
    add_figure(table, "trips", describe_count(scope->iterations, ""), remark,
               scope->iterations.origin, scope->iterations.note);
}

/* A share below 1 must not read as 100%. */
static RlNumberText short_of_all(double share)
{
    return share >= 0.995 && share < 1 ? (RlNumberText){">99%"} : rl_units_percent(share);
}

/* A share alone where one kind does all; else also the count, since a rare divide can matter. */
static void add_portion(GString *list, const char *label, int64_t flops, const RlScope *scope,
                        bool with_count)
{
    if (flops <= 0)
        return;
    if (flops == scope->flops.value)
        add_part(list, ", ", "all %s", label);
    else if (with_count)
        add_part(list, ", ", "%s %s (%s)", label, rl_units_prefixed((double)flops, "").text,
                 short_of_all((double)flops / (double)scope->flops.value).text);
    else
        add_part(list, ", ", "%s %s", label,
                 short_of_all((double)flops / (double)scope->flops.value).text);
}

static void add_widths(GString *list, const RlScope *scope)
{
    for (int below = G_MAXINT; scope->mix && below > 0;) {
        int width = 0;
        int64_t flops = 0;

        for (guint i = 0; i < scope->mix->len; i++) {
            const RlMixEntry *entry = &g_array_index(scope->mix, RlMixEntry, i);

            if (entry->width_bits >= below || entry->width_bits < width)
                continue;
            flops = (entry->width_bits == width ? flops : 0) + entry->flops;
            width = entry->width_bits;
        }

        g_autofree char *label = width ? g_strdup_printf("%d-bit", width) : g_strdup("scalar");
        add_portion(list, label, flops, scope, false);
        below = width;
    }
}

static void add_flops(RlTable *table, const RlScope *scope, GString *remark)
{
    g_autoptr(GString) widths = g_string_new(NULL);
    double lanes = rl_scope_lane_utilisation(scope);

    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        add_portion(remark, rl_precision_labels[precision],
                    scope->flops_by_precision[precision].value, scope, false);
    add_widths(widths, scope);
    if (widths->len)
        add_part(remark, "; ", "%s", widths->str);
    add_figure(table, "FLOPs", describe_count(scope->flops, "FLOP"), remark, scope->flops.origin,
               scope->flops.note);
    for (int op = 0; op < RL_OP_COUNT; op++)
        add_portion(remark, rl_op_labels[op], scope->flops_by_op[op].value, scope, true);
    add_remark(table, "classes", remark);
    if (lanes < 1) {
        g_autofree char *value = g_strconcat(short_of_all(lanes).text, " active", NULL);

        rl_table_add(table, 0,
                     (const char *[]){
                         "lanes", value,
                         "lane utilisation: masks idle the rest, and idle lanes count nothing"});
    }
}

static bool same_unknown(RlCount one, RlCount other)
{
    return !RL_KNOWN(one) && !RL_KNOWN(other) && g_strcmp0(one.note, other.note) == 0;
}

static void add_traffic(RlTable *table, const RlScope *scope, const RlVerdict *verdict,
                        GString *remark)
{
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        RlCount bytes = scope->bytes[level];
        const RlResource *traffic = &verdict->levels[level];
        g_autoptr(GString) label = g_string_new(rl_level_labels[level]);

        /* Levels that are unknown for the same reason share a line. */
        int first = level;
        while (level + 1 < RL_LEVEL_COUNT && same_unknown(bytes, scope->bytes[level + 1]))
            level++;
        if (level > first)
            g_string_append_printf(label, "-%s", rl_level_labels[level]);
        if (bytes.value > 0 && verdict->intensity[level] > 0)
            add_part(remark, ", ", "%s FLOP/B", rl_units_number(verdict->intensity[level]).text);
        if (traffic->rate > 0)
            add_part(remark, ", ", "%s", rl_units_prefixed(traffic->rate * 1e9, "B/s").text);
        if (traffic->share > 0)
            add_part(remark, ", ", "%s of its ceiling", rl_units_percent(traffic->share).text);
        add_figure(table, label->str, describe_count(bytes, "B"), remark, bytes.origin, bytes.note);
    }
}

static void add_variant(RlTable *table, const char *label, RlJudge *judge, const RlScope *scope,
                        const RlScope *variant, GString *remark)
{
    if (!variant || (variant->flops.value == scope->flops.value &&
                     !(fabs(RL_VALUE(variant->seconds) - RL_VALUE(scope->seconds)) >
                       noticeable_share * scope->seconds.value)))
        return;

    RlVerdict verdict = rl_judge_scope(judge, variant);
    add_part(remark, ", ", "%s", rl_units_prefixed(RL_VALUE(variant->flops), "FLOP").text);
    if (verdict.compute.rate > 0)
        add_part(remark, ", ", "%s", rl_units_prefixed(verdict.compute.rate * 1e9, "FLOP/s").text);
    add_figure(table, label, rl_facts_seconds(variant->seconds), remark, variant->seconds.origin,
               variant->seconds.note);
}

void rl_facts_write(RlDocument *document, RlJudge *judge, const RlScope *scope)
{
    g_autoptr(RlTable) table = rl_table_new("llw");
    g_autoptr(GString) remark = g_string_new(NULL);
    RlVerdict verdict = rl_judge_scope(judge, scope);

    add_rate(table, scope, &verdict, remark);
    add_time(table, scope, &verdict, remark);
    add_flops(table, scope, remark);
    add_traffic(table, scope, &verdict, remark);
    add_variant(table, "inclusive", judge, scope, scope->inclusive, remark);
    add_variant(table, "self", judge, scope, scope->self, remark);
    for (guint i = 0; scope->events && i < scope->events->len; i++) {
        const RlEventCount *event = &g_array_index(scope->events, RlEventCount, i);

        if (RL_KNOWN(event->count)) {
            add_part(remark, "", "%s", event->name);
            add_figure(table, "event", describe_count(event->count, ""), remark,
                       event->count.origin, event->count.note);
        } else {
            add_part(remark, "", "%s: %s", event->name,
                     event->count.note ? event->count.note : "not measured");
            rl_table_add(table, 0, (const char *[]){"event", "n/a", remark->str});
            g_string_truncate(remark, 0);
        }
    }
    rl_document_table(document, table);
}

#include "plot/report/sections.h"

#include <string.h>

#include "model/machine_roofs.h"
#include "model/units.h"
#include "plot/names.h"
#include "plot/report/facts.h"

enum { MOST_ALERTS_OF_A_KIND = 3, MOST_UNMEASURED = 10, MOST_ALIKE = 4 };

static char *title_of(const RlDigest *digest, const RlScope *scope)
{
    if (scope->kind == RL_SCOPE_PROGRAM)
        return scope == digest->lead ? rl_name_command(digest->run, 40) : NULL;
    if (scope->kind != RL_SCOPE_FUNCTION || !scope->file)
        return g_strdup(rl_name_of(digest->aliases, scope));

    g_autofree char *place = rl_name_place(scope);
    return g_strdup_printf("%s (%s)", rl_name_of(digest->aliases, scope), place);
}

void rl_section_verdict(RlDocument *document, const RlDigest *digest, const RlScope *scope)
{
    g_autofree char *title = title_of(digest, scope);
    g_autofree char *phrase = rl_digest_phrase(digest, scope);
    g_autofree char *text = g_strconcat(title ? "" : "The whole program ", phrase, NULL);
    bool partial = digest->run->partial && scope == digest->lead;

    rl_document_claim(document, (RlLine){partial ? "partial result" : NULL, title, text, partial});
}

static void warn(RlDocument *document, const char *tag, const char *text)
{
    rl_document_item(document, (RlLine){.tag = tag, .text = text, .alert = true});
}

static void warn_of_beaten_roofs(RlDocument *document, const RlDigest *digest)
{
    int count = 0;

    for (guint i = 0; i < digest->shown->len && count < MOST_ALERTS_OF_A_KIND; i++) {
        RlScope named = *(const RlScope *)digest->shown->pdata[i];
        RlVerdict verdict = rl_judge_scope(digest->judge, &named);

        if (!verdict.above_roof)
            continue;

        g_autofree char *name =
            rl_name_short(rl_name_of(digest->aliases, digest->shown->pdata[i]), 60);
        named.name = name;

        g_autofree char *text = rl_verdict_above_roof_warning(&verdict, &named, digest->run);
        warn(document, "warning", text);
        count++;
    }
}

void rl_section_warnings(RlDocument *document, const RlDigest *digest)
{
    const RlRun *run = digest->run;
    guint unmeasured = run->unmeasured->len;
    guint listed =
        document->format == RL_FORMAT_TERMINAL ? MIN(unmeasured, MOST_UNMEASURED) : unmeasured;
    g_autoptr(GString) text = g_string_new(NULL);
    RlDocument section = {document->format, document->terminal, text};

    if (run->partial)
        warn(&section, "partial", "some of the work is missing from these figures");
    if (run->exit_status > 0) {
        g_autofree char *status =
            g_strdup_printf("the command ended with status %d", run->exit_status);

        warn(&section, "warning", status);
    }
    for (guint i = 0; i < run->warnings->len; i++)
        warn(&section, "warning", run->warnings->pdata[i]);
    warn_of_beaten_roofs(&section, digest);
    for (guint i = 0; i < listed; i++)
        warn(&section, "unmeasured", run->unmeasured->pdata[i]);
    if (listed < unmeasured) {
        g_autofree char *more =
            g_strdup_printf("%u more, listed in the HTML report", unmeasured - listed);

        warn(&section, "unmeasured", more);
    }
    if (text->len)
        rl_document_gap(document);
    g_string_append(document->out, text->str);
}

static bool same_step(const RlAdvice *one, const RlAdvice *other)
{
    return one->kind == other->kind && strcmp(one->action, other->action) == 0;
}

/* One step, with every later scope that it helps too. Marks those as `told`. */
static void write_advice(RlDocument *document, const RlDigest *digest, guint first, bool *told)
{
    const GPtrArray *all = digest->advice;
    const RlAdvice *advice = all->pdata[first];
    g_autofree char *gain = rl_digest_gain(advice);
    g_autoptr(GString) text = g_string_new(NULL);
    int others = 0;

    g_string_printf(text, ": %s", rl_advice_titles[advice->kind]);
    if (gain)
        g_string_append_printf(text, " (%s)", gain);
    g_string_append_printf(text, "\n%s\nnext: %s", advice->evidence, advice->action);
    for (guint i = first + 1; i < all->len; i++) {
        const RlAdvice *other = all->pdata[i];

        if (!same_step(advice, other))
            continue;
        told[i] = true;
        if (++others > MOST_ALIKE)
            continue;

        g_autofree char *name = rl_name_short(rl_name_of(digest->aliases, other->scope), 36);
        g_string_append_printf(text, "%s%s", others == 1 ? "\nlikewise: " : ", ", name);
        if (other->gain_seconds > 0)
            g_string_append_printf(text, " (%s)", rl_units_seconds(other->gain_seconds).text);
    }
    if (others > MOST_ALIKE)
        g_string_append_printf(text, " and %d more", others - MOST_ALIKE);
    rl_document_item(
        document, (RlLine){.name = rl_name_of(digest->aliases, advice->scope), .text = text->str});
}

void rl_section_advice(RlDocument *document, const RlDigest *digest, guint most)
{
    g_autofree bool *told = g_new0(bool, digest->advice->len);

    if (digest->advice->len)
        rl_document_heading(document, "What to do");
    for (guint i = 0; i < digest->advice->len && most > 0; i++) {
        if (!told[i]) {
            write_advice(document, digest, i, told);
            most--;
        }
    }
}

static double busy_seconds(const RlRank *rank)
{
    return rank->complete ? fmax(0, rl_rank_working_seconds(rank)) : INFINITY;
}

static int busiest_first(const void *left, const void *right)
{
    double one = busy_seconds(left);
    double other = busy_seconds(right);

    return (one < other) - (one > other);
}

static void add_rank(RlTable *table, const RlRank *rank)
{
    g_autofree char *number = g_strdup_printf("%d", rank->rank);

    rl_table_add(table, 0,
                 (const char *[]){number, rank->host,
                                  rl_units_seconds(RL_VALUE(rank->seconds)).text,
                                  rl_units_seconds(RL_VALUE(rank->waiting_seconds)).text,
                                  rl_units_prefixed(RL_VALUE(rank->flops), "FLOP").text,
                                  rl_units_prefixed(RL_VALUE(rank->bytes[RL_L1]), "B").text,
                                  rl_units_prefixed(RL_VALUE(rank->bytes[RL_DRAM]), "B").text,
                                  rank->complete ? NULL : "incomplete"});
}

void rl_section_ranks(RlDocument *document, const RlRun *run, guint most)
{
    if (run->ranks->len == 0)
        return;

    g_autoptr(RlTable) table = rl_table_new("rnrrrrrl");
    g_autoptr(GArray) ranks = g_array_copy(run->ranks);
    g_autoptr(GString) heading = g_string_new(NULL);
    double imbalance = rl_run_imbalance(run);

    g_string_printf(heading, "%u rank%s", ranks->len, ranks->len == 1 ? "" : "s");
    if (run->nodes > 1)
        g_string_append_printf(heading, " on %d nodes", run->nodes);
    if (!isnan(imbalance))
        g_string_append_printf(heading, "; imbalance: the busiest works %s× the average",
                               rl_units_number(imbalance).text);
    if (ranks->len > most) {
        g_array_sort(ranks, busiest_first);
        g_array_remove_range(ranks, most - 1, ranks->len - most);
    }
    rl_document_heading(document, heading->str);
    rl_table_add(table, RL_ROW_HEADER,
                 (const char *[]){"rank", "host", "time", "waiting", "FLOPs", "L1", "DRAM", NULL});
    for (guint i = 0; i < ranks->len; i++) {
        g_autofree char *more = g_strdup_printf("%u more", run->ranks->len - ranks->len);

        if (ranks->len < run->ranks->len && i + 1 == ranks->len)
            rl_table_add(table, 0, (const char *[8]){"…", more});
        add_rank(table, &g_array_index(ranks, RlRank, i));
    }
    rl_document_table(document, table);
}

static void add_roofs(RlTable *table, const RlMachine *machine, int threads)
{
    g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, threads);
    g_autofree char *count = threads ? g_strdup_printf("%d", threads) : g_strdup("all");
    RlNumberText rates[RL_PRECISION_COUNT + RL_LEVEL_COUNT] = {0};
    const char *cells[1 + G_N_ELEMENTS(rates)] = {count};

    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        const RlComputeRoof *roof = rl_roofs_compute(roofs, precision, RL_ANY_WIDTH, NULL);

        if (roof)
            rates[precision] = rl_units_prefixed(roof->gflops * 1e9, "FLOP/s");
    }
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        const RlBandwidthRoof *roof = rl_roofs_bandwidth(roofs, level, NULL);

        if (roof)
            rates[RL_PRECISION_COUNT + level] = rl_units_prefixed(roof->gb_per_s * 1e9, "B/s");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        cells[1 + i] = rates[i].text;
    rl_table_add(table, 0, cells);
}

static void say(RlDocument *document, const char *tag, const char *text)
{
    if (text && *text)
        rl_document_item(document, (RlLine){.tag = tag, .text = text});
}

static void say_caches(RlDocument *document, const RlMachine *machine)
{
    g_autoptr(GString) caches = g_string_new(NULL);

    for (int level = 0; level < RL_DRAM; level++) {
        g_autofree char *size = rl_name_size(machine->caches[level].bytes);

        if (machine->caches[level].bytes > 0)
            g_string_append_printf(caches, "%s%s %s", caches->len ? ", " : "",
                                   rl_level_labels[level], size);
    }
    say(document, "caches", caches->str);
}

void rl_section_machine(RlDocument *document, const RlRun *run)
{
    const RlMachine *machine = run->machine;

    rl_document_heading(document, "Machine");
    if (!machine) {
        say(document, "roofs", "n/a: the result names no machine");
        return;
    }

    g_autoptr(RlTable) table = rl_table_new("rrrrrrrrrr");
    g_autoptr(GArray) counts = rl_machine_thread_counts(machine);
    g_autofree char *clock =
        machine->clock_ghz > 0 ? g_strconcat(rl_units_number(machine->clock_ghz).text, " GHz", NULL)
                               : NULL;
    const char *header[1 + RL_PRECISION_COUNT + RL_LEVEL_COUNT] = {"threads"};

    say(document, "name", machine->name);
    say(document, "processor", machine->cpu);
    say(document, "clock", clock);
    say_caches(document, machine);
    say(document, "roofs", machine->theoretical ? "theoretical, from a data sheet" : NULL);
    say(document, "source", machine->source);
    say(document, "probed", machine->probed_at);
    for (guint i = 0; i < machine->warnings->len; i++)
        say(document, "caution", machine->warnings->pdata[i]);

    memcpy(&header[1], rl_precision_labels, sizeof rl_precision_labels);
    memcpy(&header[1 + RL_PRECISION_COUNT], rl_level_labels, sizeof rl_level_labels);
    rl_table_add(table, RL_ROW_HEADER, header);
    for (guint i = 0; i < MAX(1, counts->len); i++)
        add_roofs(table, machine, counts->len ? g_array_index(counts, int, i) : 0);
    rl_document_table(document, table);
}

static const char *const engine_descriptions[RL_ENGINE_COUNT] = {
    [RL_ENGINE_INSTRUMENT] = "instrument: the unmodified program ran once, with counting added",
    [RL_ENGINE_COUNTERS] = "counters: the program ran untouched, under hardware counters",
    [RL_ENGINE_BOTH] =
        "both: the program ran once, with counting added and under hardware counters",
    [RL_ENGINE_IMPORT] = "import: the figures come from another tool, or were typed",
};

void rl_section_method(RlDocument *document, const RlRun *run, bool in_full)
{
    if (in_full) {
        g_autofree char *command = rl_name_command(run, 2000);
        g_autofree char *elapsed = g_strconcat(rl_units_seconds(RL_VALUE(run->elapsed)).text,
                                               ", with the cost of measuring", NULL);

        rl_document_heading(document, "Method");
        say(document, "command", command);
        say(document, "engine", engine_descriptions[run->engine]);
        say(document, "elapsed", RL_KNOWN(run->elapsed) ? elapsed : NULL);
    } else if (run->notes->len) {
        rl_document_gap(document);
    }
    for (guint i = 0; i < run->notes->len; i++)
        say(document, "note", run->notes->pdata[i]);
    if (!in_full)
        return;
    if (run->engine != RL_ENGINE_IMPORT)
        say(document, "counts",
            "FLOPs are executed operations on active lanes, and an FMA is two. L1 bytes are what "
            "loads "
            "and stores ask for. L2, L3 and DRAM bytes are whole lines filled or written back.");
    say(document, "ceilings",
        "a roof is the best that the machine does. A scope's ceiling is the best that it does with "
        "that scope's precision, instructions, mix of reads and writes, and threads. ± is a 95% "
        "interval.");
    say(document, "written by", "roofline " RL_VERSION);
}

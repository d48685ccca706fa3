/* likwid-perfctr, as tables or as CSV. Figures come from the raw counts through our recipes, and
 * only failing that from LIKWID's rounded metrics. The STAT tables are never read: they sum times
 * and ratios over threads. */
#include <string.h>

#include "measure/counters/readings.h"
#include "measure/import/importer.h"

typedef enum { NO_TABLE, REGION_INFO, EVENTS, METRICS } TableKind;

/* Metrics in millions a second; their names are compared without brackets. */
static const struct {
    const char *name;
    bool is_flops;
    int index;
} rate_metrics[] = {
    {"DP MFLOP/s", true, RL_FP64},           {"SP MFLOP/s", true, RL_FP32},
    {"HP MFLOP/s", true, RL_FP16},           {"L2 bandwidth MBytes/s", false, RL_L2},
    {"L3 bandwidth MBytes/s", false, RL_L3}, {"Memory bandwidth MBytes/s", false, RL_DRAM},
};

/* The tables of one region, or of the whole program, under one group of events. */
typedef struct {
    char *title;  /* region and group */
    char *region; /* NULL without markers */
    GArray *readings;
    GArray *seconds; /* double, for each hardware thread */
    double calls;
    double amounts[G_N_ELEMENTS(rate_metrics)];
} Block;

typedef struct {
    RlSource *source;
    RlRecipeBook *book;
    GHashTable *in_this_run; /* the scopes so far, by region */
    Block *block;
    TableKind table;
    guint width;
} Reader;

static void free_block(Block *block)
{
    g_free(block->title);
    g_free(block->region);
    g_array_unref(block->readings);
    g_array_unref(block->seconds);
    g_free(block);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Block, free_block)

static Block *new_block(const char *title, const char *region)
{
    Block *block = g_new(Block, 1);

    *block = (Block){g_strdup(title), *region ? g_strdup(region) : NULL,
                     g_array_new(FALSE, FALSE, sizeof(RlReading)),
                     g_array_new(FALSE, TRUE, sizeof(double)), NAN};
    for (size_t i = 0; i < G_N_ELEMENTS(rate_metrics); i++)
        block->amounts[i] = NAN;
    return block;
}

static bool recognises(const char *text)
{
    return (strstr(text, "Counter |") || strstr(text, "\nEvent,Counter,")) &&
           g_regex_match_simple("^\\s*(\\|\\s*Event\\s*\\|\\s*Counter\\s*\\||Event,Counter,)", text,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static double read_value(const char *cell)
{
    char *end;
    double value = g_ascii_strtod(cell, &end);

    return *cell && !*end && isfinite(value) ? value : NAN;
}

static void read_seconds(Block *block, char **cells, guint count, bool is_metric)
{
    if (block->seconds->len < count)
        g_array_set_size(block->seconds, count);
    for (guint i = 0; i < count; i++) {
        double *seconds = &g_array_index(block->seconds, double, i);

        /* A metric has four decimals to a region's six, until it turns to an exponent. */
        if (!is_metric || *seconds == 0 || strchr(cells[i], 'e'))
            *seconds = fmax(0, read_value(cells[i]));
    }
}

/* "-" stands for a counter that this chip lacks. */
static void read_event(Block *block, const char *name, char **cells, guint count)
{
    RlReading reading = {g_intern_string(name), 0};
    bool present = false;

    for (guint i = 0; i < count; i++) {
        if (strcmp(cells[i], "-") != 0) {
            reading.value += read_value(cells[i]);
            present = true;
        }
    }
    if (present)
        g_array_append_val(block->readings, reading);
}

static void read_metric(Block *block, const char *name, char **cells, guint count)
{
    g_autoptr(GString) plain = g_string_new(name);

    g_string_replace(plain, "[", "", 0);
    g_string_replace(plain, "]", "", 0);
    for (size_t metric = 0; metric < G_N_ELEMENTS(rate_metrics); metric++) {
        if (strcmp(plain->str, rate_metrics[metric].name) != 0 || block->seconds->len < count)
            continue;
        block->amounts[metric] = 0;
        for (guint i = 0; i < count; i++) {
            double seconds = g_array_index(block->seconds, double, i);

            block->amounts[metric] += seconds > 0 ? read_value(cells[i]) * 1e6 * seconds : 0;
        }
    }
}

static bool read_row(Reader *reader, char **cells, guint count, int line, GError **error)
{
    static const char *const headers[] = {
        [REGION_INFO] = "Region Info", [EVENTS] = "Event", [METRICS] = "Metric"};
    Block *block = reader->block;
    guint first = reader->table == EVENTS ? 2 : 1;

    for (TableKind kind = REGION_INFO; kind <= METRICS; kind++) {
        if (strcmp(cells[0], headers[kind]) == 0) {
            reader->table = g_strv_contains((const char *const *)cells, "Sum") ? NO_TABLE : kind;
            reader->width = count;
            return true;
        }
    }
    if (reader->table == NO_TABLE || (reader->table == METRICS && count != reader->width))
        return true;
    if (count != reader->width || count <= first)
        return rl_fail(error, RL_ERROR_INPUT,
                       "line %d has %u cells, and its table has %u\n  fix: copy LIKWID's output "
                       "whole, or have it write a file with -o",
                       line, count, reader->width);

    if (strcmp(cells[0], "RDTSC Runtime [s]") == 0 || strcmp(cells[0], "Runtime (RDTSC) [s]") == 0)
        read_seconds(block, cells + first, count - first, reader->table == METRICS);
    else if (reader->table == EVENTS)
        read_event(block, cells[0], cells + first, count - first);
    else if (reader->table == METRICS)
        read_metric(block, cells[0], cells + first, count - first);
    for (guint i = first; strcmp(cells[0], "call count") == 0 && i < count; i++)
        block->calls = fmax(0, block->calls) + read_value(cells[i]);
    return true;
}

static bool split_row(Reader *reader, const RlLines *lines, GError **error)
{
    bool boxed = lines->line[0] == '|';

    if (!boxed && !strchr(lines->line, ',')) {
        if (lines->line[0] != '+')
            reader->table = NO_TABLE;
        return true;
    }

    g_auto(GStrv) cells = g_strsplit(lines->line + boxed, boxed ? "|" : ",", -1);
    guint count = 0;

    for (guint i = 0; cells[i]; i++) {
        if (*g_strstrip(cells[i]))
            count = i + 1;
    }
    /* A box that does not close was cut inside its last cell. */
    if (boxed && count > 0 && !cells[count])
        count--;
    return count == 0 || read_row(reader, cells, count, lines->number, error);
}

static void use_metrics(const Block *block, RlScope *scope)
{
    bool had_flops = RL_KNOWN(scope->flops);
    double flops = NAN;

    for (size_t i = 0; i < G_N_ELEMENTS(rate_metrics); i++) {
        int index = rate_metrics[i].index;

        if (isnan(block->amounts[i]))
            continue;
        if (!rate_metrics[i].is_flops && !RL_KNOWN(scope->bytes[index])) {
            scope->bytes[index] = rl_imported_count(block->amounts[i]);
        } else if (rate_metrics[i].is_flops && !had_flops) {
            scope->flops_by_precision[index] = rl_imported_count(block->amounts[i]);
            flops = fmax(0, flops) + block->amounts[i];
            scope->flops = rl_imported_count(flops);
        }
    }
}

static RlScope *make_scope(const Reader *reader, const Block *block)
{
    RlScope *scope = rl_scope_new(block->region ? RL_SCOPE_REGION : RL_SCOPE_PROGRAM,
                                  block->region ? block->region : reader->source->file_name);
    double longest = NAN, sum = 0;

    rl_readings_evaluate(reader->book, (const RlReading *)block->readings->data,
                         block->readings->len, scope);
    use_metrics(block, scope);
    for (guint i = 0; i < block->seconds->len; i++) {
        longest = fmax(longest, g_array_index(block->seconds, double, i));
        sum += g_array_index(block->seconds, double, i);
    }
    if (longest > 0) {
        scope->seconds = rl_imported_seconds(longest);
        scope->thread_seconds = rl_imported_seconds(sum);
    }
    scope->calls = rl_imported_count(block->calls);
    rl_scope_derive_threads(scope);
    return scope;
}

static bool borrow(RlCount *figure, RlCount other, double scale)
{
    if (RL_KNOWN(*figure) || !RL_KNOWN(other) || !isfinite(scale))
        return false;
    *figure = rl_imported_count(other.value * (long double)scale);
    if (RL_KNOWN(*figure)) {
        figure->origin = RL_ORIGIN_ESTIMATED;
        figure->note = "counted in another group of events, and scaled by time";
    }
    return true;
}

/* Groups take turns during one run, so each sees a part of the region's time. */
static bool merge_groups(RlScope *scope, const RlScope *other)
{
    double scale = RL_VALUE(scope->seconds) / RL_VALUE(other->seconds);

    if (RL_KNOWN(scope->flops) && RL_KNOWN(other->flops))
        return false;

    bool merged = borrow(&scope->flops, other->flops, scale);
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        borrow(&scope->flops_by_precision[precision], other->flops_by_precision[precision], scale);
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        if (borrow(&scope->bytes[level], other->bytes[level], scale)) {
            borrow(&scope->written_bytes[level], other->written_bytes[level], scale);
            merged = true;
        }
    }
    return merged;
}

static bool finish_block(Reader *reader, GError **error)
{
    g_autoptr(Block) block = g_steal_pointer(&reader->block);
    g_autoptr(RlScope) scope = block ? make_scope(reader, block) : NULL;

    reader->table = NO_TABLE;
    if (!scope || !rl_scope_has_counts(scope))
        return true;

    RlScope *earlier = g_hash_table_lookup(reader->in_this_run, scope->name);
    if (earlier && merge_groups(earlier, scope))
        return true;
    g_hash_table_insert(reader->in_this_run, scope->name, scope);
    return rl_source_add(reader->source, g_steal_pointer(&scope), error);
}

static bool read_title(Reader *reader, const GMatchInfo *match, GError **error)
{
    g_autofree char *region = g_match_info_fetch_named(match, "region");
    g_autofree char *group = g_match_info_fetch_named(match, "group");
    g_autofree char *part = g_match_info_fetch_named(match, "part");
    g_autofree char *title = g_strconcat(group, " ", region, NULL);

    /* In CSV, each of a block's tables repeats its title. */
    if (part && *part && strcmp(part, "Raw") != 0 && reader->block &&
        strcmp(reader->block->title, title) == 0) {
        reader->table = NO_TABLE;
        return true;
    }
    if (!finish_block(reader, error))
        return false;
    reader->block = new_block(title, region);
    return true;
}

static bool read_lines(Reader *reader, GError **error)
{
    g_autoptr(GRegex) title = g_regex_new("^(?:TABLE,)?(?:Region (?<region>.+), ?)?Group "
                                          "(?<group>\\d+)(?:: | (?<part>(?:Raw|Metric)[ A-Z]*),)",
                                          0, 0, NULL);
    g_auto(RlLines) lines = {.next = reader->source->text};

    while (rl_lines_next(&lines)) {
        g_autoptr(GMatchInfo) match = NULL;
        bool read = true;

        if (g_str_has_prefix(lines.line, "CPU name:") || g_str_has_prefix(lines.line, "STRUCT,")) {
            const char *cpu = lines.line + strcspn(lines.line, ":");

            cpu += strspn(cpu, ":, \t");
            if (*cpu)
                rl_run_say(reader->source->run->notes, "Measured on %.*s.", (int)strcspn(cpu, ","),
                           cpu);
            read = finish_block(reader, error);
            g_hash_table_remove_all(reader->in_this_run);
        } else if (strstr(lines.line, "Group ") && g_regex_match(title, lines.line, 0, &match)) {
            read = read_title(reader, match, error);
        } else if (reader->block) {
            read = split_row(reader, &lines, error);
        }
        if (!read)
            return false;
    }
    return finish_block(reader, error);
}

static bool read_likwid(RlSource *source, GError **error)
{
    g_autoptr(RlRecipeBook) book = rl_recipe_book_load(error);
    g_autoptr(GHashTable) in_this_run = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {source, book, in_this_run};
    bool read = book && read_lines(&reader, error);

    g_clear_pointer(&reader.block, free_block);
    if (read && source->run->regions->len == 0)
        return rl_fail(error, RL_ERROR_INPUT,
                       "none of its groups counts FLOPs or memory traffic\n  fix: run "
                       "likwid-perfctr with -g MEM_DP or -g FLOPS_DP, and keep the 'Group' line "
                       "above each table");
    return read;
}

const RlImporter rl_importer_likwid = {"the output of likwid-perfctr", recognises, read_likwid};

/* Typed points: a table with a row for each region, as a spreadsheet saves it. */
#include <string.h>

#include "measure/import/csv.h"
#include "measure/import/importer.h"
#include "measure/import/number.h"

enum { MOST_TITLE_LINES = 200, MOST_HEADER_BYTES = 8192 };

typedef enum { NAME, FLOPS, SECONDS, DRAM, L1, L2, L3, THREADS, CALLS, PRECISION, ROLE_COUNT } Role;

/* Headings are compared in lower case, without spaces and punctuation. */
static const struct {
    const char *headings; /* the first is the one that messages use */
    RlUnitKind unit;
    bool required, numeric;
} roles[ROLE_COUNT] = {
    [NAME] = {"name region kernel label", RL_UNIT_PLAIN, true, false},
    [FLOPS] = {"flops flop flopcount", RL_UNIT_FLOPS, true, true},
    [SECONDS] = {"seconds time runtime", RL_UNIT_SECONDS, true, true},
    [DRAM] = {"bytes drambytes bytesdram dram", RL_UNIT_BYTES, true, true},
    [L1] = {"l1bytes bytesl1 l1", RL_UNIT_BYTES, false, true},
    [L2] = {"l2bytes bytesl2 l2", RL_UNIT_BYTES, false, true},
    [L3] = {"l3bytes bytesl3 l3", RL_UNIT_BYTES, false, true},
    [THREADS] = {"threads", RL_UNIT_PLAIN, false, true},
    [CALLS] = {"calls", RL_UNIT_PLAIN, false, true},
    [PRECISION] = {"precision", RL_UNIT_PLAIN, false, false},
};

typedef struct {
    Role role; /* ROLE_COUNT for a heading that is not ours */
    long double scale;
    int rank; /* among the role's headings */
} Heading;

typedef struct {
    RlSource *source;
    RlCsv csv;
    int columns[ROLE_COUNT]; /* -1 where absent */
    Heading headings[ROLE_COUNT];
    guint width; /* up to the last heading */
    RlDecimal mark;
    bool marks_conflict;
} Table;

static int position_in(const char *words, const char *word)
{
    size_t length = strlen(word);

    for (int position = 0; *words; position++) {
        size_t own = strcspn(words, " ");

        if (own == length && g_ascii_strncasecmp(words, word, length) == 0)
            return position;
        words += own + (words[own] == ' ');
    }
    return -1;
}

/* Full-width forms and no-break spaces become plain ones. */
static char *plain_text(const char *cell)
{
    char *plain = g_str_is_ascii(cell) ? NULL : g_utf8_normalize(cell, -1, G_NORMALIZE_NFKC);

    return g_strstrip(plain ? plain : g_strdup(cell));
}

static Heading find_heading(const char *text, size_t length)
{
    g_autoptr(GString) word = g_string_new(NULL);

    for (size_t i = 0; i < length; i++) {
        if (!strchr(" \t\n_-.:()[]", text[i]))
            g_string_append_c(word, text[i]);
    }
    for (Role role = 0; role < ROLE_COUNT; role++) {
        int rank = position_in(roles[role].headings, word->str);

        if (rank >= 0)
            return (Heading){role, 1, rank};
    }
    return (Heading){ROLE_COUNT};
}

static long double scale_in_brackets(Role role, const char *text)
{
    g_autofree char *unit = g_strstrip(g_strdelimit(g_strdup(text), "()[]", ' '));

    return rl_unit_scale(roles[role].unit, unit);
}

/* "time (ms)", "time_ms" and "GFLOP" carry a unit. One that is not understood has the scale NAN. */
static Heading read_heading(const char *cell)
{
    g_autofree char *text = plain_text(cell);
    Heading heading = find_heading(text, strlen(text));
    const char *bracket = strpbrk(text, "([");

    for (const char *at = text + strlen(text); heading.role == ROLE_COUNT && at > text; at--) {
        if (at != bracket && *at != '_' && *at != ' ')
            continue;
        heading = find_heading(text, at - text);
        heading.scale = heading.role != ROLE_COUNT && roles[heading.role].numeric
                            ? scale_in_brackets(heading.role, at + (at != bracket))
                            : NAN;
        if (isnan(heading.scale) && at != bracket)
            heading.role = ROLE_COUNT;
    }
    for (Role role = FLOPS; heading.role == ROLE_COUNT && role <= DRAM; role++) {
        if (strlen(text) > 1 && !isnan(rl_unit_scale(roles[role].unit, text)) &&
            g_ascii_strcasecmp(text, "count") != 0 && g_ascii_strcasecmp(text, "min") != 0)
            heading = (Heading){role, rl_unit_scale(roles[role].unit, text), G_MAXINT};
    }
    return heading;
}

static int count_required_headings(const char *line, char separator)
{
    g_autofree char *start = g_strndup(line, strnlen(line, MOST_HEADER_BYTES));
    g_auto(RlCsv) csv = {start, separator, 1};
    bool seen[ROLE_COUNT + 1] = {0};
    int count = 0;

    for (guint i = 0; (i > 0 || rl_csv_next(&csv)) && i < csv.cells->len; i++)
        seen[read_heading(csv.cells->pdata[i]).role] = true;
    for (Role role = 0; role < ROLE_COUNT; role++)
        count += seen[role] && roles[role].required;
    return count;
}

/* The first line, with its separator, that has the most of the required headings; at least two. */
static RlCsv find_header(const char *text)
{
    RlCsv best = {0};
    int most = 1;

    for (int line = 1; line <= MOST_TITLE_LINES && *text && most < 4; line++) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            int count = count_required_headings(text, *separator);

            if (count > most) {
                most = count;
                best = (RlCsv){text, *separator, line};
            }
        }
        text = strchrnul(text, '\n');
        text += *text == '\n';
    }
    return best;
}

static bool recognises(const char *text)
{
    return find_header(text).next != NULL;
}

static bool add_column(Table *table, int column, GError **error)
{
    const char *cell = rl_csv_cell(&table->csv, column);
    Heading heading = read_heading(cell);

    if (heading.role == ROLE_COUNT)
        return true;

    int earlier = table->columns[heading.role];
    /* Beside "seconds", a "time" is something else, such as the time of day. */
    if (earlier >= 0 && heading.rank > table->headings[heading.role].rank)
        return true;
    if (earlier >= 0 && heading.rank == table->headings[heading.role].rank)
        return rl_fail(error, RL_ERROR_INPUT,
                       "line %d: columns %d and %d are both '%s'\n  fix: rename or remove one",
                       table->csv.line, earlier + 1, column + 1, cell);
    table->columns[heading.role] = column;
    table->headings[heading.role] = heading;
    return true;
}

static bool read_header(Table *table, GError **error)
{
    rl_csv_next(&table->csv);
    memset(table->columns, -1, sizeof table->columns);
    for (guint i = 0; i < table->csv.cells->len; i++) {
        if (!add_column(table, (int)i, error))
            return false;
        if (*rl_csv_cell(&table->csv, (int)i))
            table->width = i + 1;
    }

    bool has_caches = table->columns[L1] >= 0 || table->columns[L2] >= 0 || table->columns[L3] >= 0;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (table->columns[role] >= 0 && roles[role].numeric && isnan(table->headings[role].scale))
            return rl_fail(
                error, RL_ERROR_INPUT,
                "line %d: the unit in the heading '%.60s' is not understood\n  fix: give "
                "totals, not rates, in units such as GFLOP, GB or ms",
                table->csv.line, rl_csv_cell(&table->csv, table->columns[role]));
        if (table->columns[role] < 0 && roles[role].required && !(role == DRAM && has_caches))
            return rl_fail(error, RL_ERROR_INPUT,
                           "line %d: there is no column '%.*s'\n  fix: typed points need name, "
                           "flops (a count, not a rate), bytes and seconds; leave a cell empty "
                           "where a figure is not known",
                           table->csv.line, (int)strcspn(roles[role].headings, " "),
                           roles[role].headings);
    }
    return true;
}

static char *cell_of(const Table *table, Role role)
{
    return plain_text(rl_csv_cell(&table->csv, table->columns[role]));
}

/* One number that can be read only one way settles how the others are read. */
static void find_decimal_mark(Table *table)
{
    g_auto(RlCsv) ahead = {table->csv.next, table->csv.separator, table->csv.next_line};

    table->mark = table->source->options->decimal;
    while (!table->source->options->decimal && rl_csv_next(&ahead)) {
        for (Role role = 0; role < ROLE_COUNT; role++) {
            const char *cell = rl_csv_cell(&ahead, roles[role].numeric ? table->columns[role] : -1);
            RlDecimal mark = strpbrk(cell, ".,") ? rl_number_mark(rl_number_scan(cell)) : 0;

            if (mark && table->mark && mark != table->mark) {
                table->mark = RL_DECIMAL_UNKNOWN;
                table->marks_conflict = true;
                return;
            }
            table->mark = mark ? mark : table->mark;
        }
    }
}

/* Failing that, the separator suggests a mark. It is trusted only where it gives what the column
 * usually holds: a whole count, or a fraction of a larger unit. */
static RlDecimal mark_for(const Table *table, RlNumber number, bool whole)
{
    RlDecimal usual = table->csv.separator == ';' ? RL_DECIMAL_COMMA : RL_DECIMAL_POINT;
    bool grouped = rl_number_value(number, usual) == fmaxl(number.with_point, number.with_comma);

    if (table->mark || table->marks_conflict)
        return table->mark;
    return grouped == whole ? usual : RL_DECIMAL_UNKNOWN;
}

static bool refuse_cell(const Table *table, Role role, const char *problem, GError **error)
{
    return rl_fail(error, RL_ERROR_INPUT, "line %d, column '%.*s': '%.60s' %s", table->csv.line,
                   (int)strcspn(roles[role].headings, " "), roles[role].headings,
                   rl_csv_cell(&table->csv, table->columns[role]), problem);
}

static bool is_blank(const char *cell)
{
    return !*cell || position_in("- – — ? n/a #n/a na nan null none", cell) >= 0;
}

/* A blank cell gives NAN. */
static bool read_number(const Table *table, Role role, long double *value, GError **error)
{
    g_autofree char *cell = cell_of(table, role);

    *value = NAN;
    if (is_blank(cell))
        return true;

    RlNumber number = rl_number_scan(cell + (*cell == '+'));
    long double scale =
        *number.rest ? rl_unit_scale(roles[role].unit, number.rest) : table->headings[role].scale;
    bool counts = role != SECONDS;

    if (isnan(rl_number_value(number, RL_DECIMAL_POINT)) || isnan(scale))
        return refuse_cell(table, role,
                           "is not a number of 0 or more\n  fix: write it like 2500 or 2.5E+09, or "
                           "leave the cell empty",
                           error);
    *value = rl_number_value(number, mark_for(table, number, counts && scale == 1)) * scale;
    if (isnan(*value))
        return refuse_cell(table, role,
                           "is ambiguous: its mark may part thousands or decimals\n  fix: give "
                           "--decimal point or --decimal comma",
                           error);
    if (*value > (role == THREADS ? G_MAXINT : (long double)INT64_MAX))
        return refuse_cell(table, role, "is too large\n  fix: check its unit", error);
    if (counts && *value < 1000 && fabsl(*value - roundl(*value)) > 1e-9L)
        return refuse_cell(table, role,
                           "is not a whole count\n  fix: give the count itself, or put its unit in "
                           "the heading, as in 'flops (GFLOP)' or 'bytes (GB)'",
                           error);
    if ((role == SECONDS || role == THREADS) && (double)*value == 0)
        return refuse_cell(table, role,
                           "must be above 0\n  fix: give more digits, or leave the cell empty",
                           error);
    return true;
}

static bool read_precision(const Table *table, RlScope *scope, GError **error)
{
    static const char *const spellings[RL_PRECISION_COUNT] = {
        "fp64 double dp float64", "fp32 single sp float float32", "fp16 half float16",
        "bf16 bfloat16", "fp80"};
    g_autofree char *cell = cell_of(table, PRECISION);
    bool known = false;

    if (is_blank(cell))
        return true;
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        bool named = position_in(spellings[precision], cell) >= 0;

        scope->flops_by_precision[precision] = scope->flops;
        scope->flops_by_precision[precision].value *= named;
        known |= named;
    }
    return known || refuse_cell(table, PRECISION,
                                "is no precision\n  fix: write fp64, fp32, fp16 or bf16", error);
}

static bool check_width(const Table *table, GError **error)
{
    const RlCsv *csv = &table->csv;
    guint used = csv->cells->len;

    if (csv->unclosed)
        return rl_fail(error, RL_ERROR_INPUT,
                       "line %d: a quote is never closed\n  fix: close it; inside quotes, write a "
                       "quote twice",
                       csv->line);
    while (used > 0 && !*rl_csv_cell(csv, (int)used - 1))
        used--;
    if (used > table->width)
        return rl_fail(error, RL_ERROR_INPUT,
                       "line %d has %u cells, and the header has %u\n  fix: put quotes around a "
                       "name or number that holds the separator",
                       csv->line, used, table->width);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (roles[role].required && table->columns[role] >= (int)csv->cells->len)
            return rl_fail(
                error, RL_ERROR_INPUT,
                "line %d has %u cells, and the header has %u\n  fix: give every column a "
                "cell, with the header's separator",
                csv->line, csv->cells->len, table->width);
    }
    return true;
}

static RlScope *read_point(const Table *table, GError **error)
{
    const char *name = rl_csv_cell(&table->csv, table->columns[NAME]);
    g_autofree char *unnamed = g_strdup_printf("line %d", table->csv.line);
    g_autoptr(RlScope) scope = rl_scope_new(RL_SCOPE_REGION, *name ? name : unnamed);
    long double values[ROLE_COUNT];

    if (!check_width(table, error))
        return NULL;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (roles[role].numeric && !read_number(table, role, &values[role], error))
            return NULL;
    }
    scope->flops = rl_imported_count(values[FLOPS]);
    scope->seconds = rl_imported_seconds((double)values[SECONDS]);
    scope->calls = rl_imported_count(values[CALLS]);
    scope->threads = (int)rl_imported_count(values[THREADS]).value;
    scope->bytes[RL_DRAM] = rl_imported_count(values[DRAM]);
    for (int level = RL_L1; level < RL_DRAM; level++)
        scope->bytes[level] = rl_imported_count(values[L1 + level]);
    return read_precision(table, scope, error) ? g_steal_pointer(&scope) : NULL;
}

/* A second header line may hold the units. */
static bool read_units(Table *table)
{
    Heading headings[ROLE_COUNT];
    bool any = false;

    memcpy(headings, table->headings, sizeof headings);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        g_autofree char *cell = cell_of(table, role);

        if (!roles[role].numeric || is_blank(cell))
            continue;
        if (isnan(headings[role].scale = scale_in_brackets(role, cell)))
            return false;
        any = true;
    }
    memcpy(table->headings, headings, sizeof headings);
    return any;
}

/* Empty rows, rules, comments, a subtitle or footnote in one cell, and the header again. */
static bool is_layout(const Table *table)
{
    const RlCsv *csv = &table->csv;
    g_autofree char *flops = cell_of(table, FLOPS);
    const char *only = "";
    int filled = 0;

    for (guint i = 0; i < csv->cells->len; i++) {
        const char *cell = csv->cells->pdata[i];

        if (cell[strspn(cell, "-=:`")]) {
            only = cell;
            filled++;
        }
    }
    if (filled == 0 || (*rl_csv_cell(csv, 0) == '#' && !g_ascii_isdigit(*flops)))
        return true;
    if (filled == 1 && !csv->unclosed && !strpbrk(only, "0123456789")) {
        rl_run_say(table->source->run->warnings, "line %d has no figures, and was left out: %.60s",
                   csv->line, only);
        return true;
    }
    return !g_ascii_isdigit(*flops) && read_heading(flops).role == FLOPS &&
           read_heading(rl_csv_cell(csv, table->columns[NAME])).role == NAME;
}

/* A spreadsheet's last row often sums the others, as the program's scope will. */
static void drop_total(RlRun *run)
{
    RlScope *last = run->regions->pdata[run->regions->len - 1];
    double others = 0;

    for (guint i = 0; i + 1 < run->regions->len; i++)
        others += RL_VALUE(((RlScope *)run->regions->pdata[i])->flops);
    if (position_in("total total: totals sum", last->name) >= 0 && run->regions->len > 2 &&
        fabs(RL_VALUE(last->flops) - others) <= 0.01 * others) {
        rl_run_say(run->notes, "The row '%s' sums the others, and is not a point.", last->name);
        g_ptr_array_set_size(run->regions, (int)run->regions->len - 1);
    }
}

static bool read_table(Table *table, GError **error)
{
    GPtrArray *points = table->source->run->regions;

    if (!read_header(table, error))
        return false;
    find_decimal_mark(table);
    while (rl_csv_next(&table->csv)) {
        if ((points->len == 0 && read_units(table)) || is_layout(table))
            continue;

        RlScope *point = read_point(table, error);
        if (!point || !rl_source_add(table->source, point, error))
            return false;
    }
    if (points->len == 0)
        return rl_fail(error, RL_ERROR_INPUT,
                       "it has a header and no points\n  fix: add a row for each point");
    drop_total(table->source->run);
    return true;
}

static bool read_points(RlSource *source, GError **error)
{
    const char *invalid;

    if (!g_utf8_validate(source->text, -1, &invalid)) {
        int line = 1;

        for (const char *at = source->text; at < invalid; at++)
            line += *at == '\n';
        return rl_fail(error, RL_ERROR_INPUT,
                       "line %d is not UTF-8 text\n  fix: save it as 'CSV UTF-8', or name its "
                       "encoding, as in --encoding windows-1252",
                       line);
    }

    Table table = {.source = source, .csv = find_header(source->text)};
    bool read = read_table(&table, error);

    rl_csv_clear(&table.csv);
    return read;
}

const RlImporter rl_importer_points = {"typed points", recognises, read_points};

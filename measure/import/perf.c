/* perf stat: plain, with -x or with -j; also per interval, CPU or socket. perf has already scaled
 * multiplexed counts, so they are taken as they stand. */
#include <string.h>

#include "measure/counters/readings.h"
#include "measure/import/importer.h"
#include "measure/import/number.h"

#define HEADER "Performance counter stats for "
#define NOT_COUNTED "<not [a-z]+>"
#define TIME "(?<time>\\d+\\.\\d{9}|summary)"
/* A CPU; a socket, core or node with its number of CPUs; or a thread. */
#define PLACE(gap) "(?<place>CPU\\d+|[SN]\\d[-\\w]*" gap "\\d+|[^\\s,;]*[a-zA-Z][^\\s,;]*-\\d+)"

static const char *const plain_pattern = "^(?:" TIME "\\s+)?(?:" PLACE(
    "\\s+") "\\s+)?"
            "(?<value>" NOT_COUNTED "|\\d(?:[\\d.,'\\x{202f}\\x{2019}]| (?=\\d{3}))*)\\s+"
            "(?:(?<unit>msec|ns|MiB|MB|Joules|Bytes)\\s+)?(?<event>[a-zA-Z]\\S*)"
            "(?:\\s+(?<cgroup>[^\\s#(\\[]\\S*))?(?:.*\\((?<counted>[\\d.,]+)%\\))?";

/* `~` stands for the separator. */
static const char *const delimited_pattern =
    "^(?:" TIME
    "[~])?(?:" PLACE("[~]") "[~])?(?<value>" NOT_COUNTED "|\\d+(?:[.,]\\d+)?)[~]"
                            "(?<unit>[a-zA-Z]*)[~](?<event>\\w+/[^/]*/\\w*|[a-zA-Z][^~]*)[~]"
                            "(?:(?<cgroup>[^~\\d][^~]*|)[~])?(?:[\\d.,]+%[~])?\\d+[~](?<counted>"
                            "\\d+[.,]\\d\\d)(?:$|[~])"
                            "(?:(?<cpus>[\\d.,]+)[~]CPUs utilized)?";

static const char *const json_pattern =
    "^\\{(?:\"interval\" : " TIME ", )?(?<place>.*)\"counter-value\" : \"(?<value>[^\"]*)\", "
    "\"unit\" : \"(?<unit>[^\"]*)\", \"event\" : \"(?<event>[^\"]*)\""
    "(?:, \"cgroup\" : \"(?<cgroup>[^\"]*)\")?.*\"pcnt-running\" : (?<counted>[\\d.]+)";

/* The report on one command. Times are NAN until they are seen. */
typedef struct {
    RlSource *source;
    RlRecipeBook *book;
    char *command;
    GArray *readings;
    GHashTable *seen; /* lines of the current interval, without their counts */
    double interval_end, elapsed, duration, task, user, system, cpus;
    double least_counted_percent;
} Report;

static GRegex *find_line_pattern(const char *text)
{
    if (strstr(text, HEADER) || strstr(text, " counts unit events") ||
        strstr(text, " seconds time elapsed"))
        return g_regex_new(plain_pattern, G_REGEX_OPTIMIZE, 0, NULL);
    if (strstr(text, "\"counter-value\" : "))
        return g_regex_new(json_pattern, G_REGEX_OPTIMIZE, 0, NULL);

    for (const char *separator = ",;\t|"; *separator; separator++) {
        g_autofree char *pattern = g_strdelimit(g_strdup(delimited_pattern), "~", *separator);
        g_autofree char *anywhere = g_strconcat("^ *", pattern + 1, NULL);

        if (strchr(text, *separator) &&
            g_regex_match_simple(anywhere, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
            return g_regex_new(pattern, G_REGEX_OPTIMIZE, 0, NULL);
    }
    return NULL;
}

static bool recognises(const char *text)
{
    g_autoptr(GRegex) pattern = find_line_pattern(text);

    return pattern != NULL;
}

/* Counts are whole or have two decimals, so a mark before three digits parts thousands. */
static double read_count(const char *text)
{
    RlNumber number = rl_number_scan(text);

    return (double)fmaxl(number.with_point, number.with_comma);
}

/* Times and shares are never grouped. */
static double read_fraction(const char *text)
{
    RlNumber number = rl_number_scan(text);

    return (double)fminl(number.with_point, number.with_comma);
}

static void start_report(Report *report)
{
    g_clear_pointer(&report->command, g_free);
    g_array_set_size(report->readings, 0);
    g_hash_table_remove_all(report->seen);
    report->interval_end = report->elapsed = report->duration = report->cpus = NAN;
    report->task = report->user = report->system = NAN;
    report->least_counted_percent = 100;
}

static char *field(const GMatchInfo *match, const char *name)
{
    char *text = g_match_info_fetch_named(match, name);

    return text ? text : g_strdup("");
}

/* False for a line that repeats another: an event in two groups, or the intervals' summary. */
static bool is_new(Report *report, const GMatchInfo *match, const char *event)
{
    g_autofree char *time = field(match, "time");
    g_autofree char *place = field(match, "place");
    g_autofree char *cgroup = field(match, "cgroup");
    double end = read_fraction(time);

    if (isnan(end) && !isnan(report->interval_end))
        return false;
    if (!isnan(end) && end != report->interval_end) {
        report->interval_end = end;
        g_hash_table_remove_all(report->seen);
    }
    if (g_hash_table_add(report->seen, g_strjoin("\n", place, cgroup, event, NULL)))
        return true;
    rl_run_say(report->source->run->warnings,
               "an event appears more than once, and only its first count is used\n  fix: if the "
               "file holds several runs, import each on its own");
    return false;
}

static void read_event(Report *report, const GMatchInfo *match)
{
    g_autofree char *event = field(match, "event");
    g_autofree char *value = field(match, "value");
    g_autofree char *unit = field(match, "unit");
    g_autofree char *counted = field(match, "counted");
    g_autofree char *cpus = field(match, "cpus");
    RlReading reading = {g_intern_string(event), read_count(value), g_intern_string(unit)};
    double percent = read_fraction(counted);

    if (!is_new(report, match, event))
        return;
    /* The program slept through this interval, or never ran on this kind of core. */
    if (strcmp(value, "<not counted>") == 0 &&
        ((!isnan(report->interval_end) && !(percent < 100)) ||
         g_str_has_prefix(event, "cpu_atom/")))
        return;

    if (g_str_has_prefix(event, "duration_time")) {
        report->duration = fmax(report->duration, reading.value * 1e-9);
    } else if (g_str_has_prefix(event, "task-clock")) {
        report->task = fmax(0, report->task) + reading.value * (*unit == 'm' ? 1e-3 : 1e-9);
        report->cpus = isnan(report->cpus) ? read_fraction(cpus) : INFINITY;
    } else {
        g_array_append_val(report->readings, reading);
        if (!isnan(reading.value))
            report->least_counted_percent = fmin(report->least_counted_percent, percent);
    }
}

static RlSeconds wall_time(const Report *report)
{
    const double last_digit = 0.0005;
    double seconds = fmax(report->elapsed, report->interval_end);

    if (!isnan(seconds) || !isnan(report->duration))
        return rl_imported_seconds(isnan(seconds) ? report->duration : seconds);
    if (!(report->cpus >= 0.1 && isfinite(report->cpus) && report->task > 0))
        return (RlSeconds){.note = "perf stat -x prints no time unless it counts duration_time"};
    seconds = report->task / report->cpus;
    return (RlSeconds){RL_ORIGIN_ESTIMATED, seconds, seconds * last_digit / report->cpus,
                       "the task clock over the CPUs utilized"};
}

static bool finish_report(Report *report, const char **obstacle, GError **error)
{
    g_autoptr(RlScope) scope = rl_scope_new(
        RL_SCOPE_PROGRAM, report->command ? report->command : report->source->file_name);
    double working = report->user + report->system;

    if (!rl_readings_evaluate(report->book, (const RlReading *)report->readings->data,
                              report->readings->len, scope)) {
        *obstacle = report->readings->len ? scope->flops.note : *obstacle;
        return true;
    }
    scope->seconds = wall_time(report);
    scope->thread_seconds = rl_imported_seconds(isnan(working) ? report->task : working);
    scope->system_seconds = rl_imported_seconds(report->system);
    rl_scope_derive_threads(scope);
    if (report->least_counted_percent < 100)
        rl_run_say(report->source->run->warnings,
                   "perf multiplexed its events: some counted for %.0f%% of the time, and it "
                   "scaled them up\n  fix: count fewer events at once",
                   report->least_counted_percent);
    return rl_source_add(report->source, g_steal_pointer(&scope), error);
}

static bool read_time(Report *report, const char *line)
{
    double *time = strstr(line, " seconds time elapsed") ? &report->elapsed
                   : strstr(line, " seconds user")       ? &report->user
                   : strstr(line, " seconds sys")        ? &report->system
                                                         : NULL;

    if (time && isnan(*time))
        *time = read_fraction(line);
    return time != NULL;
}

static char *read_command(const char *header)
{
    const char *start = strchr(header, '\''), *end = strrchr(header, '\'');

    return start != end ? g_strndup(start + 1, end - start - 1) : NULL;
}

static bool read_reports(Report *report, GError **error)
{
    g_autoptr(GRegex) pattern = find_line_pattern(report->source->text);
    g_auto(RlLines) lines = {.next = report->source->text};
    bool has_headers = strstr(report->source->text, HEADER), inside = !has_headers;
    const char *obstacle = "it holds no counts";

    while (rl_lines_next(&lines)) {
        g_autoptr(GMatchInfo) match = NULL;
        bool is_header = g_str_has_prefix(lines.line, HEADER);

        if (is_header || g_str_has_prefix(lines.line, "# started on ")) {
            if (!finish_report(report, &obstacle, error))
                return false;
            start_report(report);
            report->command = is_header ? read_command(lines.line) : NULL;
            inside = is_header || !has_headers;
        } else if (read_time(report, lines.line)) {
            inside = false;
        } else if (inside && g_regex_match(pattern, lines.line, 0, &match)) {
            read_event(report, match);
        }
    }
    return finish_report(report, &obstacle, error) &&
           (report->source->run->regions->len > 0 ||
            rl_fail(error, RL_ERROR_INPUT,
                    "perf counted neither FLOPs nor memory traffic (%s)\n  fix: give perf stat "
                    "events such as fp_arith_inst_retired.scalar_double, or let 'roofline run' "
                    "count them",
                    obstacle));
}

static bool read_perf(RlSource *source, GError **error)
{
    g_autoptr(RlRecipeBook) book = rl_recipe_book_load(error);
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(RlReading));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Report report = {source, book, NULL, readings, seen};

    start_report(&report);
    bool read = book && read_reports(&report, error);
    g_free(report.command);
    return read;
}

const RlImporter rl_importer_perf = {"the output of perf stat", recognises, read_perf};

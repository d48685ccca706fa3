#include "cli/chart_options.h"

#include <string.h>

#include "cli/machine_choice.h"

enum { MOST_THREADS = 1 << 24, MOST_SCOPES = 1000 };

static bool fail_choice(const char *option, const char *word, const char *const *names, int count,
                        GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (int i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", names[i]);
    return rl_fail(error, RL_ERROR_USAGE, "--%s does not know '%s'\n  fix: use %s", option, word,
                   list->str);
}

/* In any letter case, and in the plural too. Returns -1 on failure. */
static int parse_choice(const char *option, const char *word, const char *const *names, int count,
                        GError **error)
{
    for (int i = 0; i < count; i++) {
        g_autofree char *plural = g_strconcat(names[i], "s", NULL);

        if (g_ascii_strcasecmp(word, names[i]) == 0 || g_ascii_strcasecmp(word, plural) == 0)
            return i;
    }
    fail_choice(option, word, names, count, error);
    return -1;
}

static bool parse_list(const char *option, const char *text, const char *const *names, int count,
                       unsigned *bits, GError **error)
{
    if (!text)
        return true;
    if (!*text)
        return fail_choice(option, text, names, count, error);

    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word; word++) {
        int index = parse_choice(option, g_strstrip(*word), names, count, error);

        if (index < 0)
            return false;
        *bits |= 1U << index;
    }
    return true;
}

static bool parse_count(const char *option, const char *text, int most, guint64 *count,
                        GError **error)
{
    return !text || g_ascii_string_to_unsigned(text, 10, 1, most, count, NULL) ||
           rl_fail(error, RL_ERROR_USAGE,
                   "--%s cannot be '%s'\n  fix: give a whole number from 1 to %d", option, text,
                   most);
}

static double pixels_per(const char *unit)
{
    static const struct {
        const char *name;
        double pixels;
    } units[] = {{"pt", 96 / 72.0}, {"in", 96}, {"cm", 96 / 2.54}, {"mm", 96 / 25.4}};

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i].name) == 0)
            return units[i].pixels;
    return 1;
}

static bool parse_size(const char *text, RlChartOptions *options, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^ *([0-9]*\\.?[0-9]+) *(px|pt|in|cm|mm|) *x *([0-9]*\\.?[0-9]+) *(px|pt|in|cm|mm|) *$",
        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(form, text, 0);

    if (g_strv_length(parts) < 5)
        return rl_fail(
            error, RL_ERROR_USAGE,
            "--size cannot be '%s'\n  fix: write it like 800x540 (pixels), 3.5x2.8in, 17x11cm, "
            "170x110mm or 480x320pt",
            text);

    const char *width_unit = *parts[2] ? parts[2] : parts[4];
    options->width = g_ascii_strtod(parts[1], NULL) * pixels_per(width_unit);
    options->height = g_ascii_strtod(parts[3], NULL) * pixels_per(parts[4]);
    if (options->width >= RL_CHART_MIN_WIDTH && options->height >= RL_CHART_MIN_HEIGHT &&
        fmax(options->width, options->height) <= RL_CHART_MAX_SIDE)
        return true;
    return rl_fail(error, RL_ERROR_USAGE,
                   "--size %s is %.0fx%.0f pixels, at 96 to the inch\n  fix: choose a size from "
                   "%dx%d to %dx%d",
                   text, options->width, options->height, RL_CHART_MIN_WIDTH, RL_CHART_MIN_HEIGHT,
                   RL_CHART_MAX_SIDE, RL_CHART_MAX_SIDE);
}

bool rl_chart_options_parse(const RlChartWords *words, RlChartOptions *options, GError **error)
{
    static const char *const ceiling_names[] = {
        [RL_CEILINGS_USUAL] = "usual", [RL_CEILINGS_NONE] = "none", [RL_CEILINGS_ALL] = "all"};
    int ceilings = words->ceilings ? parse_choice("ceilings", words->ceilings, ceiling_names,
                                                  G_N_ELEMENTS(ceiling_names), error)
                                   : RL_CEILINGS_USUAL;
    guint64 threads = 0, top = 0;

    if (ceilings < 0 || !parse_count("threads", words->threads, MOST_THREADS, &threads, error) ||
        !parse_count("top", words->top, MOST_SCOPES, &top, error))
        return false;
    *options = (RlChartOptions){
        .title = words->title,
        .dark = words->dark,
        .threads = (int)threads,
        .ceilings = ceilings,
        .selection = {.patterns = words->scopes, .top = (guint)top, .inclusive = words->inclusive}};
    return (!words->size || parse_size(words->size, options, error)) &&
           parse_list("precision", words->precisions, rl_precision_names, RL_FP80,
                      &options->precisions, error) &&
           parse_list("levels", words->levels, rl_level_names, RL_LEVEL_COUNT, &options->levels,
                      error) &&
           parse_list("kind", words->kinds, rl_scope_kind_names, RL_SCOPE_LOOP + 1,
                      &options->selection.kinds, error);
}

bool rl_chart_options_apply_machine(const RlChartWords *words, RlRun *run, GError **error)
{
    if (!words->machine)
        return true;

    RlMachine *machine = rl_cli_machine(words->machine, error);
    if (!machine)
        return false;
    rl_machine_free(run->machine);
    run->machine = machine;
    return true;
}

static bool selects_any(const RlSelection *selection, const GPtrArray *runs)
{
    bool any = runs->len == 0;

    for (guint i = 0; i < runs->len && !any; i++) {
        g_autoptr(GPtrArray) scopes = rl_selection_apply(selection, runs->pdata[i], NULL);

        any = scopes->len > 0;
    }
    return any;
}

bool rl_chart_options_check_selection(const RlChartOptions *options, const GPtrArray *runs,
                                      GError **error)
{
    static const char fix[] = "'roofline report -o all.csv' lists every scope";
    RlSelection one = {.kinds = options->selection.kinds};

    if (one.kinds && !selects_any(&one, runs))
        return rl_fail(error, RL_ERROR_USAGE, "the result has no scope of that kind\n  fix: %s",
                       fix);
    for (char **pattern = options->selection.patterns; pattern && *pattern; pattern++) {
        char *alone[] = {*pattern, NULL};

        one.patterns = alone;
        if (!selects_any(&one, runs))
            return rl_fail(error, RL_ERROR_USAGE,
                           "no scope is called '%s'\n  fix: try --scope '*%s*'; %s", *pattern,
                           *pattern, fix);
    }
    return true;
}

#include "measure/counters/recipe.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
    bool is_number, encodes;
} event_fields[] = {
    {"libpfm", offsetof(RlEventSpec, libpfm), false, true},
    {"papi", offsetof(RlEventSpec, papi), false, true},
    {"raw", offsetof(RlEventSpec, raw), true, true},
    {"config1", offsetof(RlEventSpec, config1), true, false},
    {"sysfs", offsetof(RlEventSpec, sysfs), false, true},
    {"terms", offsetof(RlEventSpec, terms), false, true},
    {"breakpoint", offsetof(RlEventSpec, breakpoint), true, true},
    {"pmu", offsetof(RlEventSpec, pmu), false, false},
    {"period", offsetof(RlEventSpec, period), true, false},
    {"alias", offsetof(RlEventSpec, alias), false, false},
};

static bool parse_number(const char *text, guint64 *number, GError **error)
{
    bool hexadecimal = g_ascii_strncasecmp(text, "0x", 2) == 0;

    /* "01c7" and "0151" are how manuals write hexadecimal codes, so neither may pass as decimal. */
    if ((hexadecimal || text[0] != '0' || !text[1]) &&
        g_ascii_string_to_unsigned(text + (hexadecimal ? 2 : 0), hexadecimal ? 16 : 10, 0,
                                   G_MAXUINT64, number, NULL))
        return true;
    return rl_fail(error, RL_ERROR_INPUT, "'%s' is not a number such as 0x01c7 or 455", text);
}

uint64_t rl_recipe_number(const char *text)
{
    guint64 number = 0;

    if (text)
        parse_number(text, &number, NULL);
    return number;
}

static GRegex *compile_pattern(const char *pattern, GError **error)
{
    g_autofree char *anchored = g_strdup_printf("^(?:%s)$", pattern);

    return g_regex_new(anchored, G_REGEX_CASELESS | G_REGEX_RAW, 0, error);
}

bool rl_recipe_pattern_matches(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = compile_pattern(pattern, NULL);

    return regex && g_regex_match(regex, text, 0, NULL);
}

static bool check_pattern(const char *pattern, GError **error)
{
    g_autoptr(GRegex) regex = compile_pattern(pattern, error);

    return regex != NULL;
}

static bool parse_event(const char *text, RlEventSpec *event, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \t", -1);
    bool encoded = false;
    guint64 number;

    for (char **word = words; *word; word++) {
        char *value = strchr(*word, '=');
        size_t field = 0;

        if (!**word)
            continue;
        if (!value || !value[1])
            return rl_fail(error, RL_ERROR_INPUT, "'%s' is not of the form FIELD=VALUE", *word);
        *value++ = '\0';
        while (strcmp(event_fields[field].name, *word) != 0)
            if (++field == G_N_ELEMENTS(event_fields))
                return rl_fail(error, RL_ERROR_INPUT, "an event has no field '%s'", *word);
        if (event_fields[field].is_number && !parse_number(value, &number, error))
            return false;
        if (strcmp(*word, "pmu") == 0 && !check_pattern(value, error))
            return false;
        G_STRUCT_MEMBER(const char *, event, event_fields[field].offset) = g_intern_string(value);
        encoded |= event_fields[field].encodes;
    }
    if (!encoded)
        return rl_fail(error, RL_ERROR_INPUT,
                       "an event needs one of libpfm=, raw=, papi=, sysfs=, terms= or breakpoint=");
    if ((event->sysfs || event->terms) && !event->pmu)
        return rl_fail(error, RL_ERROR_INPUT, "sysfs= and terms= need a pmu");
    return true;
}

typedef struct {
    RlRecipe *recipe;
    const GArray *settings;
} Builder;

static const char *after(const char *key, const char *prefix)
{
    return g_str_has_prefix(key, prefix) ? key + strlen(prefix) : NULL;
}

static const char *find_value(const GArray *settings, const char *prefix, const char *name)
{
    for (guint i = 0; i < settings->len; i++)
        if (g_strcmp0(after(g_array_index(settings, RlSetting, i).key, prefix), name) == 0)
            return g_array_index(settings, RlSetting, i).value;
    return NULL;
}

static bool look_up_name(const char *name, RlTerm *term, void *data)
{
    const Builder *builder = data;
    const GArray *events = builder->recipe->events;

    for (guint i = 0; i < events->len; i++) {
        if (strcmp(g_array_index(events, RlEventSpec, i).name, name) == 0) {
            *term = (RlTerm){.event = (int)i, .weight = 1};
            return true;
        }
    }
    const char *constant = find_value(builder->settings, "define.", name);
    *term = (RlTerm){RL_NO_EVENT, constant ? (double)rl_recipe_number(constant) : 1, !constant};
    return constant || strcmp(name, "vl") == 0;
}

static bool overlap(const RlFormula *a, const RlFormula *b)
{
    if (a->quantity != b->quantity)
        return false;
    if (!rl_quantities[a->quantity].is_flops)
        return a->side & b->side;
    /* A wildcard width includes 128 bits, and so does any other wildcard. */
    return rl_formula_covers(a, b->precision, b->width_bits < 0 ? 128 : b->width_bits) ||
           rl_formula_covers(b, a->precision, a->width_bits < 0 ? 128 : a->width_bits);
}

static bool add_formula(Builder *builder, const RlSetting *setting, GError **error)
{
    GArray *formulas = builder->recipe->formulas;
    RlFormula formula = {0};

    if (!rl_formula_parse_key(setting->key, builder->recipe->kind == RL_RECIPE_MEMORY, &formula))
        return rl_fail(error, RL_ERROR_INPUT, "this kind of section has no such key");
    for (guint i = 0; i < formulas->len; i++)
        if (overlap(&g_array_index(formulas, RlFormula, i), &formula))
            return rl_fail(error, RL_ERROR_INPUT, "'%s' already counts some of this",
                           g_array_index(formulas, RlFormula, i).name);
    formula.terms = rl_terms_parse(setting->value, look_up_name, builder, error);
    if (formula.terms)
        g_array_append_val(formulas, formula);
    return formula.terms != NULL;
}

static bool is_formula(const char *key)
{
    return !after(key, "event.") && !after(key, "define.") &&
           !g_strv_contains((const char *[]){"title", "cpus", "libpfm", "pmu", NULL}, key);
}

static bool add_definition(Builder *builder, const RlSetting *setting, GError **error)
{
    guint64 number;

    if (after(setting->key, "event.")) {
        RlEventSpec event = {.name = after(setting->key, "event."),
                             .pmu = find_value(builder->settings, "", "pmu")};

        if (!parse_event(setting->value, &event, error))
            return false;
        g_array_append_val(builder->recipe->events, event);
    }
    if (after(setting->key, "define."))
        return parse_number(setting->value, &number, error);
    if (g_strv_contains((const char *[]){"cpus", "pmu", NULL}, setting->key))
        return check_pattern(setting->value, error);
    return true;
}

RlRecipe *rl_recipe_new(RlRecipeKind kind, const char *name, const GArray *settings, GError **error)
{
    g_autoptr(RlRecipe) recipe = g_new(RlRecipe, 1);
    const char *title = find_value(settings, "", "title");
    Builder builder = {recipe, settings};

    *recipe = (RlRecipe){.kind = kind,
                         .name = name,
                         .title = title ? title : name,
                         .cpus = find_value(settings, "", "cpus"),
                         .libpfm_tables = find_value(settings, "", "libpfm"),
                         .events = g_array_new(FALSE, FALSE, sizeof(RlEventSpec)),
                         .formulas = rl_formulas_new()};

    /* Formulas come second, since they may name an event that stands below them. */
    for (int formulas = 0; formulas <= 1; formulas++) {
        for (guint i = 0; i < settings->len; i++) {
            const RlSetting *setting = &g_array_index(settings, RlSetting, i);

            if (is_formula(setting->key) == formulas &&
                !(formulas ? add_formula : add_definition)(&builder, setting, error)) {
                g_prefix_error(error, "%s, '%s': ", setting->place, setting->key);
                return NULL;
            }
        }
    }
    return g_steal_pointer(&recipe);
}

void rl_recipe_free(RlRecipe *recipe)
{
    g_array_unref(recipe->events);
    g_array_unref(recipe->formulas);
    g_free(recipe);
}

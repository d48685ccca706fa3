#include "measure/counters/readings.h"

#include <math.h>
#include <string.h>

#include "measure/counters/figures.h"
#include "measure/counters/obstacle.h"
#include "measure/counters/recipe.h"

#define MIB (1024.0 * 1024.0)

/* perf multiplies a memory controller's lines by the scale in sysfs, which makes them MiB. */
typedef struct {
    double count, bytes;
    bool seen;
} Reading;

/* Tools differ in letter case, in separators, and in the PMU and modifiers around a name. */
static char *plain_name(const char *name)
{
    const char *slash = strchr(name, '/'), *table_end = strstr(name, "::");
    const char *start = slash ? slash + 1 : table_end ? table_end + 2 : name;
    char *plain = g_ascii_strdown(start, (gssize)strcspn(start, "/ "));
    char *colon = strrchr(plain, ':');

    if (colon && !colon[1 + strspn(colon + 1, "ukhpg")])
        *colon = '\0';
    return g_strdelimit(plain, ".:-", '_');
}

/* The first of the event's names that was read. Adding up two of them would count it twice. */
static Reading find_reading(GHashTable *readings, const RlEventSpec *event)
{
    g_autofree char *all =
        g_strjoin(",", event->libpfm ? event->libpfm : "", event->papi ? event->papi : "",
                  event->sysfs ? event->sysfs : "", event->alias, NULL);
    g_auto(GStrv) names = g_strsplit(all, ",", -1);

    for (char **name = names; *name; name++) {
        g_autofree char *plain = **name ? plain_name(*name) : NULL;
        const Reading *reading = plain ? g_hash_table_lookup(readings, plain) : NULL;

        if (reading)
            return *reading;
    }
    return (Reading){0};
}

/* A recipe's formulas of one quantity, as far as the readings serve them. */
typedef struct {
    GArray *formulas, *values;
    int terms_read, terms_missing;
    const char *first_missing;
} Match;

static void clear_match(Match *match)
{
    g_clear_pointer(&match->formulas, g_array_unref);
    g_clear_pointer(&match->values, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Match, clear_match)

static void match_formula(Match *match, const RlRecipe *recipe, const RlFormula *formula,
                          GHashTable *readings)
{
    const char *why_not = NULL;
    long double sum = 0;
    int read = 0;

    for (guint i = 0; i < formula->terms->len; i++) {
        RlTerm term = g_array_index(formula->terms, RlTerm, i);
        const RlEventSpec *event = &g_array_index(recipe->events, RlEventSpec, term.event);
        const char *name = event->libpfm ? event->libpfm : event->sysfs ? event->sysfs : NULL;
        Reading reading = find_reading(readings, event);

        if (!name)
            name = event->alias ? rl_interned("%.*s", (int)strcspn(event->alias, ","), event->alias)
                                : event->name;
        if (!reading.seen) {
            if (match->terms_missing++ == 0)
                match->first_missing = name;
            if (term.weight < 0)
                why_not = rl_interned("%s was not read", name);
            continue;
        }
        read++;
        if (!(reading.count >= 0 && reading.bytes >= 0))
            why_not = rl_interned("%s was not counted", name);
        else if (term.per_vector && reading.count > 0)
            why_not = "the readings do not give the SVE vector length";
        sum += (long double)reading.count * term.weight + copysign(reading.bytes, term.weight);
    }
    if (read == 0)
        return;
    RlCount value =
        why_not ? (RlCount){.note = why_not} : rl_figures_count(RL_ORIGIN_IMPORTED, sum, 0, NULL);
    match->terms_read += read;
    g_array_append_vals(match->formulas, formula, 1);
    g_array_append_val(match->values, value);
}

static Match best_match(const RlRecipeBook *book, RlQuantity quantity, GHashTable *readings)
{
    Match best = {0};

    for (guint r = 0; r < book->recipes->len; r++) {
        const RlRecipe *recipe = book->recipes->pdata[r];
        Match match = {.formulas = g_array_new(FALSE, FALSE, sizeof(RlFormula)),
                       .values = g_array_new(FALSE, FALSE, sizeof(RlCount))};

        for (guint i = 0; i < recipe->formulas->len; i++)
            if (g_array_index(recipe->formulas, RlFormula, i).quantity == quantity)
                match_formula(&match, recipe, &g_array_index(recipe->formulas, RlFormula, i),
                              readings);
        bool better = match.terms_read != best.terms_read
                          ? match.terms_read > best.terms_read
                          : match.terms_missing < best.terms_missing;
        clear_match(better ? &best : &match);
        if (better)
            best = match;
    }
    return best;
}

/* Leaves a figure that an earlier quantity gave. */
static void evaluate(const RlRecipeBook *book, RlQuantity quantity, GHashTable *readings,
                     RlScope *scope)
{
    const RlQuantityFacts *facts = &rl_quantities[quantity];
    RlCount *figure = facts->is_flops ? &scope->flops : &scope->bytes[facts->level];

    if (RL_KNOWN(*figure))
        return;
    g_auto(Match) match = best_match(book, quantity, readings);
    if (match.terms_read == 0) {
        if (!figure->note)
            figure->note = "no event that counts this was read";
        return;
    }
    if (facts->is_flops)
        rl_figures_set_flops(match.formulas, (RlCount *)match.values->data, scope);
    else
        rl_figures_set_bytes(match.formulas, (RlCount *)match.values->data, quantity, scope);
    if (RL_KNOWN(*figure) && match.terms_missing == 1)
        figure->note = rl_interned("a lower bound: %s was not read", match.first_missing);
    else if (RL_KNOWN(*figure) && match.terms_missing)
        figure->note = rl_interned("a lower bound: %s and %d more events were not read",
                                   match.first_missing, match.terms_missing - 1);
}

bool rl_readings_evaluate(const RlRecipeBook *book, const RlReading *readings, size_t count,
                          RlScope *scope)
{
    static const RlQuantity by_preference[] = {RL_QUANTITY_SPLIT_FLOPS, RL_QUANTITY_FLOPS,
                                               RL_QUANTITY_UNCORE,      RL_QUANTITY_DRAM,
                                               RL_QUANTITY_L3,          RL_QUANTITY_L2};
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = plain_name(readings[i].name);
        Reading *sum = g_hash_table_lookup(sums, name);

        if (!sum) {
            sum = g_new0(Reading, 1);
            g_hash_table_insert(sums, g_steal_pointer(&name), sum);
        }
        sum->seen = true;
        if (g_strcmp0(readings[i].unit, "MiB") == 0)
            sum->bytes += readings[i].value * MIB;
        else
            sum->count += readings[i].value;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(by_preference); i++)
        evaluate(book, by_preference[i], sums, scope);
    return RL_KNOWN(scope->flops) || RL_KNOWN(scope->bytes[RL_L2]) ||
           RL_KNOWN(scope->bytes[RL_L3]) || RL_KNOWN(scope->bytes[RL_DRAM]);
}

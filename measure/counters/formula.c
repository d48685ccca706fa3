#include "measure/counters/formula.h"

#include <math.h>
#include <string.h>

enum { DEEPEST_BRACKETS = 16 };

const RlQuantityFacts rl_quantities[RL_QUANTITY_COUNT] = {
    [RL_QUANTITY_SPLIT_FLOPS] = {"flops-by-precision", "FLOPs by precision", true, 0, 0.02},
    [RL_QUANTITY_FLOPS] = {"flops", "FLOPs", true, 0, 0.02},
    [RL_QUANTITY_L2] = {"l2", "L2 bytes", false, RL_L2, 0.10},
    [RL_QUANTITY_L3] = {"l3", "L3 bytes", false, RL_L3, 0.10},
    [RL_QUANTITY_DRAM] = {"dram", "DRAM bytes (core)", false, RL_DRAM, 0.10},
    [RL_QUANTITY_UNCORE] = {"dram-uncore", "DRAM bytes (uncore)", false, RL_DRAM, 0.10},
};

static void clear_formula(void *formula)
{
    g_array_unref(((RlFormula *)formula)->terms);
}

GArray *rl_formulas_new(void)
{
    GArray *formulas = g_array_new(FALSE, FALSE, sizeof(RlFormula));

    g_array_set_clear_func(formulas, clear_formula);
    return formulas;
}

static bool parse_flops_key(const char *precision, const char *width, RlFormula *formula)
{
    guint64 bits = 0;

    formula->quantity = precision ? RL_QUANTITY_SPLIT_FLOPS : RL_QUANTITY_FLOPS;
    if (!precision)
        return true;
    while (strcmp(rl_precision_names[formula->precision], precision) != 0)
        if (++formula->precision == RL_PRECISION_COUNT)
            return false;
    if (!width)
        return true;
    if (strcmp(width, "packed") == 0) {
        formula->width_bits = RL_FORMULA_PACKED;
        return true;
    }
    bool valid = strcmp(width, "scalar") == 0 ||
                 g_ascii_string_to_unsigned(width, 10, 64, 2048, &bits, NULL);
    formula->width_bits = (int)bits;
    return valid;
}

static bool parse_bytes_key(const char *level, const char *side, RlFormula *formula)
{
    formula->quantity = RL_QUANTITY_L2;
    while (g_strcmp0(rl_quantities[formula->quantity].name, level) != 0)
        if (++formula->quantity > RL_QUANTITY_DRAM)
            return false;
    if (g_strcmp0(side, "read") == 0)
        formula->side = RL_SIDE_READ;
    if (g_strcmp0(side, "written") == 0)
        formula->side = RL_SIDE_WRITTEN;
    return !side || formula->side != RL_SIDE_BOTH;
}

bool rl_formula_parse_key(const char *key, bool at_memory_controller, RlFormula *formula)
{
    g_auto(GStrv) words = g_strsplit(key, ".", 3);

    if (!words[0])
        return false;
    const char *third = words[1] ? words[2] : NULL;
    *formula = (RlFormula){.name = g_intern_string(key),
                           .width_bits = RL_FORMULA_ANY_WIDTH,
                           .side = RL_SIDE_BOTH,
                           .terms = formula->terms};
    if (strcmp(words[0], "flops") == 0)
        return !at_memory_controller && parse_flops_key(words[1], third, formula);
    if (strcmp(words[0], "bytes") != 0 || !parse_bytes_key(words[1], third, formula))
        return false;
    if (at_memory_controller && formula->quantity == RL_QUANTITY_DRAM)
        formula->quantity = RL_QUANTITY_UNCORE;
    return !at_memory_controller || formula->quantity == RL_QUANTITY_UNCORE;
}

bool rl_formula_covers(const RlFormula *formula, RlPrecision precision, int width_bits)
{
    if (formula->quantity != RL_QUANTITY_SPLIT_FLOPS)
        return formula->quantity == RL_QUANTITY_FLOPS && precision != RL_FP80;
    return formula->precision == precision &&
           (formula->width_bits == width_bits || formula->width_bits == RL_FORMULA_ANY_WIDTH ||
            (formula->width_bits == RL_FORMULA_PACKED && width_bits > 0));
}

GArray *rl_terms_of(RlTerm term)
{
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof(RlTerm)), term);
}

void rl_terms_add(GArray *sum, const GArray *terms, double factor)
{
    for (guint i = 0; i < terms->len; i++) {
        RlTerm term = g_array_index(terms, RlTerm, i);
        RlTerm *same = (RlTerm *)sum->data, *end = sum->len ? same + sum->len : same;

        term.weight *= factor;
        while (same != end && (same->event != term.event || same->per_vector != term.per_vector))
            same++;
        if (same != end)
            same->weight += term.weight;
        else
            g_array_append_val(sum, term);
    }
}

GArray *rl_terms_multiply(const GArray *left, const GArray *right)
{
    g_autoptr(GArray) product = g_array_new(FALSE, FALSE, sizeof(RlTerm));

    for (guint i = 0; i < left->len * right->len; i++) {
        RlTerm a = g_array_index(left, RlTerm, i / right->len);
        RlTerm b = g_array_index(right, RlTerm, i % right->len);

        if ((a.event != RL_NO_EVENT && b.event != RL_NO_EVENT) || (a.per_vector && b.per_vector))
            return NULL;
        g_autoptr(GArray) term =
            rl_terms_of((RlTerm){MAX(a.event, b.event), a.weight, a.per_vector || b.per_vector});
        rl_terms_add(product, term, b.weight);
    }
    return g_steal_pointer(&product);
}

typedef struct {
    const char *at;
    int depth;
    RlNameLookup lookup;
    void *data;
    GError **error;
} Parser;

static bool take(Parser *parser, char wanted)
{
    parser->at += strspn(parser->at, " \t");
    if (*parser->at != wanted)
        return false;
    parser->at += wanted != '\0';
    return true;
}

static GArray *expected(Parser *parser, const char *what)
{
    if (*parser->at)
        rl_fail(parser->error, RL_ERROR_INPUT, "expected %s at '%s'", what, parser->at);
    else
        rl_fail(parser->error, RL_ERROR_INPUT, "expected %s at the end", what);
    return NULL;
}

static GArray *parse_sum(Parser *parser);

static GArray *parse_factor(Parser *parser)
{
    RlTerm term = {.event = RL_NO_EVENT};

    if (take(parser, '(')) {
        if (++parser->depth > DEEPEST_BRACKETS)
            return expected(parser, "fewer brackets");
        g_autoptr(GArray) sum = parse_sum(parser);
        parser->depth--;
        return !sum || take(parser, ')') ? g_steal_pointer(&sum) : expected(parser, "')'");
    }
    if (g_ascii_isdigit(*parser->at)) {
        term.weight = g_ascii_strtod(parser->at, (char **)&parser->at);
        return rl_terms_of(term);
    }
    size_t length = strspn(parser->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    g_autofree char *name = g_strndup(parser->at, length);
    if (!length)
        return expected(parser, "a number, a name or '('");
    parser->at += length;
    if (parser->lookup(name, &term, parser->data))
        return rl_terms_of(term);
    rl_fail(parser->error, RL_ERROR_INPUT, "there is no 'event.%s' or 'define.%s'", name, name);
    return NULL;
}

static GArray *parse_product(Parser *parser)
{
    GArray *product = parse_factor(parser);

    while (product && take(parser, '*')) {
        g_autoptr(GArray) left = product;
        g_autoptr(GArray) right = parse_factor(parser);

        product = right ? rl_terms_multiply(left, right) : NULL;
        if (right && !product)
            rl_fail(parser->error, RL_ERROR_INPUT, "events can be multiplied only by constants");
    }
    return product;
}

static GArray *parse_sum(Parser *parser)
{
    g_autoptr(GArray) sum = g_array_new(FALSE, FALSE, sizeof(RlTerm));

    for (int sign = 1; sign; sign = take(parser, '+') ? 1 : take(parser, '-') ? -1 : 0) {
        g_autoptr(GArray) product = parse_product(parser);

        if (!product)
            return NULL;
        rl_terms_add(sum, product, sign);
    }
    return g_steal_pointer(&sum);
}

GArray *rl_terms_parse(const char *text, RlNameLookup lookup, void *data, GError **error)
{
    Parser parser = {.at = text, .lookup = lookup, .data = data, .error = error};
    g_autoptr(GArray) terms = parse_sum(&parser);

    if (!terms)
        return NULL;
    if (!take(&parser, '\0'))
        return expected(&parser, "'+', '-' or '*'");
    for (guint i = 0; i < terms->len; i++) {
        RlTerm term = g_array_index(terms, RlTerm, i);

        if (term.event == RL_NO_EVENT || !isfinite(term.weight)) {
            rl_fail(error, RL_ERROR_INPUT, "each term needs an event and a finite weight");
            return NULL;
        }
    }
    return g_steal_pointer(&terms);
}

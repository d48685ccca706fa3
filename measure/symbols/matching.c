#include "measure/symbols/matching.h"

#include "measure/symbols/module_parts.h"

/* "double ns::f<int>(int) const" becomes "ns::f<int>". */
static char *without_signature(char *name)
{
    char *end = strrchr(name, ')'), *start = name;
    int depth = 0;

    for (; end && end > name && (depth += (*end == ')') - (*end == '(')); end--)
        ;
    if (!end)
        return name;
    *end = '\0';
    for (char *at = name; *at && !g_str_has_prefix(at, "operator"); at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        start = *at == ' ' && depth == 0 ? at + 1 : start;
    }
    return start;
}

/* Drops template arguments, ABI tags and the namespace that has no name. */
static char *without_decoration(char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *from = name, *to = name;

    for (int depth = 0; *from && (depth || !g_str_has_prefix(from, "operator")); from++) {
        if (g_str_has_prefix(from, anonymous))
            from += strlen(anonymous) - 1;
        else if (*from == '<' || *from == '[')
            depth++;
        else if (*from == '>' || *from == ']')
            depth--;
        else if (depth == 0)
            *to++ = *from;
    }
    memmove(to, from, strlen(from) + 1);
    return name;
}

typedef struct {
    GPatternSpec *exact, *lower_case;
} Pattern;

/* gfortran writes "name_" or "__module_MOD_name", in lower case. */
static bool matches_fortran(const Pattern *pattern, const char *symbol)
{
    const char *mark = g_str_has_prefix(symbol, "__") ? strstr(symbol, "_MOD_") : NULL;

    if (!mark) {
        g_autofree char *name = g_strndup(symbol, MAX(strlen(symbol), 1) - 1);

        return g_str_has_suffix(symbol, "_") &&
               g_pattern_spec_match_string(pattern->lower_case, name);
    }
    const char *name = mark + strlen("_MOD_");
    g_autofree char *qualified =
        g_strdup_printf("%.*s::%s", (int)(mark - symbol) - 2, symbol + 2, name);

    return g_pattern_spec_match_string(pattern->lower_case, name) ||
           g_pattern_spec_match_string(pattern->lower_case, qualified);
}

/* Not at any dot: Go's names have dots of their own. */
static size_t length_without_suffix(const char *symbol)
{
    static const char *const suffixes[] = {
        "constprop", "isra",  "part", "lto_priv", "llvm", "localalias", "specialized",
        "__uniq",    "arch_", "avx",  "sse",      "fma",  "default"};
    const char *at = symbol;

    for (; *at && *at != '@'; at++) {
        if (*at == '.' && g_ascii_isdigit(at[1]))
            return at - symbol;
        for (size_t i = 0; *at == '.' && i < G_N_ELEMENTS(suffixes); i++) {
            if (g_str_has_prefix(at + 1, suffixes[i]))
                return at - symbol;
        }
    }
    return at - symbol;
}

/* Returns the function's name, or NULL. */
static char *name_if_matching(const Pattern *pattern, const char *symbol)
{
    g_autofree char *plain = g_strndup(symbol, length_without_suffix(symbol));
    g_autofree char *readable = rl_symbol_readable(plain);
    g_autofree char *shortened = g_strdup(readable);
    char *bare = without_signature(shortened);

    if (g_pattern_spec_match_string(pattern->exact, plain) ||
        g_pattern_spec_match_string(pattern->exact, readable) ||
        g_pattern_spec_match_string(pattern->exact, bare) ||
        g_pattern_spec_match_string(pattern->exact, without_decoration(bare)) ||
        matches_fortran(pattern, plain))
        return g_steal_pointer(&readable);
    return g_pattern_spec_match_string(pattern->exact, symbol) ? rl_symbol_readable(symbol) : NULL;
}

static void add_match(RlModule *module, const RlSymbol *symbol, const char *name, GArray *matches)
{
    const RlPiece *piece = rl_module_piece(module, symbol->span.start);
    RlMatch *last = matches->len ? &g_array_index(matches, RlMatch, matches->len - 1) : NULL;
    RlMatch match = {symbol->span.start, g_string_chunk_insert_const(module->strings, name),
                     symbol->type == STT_GNU_IFUNC    ? RL_ENTRY_RESOLVER
                     : strstr(symbol->name, ".part.") ? RL_ENTRY_PART
                                                      : RL_ENTRY_WHOLE};

    if (piece->kind != RL_PIECE_BODY || piece->start != match.address ||
        strstr(symbol->name, ".cold"))
        return;
    if (!last || last->address != match.address)
        g_array_append_val(matches, match);
    else if (g_str_equal(name, piece->function->name) || match.kind == RL_ENTRY_RESOLVER)
        *last = match;
}

GArray *rl_module_functions_matching(RlModule *module, const char *text)
{
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(RlMatch));
    g_autofree char *lowered = g_ascii_strdown(text, -1);
    g_autoptr(GPatternSpec) exact = g_pattern_spec_new(text);
    g_autoptr(GPatternSpec) lower_case = g_pattern_spec_new(lowered);
    /* Mangling keeps identifiers whole, so a symbol that lacks the pattern's first cannot match. */
    const char *start = g_str_has_prefix(text, "*::") ? text + strlen("*::") : text;
    g_autofree char *word =
        g_strndup(start, strspn(start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"));
    bool word_is_kept = !strchr(text, ' ') && !strstr("std operator", word);
    const GArray *symbols = module->elf ? rl_module_all_symbols(module) : NULL;

    for (guint i = 0; symbols && i < symbols->len; i++) {
        const RlSymbol *symbol = &g_array_index(symbols, RlSymbol, i);

        if (word_is_kept && !strcasestr(symbol->name, word))
            continue;
        g_autofree char *name = name_if_matching(&(Pattern){exact, lower_case}, symbol->name);
        if (name)
            add_match(module, symbol, name, matches);
    }
    return matches;
}

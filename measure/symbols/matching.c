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

static bool matches(GPatternSpec *pattern, const char *symbol)
{
    g_autofree char *plain = g_strndup(symbol, strcspn(symbol, ".@"));
    g_autofree char *readable = rl_symbol_readable(plain);

    if (g_pattern_spec_match_string(pattern, symbol) ||
        g_pattern_spec_match_string(pattern, readable))
        return true;

    char *bare = without_signature(readable), *in_module = strstr(bare, "_MOD_");
    if (g_pattern_spec_match_string(pattern, in_module ? in_module + strlen("_MOD_") : bare))
        return true;
    if (!g_str_has_suffix(bare, "_") && !g_str_has_suffix(bare, ">"))
        return false;
    bare[g_str_has_suffix(bare, "_") ? strlen(bare) - 1 : strcspn(bare, "<")] = '\0';
    return g_pattern_spec_match_string(pattern, bare);
}

static void add_function(RlModule *module, const RlSymbol *symbol, GPtrArray *functions)
{
    const RlPiece *piece = rl_module_piece(module, symbol->span.start);

    /* A ".part" is the tail of a function that starts elsewhere. */
    if (piece->kind == RL_PIECE_BODY && symbol->type != STT_GNU_IFUNC &&
        !strstr(symbol->name, ".part.") &&
        (!functions->len || functions->pdata[functions->len - 1] != piece->function))
        g_ptr_array_add(functions, (void *)piece->function);
}

GPtrArray *rl_module_functions_matching(RlModule *module, const char *pattern)
{
    GPtrArray *functions = g_ptr_array_new();
    g_autoptr(GPatternSpec) compiled = g_pattern_spec_new(pattern);
    /* Mangling keeps identifiers whole, so a symbol that lacks one of the pattern's cannot match.
     */
    g_autofree char *word =
        g_strndup(pattern, strspn(pattern, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"));
    bool word_is_kept = !strpbrk(pattern, " ") && !g_str_has_prefix("std", word) &&
                        !g_str_has_prefix("operator", word);
    const GArray *symbols = module->elf ? rl_module_all_symbols(module) : NULL;

    for (guint i = 0; symbols && i < symbols->len; i++) {
        const RlSymbol *symbol = &g_array_index(symbols, RlSymbol, i);

        if ((!word_is_kept || strstr(symbol->name, word)) && matches(compiled, symbol->name))
            add_function(module, symbol, functions);
    }
    return functions;
}

/* The symbols that name code, from the fullest table that the module has. */
#include "measure/symbols/module_parts.h"

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

struct RlSymbolTable {
    GArray *all, *best;  /* RlSymbol */
    GHashTable *by_name; /* GSList of those in `all`; NULL until it is needed */
};

static bool names_code(const RlModule *module, const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);

    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return true;
    /* Hand-written assembly often has no types. Its local labels are mostly inside functions. */
    return type == STT_NOTYPE && (GELF_ST_BIND(symbol->st_info) != STB_LOCAL || symbol->st_size) &&
           rl_spans_find(module->code_sections, symbol->st_value, NULL);
}

static bool read_table(const RlModule *module, Elf *elf, GElf_Word type, GArray *symbols)
{
    Elf_Scn *section = rl_elf_section_of_type(elf, type);
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr header;
    GElf_Sym entry;
    int source_file = 0;

    if (!data || !gelf_getshdr(section, &header))
        return false;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        source_file += GELF_ST_TYPE(entry.st_info) == STT_FILE;
        if (!entry.st_name || !names_code(module, &entry))
            continue;
        RlSymbol symbol = {
            .span = {entry.st_value, entry.st_value + entry.st_size},
            .name = elf_strptr(elf, header.sh_link, entry.st_name),
            .binding = GELF_ST_BIND(entry.st_info),
            .type = GELF_ST_TYPE(entry.st_info),
            .source_file = source_file,
        };

        if (symbol.name && symbol.span.end >= symbol.span.start)
            g_array_append_val(symbols, symbol);
    }
    return true;
}

/* Of several names for one function, people know the public one: malloc, not __libc_malloc. */
static bool is_better_alias(const RlSymbol *a, const RlSymbol *b)
{
    long faults[2][5];

    for (int i = 0; i < 2; i++) {
        const RlSymbol *symbol = i ? b : a;

        faults[i][0] = symbol->span.start == symbol->span.end;
        faults[i][1] = symbol->type != STT_GNU_IFUNC;
        faults[i][2] = symbol->binding == STB_LOCAL;
        faults[i][3] = g_str_has_prefix(symbol->name, "_Z") ? 0 : strspn(symbol->name, "_");
        faults[i][4] = strcspn(symbol->name, "@");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(faults[0]); i++)
        if (faults[0][i] != faults[1][i])
            return faults[0][i] < faults[1][i];
    return strcmp(a->name, b->name) < 0;
}

static GArray *choose_best(const GArray *all)
{
    GArray *best = g_array_sized_new(false, false, sizeof(RlSymbol), all->len);

    for (guint i = 0; i < all->len; i++) {
        const RlSymbol *symbol = &g_array_index(all, RlSymbol, i);
        RlSymbol *last = best->len ? &g_array_index(best, RlSymbol, best->len - 1) : NULL;

        if (last && symbol->span.start == last->span.start) {
            uint64_t end = MAX(last->span.end, symbol->span.end);

            if (is_better_alias(symbol, last))
                *last = *symbol;
            last->span.end = end;
        } else if (!last || symbol->span.start >= last->span.end ||
                   symbol->span.end > last->span.end) {
            if (last)
                last->span.end = MIN(last->span.end, symbol->span.start);
            g_array_append_val(best, *symbol);
        } /* Otherwise it is a label inside the last function. */
    }
    return best;
}

GArray *rl_module_symbols(RlModule *module)
{
    if (!module->symbols) {
        GArray *all = g_array_new(false, false, sizeof(RlSymbol));

        if (!read_table(module, module->elf, SHT_SYMTAB, all) &&
            !read_table(module, rl_module_debug_file(module), SHT_SYMTAB, all))
            read_table(module, module->elf, SHT_DYNSYM, all);
        rl_spans_sort(all);
        module->symbols = g_new(RlSymbolTable, 1);
        *module->symbols = (RlSymbolTable){all, choose_best(all)};
    }
    return module->symbols->best;
}

const GArray *rl_module_all_symbols(RlModule *module)
{
    rl_module_symbols(module);
    return module->symbols->all;
}

static GHashTable *index_by_name(GArray *all)
{
    GHashTable *index =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);

    for (guint i = 0; i < all->len; i++) {
        RlSymbol *symbol = &g_array_index(all, RlSymbol, i);
        GSList *namesakes = g_hash_table_lookup(index, symbol->name);

        if (namesakes)
            namesakes->next = g_slist_prepend(namesakes->next, symbol);
        else
            g_hash_table_insert(index, (char *)symbol->name, g_slist_prepend(NULL, symbol));
    }
    return index;
}

const RlSymbol *rl_module_symbol_named(RlModule *module, const char *name, const RlSymbol *user)
{
    RlSymbolTable *table = module->symbols;
    const RlSymbol *found = NULL;

    if (!table->by_name)
        table->by_name = index_by_name(table->all);
    for (GSList *at = g_hash_table_lookup(table->by_name, name); at; at = at->next) {
        const RlSymbol *symbol = at->data;

        if (symbol->binding == STB_LOCAL && symbol->source_file == user->source_file)
            return symbol;
        /* Linkers make hidden symbols local, and list them after every file's own. */
        if (!found || symbol->source_file > found->source_file)
            found = symbol;
    }
    return found;
}

void rl_symbol_table_free(RlSymbolTable *table)
{
    g_clear_pointer(&table->by_name, g_hash_table_unref);
    g_array_unref(table->best);
    g_array_unref(table->all);
    g_free(table);
}

char *rl_symbol_readable(const char *name)
{
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    /* The demangler also reads types, and would turn a function called "f" into "float". */
    char *demangled = g_str_has_prefix(bare, "_Z") ? __cxa_demangle(bare, NULL, NULL, NULL) : NULL;

    return demangled ? demangled : g_steal_pointer(&bare);
}

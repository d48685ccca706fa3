/* Names the linker's stubs (the PLT) after the relocations of the pointers they jump through. */
#include <inttypes.h>

#include "measure/symbols/code_patterns.h"
#include "measure/symbols/module_parts.h"

/* A slot's entry is the name of its symbol, or else the address of the function that picks one. */
typedef struct {
    const char *name;
    uint64_t resolver;
} Slot;

static void read_relocations(RlModule *module, const char *section_name, bool only_named)
{
    Elf_Scn *section = rl_elf_section_named(module->elf, section_name);
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr header, symbols_header = {0};
    GElf_Rela relocation;

    if (!data || !gelf_getshdr(section, &header))
        return;
    Elf_Scn *symbols_section = elf_getscn(module->elf, header.sh_link);
    Elf_Data *symbols = elf_getdata(symbols_section, NULL);
    gelf_getshdr(symbols_section, &symbols_header);

    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        Slot slot = {.resolver = relocation.r_addend};
        GElf_Sym symbol;

        if (GELF_R_SYM(relocation.r_info) &&
            gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
            slot.name = elf_strptr(module->elf, symbols_header.sh_link, symbol.st_name);
        if (slot.name || !only_named)
            g_hash_table_insert(module->stub_slots, GSIZE_TO_POINTER(relocation.r_offset),
                                g_memdup2(&slot, sizeof slot));
    }
}

static const Slot *find_slot(RlModule *module, uint64_t address)
{
    if (!module->stub_slots) {
        module->stub_slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        read_relocations(module, ".rela.plt", false);
        read_relocations(module, ".rela.dyn", true);
    }
    return g_hash_table_lookup(module->stub_slots, GSIZE_TO_POINTER(address));
}

char *rl_module_stub(RlModule *module, const RlCodeSection *section, uint64_t address,
                     RlSpan *bounds)
{
    size_t available;
    const uint8_t *table = rl_module_bytes(module, section->span.start, &available);

    if (available < section->span.end - section->span.start)
        return NULL;
    uint64_t bytes = section->entry_bytes ?: rl_code_stub_bytes(table, available);
    bounds->start = address - (address - section->span.start) % bytes;
    bounds->end = bounds->start + MIN(bytes, bounds->end - bounds->start);

    const Slot *slot =
        find_slot(module, rl_code_stub_slot(table + (bounds->start - section->span.start),
                                            bounds->end - bounds->start, bounds->start));
    if (!slot)
        return NULL;
    if (slot->name)
        return rl_symbol_readable(slot->name);
    const RlSymbol *resolver = rl_spans_before(rl_module_symbols(module), slot->resolver);
    if (resolver && resolver->span.start == slot->resolver)
        return rl_symbol_readable(resolver->name);
    return g_strdup_printf("%s+0x%" PRIx64, module->short_name, slot->resolver);
}

/* Names the linker's stubs (the PLT) after the relocations of the pointers they jump through. */
#include <inttypes.h>

#include "measure/symbols/code_patterns.h"
#include "measure/symbols/module_parts.h"

/* A pointer that the loader fills in: with a symbol's address, or else with a resolver's answer. */
typedef struct {
    RlSpan span;
    uint32_t symbol_section, symbol;
    uint64_t resolver;
} Slot;

static void read_relocations(RlModule *module, const char *section_name, bool only_named)
{
    Elf_Scn *section = rl_elf_section_named(module->elf, section_name);
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr header;
    GElf_Rela entry;

    if (!data || !gelf_getshdr(section, &header))
        return;
    for (int i = 0; gelf_getrela(data, i, &entry); i++) {
        Slot slot = {{entry.r_offset, entry.r_offset + 1},
                     header.sh_link,
                     GELF_R_SYM(entry.r_info),
                     entry.r_addend};

        if (slot.symbol || !only_named)
            g_array_append_val(module->stub_slots, slot);
    }
}

static const Slot *find_slot(RlModule *module, uint64_t address)
{
    if (!module->stub_slots) {
        module->stub_slots = g_array_new(false, false, sizeof(Slot));
        read_relocations(module, ".rela.dyn", true);
        read_relocations(module, ".rela.plt", false);
        rl_spans_sort(module->stub_slots);
    }
    return rl_spans_find(module->stub_slots, address, NULL);
}

static char *symbol_name(Elf *elf, const Slot *slot)
{
    Elf_Scn *section = elf_getscn(elf, slot->symbol_section);
    GElf_Shdr header;
    GElf_Sym symbol;

    if (!gelf_getshdr(section, &header) ||
        !gelf_getsym(elf_getdata(section, NULL), slot->symbol, &symbol))
        return NULL;
    const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
    return name ? rl_symbol_readable(name) : NULL;
}

char *rl_module_stub(RlModule *module, const RlCodeSection *section, uint64_t address,
                     RlSpan *bounds)
{
    size_t available;
    const uint8_t *table = rl_module_bytes(module, section->span.start, &available);

    if (available < section->span.end - section->span.start)
        return NULL;
    uint64_t header = rl_code_stub_header_bytes(table, available);
    uint64_t first = section->span.start + header;
    if (address < first) {
        bounds->end = MIN(bounds->end, first);
        return NULL;
    }
    uint64_t bytes = section->entry_bytes ?: rl_code_stub_bytes(table + header, available - header);
    bounds->start = address - (address - first) % bytes;
    bounds->end = bounds->start + MIN(bytes, bounds->end - bounds->start);

    const Slot *slot =
        find_slot(module, rl_code_stub_slot(table + (bounds->start - section->span.start),
                                            bounds->end - bounds->start, bounds->start));
    if (!slot)
        return NULL;
    if (slot->symbol)
        return symbol_name(module->elf, slot);
    const RlSymbol *resolver = rl_spans_before(rl_module_symbols(module), slot->resolver);
    if (resolver && resolver->span.start == slot->resolver)
        return rl_symbol_readable(resolver->name);
    return g_strdup_printf("%s+0x%" PRIx64, module->short_name, slot->resolver);
}

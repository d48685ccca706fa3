/* The extents of functions, from the unwinding tables, which stripping leaves in place. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "measure/symbols/module_parts.h"

enum { FORMAT_BITS = 0x0f, RELATIVE_BITS = 0x70 };

/* 0 for the formats of varying length, which no compiler uses for addresses. */
static size_t encoded_bytes(uint8_t encoding)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
    uint32_t narrow;
    uint64_t wide;

    if (encoded_bytes(encoding) == sizeof wide) {
        memcpy(&wide, bytes, sizeof wide);
        return wide;
    }
    memcpy(&narrow, bytes, sizeof narrow);
    return encoding & DW_EH_PE_signed ? (uint64_t)(int32_t)narrow : narrow;
}

/* Each letter of the augmentation has its data in turn; that of R is the addresses' encoding. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    size_t at = 0;

    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (!strchr("LPR", *letter))
            continue;
        if (at >= cie->augmentation_data_size)
            return DW_EH_PE_omit;
        uint8_t encoding = cie->augmentation_data[at++];
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P')
            at += encoded_bytes(encoding);
    }
    return DW_EH_PE_absptr;
}

static void add_frame(GArray *frames, const Dwarf_FDE *fde, uint8_t encoding, uint64_t its_address)
{
    size_t bytes = encoded_bytes(encoding);

    if (!bytes || fde->start + 2 * bytes > fde->end)
        return;
    RlSpan span = {read_encoded(fde->start, encoding)};
    if ((encoding & RELATIVE_BITS) == DW_EH_PE_pcrel)
        span.start += its_address;
    span.end = span.start + read_encoded(fde->start + bytes, encoding);
    if (span.end > span.start)
        g_array_append_val(frames, span);
}

static void read_frames(Elf *elf, GArray *frames)
{
    Elf_Scn *section = rl_elf_section_named(elf, ".eh_frame");
    Elf_Data *data = elf_rawdata(section, NULL);
    const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
    g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL); /* by the offset of the CIE */
    GElf_Shdr header;
    Dwarf_CFI_Entry entry;

    if (!data || !gelf_getshdr(section, &header))
        return;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
         at = next) {
        void *encoding;

        if (dwarf_cfi_cie_p(&entry))
            g_hash_table_insert(encodings, GSIZE_TO_POINTER(at),
                                GUINT_TO_POINTER(address_encoding(&entry.cie)));
        else if (g_hash_table_lookup_extended(encodings, GSIZE_TO_POINTER(entry.fde.CIE_pointer),
                                              NULL, &encoding))
            add_frame(frames, &entry.fde, GPOINTER_TO_UINT(encoding),
                      header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf));
    }
}

GArray *rl_module_frames(RlModule *module)
{
    if (!module->frames) {
        module->frames = g_array_new(false, false, sizeof(RlSpan));
        read_frames(module->elf, module->frames);
        rl_spans_sort(module->frames);
    }
    return module->frames;
}

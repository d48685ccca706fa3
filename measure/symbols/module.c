#include "measure/symbols/module_parts.h"
#include "model/error.h"

static void read_segments(RlModule *module)
{
    size_t count = 0;

    elf_getphdrnum(module->elf, &count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;

        if (gelf_getphdr(module->elf, i, &header) && header.p_type == PT_LOAD) {
            RlSegment segment = {{header.p_vaddr, header.p_vaddr + header.p_filesz},
                                 header.p_offset};

            g_array_append_val(module->segments, segment);
        }
    }
    rl_spans_sort(module->segments);
}

static void read_code_sections(RlModule *module)
{
    size_t names = 0;

    elf_getshdrstrndx(module->elf, &names);
    for (Elf_Scn *at = NULL; (at = elf_nextscn(module->elf, at));) {
        GElf_Shdr header;

        if (!gelf_getshdr(at, &header) || !(header.sh_flags & SHF_EXECINSTR) || !header.sh_size)
            continue;
        const char *name = elf_strptr(module->elf, names, header.sh_name);
        RlCodeSection section = {
            .span = {header.sh_addr, header.sh_addr + header.sh_size},
            .holds_stubs = name && (g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt")),
            .entry_bytes = header.sh_entsize,
        };

        g_array_append_val(module->code_sections, section);
    }
    rl_spans_sort(module->code_sections);
}

static RlModule *module_new(const char *path, Elf *elf)
{
    RlModule *module = g_new(RlModule, 1);

    *module = (RlModule){
        .path = g_strdup(path),
        .short_name = g_path_get_basename(path),
        .elf = elf,
        .segments = g_array_new(false, false, sizeof(RlSegment)),
        .code_sections = g_array_new(false, false, sizeof(RlCodeSection)),
        .pieces = rl_pieces_new(),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .named_owners = g_hash_table_new(g_str_hash, g_str_equal),
        .strings = g_string_chunk_new(4096),
    };
    if (elf) {
        read_segments(module);
        read_code_sections(module);
    }
    return module;
}

RlModule *rl_module_open(const char *path, GError **error)
{
    Elf *elf = rl_elf_open(path, error);

    return elf ? module_new(path, elf) : NULL;
}

RlModule *rl_module_open_image(const char *name, const void *image, size_t size, GError **error)
{
    g_autofree void *copy = g_memdup2(image, size);
    Elf *elf = rl_elf_open_image(copy, size);

    if (!elf) {
        rl_fail(error, RL_ERROR_INPUT, "'%s' is not an ELF image", name);
        return NULL;
    }
    RlModule *module = module_new(name, elf);
    module->image = g_steal_pointer(&copy);
    return module;
}

RlModule *rl_module_open_anonymous(const char *name, const char *map_path)
{
    RlModule *module = module_new(name, NULL);

    if (map_path)
        rl_module_read_perf_map(module, map_path);
    return module;
}

void rl_module_free(RlModule *module)
{
    if (!module)
        return;
    g_clear_pointer(&module->debug_info, rl_debug_info_free);
    g_clear_pointer(&module->stub_slots, g_array_unref);
    g_clear_pointer(&module->frames, g_array_unref);
    g_clear_pointer(&module->symbols, rl_symbol_table_free);
    g_string_chunk_free(module->strings);
    g_hash_table_unref(module->named_owners);
    g_ptr_array_unref(module->functions);
    g_tree_unref(module->pieces);
    g_array_unref(module->code_sections);
    g_array_unref(module->segments);
    elf_end(module->debug_file);
    elf_end(module->elf);
    g_free(module->image);
    g_free(module->short_name);
    g_free(module->path);
    g_free(module);
}

const char *rl_module_path(const RlModule *module)
{
    return module->path;
}

bool rl_module_address(const RlModule *module, uint64_t file_offset, uint64_t *address)
{
    *address = file_offset;
    for (guint i = 0; i < module->segments->len; i++) {
        const RlSegment *segment = &g_array_index(module->segments, RlSegment, i);

        if (file_offset - segment->file_offset < segment->span.end - segment->span.start) {
            *address = segment->span.start + (file_offset - segment->file_offset);
            return true;
        }
    }
    return !module->elf;
}

const uint8_t *rl_module_bytes(const RlModule *module, uint64_t address, size_t *available)
{
    const RlSegment *segment = rl_spans_find(module->segments, address, NULL);
    size_t file_bytes = 0;

    *available = 0;
    if (!segment)
        return NULL;
    const uint8_t *file = (const uint8_t *)elf_rawfile(module->elf, &file_bytes);
    uint64_t offset = segment->file_offset + (address - segment->span.start);
    if (offset >= file_bytes)
        return NULL;
    *available = MIN(segment->span.end - address, file_bytes - offset);
    return file + offset;
}

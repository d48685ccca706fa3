/* Reads DWARF, one compilation unit at a time. */
#include "measure/symbols/source.h"

#include <dwarf.h>

#include "measure/symbols/module_parts.h"

enum { DEEPEST_NESTING = 256 }; /* of debug entries; a damaged file must not exhaust the stack */

/* One address range of a compilation unit, or of a function. */
typedef struct {
    RlSpan span;
    Dwarf_Die die;
} Range;

struct RlDebugInfo {
    Dwarf *dwarf;          /* NULL if there is none */
    GArray *units;         /* Range */
    GHashTable *functions; /* for each unit read so far, its Ranges */
    GHashTable *paths;     /* absolute ones, by the pointer to a relative one */
};

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;

    /* Code that the linker dropped is left at address 0 or 1. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            g_array_append_val(ranges, ((Range){{start, end}, *die}));
}

static RlDebugInfo *debug_info(RlModule *module)
{
    if (module->debug_info)
        return module->debug_info;

    RlDebugInfo *info = module->debug_info = g_new(RlDebugInfo, 1);
    Elf *elf = rl_elf_section_named(module->elf, ".debug_info") ? module->elf
                                                                : rl_module_debug_file(module);
    *info = (RlDebugInfo){
        .dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL,
        .units = g_array_new(false, false, sizeof(Range)),
        .functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .paths = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };

    /* The index in .debug_aranges would be quicker, but clang leaves its units out of it. */
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_ranges(info->units, &die);
    rl_spans_sort(info->units);
    return info;
}

void rl_debug_info_free(RlDebugInfo *info)
{
    g_hash_table_unref(info->paths);
    g_hash_table_unref(info->functions);
    g_array_unref(info->units);
    dwarf_end(info->dwarf);
    g_free(info);
}

static void add_functions(GArray *functions, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;

    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_ranges(functions, &die);
        add_functions(functions, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static Range *function_range(RlDebugInfo *info, uint64_t address)
{
    Range *unit = rl_spans_find(info->units, address, NULL);

    if (!unit)
        return NULL;
    GArray *functions = g_hash_table_lookup(info->functions, unit->die.cu);
    if (!functions) {
        Dwarf_Die split = {0}; /* where -gsplit-dwarf has moved the unit's entries */

        functions = g_array_new(false, false, sizeof(Range));
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
        add_functions(functions, split.addr ? &split : &unit->die, 0);
        rl_spans_sort(functions);
        g_hash_table_insert(info->functions, unit->die.cu, functions);
    }
    return rl_spans_find(functions, address, NULL);
}

/* A relative name stays so only if the compiler's folder is not known either. */
static const char *full_path(RlDebugInfo *info, Dwarf_Die *unit, const char *file)
{
    if (!file || g_path_is_absolute(file))
        return file;
    char *path = g_hash_table_lookup(info->paths, file);
    if (!path) {
        Dwarf_Attribute attribute;
        const char *folder =
            dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));

        path = g_build_filename(folder && g_path_is_absolute(folder) ? folder : "", file, NULL);
        g_hash_table_insert(info->paths, (char *)file, path);
    }
    return path;
}

static RlSourceLine line_at(RlDebugInfo *info, uint64_t address, int *column)
{
    Range *unit = rl_spans_find(info->units, address, NULL);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    RlSourceLine source = {0};

    if (row && dwarf_lineno(row, &source.line) == 0 && source.line > 0) {
        source.file = full_path(info, &unit->die, dwarf_linesrc(row, NULL, NULL));
        dwarf_linecol(row, column);
    }
    return source.file ? source : (RlSourceLine){0};
}

RlSourceLine rl_module_line(RlModule *module, uint64_t address)
{
    int column;

    return line_at(debug_info(module), address, &column);
}

static Dwarf_Word number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;

    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
    return value;
}

/* The place that two of the entry's attributes give. */
static RlSourceLine place(RlDebugInfo *info, Dwarf_Die *die, unsigned file_name, unsigned line_name)
{
    Dwarf_Attribute file;
    Dwarf_Die unit;
    Dwarf_Files *files;
    RlSourceLine source = {.line = number(die, line_name)};

    /* A file's number is that of the unit which holds the attribute, and need not be `die`'s. */
    if (source.line > 0 && dwarf_attr_integrate(die, file_name, &file) &&
        dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_getsrcfiles(&unit, &files, NULL) == 0)
        source.file =
            full_path(info, &unit, dwarf_filesrc(files, number(die, file_name), NULL, NULL));
    return source.file ? source : (RlSourceLine){0};
}

RlSourceLine rl_module_definition(RlModule *module, const RlFunction *function)
{
    Range *range = function_range(debug_info(module), function->entry);
    RlSourceLine source = {0};

    if (range)
        source = place(module->debug_info, &range->die, DW_AT_decl_file, DW_AT_decl_line);
    return source.file ? source : rl_module_line(module, function->entry);
}

static uint64_t position_key(const RlInlining *inlining, RlSourceLine source, int column)
{
    const uint64_t parts[] = {source.file ? g_str_hash(source.file) : 0, source.line, column};
    uint64_t key = inlining ? inlining->key : 1;

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        key = ((key ^ key >> 29) + parts[i]) * 0x9e3779b97f4a7c15;
    return key | 1;
}

typedef struct {
    RlDebugInfo *info;
    const RlStep *steps;
    int count;
    RlPositions *positions;
} Reading;

/* Gives the steps in the call's ranges to it. False if it has none. */
static bool claim_steps(const Reading *reading, RlInlining *inlining)
{
    Dwarf_Addr base, start, end;
    bool claimed = false;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(&inlining->die, at, &base, &start, &end)) > 0;) {
        for (int i = rl_steps_first_from(reading->steps, reading->count, start);
             i < reading->count && reading->steps[i].address < end; i++) {
            reading->positions->of_step[i].inlining = inlining;
            claimed = true;
        }
    }
    return claimed;
}

static void read_inlinings(const Reading *reading, Dwarf_Die *parent, const RlInlining *caller,
                           int depth)
{
    Dwarf_Die die;

    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
            RlInlining *inlining = g_new(RlInlining, 1);

            *inlining = (RlInlining){caller, caller ? caller->depth + 1 : 1, .die = die};
            g_ptr_array_add(reading->positions->inlinings, inlining);
            if (!claim_steps(reading, inlining))
                continue;
            inlining->call = place(reading->info, &die, DW_AT_call_file, DW_AT_call_line);
            inlining->key = position_key(caller, inlining->call, number(&die, DW_AT_call_column));
            read_inlinings(reading, &die, inlining, depth + 1);
        } else if (dwarf_tag(&die) != DW_TAG_subprogram) {
            read_inlinings(reading, &die, caller, depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

RlPositions *rl_positions_read(RlModule *module, const RlStep *steps, int count)
{
    RlDebugInfo *info = debug_info(module);

    if (!info->dwarf)
        return NULL;
    RlPositions *positions = g_new(RlPositions, 1);
    *positions = (RlPositions){g_new0(RlPosition, count), g_ptr_array_new_with_free_func(g_free)};

    Range *function = NULL;
    for (int i = 0; i < count; i++) {
        RlPosition *position = &positions->of_step[i];
        int column = 0;

        if ((!function || steps[i].address >= function->span.end) &&
            (function = function_range(info, steps[i].address)))
            read_inlinings(&(Reading){info, steps, count, positions}, &function->die, NULL, 0);
        position->source = line_at(info, steps[i].address, &column);
        if (position->source.file) {
            position->line_key = position_key(position->inlining, position->source, 0);
            position->column_key = position->line_key + 2 * (uint64_t)column;
        }
    }
    return positions;
}

void rl_positions_free(RlPositions *positions)
{
    g_ptr_array_unref(positions->inlinings);
    g_free(positions->of_step);
    g_free(positions);
}

const char *rl_inlining_name(RlModule *module, const RlInlining *inlining)
{
    Dwarf_Die die = inlining->die;
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));

    if (!name || !g_str_has_prefix(name, "_Z"))
        name = dwarf_diename(&die);
    if (!name || strstr(name, ".omp_outlined")) /* a function that the compiler made up */
        return NULL;
    g_autofree char *readable = rl_symbol_readable(name);
    return g_string_chunk_insert_const(module->strings, readable);
}

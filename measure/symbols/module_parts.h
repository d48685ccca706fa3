/* module_parts.h: a module's insides, and the readers that fill them on first use. */
#pragma once

#include <gelf.h>

#include "measure/symbols/module.h"
#include "measure/symbols/spans.h"

typedef struct RlSymbolTable RlSymbolTable;
typedef struct RlDebugInfo RlDebugInfo;

typedef struct {
    RlSpan span; /* of the bytes that the file holds */
    uint64_t file_offset;
} RlSegment;

typedef struct {
    RlSpan span;
    bool holds_stubs;
    uint64_t entry_bytes; /* 0 if the file does not say */
} RlCodeSection;

struct RlModule {
    char *path;
    char *short_name;
    Elf *elf;    /* NULL for anonymous code */
    void *image; /* the copy behind `elf`, if it has no file */
    GArray *segments, *code_sections;

    GTree *pieces;            /* those looked up so far */
    GPtrArray *functions;     /* owns them */
    GHashTable *named_owners; /* functions that have no symbol of their own, by name */
    GStringChunk *strings;

    bool debug_file_sought;
    Elf *debug_file;
    RlSymbolTable *symbols;
    GArray *frames;
    GArray *stub_slots;
    RlDebugInfo *debug_info;
};

/* elf_file.c */
Elf *rl_elf_open(const char *path, GError **error);
Elf *rl_elf_open_image(void *image, size_t size);
Elf_Scn *rl_elf_section_named(Elf *elf, const char *name);
Elf_Scn *rl_elf_section_of_type(Elf *elf, GElf_Word type);
/* NULL if the module has no separate debug file, or none that matches it. */
Elf *rl_module_debug_file(RlModule *module);

/* symbol_table.c */
typedef struct {
    RlSpan span;      /* empty if it has no size */
    const char *name; /* as the file spells it */
    uint8_t binding, type;
    int source_file; /* local symbols with the same number come from one file */
} RlSymbol;

/* Disjoint RlSymbols: the best alias at each address. */
GArray *rl_module_symbols(RlModule *module);
/* With every alias, by address. */
const GArray *rl_module_all_symbols(RlModule *module);
/* What `name` means in the source file of `user`, or NULL. */
const RlSymbol *rl_module_symbol_named(RlModule *module, const char *name, const RlSymbol *user);
void rl_symbol_table_free(RlSymbolTable *table);
/* Without its version, and demangled. The caller frees it. */
char *rl_symbol_readable(const char *name);

/* frames.c: the RlSpans of the functions that .eh_frame describes. */
GArray *rl_module_frames(RlModule *module);

/* stubs.c: shrinks `bounds` to the stub at `address`, and returns the name of what it calls, or
 * NULL. The caller frees it. */
char *rl_module_stub(RlModule *module, const RlCodeSection *section, uint64_t address,
                     RlSpan *bounds);

/* pieces.c */
GTree *rl_pieces_new(void);
/* Names code, unless part of it has a name already. */
void rl_module_add_function(RlModule *module, RlSpan span, const char *name);

/* perf_map.c */
void rl_module_read_perf_map(RlModule *module, const char *path);

/* source.c */
void rl_debug_info_free(RlDebugInfo *info);

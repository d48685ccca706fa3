/* matching.h: the functions of a module that a user's pattern names. */
#pragma once

#include "measure/symbols/module.h"

typedef enum {
    RL_ENTRY_WHOLE,
    RL_ENTRY_PART,     /* the rest of a function whose start the compiler may have inlined */
    RL_ENTRY_RESOLVER, /* returns the address of the version that suits this processor */
} RlEntryKind;

typedef struct {
    uint64_t address;
    const char *name; /* demangled, and the same for all clones; belongs to the module */
    RlEntryKind kind;
} RlMatch;

/* `pattern` may hold * and ?. It is tried against each symbol as the file spells it, demangled,
 * and without what compilers add: parameters, return type, template arguments, clone suffixes,
 * Fortran's module and underscore. Returns one RlMatch for each address. */
GArray *rl_module_functions_matching(RlModule *module, const char *pattern);

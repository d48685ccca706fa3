/* source.h: where instructions come from in the source, through every level of inlining. */
#pragma once

#include <elfutils/libdw.h>

#include "measure/symbols/loops.h"

/* One inlined call. */
typedef struct RlInlining RlInlining;
struct RlInlining {
    const RlInlining *caller; /* NULL if the call is in the function itself */
    int depth;                /* 1 for such a call */
    uint64_t key;             /* equal for copies of one chain of calls */
    RlSourceLine call;
    Dwarf_Die die;
};

typedef struct {
    const RlInlining *inlining; /* NULL in the function itself */
    RlSourceLine source;
    uint64_t line_key;   /* equal for one line of one chain of calls; 0 if unknown */
    uint64_t column_key; /* the same for one column of that line */
} RlPosition;

typedef struct {
    RlPosition *of_step;
    GPtrArray *inlinings;
} RlPositions;

/* NULL if the module has no debug information. */
RlPositions *rl_positions_read(RlModule *module, const RlStep *steps, int count);
void rl_positions_free(RlPositions *positions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlPositions, rl_positions_free)

/* The name of the function that was inlined, or NULL. It belongs to the module. */
const char *rl_inlining_name(RlModule *module, const RlInlining *inlining);

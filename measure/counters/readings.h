/* readings.h: FLOPs and bytes from event counts that another tool took, through our recipes. */
#pragma once

#include "model/error.h"
#include "model/scope.h"

typedef struct {
    /* As perf, LIKWID or libpfm4 spell it: "fp_arith_inst_retired.scalar_double:u",
     * "uncore_imc_3/cas_count_read/", "CAS_COUNT_RD". Readings of one event are summed. */
    const char *name;
    double value;     /* already scaled for multiplexing; NAN if it was not counted */
    const char *unit; /* as perf prints it ("MiB"); NULL or "" for a plain count */
} RlReading;

typedef struct RlRecipeBook RlRecipeBook;

/* The user's recipes and the bundled ones. Load once for any number of scopes. */
RlRecipeBook *rl_recipe_book_load(GError **error);
void rl_recipe_book_free(RlRecipeBook *book);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlRecipeBook, rl_recipe_book_free)

/* Sets the FLOPs, their precisions and the bytes of `scope`, as RL_ORIGIN_IMPORTED, by the recipes
 * that explain the most names. A figure that rests on only some of its events says so in its note;
 * one with none stays unknown, with the reason. Returns whether any figure became known. */
bool rl_readings_evaluate(const RlRecipeBook *book, const RlReading *readings, size_t count,
                          RlScope *scope);

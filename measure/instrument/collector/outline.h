/* outline.h: the functions that ran, each with its instructions and its loops. */
#pragma once

#include "measure/instrument/collector/account.h"
#include "measure/symbols/loops.h"

typedef struct {
    RlCodeFile *file;
    const RlFunction *function;
    GPtrArray *sites; /* that ran, by address; rewritten code has several at one address */
    RlLoopForest *forest;
    int *loop_of_site; /* the innermost, or -1 */
    bool *loop_waits;  /* it only spins until another thread is done */
    bool waits;        /* all of it does */
    bool with_source;
    int64_t calls;

    double new_pages;
    int number; /* its place in the list */
    RlAccount account;
    RlAccount *loop_accounts;
} RlOutline;

/* Maps each RlFunction to its RlOutline, and owns those. `list` gets them in a stable order. */
GHashTable *rl_outlines_build(RlAtlas *atlas, GPtrArray *list);

/* The function that holds an address, if any of it ran. */
RlOutline *rl_outline_at(GHashTable *outlines, const RlCodeFile *file, uint64_t address);
/* The innermost loop that holds one of its sites, or -1. */
int rl_outline_loop_of(const RlOutline *outline, const RlSite *site);

static inline bool rl_outline_waits_in(const RlOutline *outline, int loop)
{
    return outline->waits || (loop >= 0 && outline->loop_waits[loop]);
}

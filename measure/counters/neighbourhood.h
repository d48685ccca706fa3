/* neighbourhood.h: what the code around a sample does. A sample lands a few instructions after its
 * cause, so the one instruction that it names says little. */
#pragma once

#include "measure/counters/formula.h"
#include "measure/symbols/loops.h"

/* The decoded instructions of a function. */
typedef struct {
    const RlStep *steps;
    RlInstruction *instructions;
    int count;
} RlListing;

/* Borrows `steps` (RlStep). */
RlListing rl_listing_decode(const RlModule *module, const GArray *steps);
void rl_listing_clear(RlListing *code);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RlListing, rl_listing_clear)

/* FLOPs that samples suggest, which need not be whole. */
typedef struct {
    RlPrecision precision;
    RlOp op;
    int width_bits;
    double flops;
} RlMixShare;

/* Adds to an array of RlMixShare. */
void rl_mix_shares_add(GArray *shares, RlMixShare share);

/* Spreads `flops` over the instructions that `formula` counts: those in the basic block of `step`,
 * or else those near it. Adds nothing if there are none. */
void rl_listing_spread_flops(const RlListing *code, int step, const RlFormula *formula,
                             double flops, GArray *shares);

/* Arithmetic that the hardware miscounts. */
typedef enum { RL_MISCOUNT_MASKED = 1, RL_MISCOUNT_X87 = 2 } RlMiscount;

/* That which is in the basic block of `step`. */
RlMiscount rl_listing_miscounts(const RlListing *code, int step);

/* Sets the mix and the operations of a scope whose FLOPs are known, and the precisions too unless
 * counters gave them. Does nothing if `shares` explain too few of those FLOPs. */
void rl_mix_shares_apply(const GArray *shares, RlScope *scope);

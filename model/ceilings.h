/* ceilings.h: the least time that a machine needs for given instructions or traffic.
 * Where a machine file lacks the roof for a kind of work, a higher one stands in, so that a
 * ceiling errs upwards. What no roof covers is NAN. */
#pragma once

#include "model/machine_roofs.h"
#include "model/scope.h"

typedef struct RlCeilings RlCeilings;

/* `threads` are those on each node; 0 means all. */
RlCeilings *rl_ceilings_new(const RlMachine *machine, int threads, int nodes);
void rl_ceilings_free(RlCeilings *ceilings);

/* On all nodes together; 0 if the machine file does not say. */
int rl_ceilings_threads(const RlCeilings *ceilings);
/* The widest vectors that have an add or FMA roof, in bits; 0 if none has. */
int rl_ceilings_widest_bits(const RlCeilings *ceilings, RlPrecision precision);
bool rl_ceilings_have_fma(const RlCeilings *ceilings, RlPrecision precision);

/* In GFLOP/s or GB/s, with the spread between trials as a share. */
typedef struct {
    double rate, spread;
} RlRoof;

RlRoof rl_ceilings_compute_roof(const RlCeilings *ceilings, RlPrecision precision);
RlRoof rl_ceilings_bandwidth_roof(const RlCeilings *ceilings, RlLevel level);

/* Masked-off lanes take as long as active ones. */
double rl_ceilings_mix_seconds(const RlCeilings *ceilings, const RlMixEntry *mix, size_t count);
/* The same for a scope, from its mix, or else from its classes and precisions at full width. */
double rl_ceilings_compute_seconds(const RlCeilings *ceilings, const RlScope *scope,
                                   RlPrecision usual);

/* GB/s for the scope's mix of reads and writes and, at L1, the size of its accesses. */
double rl_ceilings_bandwidth(const RlCeilings *ceilings, const RlScope *scope, RlLevel level);

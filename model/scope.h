/* scope.h: what one program, region, function or loop did. Counts are summed over threads,
 * processes and ranks. A scope owns its strings, which are valid UTF-8, and all it points to. */
#pragma once

#include <glib.h>

#include "model/figure.h"
#include "model/terms.h"

typedef enum { RL_SCOPE_PROGRAM, RL_SCOPE_REGION, RL_SCOPE_FUNCTION, RL_SCOPE_LOOP } RlScopeKind;

extern const char *const rl_scope_kind_names[RL_SCOPE_LOOP + 1]; /* "program", "region"... */

/* The FLOPs of one precision, class and vector width. */
typedef struct {
    RlPrecision precision;
    RlOp op;
    int width_bits; /* 0 for scalar */
    int64_t flops;
    int64_t unmasked_flops; /* had every lane been active */
} RlMixEntry;

/* The reading of an event that the user asked for by name. */
typedef struct {
    const char *name; /* interned */
    RlCount count;
} RlEventCount;

typedef struct RlScope RlScope;
struct RlScope {
    RlScopeKind kind;
    char *name;      /* a loop's is "function (file:line)", or "function (module+0xoffset)" */
    char *module;    /* path of the executable or library; NULL where it does not apply, as below */
    char *file;      /* as the debug information has it */
    int line;        /* 0 if unknown */
    int64_t address; /* in its module's file, of a function's entry or a loop's header; else 0 */

    char *function;     /* loops: the name of the function that holds it */
    char *inlined_from; /* loops: the inlined function that it came from */
    int parent;         /* loops: index of the enclosing loop in the run, or -1 */
    RlCount calls;      /* times that a region, function or loop was entered */
    RlCount iterations; /* loops: of the machine code, so a vector iteration is one */

    RlSeconds seconds;         /* wall time during which any thread was in the scope */
    RlSeconds thread_seconds;  /* the threads' working time, summed; includes system time */
    RlSeconds system_seconds;  /* summed over threads: page faults and system calls */
    RlSeconds waiting_seconds; /* summed over threads: asleep, blocked or spinning */
    int threads;               /* thread_seconds / seconds, rounded and at least 1; 0 if unknown */

    RlCount flops;
    RlCount flops_by_precision[RL_PRECISION_COUNT];
    RlCount flops_by_op[RL_OP_COUNT];
    GArray *mix; /* RlMixEntry; NULL if the instructions are not known */

    RlCount bytes[RL_LEVEL_COUNT];
    RlCount written_bytes[RL_LEVEL_COUNT];   /* of `bytes`: stores at L1, write-backs below */
    RlCount allocated_bytes[RL_LEVEL_COUNT]; /* of `bytes`: fills caused by a store (not at L1) */
    RlCount accesses; /* the loads and stores that ask for the L1 bytes; a gather is one a lane */

    GArray *events; /* RlEventCount, or NULL */

    RlScope *inclusive; /* functions: with all that it calls; NULL if not known */
    RlScope *self;      /* regions: without the regions inside it; NULL if not known */
};

/* Every figure starts unknown. Bytes of `name` that are not UTF-8 are replaced. */
RlScope *rl_scope_new(RlScopeKind kind, const char *name);
void rl_scope_free(RlScope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlScope, rl_scope_free)

/* Makes the mix, the FLOPs and their splits known, and zero, with this origin. */
void rl_scope_start_mix(RlScope *scope, RlOrigin origin);
/* Adds to the mix, the FLOPs and their splits. */
void rl_scope_add_mix(RlScope *scope, RlMixEntry entry);

/* Of the FLOPs that its instructions would do unmasked, the share they did; else NAN. */
double rl_scope_lane_utilisation(const RlScope *scope);

/* A loop's iterations each time that it is entered; NAN if unknown. */
double rl_scope_trips(const RlScope *loop);

/* Sets `threads` from `seconds` and `thread_seconds`. */
void rl_scope_derive_threads(RlScope *scope);

/* Whether its FLOPs, or its bytes at any level, are known. */
bool rl_scope_has_counts(const RlScope *scope);

/* Sets the figures of `sum` to those of `parts` (RlScope pointers) run one after another. A figure
 * is known only if it is in every part, and `threads` only if they agree. The mix is not summed. */
void rl_scope_sum(RlScope *sum, const GPtrArray *parts);

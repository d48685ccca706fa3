/* atlas.h: every instruction that any process ran, once, with all that is known about it.
 * Code is named by its file and link-time address, so processes that share a library share sites.
 * Whatever the atlas hands out lives as long as it does, and never moves. */
#pragma once

#include "measure/instrument/session.h"
#include "measure/isa/instruction.h"
#include "measure/symbols/module.h"

typedef struct RlSite RlSite;
typedef struct RlCell RlCell;

typedef struct {
    RlModule *module;
    int jit_pid; /* if its code has no file, the process that made it; else 0 */
    bool is_linker;
    GPtrArray *sites; /* in no order */
} RlCodeFile;

/* What a function did in one stretch of counting, or one tracing window. */
typedef struct {
    uint32_t period; /* odd for windows */
    uint32_t phase;
    double instructions, user_ns, added_cycles;
    double loop_exits;
    uint32_t samples;
    float native_share, doubt; /* of its user time; set when the run has ended */
} RlStint;

/* A function, as far as that can be known while the program runs. */
typedef struct {
    RlCodeFile *file;
    bool spins;

    /* In the sheet that is being read. */
    bool listed;
    RlStint fresh;

    /* A phase lasts for as long as its time per instruction and its loops' lengths hold steady. */
    uint32_t phase;
    double phase_instructions, phase_user_ns;
    double shape_instructions, shape_loop_exits;     /* in the phase, windows included */
    uint32_t phase_sheets, brief_phases, odd_sheets; /* the last two in a row */
    double phase_traced_ns; /* in windows that were long enough to tell its traffic */
    GArray *stints;         /* RlStint; NULL until it has been sampled */
} RlRoutine;

/* Where an indirect call or jump was seen to go. */
typedef struct RlCallee {
    RlCodeFile *file;
    uint64_t address;
    uint32_t seen;
    bool starts_thread;
    struct RlCallee *next;
} RlCallee;

/* What few sites have. */
typedef struct {
    int64_t units;
    int64_t falls; /* of a backward branch: the times that it was not taken */
    RlCell *cells;
    RlCallee *callees;
} RlSiteExtras;

struct RlSite {
    uint64_t address;
    const RlInstruction *does; /* shared with all that do the same; its target is 0 */
    RlRoutine *routine;
    RlSiteExtras *extras;
    int64_t executions;
    int32_t target_distance; /* from `address` */
    uint32_t fingerprint;    /* of its bytes, since code can be rewritten */
};

typedef struct RlAtlas RlAtlas;

RlAtlas *rl_atlas_new(void);
void rl_atlas_free(RlAtlas *atlas);

/* Zeroed, and freed with the atlas. */
void *rl_atlas_allocate(RlAtlas *atlas, size_t bytes);

/* The file behind a mapping. `*bias` is what takes a run-time address there to the file's. */
RlCodeFile *rl_atlas_file(RlAtlas *atlas, const RlMappingRecord *mapping, const char *path, int pid,
                          uint64_t *bias);
/* NULL if `code` does not start with an instruction. */
RlSite *rl_atlas_site(RlAtlas *atlas, RlCodeFile *file, uint64_t address, const uint8_t *code,
                      size_t available);
RlSiteExtras *rl_site_extras(RlAtlas *atlas, RlSite *site);

void rl_site_add(RlAtlas *atlas, RlSite *site, int64_t executions, int64_t units);

GPtrArray *rl_atlas_files(const RlAtlas *atlas);
GPtrArray *rl_atlas_routines(const RlAtlas *atlas);

static inline int64_t rl_amount_of(RlAmount amount, int64_t executions, int64_t units)
{
    return amount.each * executions + amount.per_unit * units;
}

static inline bool rl_touches_memory(const RlInstruction *does)
{
    return does->loaded_bytes.each || does->loaded_bytes.per_unit || does->stored_bytes.each ||
           does->stored_bytes.per_unit;
}

static inline bool rl_does_arithmetic(const RlInstruction *does)
{
    return does->arithmetic[0].flops.each || does->arithmetic[0].flops.per_unit;
}

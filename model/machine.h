/* machine.h: what a machine allows. Rates are powers of ten, and bytes follow the same convention
 * as a run's. A number that was not measured is NAN, or 0 where 0 is impossible. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/terms.h"

/* The `const char *` fields below are literals or come from g_intern_string. */

enum { RL_WIDTH_UNKNOWN = -1 };

typedef struct {
    RlPrecision precision;
    const char *isa; /* "scalar", "sse", "avx2", "avx512", "amx", "neon"... or "any" */
    int width_bits;  /* 0 for scalar, or RL_WIDTH_UNKNOWN */
    const char *op;  /* "add", "mul", "mul+add", "fma", "fma+add", "dot", "div", "sqrt", "peak" */
    int threads;     /* 0 if the source does not say */
    double gflops;
    double spread;          /* between trials, as a share of the rate */
    double flops_per_cycle; /* of one thread; 0 if not measured */
    double fma_share;       /* "fma+add": of the FLOPs, those that FMAs do; otherwise 0 */
} RlComputeRoof;

typedef struct {
    RlLevel level;
    /* "read", "write", "copy", "update", "triad", "daxpy"... or "peak". With "-nt" at its end, the
     * stores are non-temporal. */
    const char *pattern;
    int threads; /* 0 if the source does not say */
    double gb_per_s;
    double spread;
    double write_share;     /* of the bytes at this level, those that travel away from the core */
    double allocate_share;  /* of the bytes at this level, the fills that stores cause */
    double bytes_per_cycle; /* of one thread; 0 if not measured */
    int64_t working_set_bytes; /* of all threads together */
    const char *kernel;        /* what the search chose, in words; may be NULL */
} RlBandwidthRoof;

typedef struct {
    int64_t bytes; /* of one instance; 0 if the level does not exist or is not known */
    int line_bytes;
    int ways;
    int shared_by_cpus; /* logical CPUs on one instance */
    int instances;      /* among the CPUs that were probed */
    bool victim;        /* filled only by what the level above evicts */

    int64_t reported_bytes; /* by the system; `bytes` differs where the sweep refuted it */
    int64_t measured_bytes; /* the largest working set that the sweep saw this level serve */
} RlCache;

/* One thread reading one working set. */
typedef struct {
    int64_t bytes;
    double gb_per_s;
    double latency_ns; /* of dependent loads in random order; NAN where not measured */
} RlSweepPoint;

/* How a hardware counter recipe fared against kernels of known work. */
typedef struct {
    const char *recipe;
    const char *quantity;
    double error; /* (read - known) / known, for the worst kernel */
    bool passed;
} RlCounterCheck;

typedef struct {
    char *name;
    char *cpu;        /* the model's marketing name, or NULL */
    bool theoretical; /* from a data sheet */
    char *source;     /* where the figures come from, in words, or NULL */

    /* The probe's conditions. The strings are NULL where there was no probe. */
    char *hardware;  /* the same on machines that are alike: the store's key */
    char *probed_at; /* ISO 8601, UTC */
    char *cpu_list;  /* the logical CPUs that were probed, such as "0-3,8" */
    int cpus, cores, packages, numa_nodes; /* among those */
    int usable_cpus;                       /* `cpus`, or fewer under a CPU quota */
    int64_t memory_limit_bytes;            /* where too little memory cut the working sets short */
    bool disturbed;                        /* other work got in the way, so roofs may be too low */
    GPtrArray *warnings; /* strings: how far to trust the roofs; may end in "\n  fix: ..." */

    double clock_ghz;
    RlCache caches[RL_DRAM];
    double latency_ns[RL_LEVEL_COUNT];
    GArray *compute;        /* RlComputeRoof */
    GArray *bandwidth;      /* RlBandwidthRoof */
    GArray *sweep;          /* RlSweepPoint, by rising size */
    GArray *counter_checks; /* RlCounterCheck */
} RlMachine;

RlMachine *rl_machine_new(void);
void rl_machine_free(RlMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlMachine, rl_machine_free)

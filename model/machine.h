/* machine.h: what a machine allows. Rates are powers of ten, and bytes follow the same convention
 * as a run's. A number that was not measured is NAN, or 0 where 0 is impossible. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/terms.h"

/* The `const char *` fields below are literals or come from g_intern_string. */

typedef struct {
    RlPrecision precision;
    const char *isa; /* "scalar", "sse", "avx2", "avx512", "neon"... */
    int width_bits;  /* 0 for scalar */
    const char *op;  /* "add", "mul", "mul+add", "fma", "fma+add", "div", "sqrt", or "peak" */
    int threads;
    double gflops;
    double spread; /* between trials, as a share of the rate */
} RlComputeRoof;

typedef struct {
    RlLevel level;
    const char *pattern; /* "read", "write", "copy", "update", "triad", "daxpy"... */
    int threads;
    double gb_per_s;
    double spread;
    double write_share; /* of the bytes at this level, those that travel away from the core */
} RlBandwidthRoof;

typedef struct {
    int64_t bytes; /* of one instance; 0 if the level does not exist or is not known */
    int line_bytes;
    int ways;
    int shared_by_cpus; /* logical CPUs on one instance */
    int instances;      /* among the CPUs that were probed */
    bool victim;        /* filled only by what the level above evicts */
} RlCache;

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
    double clock_ghz;
    RlCache caches[RL_DRAM];
    GArray *compute;        /* RlComputeRoof */
    GArray *bandwidth;      /* RlBandwidthRoof */
    GArray *counter_checks; /* RlCounterCheck */
} RlMachine;

RlMachine *rl_machine_new(void);
void rl_machine_free(RlMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlMachine, rl_machine_free)

/* backend.h: all that the probe needs of an instruction set.
 * Kernels are generated for a set of features, which need not be this CPU's, so that every kernel
 * can be tested everywhere. Generating cannot fail. */
#pragma once

#include "model/machine.h"
#include "probe/pattern.h"

/* The extensions that a back end knows, and whatever else its kernels depend on. */
typedef uint32_t RlFeatures;

/* Those that this CPU has and the system supports. Changes nothing, and takes microseconds. */
RlFeatures rl_backend_features(void);
/* Asks for those that a process must ask for. Returns the ones that it may now use. */
RlFeatures rl_backend_enable(RlFeatures features);

/* The caller frees both. The signature tells apart models that share a name. */
char *rl_backend_cpu_name(void);
char *rl_backend_cpu_signature(void);
bool rl_backend_l3_is_victim(void);

/* Inside a spin loop. */
void rl_backend_relax(void);

/* A loop of arithmetic on registers. Its body repeats a group of `leading` instructions of class
 * `op` and `adds` additions, which take turns on their own accumulators. */
typedef struct {
    RlPrecision precision;
    const char *isa;
    int width_bits;
    const char *name; /* of the roof's operation, such as "fma+add" */
    RlOp op;
    int leading, adds;
    int leading_chains;
    int add_chains; /* 0 if the additions do not depend on each other */
    int form;       /* which instruction, where several do the same work */
} RlComputeKernel;

enum { RL_OPERAND_BYTES = 1024, RL_RESULT_BYTES = 8192 };

/* Numbers of the kernel's precision. */
typedef struct {
    _Alignas(64) uint8_t a[RL_OPERAND_BYTES], b[RL_OPERAND_BYTES], minus_one[RL_OPERAND_BYTES];
} RlOperands;

/* Leaves its accumulators in `results`, one after the other. `iterations` is at least 1. */
typedef void (*RlComputeFunction)(int64_t iterations, const RlOperands *operands, void *results);

/* Every RlComputeKernel worth trying, narrow before wide. Those of one roof are adjacent, with the
 * likeliest first. Empty if there is no back end for this architecture. */
GArray *rl_backend_compute_kernels(RlFeatures features);
/* Appends an RlComputeFunction to `code`, and returns its FLOPs per iteration. */
int64_t rl_backend_emit_compute(GByteArray *code, const RlComputeKernel *kernel,
                                RlFeatures features);

enum { RL_MOST_STREAMS = 11 };

/* A loop of loads and stores. One step moves `step_bytes` further along every stream. */
typedef struct {
    const RlPattern *pattern;
    int width_bits;
    int splits;         /* streams per array */
    int step_bytes;     /* a multiple of `stride_bytes` and of `line_bytes` */
    int stride_bytes;   /* between accesses: the vector's size, or a line's to touch each once */
    int batch;          /* vectors that are loaded before the first of them is stored */
    int prefetch_bytes; /* how far ahead; 0 for none */
    RlLevel prefetch_level;
    int line_bytes;
} RlStreamKernel;

/* `streams` holds the start of each array of each split, aligned to a line. Does `steps` steps
 * from there, `passes` times; both are at least 1. Stores what it loaded, or else `fill`. */
typedef void (*RlStreamFunction)(char *const *streams, int64_t steps, int64_t passes,
                                 const void *fill);

/* All are powers of two. */
typedef struct {
    int widest_bits; /* that a load or store can move */
    int narrow_bits; /* a width that some CPUs move faster; or the widest again */
    int line_bytes;  /* the shortest of any data cache, from 64 to 256 */
} RlMemoryUnit;

RlMemoryUnit rl_backend_memory_unit(RlFeatures features);
/* Appends an RlStreamFunction to `code`. */
void rl_backend_emit_stream(GByteArray *code, const RlStreamKernel *kernel, RlFeatures features);

typedef void (*RlClockFunction)(int64_t iterations);

/* Appends an RlClockFunction to `code`, and returns the cycles that an iteration takes. */
int rl_backend_emit_clock(GByteArray *code);

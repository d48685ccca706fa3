#include "probe/known_work.h"

#include <errno.h>

#include "probe/arena.h"
#include "probe/catalog.h"
#include "probe/operands.h"

enum { ITERATIONS = 50000, LEAST_ARENA_BYTES = 256 << 20, CACHE_FACTOR = 16 };

typedef struct {
    RlKnownWork work;
    guint offset;
    RlStreamKernel stream; /* its pattern is NULL in a compute kernel */
    int64_t steps;
} Kernel;

struct RlKnownKernels {
    GArray *kernels;
    RlCode *code;
    RlArena *arena;
};

static const char *intern(char *name)
{
    g_autofree char *owned = name;

    return g_intern_string(owned);
}

static void add_compute(GArray *kernels, GByteArray *code, RlFeatures features)
{
    g_autoptr(GArray) choices = rl_backend_compute_kernels(features);
    const char *previous = NULL;

    for (guint i = 0; i < choices->len; i++) {
        const RlComputeKernel *choice = &g_array_index(choices, RlComputeKernel, i);
        const char *name = intern(
            g_strjoin(" ", rl_precision_names[choice->precision], choice->isa, choice->name, NULL));

        if (choice->precision > RL_FP32 || choice->op > RL_OP_FMA || choice->adds > 0 ||
            name == previous)
            continue;

        Kernel kernel = {{name, choice->precision, choice->width_bits, choice->op},
                         rl_code_next_function(code)};

        kernel.work.flops = ITERATIONS * rl_backend_emit_compute(code, choice, features);
        g_array_append_val(kernels, kernel);
        previous = name;
    }
}

static void add_stream(RlKnownKernels *all, GByteArray *code, const RlPattern *pattern,
                       RlFeatures features)
{
    Kernel kernel = {{intern(g_strconcat("dram ", pattern->name, NULL))},
                     rl_code_next_function(code),
                     rl_catalog_plain_stream(pattern, features)};
    RlTraffic traffic = rl_pattern_traffic(pattern, RL_DRAM);

    rl_backend_emit_stream(code, &kernel.stream, features);
    rl_arena_aim(all->arena, &kernel.stream, NULL, all->arena->bytes, true);
    kernel.steps = all->arena->tiles * all->arena->tile_steps;
    kernel.work.dram_read_bytes =
        kernel.steps * kernel.stream.step_bytes * (traffic.total - traffic.written);
    kernel.work.dram_written_bytes = kernel.steps * kernel.stream.step_bytes * traffic.written;
    g_array_append_val(all->kernels, kernel);
}

RlKnownKernels *rl_known_kernels_new(const RlCache caches[RL_DRAM], GError **error)
{
    g_autoptr(RlKnownKernels) all = g_new0(RlKnownKernels, 1);
    g_autoptr(GByteArray) code = g_byte_array_new();
    RlFeatures features = rl_backend_features();
    int64_t cached = MAX(caches[RL_L2].bytes, caches[RL_L3].bytes);
    int64_t bytes =
        CLAMP(CACHE_FACTOR * cached, LEAST_ARENA_BYTES, MAX(INT64_C(1) << 30, 4 * cached));

    all->kernels = g_array_new(FALSE, FALSE, sizeof(Kernel));
    all->arena = g_new0(RlArena, 1);
    add_compute(all->kernels, code, features);
    if (all->kernels->len == 0) {
        rl_fail(error, RL_ERROR_UNSUPPORTED,
                "there are no kernels of known work for this architecture");
        return NULL;
    }

    bool fits = bytes <= rl_allowance_read("/").memory_bytes / 2;

    if (!fits || !rl_arena_init(all->arena, bytes)) {
        rl_fail(
            error, RL_ERROR_SYSTEM,
            "cannot get %d MiB for the kernels of known work: %s\n  fix: raise the memory limit",
            (int)(bytes >> 20), g_strerror(fits ? errno : ENOMEM));
        return NULL;
    }
    add_stream(all, code, &rl_patterns[RL_PATTERN_READ], features);
    add_stream(all, code, &rl_patterns[RL_PATTERN_UPDATE], features);
    add_stream(all, code, &rl_patterns[RL_PATTERN_TRIAD], features);
    all->code = rl_code_new(code, error);
    return all->code ? g_steal_pointer(&all) : NULL;
}

void rl_known_kernels_free(RlKnownKernels *kernels)
{
    if (!kernels)
        return;
    g_array_unref(kernels->kernels);
    rl_code_free(kernels->code);
    rl_arena_clear(kernels->arena);
    g_free(kernels->arena);
    g_free(kernels);
}

int rl_known_kernels_count(const RlKnownKernels *kernels)
{
    return kernels->kernels->len;
}

const RlKnownWork *rl_known_kernels_work(const RlKnownKernels *kernels, int index)
{
    return &g_array_index(kernels->kernels, Kernel, index).work;
}

void rl_known_kernels_run(const RlKnownKernels *kernels, int index)
{
    const Kernel *kernel = &g_array_index(kernels->kernels, Kernel, index);
    void *function = rl_code_function(kernels->code, kernel->offset);
    _Alignas(64) uint8_t results[RL_RESULT_BYTES];

    if (kernel->stream.pattern) {
        rl_arena_aim(kernels->arena, &kernel->stream, (RlStreamFunction)function,
                     kernels->arena->bytes, true);
        rl_arena_advance(kernels->arena, kernel->steps);
    } else {
        ((RlComputeFunction)function)(ITERATIONS, rl_operands(kernel->work.precision), results);
    }
}

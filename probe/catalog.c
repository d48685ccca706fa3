#include "probe/catalog.h"

#include <string.h>

/* Shapes are written for lines of this size. Longer ones take prefetches from further ahead. */
enum { USUAL_LINE_BYTES = 64 };

typedef enum { WHOLE, NARROW, SPARSE } Access; /* SPARSE is once a line */

/* A way to write a streaming loop. */
typedef struct {
    RlSetSize set;
    int splits, step_bytes, batch, prefetch_bytes;
    Access access;
    RlLevel prefetch_level;
} Shape;

/* clang-format off */
static const Shape l1_shapes[] = {
    /*             splits step batch prefetch */
    {RL_LARGE_SET,   1,    512,  2,     0},
    {RL_LARGE_SET,   1,    256,  1,     0},
    {RL_LARGE_SET,   1,    256,  4,     0},
    {RL_LARGE_SET,   1,   1024,  1,     0},
    {RL_LARGE_SET,   2,   1024,  2,     0},
    {RL_LARGE_SET,   1,    128,  1,     0},
    {RL_SMALL_SET,   1,    512,  1,     0},
    {RL_SMALL_SET,   1,    512,  8,     0},
    {RL_SMALL_SET,   2,   1024,  1,     0},
    {RL_SMALL_SET,   1,    512,  2,     0, NARROW},
};
static const Shape cache_shapes[] = {
    {RL_SMALL_SET,   1,    256,  1,     0},
    {RL_SMALL_SET,   1,    256,  1,   512},
    {RL_SMALL_SET,   1,    256,  1,  2048},
    {RL_SMALL_SET,   2,    256,  4,     0},
    {RL_SMALL_SET,   4,    128,  2,   512},
    {RL_SMALL_SET,   1,    256,  1,     0, SPARSE},
    {RL_SMALL_SET,   1,    256,  1,     0, NARROW},
    {RL_LARGE_SET,   1,    128,  2,     0},
    {RL_LARGE_SET,   1,    256,  1,   512},
    {RL_LARGE_SET,   8,    128,  2,     0},
    {RL_LARGE_SET,   2,    256,  4,     0, SPARSE},
    {RL_LARGE_SET,   1,    256,  1,  2048, SPARSE},
};
static const Shape dram_shapes[] = {
    {RL_LARGE_SET,   1,    256,  1,     0},
    {RL_LARGE_SET,   2,     64,  1,     0},
    {RL_LARGE_SET,   2,     64,  1,   512},
    {RL_LARGE_SET,   4,     64,  1,     0},
    {RL_LARGE_SET,   4,    256,  1,   512},
    {RL_LARGE_SET,   8,     64,  1,     0},
    {RL_LARGE_SET,   2,    256,  1,     0, NARROW},
    {RL_LARGE_SET,   4,     64,  1,     0, SPARSE},
    {RL_LARGE_SET,   1,    256,  1,  4096, WHOLE, RL_L2},
    {RL_LARGE_SET,   4,     64,  1,  1024, WHOLE, RL_L2},
};
/* clang-format on */

static RlStreamKernel shape_kernel(Shape shape, const RlPattern *pattern, RlFeatures features)
{
    RlMemoryUnit unit = rl_backend_memory_unit(features);
    int width = shape.access == NARROW ? unit.narrow_bits : unit.widest_bits;
    bool sparse = shape.access == SPARSE && !pattern->non_temporal;
    int stride = MAX(width / 8, sparse ? unit.line_bytes : 0);
    int step = MAX(shape.step_bytes, MAX(stride, unit.line_bytes));
    bool reads = pattern->arrays > pattern->non_temporal;

    g_assert(stride > 0);
    return (RlStreamKernel){pattern,
                            width,
                            MIN(shape.splits, RL_MOST_STREAMS / pattern->arrays),
                            step,
                            stride,
                            MIN(shape.batch, step / stride),
                            reads ? shape.prefetch_bytes * (unit.line_bytes / USUAL_LINE_BYTES) : 0,
                            reads && shape.prefetch_bytes ? shape.prefetch_level : RL_L1,
                            unit.line_bytes};
}

RlStreamKernel rl_catalog_plain_stream(const RlPattern *pattern, RlFeatures features)
{
    return shape_kernel((Shape){.splits = 1, .step_bytes = 512, .batch = 1}, pattern, features);
}

static RlContest *add_contest(RlCatalog *catalog, bool is_compute, RlLevel level)
{
    RlContest contest = {is_compute, level, g_array_new(FALSE, FALSE, sizeof(RlCandidate))};

    g_array_append_val(catalog->contests, contest);
    return &g_array_index(catalog->contests, RlContest, catalog->contests->len - 1);
}

static bool same_stream(const RlStreamKernel *a, const RlStreamKernel *b)
{
    return a->width_bits == b->width_bits && a->splits == b->splits &&
           a->step_bytes == b->step_bytes && a->stride_bytes == b->stride_bytes &&
           a->batch == b->batch && a->prefetch_bytes == b->prefetch_bytes &&
           a->prefetch_level == b->prefetch_level;
}

static void add_stream(RlCatalog *catalog, RlContest *contest, RlStreamKernel kernel, RlSetSize set,
                       RlFeatures features)
{
    for (guint i = 0; i < contest->candidates->len; i++) {
        const RlCandidate *other = &g_array_index(contest->candidates, RlCandidate, i);

        if (other->set == set && same_stream(&other->stream, &kernel))
            return;
    }

    RlCandidate candidate = {.stream = kernel,
                             .set = set,
                             .offset = rl_code_next_function(catalog->code),
                             .yield = kernel.splits * kernel.step_bytes *
                                      rl_pattern_traffic(kernel.pattern, contest->level).total};

    rl_backend_emit_stream(catalog->code, &kernel, features);
    g_array_append_val(contest->candidates, candidate);
}

/* Every combination of a few values of each parameter that matters at the level. */
static void add_all_shapes(GArray *shapes, RlLevel level)
{
    static const int prefetches[] = {0, 256, 512, 2048};
    bool l1 = level == RL_L1;

    for (RlSetSize set = level == RL_DRAM ? RL_LARGE_SET : 0; set < RL_SET_COUNT; set++) {
        for (int splits = 1; splits <= (l1 ? 2 : 8); splits *= 2) {
            for (int step = l1 ? 128 : 64; step <= (l1 ? 1024 : 256); step *= l1 ? 2 : 4) {
                for (int i = 0; i < 4; i++) {
                    Shape shape = {set, splits, step, l1 ? 1 << i : 1, l1 ? 0 : prefetches[i]};

                    g_array_append_val(shapes, shape);
                    shape.access = l1 ? NARROW : SPARSE;
                    g_array_append_val(shapes, shape);
                }
            }
        }
    }
}

static void add_level(RlCatalog *catalog, RlLevel level, RlFeatures features, bool thorough)
{
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(Shape));

    if (level == RL_L1)
        g_array_append_vals(shapes, l1_shapes, G_N_ELEMENTS(l1_shapes));
    else if (level == RL_DRAM)
        g_array_append_vals(shapes, dram_shapes, G_N_ELEMENTS(dram_shapes));
    else
        g_array_append_vals(shapes, cache_shapes, G_N_ELEMENTS(cache_shapes));
    if (thorough)
        add_all_shapes(shapes, level);

    for (const RlPattern *pattern = rl_patterns; pattern < rl_patterns + RL_PATTERN_COUNT;
         pattern++) {
        if (pattern->non_temporal && level != RL_DRAM)
            continue;

        RlContest *contest = add_contest(catalog, false, level);

        for (guint i = 0; i < shapes->len; i++) {
            Shape shape = g_array_index(shapes, Shape, i);

            add_stream(catalog, contest, shape_kernel(shape, pattern, features), shape.set,
                       features);
        }
    }
}

static void add_compute(RlCatalog *catalog, const GArray *kernels, RlFeatures features)
{
    RlContest *contest = NULL;

    for (guint i = 0; i < kernels->len; i++) {
        const RlComputeKernel *kernel = &g_array_index(kernels, RlComputeKernel, i);
        RlCandidate candidate = {.compute = *kernel,
                                 .offset = rl_code_next_function(catalog->code)};

        if (!contest || kernel->precision != kernel[-1].precision ||
            kernel->width_bits != kernel[-1].width_bits ||
            strcmp(kernel->isa, kernel[-1].isa) != 0 || strcmp(kernel->name, kernel[-1].name) != 0)
            contest = add_contest(catalog, true, RL_L1);
        candidate.yield = rl_backend_emit_compute(catalog->code, kernel, features);
        g_array_append_val(contest->candidates, candidate);
    }
}

static void clear_contest(void *contest)
{
    g_array_unref(((RlContest *)contest)->candidates);
}

RlCatalog *rl_catalog_new(RlFeatures features, bool thorough)
{
    g_autoptr(GArray) kernels = rl_backend_compute_kernels(features);
    RlCatalog *catalog = g_new0(RlCatalog, 1);

    catalog->contests = g_array_new(FALSE, FALSE, sizeof(RlContest));
    g_array_set_clear_func(catalog->contests, clear_contest);
    catalog->code = g_byte_array_new();
    if (kernels->len == 0)
        return catalog;
    catalog->clock_offset = rl_code_next_function(catalog->code);
    catalog->clock_cycles = rl_backend_emit_clock(catalog->code);
    add_compute(catalog, kernels, features);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        add_level(catalog, level, features, thorough);
    return catalog;
}

void rl_catalog_free(RlCatalog *catalog)
{
    if (!catalog)
        return;
    g_array_unref(catalog->contests);
    g_byte_array_unref(catalog->code);
    g_free(catalog);
}

const char *rl_catalog_describe(const RlStreamKernel *kernel)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int streams = kernel->splits * kernel->pattern->arrays;

    g_string_printf(text, "%d-bit, %d stream%s", kernel->width_bits, streams,
                    streams == 1 ? "" : "s");
    if (kernel->stride_bytes * 8 > kernel->width_bits)
        g_string_append(text, ", one access per line");
    if (kernel->prefetch_bytes > 0)
        g_string_append_printf(text, ", prefetch %d B ahead into %s", kernel->prefetch_bytes,
                               rl_level_labels[kernel->prefetch_level]);
    return g_intern_string(text->str);
}

#include "probe/kernel_body.h"

enum { LEAST_BODY_INSTRUCTIONS = 96, INDEPENDENT_SUMS = 2 };

static int add_accumulators(const RlComputeKernel *kernel)
{
    return kernel->adds == 0 ? 0 : kernel->add_chains ? kernel->add_chains : INDEPENDENT_SUMS;
}

int rl_body_accumulators(const RlComputeKernel *kernel)
{
    return kernel->leading_chains + add_accumulators(kernel);
}

int64_t rl_body_emit_compute(const RlComputeKernel *kernel, RlEmitArithmetic emit,
                             const void *writer)
{
    int chains = kernel->leading_chains;
    int sums = add_accumulators(kernel);
    int size = kernel->leading + kernel->adds;

    g_assert(size > 0 && chains > 0);

    int groups = LEAST_BODY_INSTRUCTIONS / size;

    /* Whole rounds of every chain, so that the next iteration takes up where this one ended. */
    while (groups * kernel->leading % (2 * chains) != 0 ||
           (sums > 0 && groups * kernel->adds % sums != 0))
        groups++;

    bool chained = kernel->add_chains > 0;
    int led = 0;
    int added = 0;

    for (int i = 0; i < groups * size; i++) {
        if (sums == 0 || i % size < kernel->leading) {
            emit(writer, kernel->op, led % chains, true, led / chains % 2);
            led++;
        } else {
            emit(writer, RL_OP_ADD, chains + added % sums, chained, chained && added / sums % 2);
            added++;
        }
    }
    return led * (kernel->op == RL_OP_FMA ? 2 : 1) + added;
}

int rl_moves_vector(RlMoves moves, int index)
{
    return moves.vector < RL_MOST_BATCH ? moves.vector + index : moves.vector;
}

/* `first` is the stream of the first array. The last array is the one whose values are stored. */
static void emit_batch(const RlStreamKernel *kernel, RlStreamEmitters emit, const void *writer,
                       int first, int start)
{
    const RlPattern *pattern = kernel->pattern;
    int end = start + kernel->batch * kernel->stride_bytes;
    int first_read = !pattern->reads_first;

    for (int line = 0; kernel->prefetch_bytes > 0 && line < end; line += kernel->line_bytes)
        /* A line that streaming stores will write must stay out of the caches. */
        for (int array = pattern->non_temporal; line >= start && array < pattern->arrays; array++)
            emit.prefetch(writer, first + array, line + kernel->prefetch_bytes);
    for (int array = first_read; array < pattern->arrays; array++)
        emit.move(writer, (RlMoves){first + array, start, kernel->batch,
                                    array == pattern->arrays - 1 ? 0 : RL_DISCARDED_VECTOR});
    if (pattern->writes_first)
        emit.move(writer, (RlMoves){first, start, kernel->batch,
                                    first_read < pattern->arrays ? 0 : RL_FILL_VECTOR, true});
}

void rl_body_emit_stream(const RlStreamKernel *kernel, RlStreamEmitters emit, const void *writer)
{
    int batch_bytes = kernel->batch * kernel->stride_bytes;

    g_assert(kernel->batch <= RL_MOST_BATCH && kernel->step_bytes % batch_bytes == 0);
    for (int split = 0; split < kernel->splits; split++)
        for (int start = 0; start < kernel->step_bytes; start += batch_bytes)
            emit_batch(kernel, emit, writer, split * kernel->pattern->arrays, start);
}

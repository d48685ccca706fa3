/* kernel_body.h: what a kernel's loop does, and in which order, on any instruction set.
 * A back end supplies the single instructions, and `writer` is passed on to them. */
#pragma once

#include "probe/backend.h"

/* One instruction on one accumulator. `chained` is false for an addition that is not to read its
 * accumulator. With `undoes`, it is to take back what the one before it on that accumulator did. */
typedef void (*RlEmitArithmetic)(const void *writer, RlOp op, int accumulator, bool chained,
                                 bool undoes);

int rl_body_accumulators(const RlComputeKernel *kernel);
/* Returns the body's FLOPs for each lane. */
int64_t rl_body_emit_compute(const RlComputeKernel *kernel, RlEmitArithmetic emit,
                             const void *writer);

/* A batch takes the vectors from 0 on. Two more hold what is only loaded, and the fill. */
enum { RL_MOST_BATCH = 8, RL_DISCARDED_VECTOR = RL_MOST_BATCH, RL_FILL_VECTOR };

/* `count` accesses to one stream, `stride_bytes` apart. They are to successive vectors, or all to
 * RL_DISCARDED_VECTOR or RL_FILL_VECTOR. */
typedef struct {
    int stream, offset, count, vector;
    bool stores;
} RlMoves;

typedef struct {
    void (*move)(const void *writer, RlMoves moves);
    void (*prefetch)(const void *writer, int stream, int offset);
} RlStreamEmitters;

/* The vector of the access with this index. */
int rl_moves_vector(RlMoves moves, int index);
/* One step, without moving the pointers. */
void rl_body_emit_stream(const RlStreamKernel *kernel, RlStreamEmitters emit, const void *writer);

/* arena.h: the memory that one thread streams through, and its place in it.
 * A working set is the start of the arena. One too large for the caches is cut into tiles that are
 * walked in turn, whichever kernel runs, so that no line comes round again before all the others
 * have. A kernel's streams divide a tile among them. */
#pragma once

#include "probe/backend.h"

typedef struct {
    char *start; /* NULL if there is no memory */
    size_t bytes;

    const RlStreamKernel *kernel;
    RlStreamFunction function;
    size_t tile_bytes, stream_distance_bytes;
    int64_t tiles, tile_steps;
    int64_t tile, step; /* the place */
} RlArena;

/* On huge pages where the system gives them. The caller touches every page, so they are local to
 * it, and none is left zero. Sets errno on failure. */
bool rl_arena_init(RlArena *arena, size_t bytes);
void rl_arena_clear(RlArena *arena);

/* Chooses what rl_arena_advance does. `working_set_bytes` holds at least one step. */
void rl_arena_aim(RlArena *arena, const RlStreamKernel *kernel, RlStreamFunction function,
                  size_t working_set_bytes, bool tiled);
void rl_arena_advance(RlArena *arena, int64_t steps);

/* Of all the kernel's streams together. */
int rl_stream_step_bytes(const RlStreamKernel *kernel);

#include "probe/arena.h"

#include <string.h>
#include <sys/mman.h>

#include "probe/operands.h"

enum { HUGE_PAGE_BYTES = 2 << 20, PAGE_BYTES = 4096, MOST_TILE_BYTES = 16 << 20 };

/* Streams that start at the same offset in a page fight over cache sets and memory banks. */
enum { SKEW_LINES = 5 };

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

bool rl_arena_init(RlArena *arena, size_t bytes)
{
    bytes = round_up(bytes, HUGE_PAGE_BYTES);

    char *mapping = mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mapping == MAP_FAILED)
        return false;

    char *start = (char *)round_up((uintptr_t)mapping, HUGE_PAGE_BYTES);
    const uint8_t *numbers = rl_operands(RL_FP64)->a;

    if (start > mapping)
        munmap(mapping, start - mapping);
    munmap(start + bytes, mapping + HUGE_PAGE_BYTES - start);
    madvise(start, bytes, MADV_HUGEPAGE);
    for (size_t at = 0; at < bytes; at += RL_OPERAND_BYTES)
        memcpy(start + at, numbers, RL_OPERAND_BYTES);
    *arena = (RlArena){start, bytes};
    return true;
}

void rl_arena_clear(RlArena *arena)
{
    if (arena->start)
        munmap(arena->start, arena->bytes);
    *arena = (RlArena){0};
}

static int stream_count(const RlStreamKernel *kernel)
{
    return kernel->pattern->arrays * kernel->splits;
}

int rl_stream_step_bytes(const RlStreamKernel *kernel)
{
    return stream_count(kernel) * kernel->step_bytes;
}

void rl_arena_aim(RlArena *arena, const RlStreamKernel *kernel, RlStreamFunction function,
                  size_t working_set_bytes, bool tiled)
{
    int streams = stream_count(kernel);
    size_t line = kernel->line_bytes;
    size_t skew = SKEW_LINES * line;

    g_assert(working_set_bytes <= arena->bytes);
    arena->kernel = kernel;
    arena->function = function;
    arena->tiles = tiled ? MAX(4, working_set_bytes / MOST_TILE_BYTES) : 1;
    arena->tile_bytes = working_set_bytes / arena->tiles / line * line;

    /* Each stream starts a little later in its page than the one before, so that no load looks
     * to the CPU like a store to the first array that is still under way. */
    size_t share = arena->tile_bytes / streams / line * line;

    arena->stream_distance_bytes = streams == 1 || share < PAGE_BYTES + skew
                                       ? share
                                       : (share - skew) / PAGE_BYTES * PAGE_BYTES + skew;
    arena->tile_steps = arena->stream_distance_bytes / kernel->step_bytes;
    g_assert(arena->tile_steps > 0);
    arena->tile = (arena->tile + (arena->step > 0)) % arena->tiles;
    arena->step = 0;
}

void rl_arena_advance(RlArena *arena, int64_t steps)
{
    const void *fill = rl_operands(RL_FP64)->b;

    while (steps > 0) {
        char *streams[RL_MOST_STREAMS];
        char *first = arena->start + arena->tile * arena->tile_bytes +
                      arena->step * arena->kernel->step_bytes;
        int64_t length = MIN(steps, arena->tile_steps - arena->step);
        int64_t passes = arena->tiles == 1 && arena->step == 0 ? steps / length : 1;

        for (int i = 0; i < stream_count(arena->kernel); i++)
            streams[i] = first + i * arena->stream_distance_bytes;
        arena->function(streams, length, passes, fill);
        steps -= length * passes;
        arena->step += length;
        if (arena->step == arena->tile_steps) {
            arena->step = 0;
            arena->tile = (arena->tile + 1) % arena->tiles;
        }
    }
}

#include "tests/unit/testing.h"

#include <string.h>

#include "probe/arena.h"

enum { ARENA_BYTES = 2 << 20, LINE_BYTES = 64 };

static const RlArena *watched;
static uint8_t visits[ARENA_BYTES / LINE_BYTES];

static void count_visits(char *const *streams, int64_t steps, int64_t passes,
                         const void *fill G_GNUC_UNUSED)
{
    const RlStreamKernel *kernel = watched->kernel;

    assert_true(steps > 0 && passes > 0);
    for (int i = 0; i < kernel->pattern->arrays * kernel->splits; i++) {
        ptrdiff_t start = streams[i] - watched->start;

        assert_int_equal(start % kernel->line_bytes, 0);
        assert_in_range(start, 0, ARENA_BYTES - steps * kernel->step_bytes);
        for (int64_t at = start; at < start + steps * kernel->step_bytes; at += LINE_BYTES)
            visits[at / LINE_BYTES] += passes;
    }
}

static void any_strides_visit_each_line_of_a_set_once_in_a_pass(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    RlArena arena;

    assert_true(rl_arena_init(&arena, ARENA_BYTES));
    assert_null(memmem(arena.start, arena.bytes, (char[8]){0}, 8));
    watched = &arena;
    for (int trial = 0; trial < 200; trial++) {
        RlStreamKernel kernel = {&rl_patterns[g_rand_int_range(random, 0, RL_PATTERN_COUNT)],
                                 .splits = g_rand_int_range(random, 1, 4),
                                 .line_bytes = LINE_BYTES << trial % 3};

        kernel.step_bytes = kernel.line_bytes << g_rand_int_range(random, 0, 3);

        size_t bytes = g_rand_int_range(random, ARENA_BYTES / 4, ARENA_BYTES);
        int64_t visited = 0;

        memset(visits, 0, sizeof visits);
        rl_arena_aim(&arena, &kernel, count_visits, bytes, trial % 2);

        int64_t pass = arena.tiles * arena.tile_steps;

        for (int64_t left = 3 * pass, steps; left > 0; left -= steps) {
            steps = g_rand_int_range(random, 1, left + 1);
            rl_arena_advance(&arena, steps);
        }
        for (size_t line = 0; line < sizeof visits; line++) {
            assert_true(visits[line] == 0 || (visits[line] == 3 && line * LINE_BYTES < bytes));
            visited += visits[line] ? LINE_BYTES : 0;
        }
        assert_int_equal(visited, pass * rl_stream_step_bytes(&kernel));
        assert_true(visited > (int64_t)bytes * 2 / 3);
    }
    rl_arena_clear(&arena);
}

static void the_next_kernel_does_not_find_the_lines_of_the_last(void **state G_GNUC_UNUSED)
{
    RlStreamKernel kernels[] = {
        {&rl_patterns[RL_PATTERN_READ], .splits = 8, .step_bytes = 64, .line_bytes = 64},
        {&rl_patterns[RL_PATTERN_TRIAD], .splits = 1, .step_bytes = 256, .line_bytes = 64}};
    RlArena arena;

    assert_true(rl_arena_init(&arena, ARENA_BYTES));
    watched = &arena;
    memset(visits, 0, sizeof visits);
    for (int i = 0; i < 4; i++) {
        rl_arena_aim(&arena, &kernels[i % 2], count_visits, ARENA_BYTES, true);
        rl_arena_advance(&arena, arena.tile_steps / 2);
    }
    assert_non_null(memchr(visits, 1, sizeof visits));
    assert_null(memchr(visits, 2, sizeof visits));
    rl_arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_strides_visit_each_line_of_a_set_once_in_a_pass),
        cmocka_unit_test(the_next_kernel_does_not_find_the_lines_of_the_last),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

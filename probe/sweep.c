#include "probe/sweep.h"

#include <math.h>

enum { LEAST_BYTES = 4096, HOPS = 2048, ROUNDS = 3 };

/* Larger sets are slow to visit, so they get one round; the largest, only powers of two. */
enum { QUICK_BYTES = 8 << 20, DENSE_BYTES = 64 << 20 };

typedef struct {
    const RlStreamKernel *kernel;
    RlStreamFunction function;
    size_t bytes;
} Reading;

static void prepare_reading(const void *context, RlMember *member)
{
    const Reading *reading = context;

    rl_arena_aim(&member->arena, reading->kernel, reading->function, reading->bytes, false);
    rl_arena_advance(&member->arena,
                     member->arena.tile_steps * (reading->bytes <= DENSE_BYTES ? 2 : 1));
}

static void read_on(const void *context G_GNUC_UNUSED, RlMember *member, int64_t steps)
{
    rl_arena_advance(&member->arena, steps);
}

/* Links all lines in one cycle, in an order that no prefetcher follows. The generator has full
 * period modulo a power of two, and values past the end are skipped. */
static void link_lines(char *start, size_t bytes, size_t line_bytes)
{
    uint64_t lines = bytes / line_bytes;
    uint64_t mask = (UINT64_C(1) << g_bit_storage(lines - 1)) - 1;

    for (uint64_t line = 0; line < lines; line++) {
        uint64_t next = line;

        do
            next = (next * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407)) & mask;
        while (next >= lines);
        *(char **)(start + line * line_bytes) = start + next * line_bytes;
    }
}

static double chase_ns(char *start)
{
    char *at = start;
    double times[5];

    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        double before = rl_now_seconds();

        for (int hop = 0; hop < HOPS; hop++)
            at = *(char *volatile *)at;
        times[i] = (rl_now_seconds() - before) * 1e9 / HOPS;
    }
    return rl_median(times, G_N_ELEMENTS(times));
}

static double read_gb_per_s(RlTeam *team, Reading reading)
{
    RlTrial trial = {prepare_reading, read_on, &reading, .slices = 3,
                     .slice_seconds = reading.bytes <= QUICK_BYTES ? 50e-6 : 1e-3};

    return 1e-9 * rl_team_run(team, &trial).units_per_second * rl_stream_step_bytes(reading.kernel);
}

void rl_sweep_measure(RlTeam *team, const RlStreamKernel *kernel, RlStreamFunction function,
                      size_t most_bytes, GArray *sweep)
{
    for (size_t bytes = LEAST_BYTES; bytes <= most_bytes; bytes *= 2) {
        g_array_append_vals(sweep, &(RlSweepPoint){bytes, 0, NAN}, 1);
        if (bytes < DENSE_BYTES && bytes * 3 / 2 <= most_bytes)
            g_array_append_vals(sweep, &(RlSweepPoint){bytes * 3 / 2, 0, NAN}, 1);
    }

    RlSweepPoint *points = (RlSweepPoint *)sweep->data;
    char *start = rl_team_leader(team)->arena.start;

    for (int round = 0; round < ROUNDS; round++) {
        for (guint i = 0; i < sweep->len && (round == 0 || points[i].bytes <= QUICK_BYTES); i++) {
            link_lines(start, points[i].bytes, kernel->line_bytes);
            points[i].gb_per_s =
                fmax(points[i].gb_per_s,
                     read_gb_per_s(team, (Reading){kernel, function, points[i].bytes}));
            points[i].latency_ns = fmin(points[i].latency_ns, chase_ns(start));
        }
    }
    /* An L3 reaches its full speed only under steady traffic, so once more without a pause. */
    for (guint i = sweep->len; i-- > 0;)
        if (points[i].bytes < DENSE_BYTES)
            points[i].gb_per_s =
                fmax(points[i].gb_per_s,
                     read_gb_per_s(team, (Reading){kernel, function, points[i].bytes}));
}

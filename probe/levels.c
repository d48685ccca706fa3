#include "probe/levels.h"

#include <math.h>

enum { MOST_POINTS = 64, LEAST_PLATEAU_POINTS = 2 };

/* From one level to the next, latency over bandwidth grows at least this much. */
#define LEAST_STEP 1.8

/* A reported size stands within these factors. An L3 ends gradually, and others use it too. */
static const double tolerances[RL_DRAM] = {[RL_L1] = 1.9, [RL_L2] = 1.9, [RL_L3] = 3};

/* Either figure alone barely moves between some levels of some CPUs. */
static double log_cost(const GArray *sweep, int index)
{
    const RlSweepPoint *point = &g_array_index(sweep, RlSweepPoint, index);

    return log(point->latency_ns / point->gb_per_s);
}

static double mean(const double *costs, int from, int to)
{
    double sum = 0;

    for (int i = from; i < to; i++)
        sum += costs[i];
    return sum / (to - from);
}

static double squared_error(const double *costs, int from, int to)
{
    double level = mean(costs, from, to);
    double sum = 0;

    for (int i = from; i < to; i++)
        sum += (costs[i] - level) * (costs[i] - level);
    return sum;
}

/* Fits a staircase with `steps` steps by least squares. Plateau k is from ends[k - 1] to ends[k].
 * False if some step is too low to be the end of a cache. */
static bool fit_staircase(const double *costs, int count, int steps, int ends[RL_LEVEL_COUNT])
{
    double errors[RL_LEVEL_COUNT][MOST_POINTS + 1];
    int starts[RL_LEVEL_COUNT][MOST_POINTS + 1] = {0};

    for (int plateau = 0; plateau <= steps; plateau++) {
        for (int to = 0; to <= count; to++) {
            int last_start =
                plateau == 0 ? MIN(0, to - LEAST_PLATEAU_POINTS) : to - LEAST_PLATEAU_POINTS;

            errors[plateau][to] = INFINITY;
            for (int from = 0; from <= last_start; from++) {
                double error =
                    squared_error(costs, from, to) + (plateau ? errors[plateau - 1][from] : 0);

                if (error < errors[plateau][to]) {
                    errors[plateau][to] = error;
                    starts[plateau][to] = from;
                }
            }
        }
    }
    if (isinf(errors[steps][count]))
        return false;

    ends[steps] = count;
    for (int plateau = steps; plateau > 0; plateau--)
        ends[plateau - 1] = starts[plateau][ends[plateau]];
    for (int step = 0; step < steps; step++) {
        double lower = mean(costs, step ? ends[step - 1] : 0, ends[step]);

        if (mean(costs, ends[step], ends[step + 1]) - lower < log(LEAST_STEP))
            return false;
    }
    return true;
}

void rl_levels_find(const GArray *sweep, RlCache caches[RL_DRAM])
{
    double costs[MOST_POINTS];
    int ends[RL_LEVEL_COUNT];
    int count = MIN(sweep->len, MOST_POINTS);
    int reported = 0;

    /* A larger set is never served faster, so a point above a later one was disturbed. */
    for (int i = count - 1; i >= 0; i--)
        costs[i] = fmin(log_cost(sweep, i), i + 1 < count ? costs[i + 1] : INFINITY);
    while (reported < RL_DRAM && caches[reported].bytes > 0)
        reported++;

    int levels = reported > 0 ? reported : RL_DRAM;

    while (!fit_staircase(costs, count, levels, ends))
        if (reported > 0 || --levels == 0)
            return;
    for (int level = 0; level < levels; level++) {
        RlCache *cache = &caches[level];
        int64_t measured = g_array_index(sweep, RlSweepPoint, ends[level] - 1).bytes;

        cache->measured_bytes = measured;
        if (measured > cache->bytes * tolerances[level] ||
            cache->bytes > measured * tolerances[level])
            cache->bytes = measured;
    }
}

double rl_levels_latency_ns(const GArray *sweep, int64_t bytes)
{
    double latency = NAN;

    for (guint i = 0; i < sweep->len && g_array_index(sweep, RlSweepPoint, i).bytes <= bytes; i++)
        latency = g_array_index(sweep, RlSweepPoint, i).latency_ns;
    return latency;
}

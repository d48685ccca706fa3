#include "probe/plan.h"

#include <math.h>

#include "probe/pattern.h"

#define MIB 1048576.0

/* Caches keep part of a sweep that is too large for them, so DRAM takes many times their size. */
enum { DRAM_FACTOR = 8, LEAST_DRAM_FACTOR = 3 };
#define LEAST_DRAM_BYTES (256 * MIB)
#define AMPLE_DRAM_BYTES (1024 * MIB)
#define LEAST_SET_BYTES 8192

/* Slow memory, for the time that a team needs at least. */
#define TOUCHED_BYTES_PER_SECOND 2e9
#define THREAD_BYTES_PER_SECOND 8e9
#define PACKAGE_BYTES_PER_SECOND 100e9
#define ROUND_SECONDS 0.12

#define SEARCHES_SECONDS 2.0 /* shared by the teams that search */
#define LEAST_SEARCH_SECONDS 0.75
#define FOLLOWING_SECONDS 0.3
#define THOROUGH_FACTOR 8

/* Of a level: what a thread has to itself at most, and what it can count on. */
typedef struct {
    double most, sure;
} Share;

static Share cache_share(const RlTopology *topology, const RlCache *caches, int size, int index,
                         RlLevel level)
{
    const RlCache *first = &caches[level];
    hwloc_obj_t own = topology->cpus[index].caches[level];
    double bytes = first->bytes;
    int sharers = 0;

    if (bytes == 0)
        return (Share){0};
    if (own && first->reported_bytes > 0)
        bytes *= (double)own->attr->cache.size / first->reported_bytes;
    for (int i = 0; i < size; i++) {
        if (own)
            sharers += topology->cpus[i].caches[level] == own;
        else
            sharers += level == RL_L3 || i == index;
    }
    bytes /= sharers;
    return (Share){bytes, first->measured_bytes > 0
                              ? bytes * fmin(1, (double)first->measured_bytes / first->bytes)
                              : bytes};
}

/* Well clear of the level above, and well within its own, where there is room for both. */
static void choose_cache_sets(size_t sets[RL_SET_COUNT], double above, double capacity)
{
    double small = above == 0 ? capacity / 2 : 4 * above;
    double large = above == 0 ? capacity * 3 / 4 : fmin(16 * above, capacity / 2);

    if (large < small)
        small = large = fmax(1.25 * above, fmax(capacity / 2, sqrt(above * capacity)));
    sets[RL_SMALL_SET] = fmax(small, LEAST_SET_BYTES);
    sets[RL_LARGE_SET] = fmax(large, LEAST_SET_BYTES);
}

static RlThreadPlan plan_thread(const RlTopology *topology, const RlCache *caches, int size,
                                int index)
{
    RlThreadPlan thread = {0};
    double above = 0;

    for (int level = 0; level < RL_DRAM; level++) {
        Share share = cache_share(topology, caches, size, index, level);

        if (share.most == 0)
            continue;
        choose_cache_sets(thread.working_set_bytes[level], above,
                          share.sure + (caches[level].victim ? above : 0));
        above = share.most;
        thread.cached_bytes = fmax(share.most, thread.cached_bytes) +
                              (caches[level].victim ? fmin(share.most, thread.cached_bytes) : 0);
    }

    double wanted = fmin(DRAM_FACTOR * thread.cached_bytes,
                         fmax(AMPLE_DRAM_BYTES, (LEAST_DRAM_FACTOR + 1) * thread.cached_bytes));

    /* A hypervisor may spread a few threads over caches that it reports as one. */
    thread.arena_bytes = fmax(wanted, fmin(LEAST_DRAM_BYTES, AMPLE_DRAM_BYTES / size));
    return thread;
}

/* Leaves half of the memory to the rest of the system. */
static void fit_memory(RlTeamPlan *team, int64_t memory_bytes)
{
    double wanted = 0;

    for (int i = 0; i < team->size; i++)
        wanted += team->threads[i].arena_bytes;

    double factor = fmin(1, memory_bytes / 2.0 / wanted);

    team->short_of_memory = factor < 1;
    for (RlThreadPlan *thread = team->threads; thread < team->threads + team->size; thread++) {
        thread->arena_bytes = fmax(LEAST_SET_BYTES, thread->arena_bytes * factor);
        for (int set = 0; set < RL_SET_COUNT; set++)
            thread->working_set_bytes[RL_DRAM][set] = thread->arena_bytes;
        for (int level = 0; level < RL_DRAM; level++) {
            size_t *sets = thread->working_set_bytes[level];

            team->has_level[level] &= sets[RL_SMALL_SET] <= thread->arena_bytes;
            sets[RL_LARGE_SET] = MIN(sets[RL_LARGE_SET], thread->arena_bytes);
        }
        team->has_level[RL_DRAM] &=
            thread->arena_bytes >= fmax(MIB, LEAST_DRAM_FACTOR * thread->cached_bytes);
    }
}

static double streaming_rate(const RlTopology *topology, int size)
{
    return fmin(THREAD_BYTES_PER_SECOND, PACKAGE_BYTES_PER_SECOND * topology->packages / size);
}

/* To touch the memory, and turn the caches over for every pattern in one round. */
static double least_seconds(const RlTopology *topology, const RlTeamPlan *team)
{
    double rate = streaming_rate(topology, team->size);
    double seconds = 0;

    for (const RlThreadPlan *thread = team->threads; thread < team->threads + team->size; thread++)
        seconds = fmax(seconds, thread->arena_bytes / fmin(TOUCHED_BYTES_PER_SECOND, rate / 2) +
                                    RL_PATTERN_COUNT * 1.5 * thread->cached_bytes / rate);
    return seconds + ROUND_SECONDS;
}

static void add_team(GArray *teams, int size, int usable, bool searches)
{
    RlTeamPlan team = {MIN(size, usable), .searches = searches};

    for (guint i = 0; i < teams->len; i++)
        if (g_array_index(teams, RlTeamPlan, i).size == team.size)
            return;
    g_array_append_val(teams, team);
}

/* Roofs bend where the threads run out of fast cores, and of cores. */
static GArray *choose_teams(const RlTopology *topology, int usable)
{
    GArray *teams = g_array_new(FALSE, FALSE, sizeof(RlTeamPlan));

    add_team(teams, 1, usable, true);
    add_team(teams, topology->cores, usable, true);
    add_team(teams, topology->cpu_count, usable, false);
    add_team(teams, topology->fast_cores, usable, false);
    for (int size = 2; size * 5 / 4 < MIN(usable, topology->cores); size *= 2)
        add_team(teams, size, usable, false);
    return teams;
}

RlProbePlan *rl_probe_plan_new(const RlTopology *topology, const RlCache caches[RL_DRAM],
                               RlAllowance allowance, bool thorough)
{
    GArray *teams =
        choose_teams(topology, rl_allowance_usable_cpus(allowance, topology->cpu_count));
    RlProbePlan *plan = g_new0(RlProbePlan, 1);

    plan->team_count = teams->len;
    plan->teams = (RlTeamPlan *)g_array_free(teams, FALSE);

    double search_seconds =
        fmax(LEAST_SEARCH_SECONDS,
             (SEARCHES_SECONDS - FOLLOWING_SECONDS * MAX(0, plan->team_count - 2)) / 2);

    for (RlTeamPlan *team = plan->teams; team < plan->teams + plan->team_count; team++) {
        team->threads = g_new(RlThreadPlan, team->size);
        for (int i = 0; i < team->size; i++)
            team->threads[i] = plan_thread(topology, caches, team->size, i);
        for (int level = 0; level < RL_LEVEL_COUNT; level++)
            team->has_level[level] = level == RL_DRAM || caches[level].bytes > 0;
        fit_memory(team, allowance.memory_bytes);

        double least = least_seconds(topology, team);

        team->seconds =
            team->searches ? fmax(search_seconds, least + 0.4) : fmax(FOLLOWING_SECONDS, least);
        team->seconds *= thorough ? THOROUGH_FACTOR : 1;
        plan->seconds += team->seconds;
    }

    /* The sweep touches its memory, then passes over it about six times in all. */
    double swept = plan->teams[0].threads[0].arena_bytes;

    plan->seconds += swept / TOUCHED_BYTES_PER_SECOND + 6 * swept / THREAD_BYTES_PER_SECOND;
    return plan;
}

void rl_probe_plan_free(RlProbePlan *plan)
{
    if (!plan)
        return;
    for (int i = 0; i < plan->team_count; i++)
        g_free(plan->teams[i].threads);
    g_free(plan->teams);
    g_free(plan);
}

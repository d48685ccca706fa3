#include "probe/search.h"

#include <math.h>

#include "probe/operands.h"

/* Of the time left, what heats may take. */
#define HEATS_SHARE 0.65

typedef struct {
    int finalists;
    int slices;
    double heat_slice_seconds, final_slice_seconds;
    double settling_seconds;
} Schedule;

/* A clock that wide instructions lowered recovers within 2 ms. An L3 can take 10 ms of steady
 * traffic to reach its full speed, which on Zen 3 is half as much again. */
static const Schedule compute_schedule = {2, 3, 40e-6, 80e-6, 2e-3};
static const Schedule level_schedules[RL_LEVEL_COUNT] = {
    [RL_L1] = {2, 3, 50e-6, 80e-6, 2e-3},
    [RL_L2] = {2, 3, 50e-6, 80e-6, 0},
    [RL_L3] = {2, 3, 80e-6, 200e-6, 15e-3},
    [RL_DRAM] = {1, 5, 250e-6, 1e-3, 0},
};

/* How one contest stands. */
typedef struct {
    RlContest *contest;
    guint left; /* the first so many candidates are still in */
    double best_rate, clock_hz;
    RlCandidate best;
    GArray *rounds; /* double: the best rate of each */
} Standing;

struct RlSearch {
    const RlCatalog *catalog;
    const RlCode *code;
    const RlTeamPlan *plan;
    GArray *standings;
    double clock_hz;

    RlTeam *team;
    const RlContest *previous; /* whose kernel ran last */
};

/* One candidate, as the threads see it. */
typedef struct {
    const RlCandidate *candidate;
    void *function;
    const RlOperands *operands;
    const RlTeamPlan *plan;
    RlLevel level;
    bool follows_its_kind;
} Entry;

static bool is_dram(const RlContest *contest)
{
    return !contest->is_compute && contest->level == RL_DRAM;
}

static const Schedule *schedule_of(const RlContest *contest)
{
    return contest->is_compute ? &compute_schedule : &level_schedules[contest->level];
}

static RlCandidate *candidate_at(const Standing *standing, guint index)
{
    return &g_array_index(standing->contest->candidates, RlCandidate, index);
}

static void compute(const void *context, RlMember *member G_GNUC_UNUSED, int64_t iterations)
{
    const Entry *entry = context;
    _Alignas(64) uint8_t results[RL_RESULT_BYTES];

    ((RlComputeFunction)entry->function)(iterations, entry->operands, results);
}

static void stream(const void *context G_GNUC_UNUSED, RlMember *member, int64_t steps)
{
    rl_arena_advance(&member->arena, steps);
}

/* Brings the caches to the state that the kernel keeps them in. Until dirty lines fill them, for
 * example, a store's write-back would be counted and not paid for. */
static void warm_up(const void *context, RlMember *member)
{
    const Entry *entry = context;
    const RlStreamKernel *kernel = &entry->candidate->stream;
    const RlThreadPlan *thread = &entry->plan->threads[member->index];
    size_t bytes = thread->working_set_bytes[entry->level][entry->candidate->set];

    rl_arena_aim(&member->arena, kernel, (RlStreamFunction)entry->function, bytes,
                 entry->level == RL_DRAM);
    if (entry->level != RL_DRAM)
        rl_arena_advance(&member->arena,
                         member->arena.tile_steps * (entry->follows_its_kind ? 1 : 2));
    else if (!entry->follows_its_kind)
        rl_arena_advance(&member->arena,
                         thread->cached_bytes * 3 / 2 / rl_stream_step_bytes(kernel));
}

/* Runs the first kernel of a stage until the CPU has adapted to its kind of work. */
static void settle(const RlSearch *search, const RlContest *contest, RlTrial trial)
{
    const Schedule *schedule = schedule_of(contest);

    trial.slices = 1;
    trial.slice_seconds = schedule->settling_seconds;
    if (trial.slice_seconds > 0 && (!search->previous || schedule_of(search->previous) != schedule))
        rl_team_run(search->team, &trial);
}

static double run_trial(RlSearch *search, Standing *standing, RlCandidate *candidate, bool final)
{
    const RlContest *contest = standing->contest;
    const Schedule *schedule = schedule_of(contest);
    Entry entry = {candidate,
                   rl_code_function(search->code, candidate->offset),
                   contest->is_compute ? rl_operands(candidate->compute.precision) : NULL,
                   search->plan,
                   contest->level,
                   search->previous == contest};
    RlTrial trial = {
        contest->is_compute ? NULL : warm_up,
        contest->is_compute ? compute : stream,
        &entry,
        schedule->slices,
        final ? schedule->final_slice_seconds : schedule->heat_slice_seconds,
        final ? (RlClockFunction)rl_code_function(search->code, search->catalog->clock_offset)
              : NULL};

    settle(search, contest, trial);

    RlTrialResult result = rl_team_run(search->team, &trial);
    double rate = result.units_per_second * candidate->yield;

    search->previous = contest;
    candidate->score = fmax(candidate->score, rate);
    standing->clock_hz = fmax(standing->clock_hz,
                              result.clock_iterations_per_second * search->catalog->clock_cycles);
    search->clock_hz = fmax(search->clock_hz, standing->clock_hz);

    /* A heat covers so little of DRAM that it may have met only lines that the caches kept. */
    if (rate > standing->best_rate && (final || !is_dram(contest))) {
        standing->best_rate = rate;
        standing->best = *candidate;
    }
    return rate;
}

static int by_falling_score(const void *left, const void *right)
{
    const RlCandidate *a = left;
    const RlCandidate *b = right;

    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : b->has_placed - a->has_placed;
}

/* Keeps the best third of every contest. Out of time, only the finalists of those that have run
 * stay. Returns whether any contest needs another heat. */
static bool run_heat(RlSearch *search, double deadline, void (*tick)(void *), void *data)
{
    bool undecided = false;

    for (guint i = 0; i < search->standings->len; i++) {
        Standing *standing = &g_array_index(search->standings, Standing, i);
        guint finalists = schedule_of(standing->contest)->finalists;

        if (standing->left <= finalists)
            continue;
        for (guint k = 0; k < standing->left && rl_now_seconds() < deadline; k++)
            run_trial(search, standing, candidate_at(standing, k), false);
        g_array_sort(standing->contest->candidates, by_falling_score);
        standing->left = MAX(finalists, (standing->left + 1) / 3);
        undecided |= standing->left > finalists;
        tick(data);
    }
    return undecided;
}

/* A heat can be unlucky, so in each round one of the others, best first, gets another chance. */
static void run_challenger(RlSearch *search, Standing *standing)
{
    GArray *candidates = standing->contest->candidates;

    if (standing->left == candidates->len || is_dram(standing->contest))
        return;

    guint turn = standing->rounds->len % (candidates->len - standing->left);

    run_trial(search, standing, candidate_at(standing, standing->left + turn), true);
    g_array_sort(candidates, by_falling_score);
}

static void run_round(RlSearch *search, double deadline, void (*tick)(void *), void *data)
{
    for (guint i = 0; i < search->standings->len; i++) {
        Standing *standing = &g_array_index(search->standings, Standing, i);
        double best = 0;

        if (standing->rounds->len > 0 && rl_now_seconds() > deadline)
            continue;
        for (guint k = 0; k < standing->left && (k == 0 || rl_now_seconds() < deadline); k++) {
            best = fmax(best, run_trial(search, standing, candidate_at(standing, k), true));
            candidate_at(standing, k)->has_placed = true;
        }
        if (rl_now_seconds() < deadline)
            run_challenger(search, standing);
        g_array_append_val(standing->rounds, best);
        tick(data);
    }
}

/* A team that does not search tries only earlier finalists. */
static void admit(Standing *standing, bool searches)
{
    GArray *candidates = standing->contest->candidates;
    guint placed = 0;

    for (guint k = 0; k < candidates->len; k++) {
        candidate_at(standing, k)->score = 0;
        placed += candidate_at(standing, k)->has_placed;
    }
    g_array_sort(candidates, by_falling_score);
    standing->left = searches ? candidates->len : MAX(1, placed);
}

void rl_search_run(RlSearch *search, RlTeam *team, double deadline, void (*tick)(void *data),
                   void *data)
{
    double now = rl_now_seconds();
    double heats_deadline = now + HEATS_SHARE * (deadline - now);

    search->team = team;
    search->previous = NULL;
    for (guint i = 0; i < search->standings->len; i++)
        admit(&g_array_index(search->standings, Standing, i), search->plan->searches);
    while (run_heat(search, heats_deadline, tick, data))
        ;
    do {
        run_round(search, deadline, tick, data);
        rl_team_change_places(team);
    } while (rl_now_seconds() < deadline);
}

static void clear_standing(void *standing)
{
    g_array_unref(((Standing *)standing)->rounds);
}

RlSearch *rl_search_new(RlCatalog *catalog, const RlCode *code, const RlTeamPlan *plan)
{
    RlSearch *search = g_new(RlSearch, 1);

    *search = (RlSearch){catalog, code, plan, g_array_new(FALSE, FALSE, sizeof(Standing))};
    g_array_set_clear_func(search->standings, clear_standing);
    for (guint i = 0; i < catalog->contests->len; i++) {
        Standing standing = {&g_array_index(catalog->contests, RlContest, i)};

        if (standing.contest->is_compute || plan->has_level[standing.contest->level]) {
            standing.rounds = g_array_new(FALSE, FALSE, sizeof(double));
            g_array_append_val(search->standings, standing);
        }
    }
    return search;
}

void rl_search_free(RlSearch *search)
{
    if (search)
        g_array_unref(search->standings);
    g_free(search);
}

static double spread_of(const Standing *standing)
{
    g_autoptr(GArray) rounds = g_array_copy(standing->rounds);

    /* With an even count, the lower of the middle two. */
    g_array_append_vals(rounds, &(double){0}, rounds->len % 2 == 0);
    return standing->rounds->len < 2
               ? NAN
               : 1 - rl_median((double *)rounds->data, rounds->len) / standing->best_rate;
}

static RlComputeRoof compute_roof(const Standing *standing, int threads)
{
    const RlComputeKernel *kernel = &standing->best.compute;
    bool mixes_fma = kernel->op == RL_OP_FMA && kernel->adds > 0;

    return (RlComputeRoof){
        kernel->precision,
        kernel->isa,
        kernel->width_bits,
        kernel->name,
        threads,
        .gflops = standing->best_rate / 1e9,
        .spread = spread_of(standing),
        .flops_per_cycle = standing->best_rate / threads / standing->clock_hz,
        .fma_share = mixes_fma ? 2.0 * kernel->leading / (2 * kernel->leading + kernel->adds) : 0};
}

static RlBandwidthRoof bandwidth_roof(const Standing *standing, const RlTeamPlan *plan)
{
    const RlStreamKernel *kernel = &standing->best.stream;
    RlLevel level = standing->contest->level;
    RlTraffic traffic = rl_pattern_traffic(kernel->pattern, level);
    RlBandwidthRoof roof = {level,
                            kernel->pattern->name,
                            plan->size,
                            .gb_per_s = standing->best_rate / 1e9,
                            .spread = spread_of(standing),
                            .write_share = (double)traffic.written / traffic.total,
                            .allocate_share = (double)traffic.allocated / traffic.total,
                            .bytes_per_cycle =
                                standing->best_rate / plan->size / standing->clock_hz,
                            .kernel = rl_catalog_describe(kernel)};

    for (int i = 0; i < plan->size; i++)
        roof.working_set_bytes += plan->threads[i].working_set_bytes[level][standing->best.set];
    return roof;
}

void rl_search_append_roofs(const RlSearch *search, RlMachine *machine)
{
    for (guint i = 0; i < search->standings->len; i++) {
        const Standing *standing = &g_array_index(search->standings, Standing, i);

        if (standing->contest->is_compute) {
            RlComputeRoof roof = compute_roof(standing, search->plan->size);

            g_array_append_val(machine->compute, roof);
        } else {
            RlBandwidthRoof roof = bandwidth_roof(standing, search->plan);

            g_array_append_val(machine->bandwidth, roof);
        }
    }
}

double rl_search_clock_ghz(const RlSearch *search)
{
    return search->clock_hz / 1e9;
}

#include "probe/team.h"

#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { STACK_BYTES = 256 << 10, CLOCK_ITERATIONS = 800 };

/* Far enough apart that no two threads write to one cache line. */
#define APART _Alignas(256)

typedef struct {
    double begin, end, units;
} Slice;

typedef struct {
    APART RlMember member;
    RlTeam *team;
    pthread_t thread;
    size_t arena_bytes;
    const char *failure; /* what could not be done, with its errno */
    int failure_errno;
    Slice slices[RL_MOST_SLICES];
    double clock_iterations_per_second;
} Thread;

struct RlTeam {
    const RlTopology *topology;
    hwloc_cpuset_t former_affinity;
    int size, started;
    Thread *threads;
    bool on_twin;

    const RlTrial *trial; /* NULL tells the threads to end */
    double start_seconds;
    APART atomic_int posted;   /* trials so far */
    APART atomic_int prepared; /* of the other threads */
    APART atomic_int begun;    /* trials so far */
    APART atomic_int finished; /* of the other threads */
};

double rl_now_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static int rising(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;

    return (a > b) - (a < b);
}

double rl_median(double *values, int count)
{
    qsort(values, count, sizeof *values, rising);
    return values[count / 2];
}

static void await(atomic_int *counter, int value)
{
    while (atomic_load_explicit(counter, memory_order_acquire) != value)
        rl_backend_relax();
}

/* Works by the clock and not by a fixed amount, so that slow and fast cores end together. Each call
 * takes most of what is left of its slice, so the clock is read only a few times. */
static void work_through_slices(Thread *thread, const RlTrial *trial, double start)
{
    double now = rl_now_seconds();
    double pace = 0;
    double most_units = 1;

    for (int i = 0; i < trial->slices; i++) {
        double deadline = start + (i + 1) * trial->slice_seconds;
        Slice slice = {.begin = now};

        do {
            double seconds = fmax(0.9 * (deadline - now), 0.01 * trial->slice_seconds);
            double units = floor(CLAMP(pace * seconds, 1, most_units));
            double before = now;

            trial->work(trial->context, &thread->member, (int64_t)units);
            now = rl_now_seconds();
            slice.units += units;
            pace = units / fmax(now - before, 1e-9);
            most_units = fmax(most_units, 8 * units);
        } while (now < deadline - 0.005 * trial->slice_seconds);
        slice.end = now;
        thread->slices[i] = slice;
    }
}

static double time_clock(RlClockFunction clock)
{
    double least = INFINITY;

    for (int i = 0; i < 2; i++) {
        double before = rl_now_seconds();

        clock(CLOCK_ITERATIONS);
        least = fmin(least, rl_now_seconds() - before);
    }
    return CLOCK_ITERATIONS / least;
}

static void take_part(Thread *thread, int number)
{
    RlTeam *team = thread->team;
    const RlTrial *trial = team->trial;

    if (trial->prepare)
        trial->prepare(trial->context, &thread->member);
    if (thread->member.index == 0) {
        await(&team->prepared, team->size - 1);
        team->prepared = 0;
        team->start_seconds = rl_now_seconds();
        team->begun = number;
    } else {
        team->prepared++;
        await(&team->begun, number);
    }
    work_through_slices(thread, trial, team->start_seconds);
    thread->clock_iterations_per_second = trial->clock ? time_clock(trial->clock) : 0;
}

/* Binds first, so that the memory is local. */
static void settle(Thread *thread)
{
    const RlTopology *topology = thread->team->topology;

    if (hwloc_set_cpubind(topology->hwloc, topology->cpus[thread->member.index].unit->cpuset,
                          HWLOC_CPUBIND_THREAD) != 0)
        thread->failure = "bind a thread to its CPU";
    else if (!rl_arena_init(&thread->member.arena, thread->arena_bytes))
        thread->failure = "get memory";
    thread->failure_errno = errno;
}

static void *follow(void *data)
{
    Thread *thread = data;
    RlTeam *team = thread->team;

    settle(thread);
    for (int number = 1;; number++) {
        team->finished++;
        await(&team->posted, number);
        if (!team->trial)
            break;
        take_part(thread, number);
    }
    rl_arena_clear(&thread->member.arena);
    return NULL;
}

static void await_others(RlTeam *team)
{
    await(&team->finished, team->started - 1);
    team->finished = 0;
}

static void start_others(RlTeam *team)
{
    pthread_attr_t attributes;

    /* A heap for each thread would use up a limited address space. */
    mallopt(M_ARENA_MAX, 1);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (team->started = 1; team->started < team->size; team->started++) {
        Thread *thread = &team->threads[team->started];
        int cause = pthread_create(&thread->thread, &attributes, follow, thread);

        if (cause != 0) {
            thread->failure = "start a thread";
            thread->failure_errno = cause;
            break;
        }
    }
    pthread_attr_destroy(&attributes);
}

RlTeam *rl_team_new(const RlTopology *topology, int size, const size_t *arena_bytes, GError **error)
{
    g_autoptr(RlTeam) team = g_aligned_alloc0(1, sizeof(RlTeam), _Alignof(RlTeam));

    team->topology = topology;
    team->former_affinity = rl_topology_affinity(0);
    team->size = size;
    team->threads = g_aligned_alloc0(size, sizeof(Thread), _Alignof(Thread));
    for (int i = 0; i < size; i++)
        team->threads[i] = (Thread){.member.index = i, .team = team, .arena_bytes = arena_bytes[i]};
    start_others(team);
    settle(&team->threads[0]);
    await_others(team);
    for (const Thread *thread = team->threads; thread < team->threads + size; thread++) {
        if (thread->failure) {
            rl_fail(
                error, RL_ERROR_SYSTEM,
                "the probe cannot %s: %s\n  fix: raise this process's limits (see 'ulimit -a'), "
                "or give '--machine FILE'",
                thread->failure, g_strerror(thread->failure_errno));
            return NULL;
        }
    }
    return g_steal_pointer(&team);
}

void rl_team_free(RlTeam *team)
{
    if (!team)
        return;
    team->trial = NULL;
    team->posted++;
    rl_arena_clear(&team->threads[0].member.arena);
    for (int i = 1; i < team->started; i++)
        pthread_join(team->threads[i].thread, NULL);
    hwloc_set_cpubind(team->topology->hwloc, team->former_affinity, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(team->former_affinity);
    g_aligned_free(team->threads);
    g_aligned_free(team);
}

/* A thread that missed part of the slice left more for the others, so each is charged for nearly
 * all the time from the first start to the last end. */
static double team_rate(const RlTeam *team, int index)
{
    double begin = INFINITY;
    double end = 0;
    double rate = 0;

    for (int i = 0; i < team->size; i++) {
        begin = fmin(begin, team->threads[i].slices[index].begin);
        end = fmax(end, team->threads[i].slices[index].end);
    }
    for (int i = 0; i < team->size; i++) {
        const Slice *slice = &team->threads[i].slices[index];

        rate += slice->units / fmax(slice->end - slice->begin, 0.99 * (end - begin));
    }
    return rate;
}

RlTrialResult rl_team_run(RlTeam *team, const RlTrial *trial)
{
    RlTrialResult result = {0};
    double rates[RL_MOST_SLICES];

    g_assert(trial->slices > 0 && trial->slices <= RL_MOST_SLICES);
    team->trial = trial;
    take_part(&team->threads[0], ++team->posted);
    await_others(team);
    for (int i = 0; i < trial->slices; i++)
        rates[i] = team_rate(team, i);
    result.units_per_second = rl_median(rates, trial->slices);
    for (int i = 0; i < team->size; i++)
        result.clock_iterations_per_second +=
            team->threads[i].clock_iterations_per_second / team->size;
    return result;
}

void rl_team_change_places(RlTeam *team)
{
    const RlTopology *topology = team->topology;

    if (team->size > 1)
        return;
    team->on_twin = !team->on_twin;
    hwloc_set_cpubind(topology->hwloc,
                      (team->on_twin ? topology->twin : topology->cpus)->unit->cpuset,
                      HWLOC_CPUBIND_THREAD);
}

RlMember *rl_team_leader(RlTeam *team)
{
    return &team->threads[0].member;
}

#include "measure/counters/sampler.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    EVENT_SAMPLES_PER_SECOND = 199,
    SOFTWARE_EVENT_PERIOD = 53,
    LARGEST_RING_BYTES = 256 * 1024,
    ROUND_MICROSECONDS = 50000,
    MOST_MOMENTS = 1 << 21,
};

typedef struct {
    struct perf_event_mmap_page *page;
    size_t data_bytes;
} Ring;

typedef struct {
    uint64_t id;
    int counter;
} Source;

struct RlSampler {
    const RlPmuPlan *plan;
    int most_per_second;
    GArray *descriptors; /* int */
    GArray *rings;       /* Ring, one for each CPU */
    GHashTable *sources; /* Source, by id */
    GArray *pending;     /* RlRecord: read, but another ring may yet bring an earlier one */
    RlProfile *profile;
    GThread *thread;
    GAsyncQueue *stop;
};

/* The kernel's records, after their header. Every one but a sample ends with a Trailer. */
typedef struct {
    uint64_t id, address;
    uint32_t pid, thread;
    uint64_t time_ns, period;
} SampleBody;

typedef struct {
    uint32_t pid, thread;
    uint64_t address, length, offset;
    char path[];
} MapBody;

typedef struct {
    uint32_t pid, parent_pid;
} TaskBody;

typedef struct {
    uint32_t pid, thread;
    uint64_t time_ns, id;
} Trailer;

bool rl_sampler_covers(const RlCounter *counter)
{
    return counter->leader != RL_UNUSED && counter->cpu == RL_ANY_CPU && !counter->attr.pinned;
}

/* 0 leaves it to the kernel, which follows the event's rate. It cannot follow bursts of page
 * faults, and those are slow enough to sample densely. */
static uint64_t fixed_period(const RlPmuPlan *plan, int index)
{
    const RlCounter *counter = rl_pmu_plan_counter(plan, index);
    bool is_slow = counter->attr.type == PERF_TYPE_SOFTWARE && !rl_counter_is_clock(counter);

    return counter->attr.sample_period || !is_slow ? counter->attr.sample_period
                                                   : SOFTWARE_EVENT_PERIOD;
}

static void take_sample(RlSampler *sampler, const struct perf_event_header *header)
{
    const SampleBody *body = (const void *)(header + 1);
    const Source *source = g_hash_table_lookup(sampler->sources, &body->id);

    if (!source)
        return;
    uint64_t period = fixed_period(sampler->plan, source->counter);
    RlRecord record = {.kind = RL_RECORD_SAMPLE,
                       .time_ns = body->time_ns,
                       .pid = body->pid,
                       .thread = body->thread,
                       .address = body->address,
                       .counter = source->counter,
                       .weight = period ? period : body->period,
                       .in_user_mode =
                           (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER};
    g_array_append_val(sampler->pending, record);
}

static void take_other(RlSampler *sampler, const struct perf_event_header *header)
{
    const Trailer *trailer = (const Trailer *)((const char *)header + header->size) - 1;
    const MapBody *map = (const void *)(header + 1);
    const TaskBody *task = (const void *)(header + 1);
    RlRecord record = {.time_ns = trailer->time_ns, .pid = task->pid};

    switch (header->type) {
    case PERF_RECORD_MMAP:
        record.kind = RL_RECORD_MAP;
        record.address = map->address;
        record.length = map->length;
        record.offset = map->offset;
        record.path = g_intern_string(map->path);
        break;
    case PERF_RECORD_FORK:
        record.kind = RL_RECORD_START;
        record.parent_pid = task->parent_pid;
        break;
    case PERF_RECORD_EXIT:
        record.kind = RL_RECORD_EXIT;
        break;
    case PERF_RECORD_COMM:
        if (!(header->misc & PERF_RECORD_MISC_COMM_EXEC))
            return;
        record.kind = RL_RECORD_EXEC;
        break;
    case PERF_RECORD_LOST:
        sampler->profile->lost_records += ((const uint64_t *)(header + 1))[1];
        return;
    default:
        sampler->profile->throttlings += header->type == PERF_RECORD_THROTTLE;
        return;
    }
    g_array_append_val(sampler->pending, record);
}

static void drain(RlSampler *sampler, const Ring *ring)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    size_t bytes = MIN(head - ring->page->data_tail, ring->data_bytes);
    size_t start = ring->page->data_tail % ring->data_bytes;
    size_t before_wrap = MIN(bytes, ring->data_bytes - start);
    const char *data = (const char *)ring->page + getpagesize();

    if (bytes == 0)
        return;
    g_autofree char *copy = g_malloc(bytes);
    memcpy(copy, data + start, before_wrap);
    memcpy(copy + before_wrap, data, bytes - before_wrap);
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);

    for (size_t at = 0; at < bytes;) {
        const struct perf_event_header *header = (const void *)(copy + at);

        g_assert(header->size >= sizeof *header + sizeof(Trailer) && at + header->size <= bytes);
        (header->type == PERF_RECORD_SAMPLE ? take_sample : take_other)(sampler, header);
        at += header->size;
    }
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = ((const RlRecord *)left)->time_ns, b = ((const RlRecord *)right)->time_ns;

    return (a > b) - (a < b);
}

static void collect(RlSampler *sampler, uint64_t until_ns)
{
    GArray *pending = sampler->pending;
    guint done = 0;

    for (guint i = 0; i < sampler->rings->len; i++)
        drain(sampler, &g_array_index(sampler->rings, Ring, i));
    g_array_sort(pending, compare_times);
    while (done < pending->len && g_array_index(pending, RlRecord, done).time_ns <= until_ns)
        rl_profile_add(sampler->profile, &g_array_index(pending, RlRecord, done++));
    g_array_remove_range(pending, 0, done);
}

static void *collect_until_stopped(void *data)
{
    RlSampler *sampler = data;

    /* All that happened before the last round began has reached the rings by now. */
    for (uint64_t last_round_ns = 0;
         !g_async_queue_timeout_pop(sampler->stop, ROUND_MICROSECONDS);) {
        uint64_t now_ns = (uint64_t)g_get_monotonic_time() * 1000;

        collect(sampler, last_round_ns);
        last_round_ns = now_ns;
    }
    return NULL;
}

static struct perf_event_attr sampling_attr(const RlSampler *sampler, int index)
{
    struct perf_event_attr attr = rl_pmu_plan_counter(sampler->plan, index)->attr;

    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.sample_period = fixed_period(sampler->plan, index);
    /* With a fixed period, asking for the period makes the kernel sample every software event. */
    if (attr.sample_period == 0) {
        attr.freq = 1;
        attr.sample_freq = MIN(EVENT_SAMPLES_PER_SECOND, sampler->most_per_second);
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    }
    attr.inherit = attr.sample_id_all = attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    attr.mmap = attr.task = attr.comm = attr.comm_exec = index == RL_CLOCK_COUNTER;
    return attr;
}

/* All of a user's processes share one allowance of locked memory, so a smaller ring may fit. */
static bool map_ring(RlSampler *sampler, int descriptor, GError **error)
{
    size_t page_bytes = getpagesize();

    for (size_t bytes = LARGEST_RING_BYTES; bytes >= MAX(page_bytes, 16384); bytes /= 2) {
        Ring ring = {
            mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0),
            bytes};

        if (ring.page != MAP_FAILED) {
            g_array_append_val(sampler->rings, ring);
            return true;
        }
    }
    return rl_fail(error, RL_ERROR_SYSTEM,
                   "cannot map a buffer for samples: %s\n"
                   "  fix: raise 'ulimit -l' or kernel.perf_event_mlock_kb",
                   g_strerror(errno));
}

static bool runs_on(const RlPmuPlan *plan, const RlCounter *counter, int cpu)
{
    if (counter->kind == RL_NO_KIND)
        return true;

    g_autoptr(GArray) cpus = rl_system_parse_list(plan->kinds[counter->kind].pmu->cpus);
    for (guint i = 0; i < cpus->len; i++)
        if (g_array_index(cpus, int, i) == cpu)
            return true;
    return false;
}

/* Returns its descriptor, or -1 and sets errno. */
static int open_event(RlSampler *sampler, int index, pid_t pid, int cpu, const int *opened)
{
    int leader = rl_pmu_plan_counter(sampler->plan, index)->leader;
    int group = leader == index ? -1 : opened[leader];
    struct perf_event_attr attr = sampling_attr(sampler, index);
    Source source = {.counter = index};

    attr.disabled = attr.enable_on_exec = group < 0;
    int descriptor = rl_system.open(&attr, pid, cpu, group);
    if (descriptor < 0)
        return -1;
    g_array_append_val(sampler->descriptors, descriptor);
    if (rl_system.control(descriptor, PERF_EVENT_IOC_ID, (long)&source.id) ||
        (index != RL_CLOCK_COUNTER &&
         rl_system.control(descriptor, PERF_EVENT_IOC_SET_OUTPUT, opened[RL_CLOCK_COUNTER])))
        return -1;
    g_hash_table_add(sampler->sources, g_memdup2(&source, sizeof source));
    return descriptor;
}

/* An inherited event can have a ring only if it is tied to one CPU. The first clock owns that. */
static bool open_on_cpu(RlSampler *sampler, pid_t pid, int cpu, GError **error)
{
    g_autofree int *opened = g_new0(int, sampler->plan->counters->len);

    for (int i = 0; i < sampler->profile->counters; i++) {
        const RlCounter *counter = rl_pmu_plan_counter(sampler->plan, i);

        if (!rl_sampler_covers(counter) || !runs_on(sampler->plan, counter, cpu))
            continue;
        opened[i] = open_event(sampler, i, pid, cpu, opened);
        if (opened[i] < 0) {
            RlObstacle obstacle = rl_obstacle_of_event(errno, counter->name, false);

            if (i < RL_CLOCKS)
                return rl_fail(error, RL_ERROR_SYSTEM, "%s\n  fix: %s", obstacle.cause,
                               obstacle.fix);
            sampler->profile->refusals[i] = obstacle.cause;
        }
        if (i == RL_CLOCK_COUNTER && !map_ring(sampler, opened[i], error))
            return false;
    }
    return true;
}

/* Each new thread copies every event, so only the CPUs that the child starts with get any. */
static bool open_on_allowed_cpus(RlSampler *sampler, pid_t pid, GError **error)
{
    cpu_set_t allowed[RL_CPU_SETS] = {0};

    sched_getaffinity(0, sizeof allowed, allowed);
    for (int cpu = 0; cpu < RL_CPU_SETS * CPU_SETSIZE; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed) && !open_on_cpu(sampler, pid, cpu, error))
            return false;
    return true;
}

RlSampler *rl_sampler_start(const RlPmuPlan *plan, pid_t pid, GError **error)
{
    int counters = (int)plan->counters->len;
    RlSampler *sampler = g_new(RlSampler, 1);

    while (!rl_sampler_covers(rl_pmu_plan_counter(plan, counters - 1)))
        counters--;
    *sampler =
        (RlSampler){.plan = plan,
                    .most_per_second = rl_system_setting("perf_event_max_sample_rate", INT_MAX),
                    .descriptors = g_array_new(FALSE, FALSE, sizeof(int)),
                    .rings = g_array_new(FALSE, FALSE, sizeof(Ring)),
                    .sources = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                    .pending = g_array_new(FALSE, FALSE, sizeof(RlRecord)),
                    .profile = rl_profile_new(counters, MOST_MOMENTS),
                    .stop = g_async_queue_new()};
    if (open_on_allowed_cpus(sampler, pid, error))
        sampler->thread = g_thread_try_new("samples", collect_until_stopped, sampler, error);
    if (sampler->thread)
        return sampler;
    rl_profile_free(rl_sampler_finish(sampler));
    return NULL;
}

RlProfile *rl_sampler_finish(RlSampler *sampler)
{
    RlProfile *profile = sampler->profile;

    if (sampler->thread) {
        g_async_queue_push(sampler->stop, sampler);
        g_thread_join(sampler->thread);
    }
    collect(sampler, UINT64_MAX);
    for (guint i = 0; i < sampler->rings->len; i++) {
        const Ring *ring = &g_array_index(sampler->rings, Ring, i);

        munmap(ring->page, getpagesize() + ring->data_bytes);
    }
    for (guint i = sampler->descriptors->len; i-- > 0;)
        close(g_array_index(sampler->descriptors, int, i));
    g_async_queue_unref(sampler->stop);
    g_array_unref(sampler->pending);
    g_hash_table_unref(sampler->sources);
    g_array_unref(sampler->rings);
    g_array_unref(sampler->descriptors);
    g_free(sampler);
    return profile;
}

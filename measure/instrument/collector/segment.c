#include "measure/instrument/collector/segment.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

enum {
    MEBIBYTE = 1 << 20,
    LARGEST_SLOT = 64 * MEBIBYTE,
    SMALLEST_SLOT = 8 * MEBIBYTE,
    FEWEST_SLOTS = 8,
    MAX_SAMPLING_SHIFT = 6,
    USUAL_LINE_BYTES = 64,
    USUAL_WAYS = 8,
};

uint64_t rl_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* The lowest CPU that shares this level with `cpu`, as the kernel has it; else by arithmetic. */
static int first_cpu_sharing(int cpu, RlLevel level, int shared_by_cpus)
{
    g_autofree char *text = NULL;
    /* The first level has an index each for data and for instructions. */
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu%d/cache/index%d/shared_cpu_list", cpu,
                        level + (level > RL_L1));

    if (g_file_get_contents(path, &text, NULL, NULL))
        return (int)MIN(g_ascii_strtoull(text, NULL, 10), (guint64)cpu);
    return cpu / shared_by_cpus * shared_by_cpus;
}

static void number_instances(RlCacheShape *shape, const RlCache *cache, RlLevel level)
{
    int cpus = MIN(sysconf(_SC_NPROCESSORS_CONF), RL_MAX_CPUS);

    shape->shared_instances = cache->shared_by_cpus <= 0 || cache->shared_by_cpus >= cpus;
    for (int cpu = 0, one_for_all = shape->shared_instances; cpu < cpus && !one_for_all; cpu++) {
        int first =
            cache->shared_by_cpus == 1 ? cpu : first_cpu_sharing(cpu, level, cache->shared_by_cpus);

        shape->instance_of_cpu[cpu] =
            first == cpu ? shape->shared_instances++ : shape->instance_of_cpu[first];
    }
}

/* Returns the end of the shared levels' lines in the segment. */
static uint64_t shape_hierarchy(RlSegment *segment, const RlInstrumentOptions *options)
{
    RlHierarchy *hierarchy = &segment->hierarchy;
    const RlCache *caches = options->caches;
    int line_bytes = caches[RL_L1].line_bytes >= 16 ? caches[RL_L1].line_bytes : USUAL_LINE_BYTES;
    uint64_t end = sizeof(RlSession);

    hierarchy->line_shift = g_bit_storage(line_bytes) - 1;
    for (RlLevel level = RL_L1; level < RL_DRAM && caches[level].bytes >= line_bytes; level++) {
        RlCacheShape *shape = &hierarchy->caches[hierarchy->levels++];
        uint64_t lines = caches[level].bytes >> hierarchy->line_shift;
        bool last = level + 1 == RL_DRAM || caches[level + 1].bytes < line_bytes;

        shape->ways =
            MIN(lines, caches[level].ways > 0 ? (uint64_t)caches[level].ways : USUAL_WAYS);
        uint64_t sets = lines / shape->ways;
        if (level == RL_L1) {
            hierarchy->first_level_sets = sets;
            hierarchy->sampling_shift =
                options->exact_traffic ? 0 : MIN(__builtin_ctzll(sets), MAX_SAMPLING_SHIFT);
        }
        shape->sets =
            MAX(1, (sets + (1U << hierarchy->sampling_shift) / 2) >> hierarchy->sampling_shift);
        segment->level_below[level] = last ? RL_DRAM : level + 1;
        if (level > RL_L1 && (last || caches[level].shared_by_cpus > 1)) {
            number_instances(shape, &caches[level], level);
            shape->shared_offset = end;
            end += sizeof(uint64_t) * shape->shared_instances * shape->sets * shape->ways;
        }
    }
    return end;
}

/* The slots are address space, not memory. Under a limit on that, we take a quarter. */
static void size_slots(RlSegment *segment, uint64_t available_bytes)
{
    segment->slot_bytes = LARGEST_SLOT;
    while (segment->slot_bytes > SMALLEST_SLOT &&
           available_bytes / segment->slot_bytes < RL_MAX_SLOTS / 8)
        segment->slot_bytes /= 2;
    segment->slot_count = CLAMP(available_bytes / segment->slot_bytes, FEWEST_SLOTS, RL_MAX_SLOTS);
}

bool rl_segment_create(RlSegment *segment, const RlInstrumentOptions *options, GError **error)
{
    struct rlimit address_space = {RLIM_INFINITY};
    void *memory = MAP_FAILED;
    int cause = 0;

    getrlimit(RLIMIT_AS, &address_space);
    segment->exact = options->exact_traffic;
    segment->first_slot_offset = (shape_hierarchy(segment, options) / MEBIBYTE + 1) * MEBIBYTE;
    for (uint64_t available =
             MIN(address_space.rlim_cur / 4, (uint64_t)RL_MAX_SLOTS * LARGEST_SLOT);
         memory == MAP_FAILED && segment->slot_count != FEWEST_SLOTS; available /= 4) {
        size_slots(segment, available);
        segment->identifier = shmget(
            IPC_PRIVATE, segment->first_slot_offset + segment->slot_count * segment->slot_bytes,
            IPC_CREAT | SHM_NORESERVE | 0600);
        memory = segment->identifier < 0 ? MAP_FAILED : shmat(segment->identifier, NULL, 0);
        cause = errno;
        shmctl(segment->identifier, IPC_RMID, NULL);
    }
    if (memory == MAP_FAILED)
        return rl_fail(error, RL_ERROR_SYSTEM,
                       "cannot create shared memory for the counts: %s\n"
                       "  fix: raise 'ulimit -v', or the sysctls kernel.shmmax and kernel.shmall",
                       g_strerror(cause));

    RlSession *session = segment->session = memory;
    session->slot_bytes = segment->slot_bytes;
    session->first_slot_offset = segment->first_slot_offset;
    session->slot_count = segment->slot_count;
    session->collector_pid = getpid();
    session->hierarchy = segment->hierarchy;
    return true;
}

void rl_segment_destroy(RlSegment *segment)
{
    if (!segment->session)
        return;
    segment->session->closed = true;
    shmdt(segment->session);
}

void *rl_segment_slot(const RlSegment *segment, uint32_t slot)
{
    return (char *)segment->session + segment->first_slot_offset + slot * segment->slot_bytes;
}

uint32_t rl_segment_slots_used(const RlSegment *segment)
{
    uint32_t used = segment->session->slots_used;

    return MIN(used, segment->slot_count);
}

void rl_segment_discard_slot(RlSegment *segment, uint32_t slot)
{
    volatile uint64_t *memory = rl_segment_slot(segment, slot);

    /* Where the kernel cannot do that, the slot stays taken. An emulator may only say it has. */
    *memory = 1;
    bool emptied = madvise((void *)memory, segment->slot_bytes, MADV_REMOVE) == 0;
    if (emptied && *memory)
        memset((void *)memory, 0, segment->slot_bytes);

    segment->session->slot_states[slot] = emptied ? RL_SLOT_FREE : RL_SLOT_CLAIMED;
}

void rl_segment_empty_shared_caches(RlSegment *segment)
{
    for (uint32_t depth = 0; depth < segment->hierarchy.levels; depth++) {
        const RlCacheShape *shape = &segment->hierarchy.caches[depth];

        memset((char *)segment->session + shape->shared_offset, 0,
               sizeof(uint64_t) * shape->shared_instances * shape->sets * shape->ways);
    }
}

double rl_segment_cache_bytes(const RlSegment *segment, uint32_t depth)
{
    const RlHierarchy *hierarchy = &segment->hierarchy;

    return (double)((uint64_t)hierarchy->caches[depth].sets * hierarchy->caches[depth].ways
                    << (hierarchy->sampling_shift + hierarchy->line_shift));
}

double rl_segment_ns_per_cycle(const RlSegment *segment)
{
    return (double)(rl_now_ns() - segment->start_ns) / (double)(rl_cycles() - segment->start_cycle);
}

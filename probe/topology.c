#include "probe/topology.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "probe/backend.h"

enum { MASK_WORDS = 8192 / (8 * sizeof(long)) };

hwloc_cpuset_t rl_topology_affinity(pid_t thread)
{
    unsigned long words[MASK_WORDS] = {0};
    hwloc_cpuset_t set = hwloc_bitmap_alloc();

    if (sched_getaffinity(thread, sizeof words, (cpu_set_t *)words) != 0)
        words[0] = thread == 0;
    hwloc_bitmap_from_ulongs(set, G_N_ELEMENTS(words), words);
    return set;
}

void rl_topology_bind(hwloc_const_cpuset_t cpus)
{
    unsigned long words[MASK_WORDS];

    hwloc_bitmap_to_ulongs(cpus, G_N_ELEMENTS(words), words);
    sched_setaffinity(0, sizeof words, (cpu_set_t *)words);
}

/* The allowed CPUs below `object`, taking one from each child in turn. */
static GPtrArray *spread(hwloc_obj_t object, hwloc_const_cpuset_t allowed)
{
    GPtrArray *units = g_ptr_array_new();
    g_autoptr(GPtrArray) children =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    guint longest = 0;

    if (object->type == HWLOC_OBJ_PU && hwloc_bitmap_isset(allowed, object->os_index))
        g_ptr_array_add(units, object);
    for (unsigned i = 0; i < object->arity; i++) {
        GPtrArray *below = spread(object->children[i], allowed);

        longest = MAX(longest, below->len);
        g_ptr_array_add(children, below);
    }
    for (guint turn = 0; turn < longest; turn++) {
        for (guint i = 0; i < children->len; i++) {
            const GPtrArray *below = children->pdata[i];

            if (turn < below->len)
                g_ptr_array_add(units, below->pdata[turn]);
        }
    }
    return units;
}

static int64_t cache_bytes(hwloc_obj_t cache)
{
    return cache ? cache->attr->cache.size : 0;
}

static RlCpu describe_cpu(hwloc_topology_t hwloc, hwloc_obj_t unit, hwloc_const_cpuset_t allowed,
                          int turn)
{
    static const hwloc_obj_type_t cache_types[RL_DRAM] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                                          HWLOC_OBJ_L3CACHE};
    RlCpu cpu = {unit, .turn = turn};
    int kind = hwloc_cpukinds_get_by_cpuset(hwloc, unit->cpuset, 0);

    for (int level = 0; level < RL_DRAM; level++) {
        hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(hwloc, cache_types[level], unit);

        cpu.caches[level] = cache_bytes(cache) > 0 ? cache : NULL;
    }
    if (unit->parent->type == HWLOC_OBJ_CORE)
        for (hwloc_obj_t other = unit->prev_sibling; other; other = other->prev_sibling)
            cpu.sibling += hwloc_bitmap_isset(allowed, other->os_index);
    if (kind >= 0)
        hwloc_cpukinds_get_info(hwloc, kind, NULL, &cpu.speed, NULL, NULL, 0);
    return cpu;
}

static int by_preference(const void *left, const void *right)
{
    const RlCpu *a = left;
    const RlCpu *b = right;

    if (a->sibling != b->sibling)
        return a->sibling - b->sibling;
    return a->speed != b->speed ? b->speed - a->speed : a->turn - b->turn;
}

static int count_objects(hwloc_topology_t hwloc, hwloc_obj_type_t type,
                         hwloc_const_cpuset_t allowed)
{
    int count = 0;

    for (hwloc_obj_t object = hwloc_get_obj_by_type(hwloc, type, 0); object;
         object = object->next_cousin)
        count += hwloc_bitmap_intersects(object->cpuset, allowed);
    return MAX(1, count);
}

static RlCache describe_cache(hwloc_topology_t hwloc, hwloc_obj_t cache,
                              hwloc_const_cpuset_t allowed)
{
    if (!cache)
        return (RlCache){0};
    return (RlCache){.bytes = cache->attr->cache.size,
                     .reported_bytes = cache->attr->cache.size,
                     .line_bytes = cache->attr->cache.linesize,
                     .ways = MAX(0, cache->attr->cache.associativity),
                     .shared_by_cpus = hwloc_bitmap_weight(cache->cpuset),
                     .instances = count_objects(hwloc, cache->type, allowed)};
}

static const RlCpu *find_twin(const RlCpu *cpus, int cores)
{
    for (const RlCpu *cpu = cpus + 1; cpu < cpus + cores; cpu++) {
        bool alike = cpu->speed == cpus->speed &&
                     hwloc_bitmap_isequal(cpu->unit->nodeset, cpus->unit->nodeset);

        for (int level = 0; level < RL_DRAM; level++)
            alike &= cache_bytes(cpu->caches[level]) == cache_bytes(cpus->caches[level]);
        if (alike)
            return cpu;
    }
    return cpus;
}

RlTopology *rl_topology_new(hwloc_topology_t hwloc, hwloc_const_cpuset_t allowed)
{
    g_autoptr(RlTopology) topology = g_new0(RlTopology, 1);
    g_autoptr(GPtrArray) units = spread(hwloc_get_root_obj(hwloc), allowed);

    topology->hwloc = hwloc;
    if (units->len == 0)
        return NULL;
    topology->cpu_count = units->len;
    topology->cpus = g_new(RlCpu, units->len);
    for (guint i = 0; i < units->len; i++)
        topology->cpus[i] = describe_cpu(hwloc, units->pdata[i], allowed, i);
    qsort(topology->cpus, units->len, sizeof(RlCpu), by_preference);

    for (const RlCpu *cpu = topology->cpus; cpu < topology->cpus + units->len; cpu++) {
        topology->cores += cpu->sibling == 0;
        topology->fast_cores += cpu->sibling == 0 && cpu->speed == topology->cpus[0].speed;
    }
    topology->twin = find_twin(topology->cpus, topology->cores);
    topology->packages = count_objects(hwloc, HWLOC_OBJ_PACKAGE, allowed);
    topology->numa_nodes = count_objects(hwloc, HWLOC_OBJ_NUMANODE, allowed);
    for (int level = 0; level < RL_DRAM; level++)
        topology->caches[level] = describe_cache(hwloc, topology->cpus[0].caches[level], allowed);

    topology->allowed = hwloc_bitmap_alloc();
    hwloc_bitmap_and(topology->allowed, allowed, hwloc_get_root_obj(hwloc)->cpuset);
    hwloc_bitmap_list_asprintf(&topology->cpu_list, topology->allowed);
    return g_steal_pointer(&topology);
}

RlTopology *rl_topology_discover(GError **error)
{
    hwloc_topology_t hwloc;

    if (hwloc_topology_init(&hwloc) != 0)
        g_error("out of memory");
    /* This leaves out CPUID, which in a virtual machine describes the host's caches. */
    hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(hwloc) != 0) {
        rl_fail(error, RL_ERROR_SYSTEM,
                "cannot find this machine's CPUs: %s\n  fix: mount /sys, or give '--machine FILE'",
                g_strerror(errno));
        hwloc_topology_destroy(hwloc);
        return NULL;
    }

    hwloc_cpuset_t allowed = rl_topology_affinity(0);
    RlTopology *topology = rl_topology_new(hwloc, allowed);

    hwloc_bitmap_free(allowed);
    if (topology)
        topology->caches[RL_L3].victim =
            topology->caches[RL_L3].bytes > 0 && rl_backend_l3_is_victim();
    else
        rl_fail(error, RL_ERROR_SYSTEM,
                "hwloc knows none of the CPUs that this process may use\n  fix: unset the "
                "variables that start with HWLOC_");
    return topology;
}

void rl_topology_free(RlTopology *topology)
{
    if (!topology)
        return;
    hwloc_topology_destroy(topology->hwloc);
    g_free(topology->cpus);
    hwloc_bitmap_free(topology->allowed);
    free(topology->cpu_list);
    g_free(topology);
}

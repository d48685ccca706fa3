/* topology.h: the CPUs that a probe may use, in the order in which it takes them.
 * The first N are those on which N threads get the most: one on each core before any sibling, fast
 * cores before slow ones, and spread over packages, memory nodes and caches. */
#pragma once

#include <hwloc.h>

#include "model/error.h"
#include "model/machine.h"

typedef struct {
    hwloc_obj_t unit;
    hwloc_obj_t caches[RL_DRAM]; /* NULL where none is reported */
    int sibling;                 /* how many CPUs of its core come before it */
    int speed;                   /* rank of its kind of core; higher is faster */
    int turn;                    /* in the spread over the machine */
} RlCpu;

typedef struct {
    hwloc_topology_t hwloc;
    RlCpu *cpus;
    const RlCpu *twin; /* another core like the first, with the same memory; else the first */
    int cpu_count, cores, fast_cores, packages, numa_nodes;
    hwloc_cpuset_t allowed;
    char *cpu_list;          /* the same, as text */
    RlCache caches[RL_DRAM]; /* of the first CPU, as reported */
} RlTopology;

/* The CPUs that the calling thread may run on. Leaves its affinity alone. */
RlTopology *rl_topology_discover(GError **error);

/* Takes a loaded topology, which need not be this machine's. NULL if none of its CPUs is allowed.
 */
RlTopology *rl_topology_new(hwloc_topology_t hwloc, hwloc_const_cpuset_t allowed);
void rl_topology_free(RlTopology *topology);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlTopology, rl_topology_free)

/* A thread's affinity, found without discovery; 0 is the calling one. Empty if there is no such
 * thread. The caller frees it. */
hwloc_cpuset_t rl_topology_affinity(pid_t thread);
/* Moves the calling thread to those of `cpus` that its cpuset allows. */
void rl_topology_bind(hwloc_const_cpuset_t cpus);

/* job.h: the CPUs that a parallel job has on this node, as one of its ranks finds them.
 * A launcher pins each rank to a part of the CPUs that it may use itself. The launcher is the
 * nearest ancestor that lacks the rank's variable, so scripts may stand between the two. */
#pragma once

#include <hwloc.h>

/* The calling thread's CPUs and those of the launcher's that it could move to. Its affinity is
 * put back. The caller frees the set. */
hwloc_cpuset_t rl_job_cpus(const char *rank_variable);

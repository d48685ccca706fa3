/* store.h: the probes that a user has kept, in $XDG_DATA_HOME/roofline/machines/.
 * Files are named by hardware and CPUs, never by host, so one home folder serves a mixed cluster.
 */
#pragma once

#include <hwloc.h>

#include "model/error.h"
#include "model/machine.h"
#include "probe/allowance.h"

/* The caller frees the paths. */
char *rl_store_folder(void);
char *rl_store_path(const char *folder, const RlMachine *machine);

/* The paths of the machine files in a folder, sorted; none if there is no such folder. */
GPtrArray *rl_store_list(const char *folder);

/* The stored probe that best serves a run on `cpus`, or NULL. One serves if it is of this hardware,
 * covers those CPUs and was not held to less than `allowance`. Undisturbed ones come first, then
 * the closest fit. The cause for each file that cannot be loaded is appended to `damaged`. */
RlMachine *rl_store_find(const char *folder, const char *hardware, hwloc_const_cpuset_t cpus,
                         RlAllowance allowance, GPtrArray *damaged);

/* Waits until no other process probes this host for the store. Closing the returned descriptor
 * lets the next one go on. -1 where the folder cannot be locked. `on_wait` is called first if
 * there is a wait. */
int rl_store_lock(const char *folder, void (*on_wait)(void));

#include "probe/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "model/machine_json.h"

char *rl_store_folder(void)
{
    return g_build_filename(g_get_user_data_dir(), "roofline", "machines", NULL);
}

char *rl_store_path(const char *folder, const RlMachine *machine)
{
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, machine->cpu_list, -1);
    g_autoptr(GString) name = g_string_new(machine->hardware);

    if (strlen(machine->cpu_list) <= 24)
        g_string_append_printf(name, "-cpus-%s", machine->cpu_list);
    else
        g_string_append_printf(name, "-%d-cpus-%.8s", machine->cpus, digest);
    /* A probe under a limit must not replace one without. */
    if (machine->usable_cpus < machine->cpus)
        g_string_append_printf(name, "-quota-%d", machine->usable_cpus);
    if (machine->memory_limit_bytes > 0)
        g_string_append(name, "-low-memory");
    return g_build_filename(folder, g_string_append(name, ".json")->str, NULL);
}

static int by_path(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

GPtrArray *rl_store_list(const char *folder)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, ".json"))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, by_path);
    return paths;
}

static bool serves(const RlMachine *machine, const char *hardware, hwloc_const_cpuset_t cpus,
                   RlAllowance allowance)
{
    hwloc_cpuset_t probed = hwloc_bitmap_alloc();
    bool covers = machine->cpu_list && hwloc_bitmap_list_sscanf(probed, machine->cpu_list) == 0 &&
                  hwloc_bitmap_isincluded(cpus, probed);

    hwloc_bitmap_free(probed);
    return covers && g_strcmp0(machine->hardware, hardware) == 0 &&
           machine->usable_cpus >= rl_allowance_usable_cpus(allowance, hwloc_bitmap_weight(cpus)) &&
           (machine->memory_limit_bytes == 0 ||
            allowance.memory_bytes <= machine->memory_limit_bytes * 3 / 2);
}

static bool fits_better(const RlMachine *machine, const RlMachine *other)
{
    if (machine->disturbed != other->disturbed)
        return other->disturbed;
    if ((machine->memory_limit_bytes > 0) != (other->memory_limit_bytes > 0))
        return other->memory_limit_bytes > 0;
    return machine->cpus < other->cpus;
}

RlMachine *rl_store_find(const char *folder, const char *hardware, hwloc_const_cpuset_t cpus,
                         RlAllowance allowance, GPtrArray *damaged)
{
    g_autoptr(GPtrArray) paths = rl_store_list(folder);
    RlMachine *best = NULL;

    for (guint i = 0; i < paths->len; i++) {
        if (!g_str_has_prefix(strrchr(paths->pdata[i], '/') + 1, hardware))
            continue;

        g_autoptr(GError) cause = NULL;
        g_autoptr(RlMachine) machine = rl_machine_load(paths->pdata[i], &cause);

        if (!machine) {
            g_ptr_array_add(damaged, g_strdup(cause->message));
        } else if (serves(machine, hardware, cpus, allowance) &&
                   (!best || fits_better(machine, best))) {
            rl_machine_free(best);
            best = g_steal_pointer(&machine);
        }
    }
    return best;
}

int rl_store_lock(const char *folder, void (*on_wait)(void))
{
    /* On NFS, a lock on a folder holds within one host, which is just what is wanted. */
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        on_wait();
        flock(descriptor, LOCK_EX);
    }
    return descriptor;
}

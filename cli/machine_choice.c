#include "cli/machine_choice.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/probing.h"
#include "model/machine_json.h"
#include "model/prefix.h"
#include "probe/identity.h"
#include "probe/job.h"
#include "probe/store.h"
#include "probe/topology.h"

/* Longer than a thorough probe of a large server. */
enum { MOST_WAITING_SECONDS = 180 };

/* From the child that probes. Memory, unlike a pipe, cannot land on a closed standard stream. */
typedef struct {
    enum { UNFINISHED, PROBED, FAILED } state;
    RlErrorCode code;
    char text[4 << 20]; /* the machine file, or the error */
} Answer;

GPtrArray *rl_cli_machine_files(void)
{
    g_autofree char *stored = rl_store_folder();
    g_autofree char *bundled = rl_prefix_path("share/roofline/machines/bundled");
    GPtrArray *paths = rl_store_list(stored);

    g_ptr_array_extend_and_steal(paths, rl_store_list(bundled));
    return paths;
}

char *rl_cli_machine_name(const char *path)
{
    char *name = g_path_get_basename(path);

    *strrchr(name, '.') = '\0';
    return name;
}

static RlMachine *load_named(const char *word, GError **error)
{
    if (strchr(word, '/') ||
        (g_file_test(word, G_FILE_TEST_EXISTS) && !g_file_test(word, G_FILE_TEST_IS_DIR)))
        return rl_machine_load(word, error);

    g_autoptr(GPtrArray) paths = rl_cli_machine_files();

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *name = rl_cli_machine_name(paths->pdata[i]);

        if (g_ascii_strcasecmp(name, word) == 0)
            return rl_machine_load(paths->pdata[i], error);
    }
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(RlMachine) machine = rl_machine_load(paths->pdata[i], NULL);

        if (machine && strcmp(machine->name, word) == 0)
            return g_steal_pointer(&machine);
    }
    rl_fail(error, RL_ERROR_INPUT,
            "'%s' is neither a file nor a stored or bundled machine\n  fix: 'roofline machines' "
            "lists the names",
            word);
    return NULL;
}

/* With `explain`, says why files could not be used if none could. */
static RlMachine *find_stored(hwloc_const_cpuset_t cpus, bool explain)
{
    g_autofree char *folder = rl_store_folder();
    g_autofree char *hardware = rl_identity_hardware();
    g_autoptr(GPtrArray) damaged = g_ptr_array_new_with_free_func(g_free);
    RlMachine *machine = rl_store_find(folder, hardware, cpus, rl_allowance_read("/"), damaged);

    for (guint i = 0; explain && !machine && i < damaged->len; i++)
        rl_cli_warn("%.*s", (int)strcspn(damaged->pdata[i], "\n"), (const char *)damaged->pdata[i]);
    return machine;
}

RlMachine *rl_cli_stored_machine(void)
{
    hwloc_cpuset_t cpus = rl_topology_affinity(0);
    RlMachine *machine = find_stored(cpus, false);

    hwloc_bitmap_free(cpus);
    return machine;
}

/* SIGALRM ends a process that waits too long. */
static void await_turn(void)
{
    sigset_t alarms;

    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(MOST_WAITING_SECONDS);
    rl_cli_probe_turn();
    alarm(0);
}

/* `known` is what the store held before our turn. Anything newer is as good as we could get. */
static RlMachine *probe_in_turn(hwloc_const_cpuset_t cpus, const RlMachine *known, GError **error)
{
    await_turn();

    g_autoptr(RlMachine) stored = find_stored(cpus, true);

    if (stored &&
        (!stored->disturbed || !known || g_strcmp0(known->probed_at, stored->probed_at) != 0)) {
        for (guint i = 0; i < stored->warnings->len; i++)
            rl_cli_warn("%s", (const char *)stored->warnings->pdata[i]);
        return g_steal_pointer(&stored);
    }
    rl_cli_inform(
        stored ? "probing this machine's roofs again, because other work disturbed the last probe"
               : "probing this machine's roofs first; later runs will use them");
    rl_topology_bind(cpus);

    RlMachine *machine = rl_cli_probe(false, error);
    g_autoptr(GError) cause = NULL;

    if (machine && !rl_cli_store_machine(machine, &cause))
        rl_cli_warn("the roofs are not stored, so the next run will probe again: %.*s\n  fix: set "
                    "XDG_DATA_HOME to a folder that you can write to",
                    (int)strcspn(cause->message, "\n"), cause->message);
    return machine;
}

G_GNUC_NORETURN static void answer_and_exit(Answer *answer, hwloc_const_cpuset_t cpus,
                                            const RlMachine *known)
{
    GError *error = NULL;

    prctl(PR_SET_PDEATHSIG, SIGTERM);

    RlMachine *machine = probe_in_turn(cpus, known, &error);

    g_strlcpy(answer->text,
              machine ? json_dumps(rl_machine_to_json(machine), JSON_COMPACT) : error->message,
              sizeof answer->text);
    answer->code = machine ? 0 : error->code;
    answer->state = machine ? PROBED : FAILED;
    _exit(0);
}

/* Threads change a process's signal state, and a large heap its resource use. The measured
 * program would inherit both, so a child does the probing. */
static RlMachine *probe_in_child(hwloc_const_cpuset_t cpus, const RlMachine *known, GError **error)
{
    Answer *answer =
        mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = answer == MAP_FAILED ? -1 : fork();
    RlMachine *machine = NULL;
    int status = 0;

    if (child == 0)
        answer_and_exit(answer, cpus, known);
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        ;
    if (child < 0) {
        rl_fail(error, RL_ERROR_SYSTEM,
                "cannot start the probe: %s\n  fix: raise this process's limits, or give "
                "'--machine FILE'",
                g_strerror(errno));
    } else if (answer->state == PROBED) {
        json_auto_t *root = json_loads(answer->text, 0, NULL);

        machine = rl_machine_from_json(root, error);
    } else if (answer->state == FAILED) {
        rl_fail(error, answer->code, "%s", answer->text);
    } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
        rl_fail(error, RL_ERROR_SYSTEM,
                "another probe of this machine has not ended in %d s\n  fix: resume or end that "
                "'roofline' process, or give '--machine FILE'",
                MOST_WAITING_SECONDS);
    } else {
        rl_fail(error, RL_ERROR_SYSTEM,
                "the probe ended early (%s)\n  fix: run 'roofline probe' to see why, or give "
                "'--machine FILE'",
                WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "no answer");
    }
    if (answer != MAP_FAILED)
        munmap(answer, sizeof *answer);
    return machine;
}

/* Takes `cpus`. */
static RlMachine *find_or_probe(hwloc_cpuset_t cpus, GError **error)
{
    g_autoptr(RlMachine) stored = find_stored(cpus, false);
    RlMachine *machine = stored && !stored->disturbed ? g_steal_pointer(&stored)
                                                      : probe_in_child(cpus, stored, error);

    hwloc_bitmap_free(cpus);
    return machine;
}

RlMachine *rl_cli_machine(const char *file_or_name, GError **error)
{
    return file_or_name ? load_named(file_or_name, error)
                        : find_or_probe(rl_topology_affinity(0), error);
}

RlMachine *rl_cli_job_machine(const char *rank_variable, GError **error)
{
    return find_or_probe(rl_job_cpus(rank_variable), error);
}

void rl_cli_local_caches(RlCache caches[RL_DRAM])
{
    g_autoptr(RlMachine) stored = rl_cli_stored_machine();
    g_autoptr(RlTopology) topology = stored ? NULL : rl_topology_discover(NULL);

    for (int level = 0; level < RL_DRAM; level++)
        caches[level] = stored     ? stored->caches[level]
                        : topology ? topology->caches[level]
                                   : (RlCache){0};
}

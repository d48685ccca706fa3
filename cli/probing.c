#include "cli/probing.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/self_check.h"
#include "model/machine_json.h"
#include "probe/probe.h"
#include "probe/store.h"

#define CLEAR_LINE "\r\033[K"

static void announce_wait(void)
{
    rl_cli_inform("waiting for another probe of this machine to end");
}

int rl_cli_probe_turn(void)
{
    g_autofree char *folder = rl_store_folder();

    g_mkdir_with_parents(folder, 0777);
    return rl_store_lock(folder, announce_wait);
}

/* Seldom, because a terminal that redraws is a busy neighbour. */
static void show_progress(double share, const char *activity)
{
    static gint64 next_microseconds;
    gint64 now = g_get_monotonic_time();

    if (now >= next_microseconds) {
        fprintf(stderr, CLEAR_LINE "probing %3.0f%%  %s", 100 * share, activity);
        next_microseconds = now + G_USEC_PER_SEC / 5;
    }
}

RlMachine *rl_cli_probe(bool thorough, GError **error)
{
    bool on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    RlMachine *machine =
        rl_probe_machine((RlProbeOptions){thorough, on_terminal ? show_progress : NULL}, error);

    if (on_terminal)
        fputs(CLEAR_LINE, stderr);
    if (!machine)
        return NULL;

    g_autoptr(GError) cause = NULL;

    if (!rl_self_check_run(machine, &cause))
        rl_cli_warn("the hardware counters were not checked: %s", cause->message);
    for (guint i = 0; i < machine->warnings->len; i++)
        rl_cli_warn("%s", (const char *)machine->warnings->pdata[i]);
    return machine;
}

bool rl_cli_save_machine(const RlMachine *machine, const char *path, GError **error)
{
    sigset_t endings;
    sigset_t former;

    sigemptyset(&endings);
    /* Writing to a pipe may never end, and leaves nothing behind. */
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_EXISTS))
        sigfillset(&endings);
    pthread_sigmask(SIG_BLOCK, &endings, &former);

    bool saved = rl_machine_save(machine, path, error);

    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return saved;
}

bool rl_cli_store_machine(const RlMachine *machine, GError **error)
{
    g_autofree char *folder = rl_store_folder();
    g_autofree char *path = rl_store_path(folder, machine);
    g_autoptr(RlMachine) earlier = machine->disturbed ? rl_machine_load(path, NULL) : NULL;

    if (earlier && !earlier->disturbed) {
        rl_cli_inform("kept the earlier, undisturbed roofs in %s", path);
        return true;
    }
    if (!rl_cli_save_machine(machine, path, error))
        return false;
    rl_cli_inform("stored in %s%s", path,
                  machine->disturbed ? ", marked as disturbed: the next run will probe again" : "");
    return true;
}

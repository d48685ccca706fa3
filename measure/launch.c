#include "measure/launch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measure/relay.h"

struct RlLaunch {
    pid_t pid;   /* 0 once reaped */
    int channel; /* carries the go-ahead to the child, and a failed exec's errno back */
    char *path;
};

bool rl_launch_explain(const char *name, int cause, GError **error)
{
    if (cause == ENOENT && g_file_test(name, G_FILE_TEST_EXISTS) && strchr(name, '/'))
        return rl_fail(error, RL_ERROR_NOT_FOUND,
                       "cannot run '%s': the interpreter that it names does not exist\n"
                       "  fix: check its #! line (and its line endings), or its ELF interpreter",
                       name);
    if (cause == ENOENT)
        return rl_fail(error, RL_ERROR_NOT_FOUND,
                       "cannot run '%s': no such program\n"
                       "  fix: check the name%s",
                       name,
                       strchr(name, '/') ? "" : "; a program in this folder needs './' before it");
    const char *fix = "build it for this machine";
    if (cause == EISDIR)
        fix = "name the program inside it";
    else if (cause == EACCES)
        fix = "make it executable with 'chmod +x', or run it through its interpreter";
    return rl_fail(error, RL_ERROR_CANNOT_EXECUTE, "cannot run '%s': %s\n  fix: %s", name,
                   g_strerror(cause), fix);
}

static int why_not_executable(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return errno == ENOTDIR ? ENOENT : errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

char *rl_launch_find_program(const char *name, GError **error)
{
    int cause = ENOENT;

    if (strchr(name, '/')) {
        cause = why_not_executable(name);
        if (!cause)
            return g_strdup(name);
    } else if (*name) {
        const char *search = g_getenv("PATH");
        g_auto(GStrv) folders = g_strsplit(search ? search : "/bin:/usr/bin", ":", -1);

        for (char **folder = folders; *folder; folder++) {
            g_autofree char *path = g_build_filename(**folder ? *folder : ".", name, NULL);
            int found = why_not_executable(path);

            if (!found)
                return g_steal_pointer(&path);
            if (found == EACCES && g_file_test(path, G_FILE_TEST_EXISTS))
                cause = EACCES;
        }
    }
    rl_launch_explain(name, cause, error);
    return NULL;
}

static G_NORETURN void await_release(int channel, const char *path, char *const *argv,
                                     char *const *environment)
{
    char go;

    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
        execvpe(path, argv, environment ? environment : environ);
        int cause = errno;
        send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(127);
}

RlLaunch *rl_launch_hold(const char *path, char *const *argv, char *const *environment,
                         GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        rl_fail(error, RL_ERROR_SYSTEM, "cannot start '%s': %s\n  fix: raise 'ulimit -n'", path,
                g_strerror(errno));
        return NULL;
    }
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) {
        close(ends[0]);
        await_release(ends[1], path, argv, environment);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        rl_fail(error, RL_ERROR_SYSTEM, "cannot start '%s': %s\n  fix: raise 'ulimit -u'", path,
                g_strerror(cause));
        return NULL;
    }
    /* Ignored, as our caller may have left it, it would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);

    RlLaunch *launch = g_new(RlLaunch, 1);
    *launch = (RlLaunch){.pid = pid, .channel = ends[0], .path = g_strdup(path)};
    return launch;
}

pid_t rl_launch_pid(const RlLaunch *launch)
{
    return launch->pid;
}

bool rl_launch_run(RlLaunch *launch, RlOutcome *outcome, GError **error)
{
    int cause = 0, status = 0;

    rl_relay_start(launch->pid);
    gint64 start_microseconds = g_get_monotonic_time();
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(launch->channel, &cause, sizeof cause)) != sizeof cause)
        cause = 0;
    rl_relay_until_end();
    TEMP_FAILURE_RETRY(wait4(launch->pid, &status, 0, &outcome->usage));
    outcome->seconds = (double)(g_get_monotonic_time() - start_microseconds) / G_USEC_PER_SEC;
    launch->pid = 0;

    if (cause)
        return rl_launch_explain(launch->path, cause, error);
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->exit_status = outcome->signal ? 128 + outcome->signal : WEXITSTATUS(status);
    return true;
}

void rl_launch_free(RlLaunch *launch)
{
    if (!launch)
        return;
    close(launch->channel);
    if (launch->pid)
        TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
    g_free(launch->path);
    g_free(launch);
}

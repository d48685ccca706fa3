#include "measure/relay.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { GRACE_SECONDS = 2 };

/* With the real-time signals: all that would end or stop us, and are no sign of our own trouble. */
static const int relayed[] = {SIGHUP,  SIGINT,    SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                              SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR,  SIGTSTP};

static pid_t relaying_process; /* not a forked copy of it */
static _Atomic pid_t recipient;
static _Atomic bool asked_to_stop;
static _Atomic time_t grace_end;
static struct sigaction earlier_actions[NSIG];

static time_t now_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* The terminal signals the whole group, but its hang-up reaches the session's leader alone. */
static bool command_has_it_too(const siginfo_t *info, pid_t command)
{
    if (info->si_code != SI_KERNEL)
        return info->si_code <= 0 && info->si_pid == command;
    if (info->si_signo == SIGHUP)
        return getsid(0) != getpid();
    return info->si_signo == SIGINT || info->si_signo == SIGQUIT || info->si_signo == SIGTSTP;
}

static void take_as_before(int number)
{
    struct sigaction ours;
    sigset_t only, mask;

    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &earlier_actions[number], &ours);
    pthread_sigmask(SIG_UNBLOCK, &only, &mask);
    raise(number);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    sigaction(number, &ours, NULL);
}

static void relay(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    pid_t command = recipient;

    (void)context;
    if (command && getpid() == relaying_process) {
        asked_to_stop |= number == SIGTSTP;
        /* The kernel's SIGXCPU is about our own time. */
        if (!command_has_it_too(info, command) && (number != SIGXCPU || info->si_code <= 0))
            kill(command, number);
    } else if (number == SIGTSTP || now_seconds() > grace_end) {
        take_as_before(number);
    }
    errno = saved_errno;
}

void rl_relay_start(pid_t command)
{
    const struct sigaction action = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t all;

    sigemptyset(&all);
    for (size_t i = 0; i < sizeof relayed / sizeof *relayed; i++)
        sigaddset(&all, relayed[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&all, number);

    relaying_process = getpid();
    recipient = command;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction earlier;

        if (sigismember(&all, number) == 1 && sigaction(number, &action, &earlier) == 0 &&
            earlier.sa_sigaction != relay)
            earlier_actions[number] = earlier;
    }
    pthread_sigmask(SIG_UNBLOCK, &all, NULL);
}

/* Whoever stops the command alone will continue it alone, unless that is a shell's job. */
static void follow_stop(pid_t command, int cause)
{
    pid_t group = getpgrp();
    bool foreground_job = group == getpid() &&
                          (tcgetpgrp(STDIN_FILENO) == group || tcgetpgrp(STDERR_FILENO) == group);
    siginfo_t info = {0};

    if (!asked_to_stop && !(foreground_job && cause == SIGTSTP))
        return;
    asked_to_stop = false;
    take_as_before(SIGTSTP);
    if (waitid(P_PID, command, &info, WCONTINUED | WNOHANG) == 0 && !info.si_pid)
        kill(command, SIGCONT);
}

void rl_relay_until_end(void)
{
    pid_t command = recipient;
    siginfo_t info;

    while (TEMP_FAILURE_RETRY(waitid(P_PID, command, &info, WEXITED | WSTOPPED | WNOWAIT)) == 0 &&
           info.si_code == CLD_STOPPED) {
        if (waitid(P_PID, command, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid)
            follow_stop(command, info.si_status);
    }
    grace_end = now_seconds() + GRACE_SECONDS;
    recipient = 0;
}

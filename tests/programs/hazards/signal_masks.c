/* Blocked signals wait, in order, for every way of taking them; so do those that we keep open. */
#include <sys/signalfd.h>

#include "hazard.h"

static volatile int handled, last_value;

static bool is_blocked(int number)
{
    sigset_t set;

    sigprocmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    CHECK(is_blocked(number) && sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR2));
    CHECK(number != SIGRTMIN || info->si_code != SI_QUEUE || info->si_int == ++last_value);
    work(11);
    handled++;
}

static void waits_until_unblocked(int number)
{
    sigset_t set;

    handled = 0;
    handle(number, on_signal, 0);
    mask(SIG_BLOCK, number);
    kill(getpid(), number);
    work(100000);
    CHECK(sigpending(&set) == 0 && sigismember(&set, number) && !handled);
    mask(SIG_UNBLOCK, number);
    CHECK(handled == 1);
}

static void can_be_waited_for(int number)
{
    sigset_t set = only(number), others = only(SIGUSR2);
    struct signalfd_siginfo message;
    siginfo_t info;

    handled = 0;
    mask(SIG_BLOCK, number);
    raise(number);
    CHECK(sigsuspend(&others) == -1 && handled == 1 && is_blocked(number));
    kill(getpid(), number);
    CHECK(sigwaitinfo(&set, &info) == number && info.si_pid == getpid());
    kill(getpid(), number);
    CHECK(read(signalfd(-1, &set, 0), &message, sizeof message) == sizeof message);
}

int main(void)
{
    const int numbers[] = {SIGUSR1, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP, SIGCHLD, SIGRTMIN};

    mask(SIG_BLOCK, SIGUSR2);
    waits_until_unblocked(SIGSTKFLT);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        waits_until_unblocked(numbers[i]);
        can_be_waited_for(numbers[i]);
    }
    for (int value = 1; value <= 20; value++)
        sigqueue(getpid(), SIGRTMIN, (union sigval){value});
    mask(SIG_UNBLOCK, SIGRTMIN);
    CHECK(last_value == 20);
}

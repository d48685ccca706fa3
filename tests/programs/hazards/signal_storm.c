/* Signals land anywhere: in loops, in calls, in system calls and in other handlers. */
#include "hazard.h"

static atomic_int handled;

static void on_signal(int number, siginfo_t *info, void *context)
{
    CHECK(info->si_signo == number && context);
    work(7);
    if (number == SIGALRM && ++handled % 4 == 0)
        raise(SIGUSR1);
}

int main(void)
{
    handle(SIGALRM, on_signal, 0);
    handle(SIGUSR1, on_signal, 0);
    alarm_every(300);
    for (long round = 0; handled < 300; round++) {
        work(round % 64 ? round % 9 : 5000);
        if (round % 16 == 0) {
            mask(SIG_BLOCK, SIGALRM);
            int before = handled;
            work(200);
            CHECK(handled == before);
            mask(SIG_UNBLOCK, SIGALRM);
        }
    }
    alarm_every(0);
}

/* A waiting call is cut short by the program's signals as its flags say, and never by ours. */
#include <poll.h>
#include <sys/epoll.h>
#include <time.h>

#include "hazard.h"

static int ends[2];
static atomic_int handled;

static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    work(5);
    if (++handled == 3)
        CHECK(write(ends[1], "x", 1) == 1);
}

int main(void)
{
    const struct timespec pause = {.tv_nsec = 3000000};
    sigset_t none = only(SIGUSR2);
    struct epoll_event event;
    char byte;

    CHECK(poll(NULL, 0, 3) == 0);
    CHECK(nanosleep(&pause, NULL) == 0);
    CHECK(ppoll(NULL, 0, &pause, &none) == 0);
    CHECK(pselect(0, NULL, NULL, NULL, &pause, &none) == 0);
    CHECK(epoll_pwait(epoll_create1(0), &event, 1, 3, &none) == 0);
    sigfillset(&none);
    CHECK(sigtimedwait(&none, NULL, &pause) == -1 && errno == EAGAIN);

    CHECK(pipe(ends) == 0);
    handle(SIGALRM, on_alarm, SA_RESTART);
    alarm_every(2000);
    CHECK(read(ends[0], &byte, 1) == 1 && handled >= 3);
    CHECK(poll(NULL, 0, -1) == -1 && errno == EINTR);
    handle(SIGALRM, on_alarm, 0);
    CHECK(read(ends[0], &byte, 1) == -1 && errno == EINTR);
    alarm_every(0);
}

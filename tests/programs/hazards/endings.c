/* Ends as its argument says, while another thread is in a hot loop. That thread does one addition
 * and then adds it to the tally, so the tally may lack the last one. */
#include <sys/resource.h>

#include "hazard.h"

static int *volatile nowhere;

static void *add_for_ever(void *unused)
{
    volatile double sum = 0;
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (long done = *tally + 1; done; done++) {
        sum += 1;
        atomic_store_explicit(tally, done, memory_order_release);
    }
    return unused;
}

static void crash(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    *nowhere = number;
}

static int descend(int depth)
{
    volatile char frame[500];

    frame[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";

    work(LONG_ENOUGH_TO_GET_HOT);
    start(add_for_ever, NULL);
    while (*tally < 4L * LONG_ENOUGH_TO_GET_HOT)
        usleep(1000);

    if (strcmp(how, "exit") == 0)
        exit(3);
    if (strcmp(how, "_exit") == 0)
        _exit(4);
    if (strcmp(how, "exec") == 0)
        execl("/bin/false", "false", NULL);
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "trap") == 0)
        __builtin_trap();
    if (strcmp(how, "stack-overflow") == 0)
        return descend(0);
    if (strcmp(how, "null-call") == 0)
        ((void (*)(void))nowhere)();
    if (strcmp(how, "blocked-fault") == 0)
        mask(SIG_BLOCK, SIGSEGV);
    if (strcmp(how, "ignored-fault") == 0)
        signal(SIGSEGV, SIG_IGN);
    if (strcmp(how, "fault-in-handler") == 0)
        handle(SIGSEGV, crash, 0);
    if (strstr(how, "fault"))
        *nowhere = 1;
    if (strcmp(how, "wait") == 0)
        dprintf(STDOUT_FILENO, "waiting\n");
    else
        kill(getpid(), (int)strtol(how, NULL, 10));
    for (;;)
        pause();
}

/* interrupted ROUNDS: runs rewritten.S in two threads, under signals that spoil SVE's state. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

long rewritten(long rounds, long *shared);

static _Alignas(16) long shared[4];
static long rounds;
static atomic_long signals;

static void on_signal(int number)
{
    (void)number;
    signals++;
    __asm__ volatile("dup z5.d, #7; pfalse p4.b; pfalse p5.b; wrffr p5.b" : : : "z5", "p4", "p5");
}

static void *work(void *wrong)
{
    *(long *)wrong = rewritten(rounds, shared);
    return NULL;
}

int main(int argc, char **argv)
{
    long wrong[2];
    pthread_t other;

    rounds = atol(argv[argc - 1]);
    signal(SIGALRM, on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    pthread_create(&other, NULL, work, &wrong[1]);
    work(&wrong[0]);
    pthread_join(other, NULL);
    printf("%ld %ld %ld %ld\n", shared[0], shared[2], shared[3], (long)signals);
    return wrong[0] || wrong[1];
}

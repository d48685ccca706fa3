/* Threads that start and end while they signal each other. No queued signal may be lost. */
#include "hazard.h"

enum { WAVES = 6, THREADS = 5, SIGNALS = 20 };

static atomic_long received;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    work(3);
    received += info->si_int;
}

static void *body(void *first_thread)
{
    for (int i = 0; i < SIGNALS; i++) {
        CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){1}) == 0);
        work(20000);
        CHECK(pthread_sigqueue(*(pthread_t *)first_thread, SIGRTMIN + 1, (union sigval){2}) == 0);
    }
    return NULL;
}

int main(void)
{
    pthread_t self = pthread_self(), threads[THREADS];

    handle(SIGRTMIN, on_signal, 0);
    handle(SIGRTMIN + 1, on_signal, SA_RESTART);
    for (int wave = 0; wave < WAVES; wave++) {
        for (int i = 0; i < THREADS; i++)
            threads[i] = start(body, &self);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    mask(SIG_UNBLOCK, SIGRTMIN);
    CHECK(received == 3L * WAVES * THREADS * SIGNALS);
}

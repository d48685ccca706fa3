/* The same FLOPs on every architecture, in threads, a signal handler, a region and a child. */
#include <pthread.h>
#include <roofline.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline))
/* N fills whole vectors, since a compiler may run the last one with idle lanes active. */
enum { N = 1008, THREADS = 3, REPEATS = 200, SIGNALS = 50 };

typedef struct {
    double a[N], b[N];
    float x[N];
} Data;

static Data data[THREADS + 1];
static volatile int length = N;

KERNEL void triad(Data *own, int n)
{
    for (int i = 0; i < n; i++)
        own->a[i] += 3 * own->b[i];
}

KERNEL void scale(Data *own, int n)
{
    for (int i = 0; i < n; i++)
        own->x[i] /= (float)n;
}

KERNEL void halve(Data *own, int n)
{
    for (int i = 0; i < n; i++)
        own->b[i] *= 0.5;
}

static void *work(void *own)
{
    for (int i = 0; i < REPEATS; i++)
        triad(own, length);
    return NULL;
}

static void on_signal(int number)
{
    (void)number;
    scale(&data[THREADS], length);
}

int main(void)
{
    pthread_t threads[THREADS];

    signal(SIGUSR1, on_signal);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &data[i]);
    for (int i = 0; i < SIGNALS; i++)
        raise(SIGUSR1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    roofline_begin("halving");
    halve(data, length);
    roofline_end("halving");

    if (fork() == 0) {
        halve(data, length);
        _exit(0);
    }
    wait(NULL);
    puts("done");
    return 0;
}

/* Two loops of dependent arithmetic in turn, on each of THREADS threads, for ROUNDS rounds.
 * Prints the seconds of the whole, and of `longer` on the first thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS = 400000, MOST_THREADS = 64 };

static long rounds;
static volatile double sink = 1;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

__attribute__((noinline)) double longer(double x)
{
    for (int i = 0; i < 3 * STEPS; i++)
        x = x * 0.999 + 1;
    return x;
}

__attribute__((noinline)) double shorter(double x)
{
    for (int i = 0; i < STEPS; i++)
        x = x * 0.998 + 1;
    return x;
}

static void *work(void *longer_seconds)
{
    for (long round = 0; round < rounds; round++) {
        double start = now();

        sink = longer(sink);
        *(double *)longer_seconds += now() - start;
        sink = shorter(sink);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    double seconds[MOST_THREADS] = {0}, start = now();
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;

    if (count < 1 || count > MOST_THREADS)
        return 2;
    rounds = strtol(argv[2], NULL, 10);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, &seconds[i]);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%.6f %.6f\n", now() - start, seconds[0]);
    return 0;
}

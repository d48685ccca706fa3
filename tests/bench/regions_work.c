/* Usage: regions_work PAIRS STEPS MARKED. Runs a chain of STEPS dependent multiplications PAIRS
 * times, each in a region if MARKED is 1, and prints the nanoseconds that each time took. */
#include <roofline.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline __attribute__((always_inline)) void repeat(long pairs, long steps, int marked)
{
    double product = 1, factor = 1;

    for (long pair = 0; pair < pairs; pair++) {
        if (marked)
            roofline_begin("brief region");
        for (long step = 0; step < steps; step++) {
            ROOFLINE_KEEP(factor);
            product *= factor;
        }
        ROOFLINE_KEEP(product);
        if (marked)
            roofline_end("brief region");
    }
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    long pairs = strtol(words[1], NULL, 10), steps = strtol(words[2], NULL, 10);
    double start_ns = now_ns();

    if (words[3][0] == '1')
        repeat(pairs, steps, 1);
    else
        repeat(pairs, steps, 0);
    printf("%f\n", (now_ns() - start_ns) / (double)pairs);
    return 0;
}

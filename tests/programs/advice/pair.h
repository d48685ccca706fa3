/* pair.h: runs one side of a pair of kernels, as `program NAME before|after`, and prints the
 * seconds that it took. The kernels are NAME_before and NAME_after; the second follows the advice
 * that the first should get. Build with gcc -O3 -mavx2 -mfma -fopenmp. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* -DBRIEF=1 makes the work small enough to simulate every access, under an L3 of 2 MiB. */
#ifndef BRIEF
#define BRIEF 0
#endif

#ifdef __clang__
#define GCC_ONLY(attribute)
#else
#define GCC_ONLY(attribute) __attribute__((attribute))
#endif

#define KERNEL __attribute__((noinline, used)) static
#define PAIR(name, prepare)                                                                        \
    {                                                                                              \
#name, prepare, name##_before, name##_after                                                \
    }
/* The compiler must assume that all memory was read and changed. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

typedef struct {
    const char *name;
    void (*prepare)(void), (*before)(void), (*after)(void);
} Pair;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* `pairs` ends with one that has no name. */
static int run_pair(const Pair *pairs, int argc, char **argv)
{
    for (const Pair *pair = pairs; argc == 3 && pair->name; pair++) {
        if (strcmp(argv[1], pair->name) != 0)
            continue;
        if (pair->prepare)
            pair->prepare();

        double start = now();
        (strcmp(argv[2], "before") == 0 ? pair->before : pair->after)();
        printf("%.6f\n", now() - start);
        return 0;
    }
    fprintf(stderr, "usage: %s NAME before|after\n", argv[0]);
    return 2;
}

/* Pairs that differ in how threads share work which is at the FMA ceiling. */
#include <immintrin.h>

#include "pair.h"

enum { TASKS = 64, STEPS = 2000000, CHAINS = 12 };

__attribute__((always_inline)) static inline void task(long steps)
{
    __m256d values[CHAINS] = {0}, half = _mm256_set1_pd(0.5);

    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < CHAINS; i++) {
            values[i] = _mm256_fmadd_pd(values[i], half, half);
            __asm__ volatile("" : "+x"(values[i]));
        }
    }
}

KERNEL void use_threads_before(void)
{
    for (int i = 0; i < TASKS; i++)
        task(STEPS);
}

KERNEL void use_threads_after(void)
{
#pragma omp parallel for
    for (int i = 0; i < TASKS; i++)
        task(STEPS);
}

KERNEL void balance_before(void)
{
#pragma omp parallel for schedule(static)
    for (int i = 0; i < TASKS; i++)
        task(2L * STEPS * i / TASKS);
}

KERNEL void balance_after(void)
{
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < TASKS; i++)
        task(2L * STEPS * i / TASKS);
}

int main(int argc, char **argv)
{
    static const Pair pairs[] = {PAIR(use_threads, NULL), PAIR(balance, NULL), {NULL}};

    return run_pair(pairs, argc, argv);
}

/* Pairs whose data stays in L1, and that differ in their instructions. */
#include <immintrin.h>

#include "pair.h"

enum { N = 1024, ROUNDS = BRIEF ? 500 : 100000 };

static _Alignas(64) double x[N], y[N];
static volatile double divisor = 3;

static void fill(void)
{
    for (int i = 0; i < N; i++)
        x[i] = 0.5 + i * 1e-4;
}

/* Two adds to each multiply. */
#define STEP(value, term) ((value)*v + (term) + v)
#define POLYNOMIAL                                                                                 \
    for (int round = 0; round < ROUNDS; round++) {                                                 \
        for (int i = 0; i < N; i++) {                                                              \
            double v = x[i];                                                                       \
            y[i] = STEP(STEP(STEP(0.3, 0.1), 0.2), 0.4) + STEP(STEP(0.7, 0.5), 0.6);               \
        }                                                                                          \
        KEEP(y);                                                                                   \
    }

GCC_ONLY(optimize("no-tree-vectorize")) KERNEL void vectorise_before(void)
{
    POLYNOMIAL;
}

KERNEL void vectorise_after(void)
{
    POLYNOMIAL;
}

GCC_ONLY(target("prefer-vector-width=128")) KERNEL void widen_before(void)
{
    POLYNOMIAL;
}

KERNEL void widen_after(void)
{
    POLYNOMIAL;
}

__attribute__((target("no-fma"))) KERNEL void fuse_before(void)
{
    POLYNOMIAL;
}

KERNEL void fuse_after(void)
{
    POLYNOMIAL;
}

/* The same number of active lanes, two to a vector or eight. */
#define MASKED(mask, rounds)                                                                       \
    __m512d sums[8] = {0}, factor = _mm512_load_pd(x);                                             \
    for (long round = 0; round < (rounds); round++) {                                              \
        for (int i = 0; i < 8; i++) {                                                              \
            sums[i] = _mm512_mask_fmadd_pd(sums[i], mask, factor, factor);                         \
            __asm__("" : "+v"(sums[i]));                                                           \
        }                                                                                          \
    }                                                                                              \
    memcpy(y, sums, sizeof sums);                                                                  \
    KEEP(y)

__attribute__((target("avx512f"))) KERNEL void fill_lanes_before(void)
{
    MASKED(0x11, 1000L * ROUNDS);
}

__attribute__((target("avx512f"))) KERNEL void fill_lanes_after(void)
{
    MASKED(0xff, 250L * ROUNDS);
}

#define SCALE(expression)                                                                          \
    for (int round = 0; round < 4 * ROUNDS; round++) {                                             \
        for (int i = 0; i < N; i++)                                                                \
            y[i] = expression;                                                                     \
        KEEP(y);                                                                                   \
    }

KERNEL void avoid_divides_before(void)
{
    double by = divisor;

    SCALE(x[i] / by);
}

KERNEL void avoid_divides_after(void)
{
    double reciprocal = 1 / divisor;

    SCALE(x[i] * reciprocal);
}

#define SUM(chains)                                                                                \
    __m256d sums[chains] = {0};                                                                    \
    for (int round = 0; round < 4 * ROUNDS; round++) {                                             \
        for (int i = 0; i < N; i += 4 * (chains)) {                                                \
            for (int chain = 0; chain < (chains); chain++)                                         \
                sums[chain] += _mm256_load_pd(&x[i + 4 * chain]);                                  \
        }                                                                                          \
    }                                                                                              \
    for (int chain = 0; chain < (chains); chain++)                                                 \
        _mm256_store_pd(&y[4 * chain], sums[chain]);                                               \
    KEEP(y)

KERNEL void split_chains_before(void)
{
    SUM(1);
}

KERNEL void split_chains_after(void)
{
    SUM(8);
}

int main(int argc, char **argv)
{
    static const Pair pairs[] = {PAIR(vectorise, fill),
                                 PAIR(widen, fill),
                                 PAIR(fuse, fill),
                                 PAIR(fill_lanes, fill),
                                 PAIR(avoid_divides, fill),
                                 PAIR(split_chains, fill),
                                 {NULL}};

    return run_pair(pairs, argc, argv);
}

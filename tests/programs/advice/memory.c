/* Pairs that differ in how they use memory. */
#include <immintrin.h>

#include "pair.h"

enum { LENGTH = BRIEF ? 1 << 20 : 1 << 25, SIDE = BRIEF ? 360 : 1200 };
enum { FIELDS = 8, TILE = 40, CHAINS = 8, HOPS = 1 << 21 };

static double *a, *b;
static size_t *next;
static volatile double result;

static void fill(void)
{
    a = aligned_alloc(4096, LENGTH * sizeof *a);
    b = aligned_alloc(4096, LENGTH * sizeof *b);
    for (size_t i = 0; i < LENGTH; i++)
        a[i] = b[i] = 1;
}

/* One field of each record, or the same fields side by side. */
#define SUM_FIELD(stride)                                                                          \
    double sum = 0;                                                                                \
    for (int round = 0; round < 24; round++) {                                                     \
        _Pragma("omp simd reduction(+ : sum)") for (size_t i = 0; i < LENGTH / FIELDS; i++) sum += \
            a[i * (stride)];                                                                       \
        KEEP(a);                                                                                   \
    }                                                                                              \
    result = sum

KERNEL void use_whole_lines_before(void)
{
    SUM_FIELD(FIELDS);
}

KERNEL void use_whole_lines_after(void)
{
    SUM_FIELD(1);
}

#define SCALE(store)                                                                               \
    for (int round = 0; round < 12; round++) {                                                     \
        for (size_t i = 0; i < LENGTH; i += 4)                                                     \
            store(&a[i], 3 * _mm256_load_pd(&b[i]));                                               \
        KEEP(a);                                                                                   \
    }

KERNEL void avoid_write_allocate_before(void)
{
    SCALE(_mm256_store_pd);
}

KERNEL void avoid_write_allocate_after(void)
{
    SCALE(_mm256_stream_pd);
}

static _Alignas(64) double left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];

static void fill_matrices(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++)
            left[i][j] = right[i][j] = product[i][j] = 1;
    }
}

GCC_ONLY(optimize("no-loop-unroll-and-jam")) KERNEL void block_before(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int k = 0; k < SIDE; k++) {
            for (int j = 0; j < SIDE; j++)
                product[i][j] += left[i][k] * right[k][j];
        }
    }
    KEEP(product);
}

KERNEL void block_after(void)
{
    for (int first_k = 0; first_k < SIDE; first_k += TILE) {
        for (int first_j = 0; first_j < SIDE; first_j += TILE) {
            for (int i = 0; i < SIDE; i++) {
                double row[TILE];

                memcpy(row, &product[i][first_j], sizeof row);
                for (int k = first_k; k < first_k + TILE; k++) {
#pragma omp simd
                    for (int j = 0; j < TILE; j++)
                        row[j] += left[i][k] * right[k][first_j + j];
                }
                memcpy(&product[i][first_j], row, sizeof row);
            }
        }
    }
    KEEP(product);
}

/* A linear congruence of full period visits every entry, in no order that a prefetcher sees. */
static void link_entries(void)
{
    next = malloc(LENGTH * sizeof *next);
    for (size_t i = 0; i < LENGTH; i++)
        next[i] = (i * 1664525 + 1013904223) % LENGTH;
}

#define CHASE(chains)                                                                              \
    size_t at[chains];                                                                             \
    for (size_t chain = 0; chain < (chains); chain++)                                              \
        at[chain] = chain * 1000003;                                                               \
    for (int hop = 0; hop < HOPS / (chains); hop++) {                                              \
        for (int chain = 0; chain < (chains); chain++)                                             \
            at[chain] = next[at[chain]];                                                           \
    }                                                                                              \
    KEEP(at)

KERNEL void overlap_loads_before(void)
{
    CHASE(1);
}

KERNEL void overlap_loads_after(void)
{
    CHASE(CHAINS);
}

/* The C library maps a block of this size afresh each time. */
#define FILL_BUFFERS(fresh)                                                                        \
    enum { COUNT = 5 << 20 };                                                                      \
    double *buffer = NULL;                                                                         \
    for (int round = 0; round < 48; round++) {                                                     \
        if (round == 0 || (fresh)) {                                                               \
            free(buffer);                                                                          \
            buffer = malloc(COUNT * sizeof *buffer);                                               \
        }                                                                                          \
        for (int i = 0; i < COUNT; i++)                                                            \
            buffer[i] = 0.5 * i;                                                                   \
        KEEP(buffer);                                                                              \
    }                                                                                              \
    free(buffer)

KERNEL void cut_system_time_before(void)
{
    FILL_BUFFERS(1);
}

KERNEL void cut_system_time_after(void)
{
    FILL_BUFFERS(0);
}

int main(int argc, char **argv)
{
    static const Pair pairs[] = {PAIR(use_whole_lines, fill), PAIR(avoid_write_allocate, fill),
                                 PAIR(block, fill_matrices),  PAIR(overlap_loads, link_entries),
                                 PAIR(cut_system_time, NULL), {NULL}};

    return run_pair(pairs, argc, argv);
}

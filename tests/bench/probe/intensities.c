/* Updates a large array in place, with 1 to 1,024 FLOPs for each element and its 16 bytes of DRAM
 * traffic: 1/16 to 64 FLOP/B. Each intensity is a function of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __AVX512F__
typedef double Vector __attribute__((vector_size(64)));
#else
typedef double Vector __attribute__((vector_size(32)));
#endif

enum { STREAMS = 6, CHAINS = 12, BYTES = 384 << 20 };
enum { COUNT = BYTES / sizeof(Vector), LENGTH = COUNT / STREAMS - 34 };

static volatile double factor = -0.999999, offset = 1.2345678;

static inline __attribute__((always_inline)) void update(Vector *data, int flops)
{
    double a = factor;
    double b = offset;

    for (long i = 0; i < LENGTH; i += CHAINS / STREAMS) {
        Vector x[CHAINS];

#pragma GCC unroll 12
        for (int k = 0; k < CHAINS; k++)
            x[k] = data[k / 2 * LENGTH + i + k % 2];
        for (int done = 0; done < flops; done += 2) {
#pragma GCC unroll 12
            for (int k = 0; k < CHAINS; k++)
                x[k] = flops == 1 ? x[k] * a : x[k] * a + b;
        }
#pragma GCC unroll 12
        for (int k = 0; k < CHAINS; k++)
            data[k / 2 * LENGTH + i + k % 2] = x[k];
    }
}

#define EACH_INTENSITY(DO)                                                                         \
    DO(1) DO(2) DO(4) DO(8) DO(16) DO(32) DO(64) DO(128) DO(256) DO(512) DO(1024)

#define DEFINE(flops)                                                                              \
    __attribute__((noinline)) void flops_##flops(Vector *data)                                     \
    {                                                                                              \
        for (int pass = 0; pass <= 640 / (32 + (flops)); pass++)                                   \
            update(data, flops);                                                                   \
    }

EACH_INTENSITY(DEFINE)

int main(void)
{
    Vector *data = aligned_alloc(2 << 20, BYTES);

    if (!data)
        return 1;
    madvise(data, BYTES, MADV_HUGEPAGE);
    for (long i = 0; i < COUNT; i++)
        data[i] = (Vector){0} + offset;
#define CALL(flops) flops_##flops(data);
    EACH_INTENSITY(CALL)
    printf("%g\n", data[1][1]);
    return 0;
}

/* Gathers from three lines in every four of a large array. Usage: strided_gather REPEATS */
#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

enum { LINES = 1 << 17 };

static _Alignas(4096) double data[LINES][8];

__attribute__((noinline, target("avx2"))) void gather(void)
{
    __m256d mask = _mm256_setr_pd(-1, 0, -1, -1);

    for (int line = 0; line < LINES; line += 4) {
        __m256d values =
            _mm256_mask_i32gather_pd(mask, data[line], _mm_setr_epi32(0, 8, 16, 24), mask, 8);

        __asm__ volatile("" : : "x"(values) : "memory");
    }
}

int main(int argc, char **argv)
{
    memset(data, 1, sizeof data);
    for (long repeats = strtol(argv[argc - 1], NULL, 10); repeats > 0; repeats--)
        gather();
    return 0;
}

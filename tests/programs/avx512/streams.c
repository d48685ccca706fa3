/* Masked passes over an array four times the test machine's last cache. Usage: streams REPEATS */
#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

enum { LINES = 1 << 17, LANES = 8 };

static _Alignas(4096) double data[LINES + 1][LANES];

/* `body` runs for every `step`th line, with the masks hidden from the compiler. */
#define STREAM(name, bits, step, body)                                                             \
    __attribute__((noinline, target("avx512f"))) void name(void)                                   \
    {                                                                                              \
        __m512d values = _mm512_set1_pd(1);                                                        \
        __m512i lines = _mm512_setr_epi64(0, 8, 16, 24, 32, 40, 48, 56);                           \
        __mmask8 mask = bits;                                                                      \
                                                                                                   \
        __asm__("" : "+k"(mask), "+v"(lines));                                                     \
        for (double *line = data[0]; line < data[LINES]; line += (long)(step)*LANES) {             \
            body;                                                                                  \
            __asm__ volatile("" : "+v"(values) : : "memory");                                      \
        }                                                                                          \
    }

STREAM(load_three, 0x15, 1, values = _mm512_maskz_loadu_pd(mask, line))
STREAM(load_none, 0, 1, values = _mm512_maskz_loadu_pd(mask, line))
STREAM(store_three, 0x15, 1, _mm512_mask_storeu_pd(line, mask, values))
/* These straddle two lines, of which the active lanes touch only one. */
STREAM(load_upper_half, 0xf0, 2, values = _mm512_maskz_loadu_pd(mask, line + 4))
STREAM(compress, 0xc3, 2, _mm512_mask_compressstoreu_pd(line + 4, mask, values))
STREAM(expand, 0xc3, 2, values = _mm512_maskz_expandloadu_pd(mask, line + 4))
/* One line for each active lane. */
STREAM(gather, 0xb5, 8, values = _mm512_mask_i64gather_pd(values, mask, lines, line, 8))
STREAM(scatter, 0xb5, 8, _mm512_mask_i64scatter_pd(line, mask, lines, values, 8))

int main(int argc, char **argv)
{
    void (*const streams[])(void) = {load_three, load_none, store_three, load_upper_half,
                                     compress,   expand,    gather,      scatter};
    long repeats = strtol(argv[argc - 1], NULL, 10);

    memset(data, 0, sizeof data);
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++)
        for (long repeat = 0; repeat < repeats; repeat++)
            streams[i]();
    return 0;
}

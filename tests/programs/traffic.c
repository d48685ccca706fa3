/* Kernels whose cache traffic can be worked out by hand: traffic KERNEL SIZE REPEATS.
 * All arrays start on a page, and are touched before the kernel runs. */
#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>

#if __has_attribute(noipa)
#define KERNEL __attribute__((noipa))
#else
#define KERNEL __attribute__((noinline))
#endif

enum { PAGE = 4096, LINE_DOUBLES = 8, TILE = 24, STENCIL_POINTS = 1 << 20, STRIDED_LINES = 32 };

static double *a, *b, *c;

KERNEL static double *array(long count)
{
    long bytes = (count * sizeof(double) / PAGE + 1) * PAGE;

    return memset(aligned_alloc(PAGE, bytes), 0, bytes);
}

KERNEL static void triad(double *out, const double *x, const double *y, long n)
{
    for (long i = 0; i < n; i += 2)
        _mm_store_pd(out + i, _mm_load_pd(x + i) + 3 * _mm_load_pd(y + i));
}

KERNEL static void streaming_triad(double *out, const double *x, const double *y, long n)
{
    for (long i = 0; i < n; i += 2)
        _mm_stream_pd(out + i, _mm_load_pd(x + i) + 3 * _mm_load_pd(y + i));
}

/* Reads one number in every `step`. */
KERNEL static double sweep(const double *x, long n, long step, long repeats)
{
    double sum = 0;

    while (repeats--)
        for (long i = 0; i < n; i += step)
            sum += x[i];
    return sum;
}

KERNEL static void stencil(double *out, const double *in, long width)
{
    for (long i = width; i < width + STENCIL_POINTS; i++)
        out[i] = in[i - width] + in[i] + in[i + width];
}

/* With a tile as large as the matrix, this is the naive product. */
KERNEL static void matmul(long n, long tile)
{
    for (long top = 0; top < n; top += tile)
        for (long left = 0; left < n; left += tile)
            for (long near = 0; near < n; near += tile)
                for (long i = top; i < top + tile; i++)
                    for (long j = left; j < left + tile; j++) {
                        double sum = 0;

                        for (long k = near; k < near + tile; k++)
                            sum += a[i * n + k] * b[k * n + j];
                        c[i * n + j] += sum;
                    }
}

KERNEL static unsigned long set_up(long steps)
{
    unsigned long state = 1;

    while (steps--)
        state = state * state + 12345;
    return state;
}

static void allocate(long count)
{
    a = array(count);
    b = array(count);
    c = array(count);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const char *kernel = argv[1];
    long n = atol(argv[2]), repeats = atol(argv[3]);

    if (strcmp(kernel, "sweep") == 0) {
        sweep(array(n), n, LINE_DOUBLES, repeats);
    } else if (strcmp(kernel, "stride") == 0) { /* SIZE picks the line within each page */
        sweep(array(STRIDED_LINES * PAGE / 8) + n * LINE_DOUBLES, STRIDED_LINES * PAGE / 8,
              PAGE / 8, repeats);
    } else if (strcmp(kernel, "small-and-large") == 0) {
        allocate(n);
        sweep(a, PAGE / 8, LINE_DOUBLES, repeats * n / (PAGE / 8));
        sweep(b, n, LINE_DOUBLES, repeats);
    } else if (strcmp(kernel, "stencil") == 0) {
        for (allocate(STENCIL_POINTS + 2 * n); repeats--;)
            stencil(a, b, n);
    } else if (strcmp(kernel, "naive") == 0 || strcmp(kernel, "blocked") == 0) {
        for (allocate(n * n); repeats--;)
            matmul(n, kernel[0] == 'n' ? n : TILE);
    } else {
        allocate(n);
        if (strcmp(kernel, "late-triad") == 0)
            set_up(200000000);
        if (strcmp(kernel, "triad-beside-idler") == 0) {
#pragma omp parallel num_threads(2)
            set_up(1);
        }
        while (repeats--)
            (strcmp(kernel, "streaming") == 0 ? streaming_triad : triad)(a, b, c, n);
    }
    return 0;
}

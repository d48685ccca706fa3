/* workloads NAME SIZE REPEATS: calls the function NAME that often, and prints the seconds it took.
 * Each thread of an OpenMP build takes a share of the kernels that have a pragma. */
#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if __has_attribute(noipa)
#define KERNEL __attribute__((noipa))
#else
#define KERNEL __attribute__((noinline))
#endif

enum { ROW_ENTRIES = 7 };

static double *a, *b, *c;
static int *places;

KERNEL void triad(long n)
{
    double *restrict out = a;
    const double *x = b, *y = c;

    for (long i = 0; i < n; i++)
        out[i] = x[i] + 3 * y[i];
}

KERNEL void matmul_ijk(long n)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++) {
            double sum = 0;

            for (long k = 0; k < n; k++)
                sum += b[i * n + k] * c[k * n + j];
            a[i * n + j] = sum;
        }
}

KERNEL void matmul_ikj(long n)
{
    for (long i = 0; i < n; i++)
        for (long k = 0; k < n; k++)
            for (long j = 0; j < n; j++)
                a[i * n + j] += b[i * n + k] * c[k * n + j];
}

KERNEL void stencil(long n)
{
#pragma omp parallel for
    for (long y = 1; y < n - 1; y++)
        for (long i = y * n + 1; i < y * n + n - 1; i++)
            a[i] = 0.25 * (b[i - n] + b[i + n] + b[i - 1] + b[i + 1]);
}

/* Rows of 5 to 9 entries, so the inner loop is short and its length hard to predict. */
KERNEL void spmv(long n)
{
    for (long row = 0, at = 0; at + ROW_ENTRIES + 2 < n; row++) {
        long end = at + ROW_ENTRIES - 2 + places[at] % 5;
        double sum = 0;

        for (; at < end; at++)
            sum += b[at] * c[row + places[at] % 4096];
        a[row] = sum;
    }
}

KERNEL void gather(long n)
{
    for (long i = 0; i < n; i++)
        a[i] += b[places[i]];
}

KERNEL void butterflies(long n)
{
    for (long half = 1; half < n; half *= 2)
        for (long start = 0; start < n; start += 2 * half)
            for (long i = start; i < start + half; i++) {
                double left = a[i], right = a[i + half];

                a[i] = (left + right) * M_SQRT1_2;
                a[i + half] = (left - right) * M_SQRT1_2;
            }
}

KERNEL void nbody(long n)
{
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        double force = 0;

        for (long j = 0; j < n; j++) {
            double dx = b[i] - b[j], dy = c[i] - c[j], square = dx * dx + dy * dy + 0.01;

            force += dx / (square * sqrt(square));
        }
        a[i] = force;
    }
}

KERNEL void mandelbrot(long n)
{
    for (long i = 0; i < n; i++) {
        double x = 0, y = 0;
        int steps = 0;

        for (; steps < 50 && x * x + y * y < 4; steps++) {
            double next = x * x - y * y + 3 * b[i] - 2;

            y = 2 * x * y + c[i];
            x = next;
        }
        a[i] = steps;
    }
}

KERNEL void branchy(long n)
{
    for (long i = 0; i < n; i++) {
        if (b[i] < 0.1)
            a[i] = c[i] * c[i];
        else if (c[i] < 0.9)
            a[i] = b[i] + c[i];
        else if (places[i] & 1)
            a[i] = b[i] / c[i];
    }
}

KERNEL void fftw(long n)
{
    static fftw_plan plan;

    if (!plan)
        plan = fftw_plan_dft_1d(n / 2, (void *)b, (void *)a, FFTW_FORWARD, FFTW_ESTIMATE);
    fftw_execute(plan);
}

KERNEL void libm(long n)
{
    for (long i = 0; i < n; i++)
        a[i] = sin(b[i]) + exp(c[i]) + log(1 + b[i]);
}

KERNEL static double square(double x)
{
    return x * x;
}

KERNEL static double halve(double x)
{
    return x / 2;
}

KERNEL static double increment(double x)
{
    return x + 1;
}

KERNEL void pointers(long n)
{
    static double (*volatile const steps[])(double) = {square, halve, increment, halve};
    double sum = 0;

    for (long i = 0; i < n; i++)
        sum += steps[i % 4](b[i]);
    a[0] = sum;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

KERNEL void sort(long n)
{
    qsort(memcpy(a, b, n * sizeof *a), n, sizeof *a, compare);
}

static const struct {
    const char *name;
    void (*run)(long size);
    int is_square;
} workloads[] = {
    {"triad", triad, 0},
    {"matmul_ijk", matmul_ijk, 1},
    {"matmul_ikj", matmul_ikj, 1},
    {"stencil", stencil, 1},
    {"spmv", spmv, 0},
    {"gather", gather, 0},
    {"nbody", nbody, 0},
    {"butterflies", butterflies, 0},
    {"mandelbrot", mandelbrot, 0},
    {"branchy", branchy, 0},
    {"fftw", fftw, 0},
    {"libm", libm, 0},
    {"pointers", pointers, 0},
    {"sort", sort, 0},
};

KERNEL static void fill(long count)
{
    /* Apart by a few lines more than their size, so that they do not fight for cache sets. */
    long stride = count / 8 * 8 + 168;
    unsigned long state = 1;

    a = aligned_alloc(64, 3 * stride * sizeof *a);
    b = a + stride;
    c = b + stride;
    places = malloc(count * sizeof *places);
    if (!a || !places)
        abort();
    for (long i = 0; i < count; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        a[i] = b[i] = (state >> 44) * 0x1p-20;
        c[i] = (state >> 24 & 0xfffff) * 0x1p-20;
        places[i] = (state >> 32) * count >> 32;
    }
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 4 && i < sizeof workloads / sizeof *workloads; i++) {
        long size = atol(argv[2]);

        if (strcmp(argv[1], workloads[i].name) != 0)
            continue;
        fill(workloads[i].is_square ? size * size : size);
        double start = now();
        for (long left = atol(argv[3]); left > 0; left--)
            workloads[i].run(size);
        printf("%.6f\n", now() - start);
        return 0;
    }
    fprintf(stderr, "usage: workloads NAME SIZE REPEATS\n");
    return 2;
}

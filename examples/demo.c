/* Five kernels that land in different places on a roofline. `./dev demo` builds and measures this.
 * Nothing here knows about the tool: any program would do. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Keeps each kernel a function of its own, so that it has its own name on the chart. */
#if __has_attribute(noipa)
#define KERNEL __attribute__((noipa))
#else
#define KERNEL __attribute__((noinline))
#endif

enum { LARGE = 8 << 20, SIDE = 384, GRID = 112, BODIES = 512, POINTS = 1024, DEGREE = 24 };

/* Two FLOPs for 32 bytes, on arrays that no cache holds: memory sets its pace. */
KERNEL void triad(double *restrict a, const double *b, const double *c)
{
    for (int i = 0; i < LARGE; i++)
        a[i] = b[i] + 0.5 * c[i];
}

/* Little work for each byte too, but on a grid that stays in the L2 cache. */
KERNEL void stencil(double (*restrict next)[GRID], double (*now)[GRID])
{
    for (int y = 1; y < GRID - 1; y++)
        for (int x = 1; x < GRID - 1; x++)
            next[y][x] = 0.25 * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
}

/* 48 FLOPs for each number that it loads: arithmetic sets its pace. */
KERNEL void polynomial(double *restrict y, const double *x)
{
    for (int i = 0; i < POINTS; i++) {
        double sum = 1;

#pragma GCC unroll DEGREE
        for (int power = 0; power < DEGREE; power++)
            sum = sum * x[i] + 0.5;
        y[i] = sum;
    }
}

/* Scalar code that waits for a square root and a division. */
KERNEL double potential(const double *x, const double *y)
{
    double energy = 0;

    for (int i = 0; i < BODIES; i++)
        for (int j = 0; j < i; j++)
            energy += 1 / sqrt((x[i] - x[j]) * (x[i] - x[j]) + (y[i] - y[j]) * (y[i] - y[j]));
    return energy;
}

/* Walks down the columns of b, and uses 8 bytes of each 64 that it fetches. Swap the two inner
 * loops, run again, and see the difference with `roofline compare`. */
KERNEL void matmul(double *c, const double *a, const double *b)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            for (int k = 0; k < SIDE; k++)
                c[i * SIDE + j] += a[i * SIDE + k] * b[k * SIDE + j];
}

KERNEL double *numbers(int count)
{
    double *array = aligned_alloc(64, count * sizeof *array);

    if (!array) {
        perror("demo");
        exit(1);
    }
    for (int i = 0; i < count; i++)
        array[i] = (i % 1024) * 0x1p-10;
    return array;
}

int main(void)
{
    double *a = numbers(LARGE), *b = numbers(LARGE), *c = numbers(LARGE), energy = 0;

    for (int step = 0; step < 25; step++)
        triad(a, b, c);
    for (int step = 0; step < 40000; step++)
        polynomial(a, b);
    for (int step = 0; step < 300; step++)
        energy += potential(b, c);
    matmul(a, b, c);
    for (int step = 0; step < 15000; step++) {
        stencil((void *)b, (void *)c);
        stencil((void *)c, (void *)b);
    }
    printf("checksum %.6g\n", energy + a[1] + c[GRID + 1]);
    return 0;
}

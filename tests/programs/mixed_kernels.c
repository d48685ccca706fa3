/* Many kinds of arithmetic on data of awkward sizes, for comparison with an independent count. */
#include <complex.h>
#include <math.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline))
enum { N = 1003, SIDE = 31 };

double a[N], b[N], c[N];
float x[N], y[N];
double complex z[N];
int places[N];

KERNEL void fill(int n)
{
    for (int i = 0; i < n; i++) {
        a[i] = b[i] = 1 + i / 7.0;
        x[i] = y[i] = 0.25f * (float)(i % 13);
        z[i] = a[i] + I * x[i];
        places[i] = i * 17 % n;
    }
}

KERNEL void triad(int n)
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + 3 * b[i];
}

KERNEL float norm(int n)
{
    float sum = 0;

    for (int i = 0; i < n; i++)
        sum += sqrtf(x[i]) / (1 + y[i]);
    return sum;
}

KERNEL void matmul(int n)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL double branchy(int n)
{
    double most = 0;

    for (int i = 0; i < n; i++)
        most = places[i] % 3 ? fmax(most, a[places[i]]) : most - 0.5;
    return most;
}

KERNEL void rotate(int n)
{
    for (int i = 1; i < n; i++)
        z[i] *= z[0];
}

KERNEL long double extended(int n)
{
    return n ? extended(n - 1) / 3 + a[n] : 1;
}

KERNEL double library(int n)
{
    double sum = 0;

    for (int i = 0; i < n; i += 3)
        sum += sin(a[i]) + exp(-b[i]) + pow(a[i], 1.5);
    return sum;
}

int main(int argc, char **argv)
{
    int n = N + 1 - argc; /* hidden from the compiler */

    (void)argv;
    fill(n);
    triad(n);
    matmul(SIDE + 1 - argc);
    rotate(n);
    printf("%g %g %Lg %g\n", norm(n), branchy(n), extended(n / 10), library(n));
    return 0;
}

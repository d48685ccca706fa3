/* The matrix product of docs/tutorial.md, in its three versions. Choose one with -DVERSION=N.
 * Each prints the same checksum. */
#include <stdio.h>

#ifndef VERSION
#define VERSION 1
#endif

enum { N = 480, REPEATS = 10 };

typedef double Matrix[N][N];

#if VERSION == 1

/* As the textbook has it: each element is a row of a times a column of b. */
__attribute__((noinline)) void multiply(Matrix c, Matrix a, Matrix b)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                c[i][j] += a[i][k] * b[k][j];
}

#elif VERSION == 2

/* The inner loop walks along rows, and no step of it waits for the one before. */
__attribute__((noinline)) void multiply(Matrix c, Matrix a, Matrix b)
{
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                c[i][j] += a[i][k] * b[k][j];
}

#else

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
enum { ROWS = 5, VECTORS = 2 };

typedef double Vector __attribute__((vector_size(LANES * sizeof(double))));

/* A strip of b is copied to one place, where it stays in cache while all of a passes. A tile of c
 * stays in ten registers, so seven loads feed ten multiply-adds. */
__attribute__((noinline)) void multiply(Matrix c, Matrix a, Matrix b)
{
    for (int j = 0; j < N; j += VECTORS * LANES) {
        Vector strip[N][VECTORS];

        for (int k = 0; k < N; k++)
            for (int v = 0; v < VECTORS; v++)
                strip[k][v] = ((Vector *)&b[k][j])[v];
        for (int i = 0; i < N; i += ROWS) {
            Vector tile[ROWS][VECTORS] = {0};

            for (int k = 0; k < N; k++)
                for (int v = 0; v < VECTORS; v++)
                    for (int row = 0; row < ROWS; row++)
                        tile[row][v] += a[i + row][k] * strip[k][v];
            for (int row = 0; row < ROWS; row++)
                for (int v = 0; v < VECTORS; v++)
                    ((Vector *)&c[i + row][j])[v] += tile[row][v];
        }
    }
}

#endif

int main(void)
{
    static _Alignas(64) Matrix a, b, c;
    double checksum = 0;

    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            a[i][j] = (i + 2 * j) % 7;
            b[i][j] = (3 * i + j) % 5;
        }
    for (int repeat = 0; repeat < REPEATS; repeat++)
        multiply(c, a, b);
    for (int i = 0; i < N; i++)
        checksum += c[i][i * 7 % N];
    printf("checksum %.0f\n", checksum);
    return 0;
}

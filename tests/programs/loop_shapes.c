/* Loops of known trip counts. The tests find each one's line by its comment. */
#ifdef __clang__
#define KERNEL __attribute__((noinline))
#else
#define KERNEL __attribute__((noipa))
#endif

enum { N = 1003, ROWS = 20, CALLS = 5 };

double a[N], b[N], c[N], matrix[ROWS * N];

KERNEL void triad(double *out, const double *x, const double *y, int n)
{
    for (int i = 0; i < n; i++) /* loop: triad */
        out[i] = x[i] + 3 * y[i];
}

static inline __attribute__((always_inline)) void scale(double *row, int n)
{
    for (int j = 0; j < n; j++) /* loop: columns */
        row[j] *= 1.5;
}

KERNEL void nest(int rows, int n)
{
    for (int i = 0; i < rows; i++) { /* loop: rows */
        scale(matrix + i * n, n);
        a[i] += 1;
    }
}

KERNEL void two_in_a_row(int n)
{
    for (int i = 0; i < n; i++) /* loop: first */
        a[i] += 2;
    for (int i = 0; i < n; i++) /* loop: second */
        b[i] /= a[n - 1 - i];
}

/* Rows of 0 to 19 entries, so that every way around the vector loop is taken. */
KERNEL void ragged(int rows)
{
    for (int i = 0; i < rows; i++) {           /* loop: ragged rows */
        for (int j = 0; j < i * 7 % rows; j++) /* loop: ragged entries */
            matrix[i * N + j] *= b[j];
        c[i] += 1;
    }
}

KERNEL void parallel(int n)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < n; i++) /* loop: parallel */
        c[i] *= a[i];
}

int main(int argc, char **argv)
{
    int n = N + 1 - argc; /* hidden from the compiler */

    (void)argv;
    for (int call = 0; call < CALLS; call++) {
        triad(c, a, b, n);
        triad(a + 1, a, b, n - 1); /* overlaps, so it takes the scalar version */
        nest(ROWS + 1 - argc, n);
        two_in_a_row(n);
        ragged(ROWS + 1 - argc);
        parallel(n);
    }
    return 0;
}

/* traffic KERNEL SIZE REPEATS: kernels whose FLOPs and traffic can be worked out by hand. */
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
enum { LINE_DOUBLES = 8 };

KERNEL static double *array(long count)
{
    return memset(aligned_alloc(4096, count * sizeof(double)), 0, count * sizeof(double));
}

KERNEL void triad(double *restrict out, const double *x, const double *y, long n)
{
    for (long i = 0; i < n; i++)
        out[i] = x[i] + 3 * y[i];
}

double total;

KERNEL void gather(const double *x, const int *places, long n)
{
    double sum = 0;

    for (long i = 0; i < n; i++)
        sum += x[places[i]];
    total += sum;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long n = atol(argv[2]), repeats = atol(argv[3]);
    double *a = array(n), *b = array(n), *c = array(n);

    if (strcmp(argv[1], "triad") == 0) {
        while (repeats--)
            triad(a, b, c, n);
        return 0;
    }
    /* One number from each line of an array, on both sides of its middle. */
    int *places = (int *)c;
    for (long i = 0; i < n / LINE_DOUBLES; i++)
        places[i] = (int)(i * LINE_DOUBLES - n / 2);
    while (repeats--)
        gather(a + n / 2, places, n / LINE_DOUBLES);
    return 0;
}

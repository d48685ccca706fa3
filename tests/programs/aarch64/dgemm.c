/* dgemm N: one product of square matrices. */
#include <stdlib.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

int main(int argc, char **argv)
{
    int n = atoi(argv[argc - 1]);
    size_t count = (size_t)n * n;
    double *a = calloc(3 * count, sizeof *a), *b = a + count, *c = b + count, one = 1;

    for (size_t i = 0; i < 2 * count; i++)
        a[i] = 1;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &one, c, &n);
    int wrong = c[0] != n || c[count - 1] != n;
    free(a);
    return wrong;
}

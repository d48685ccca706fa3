/* Usage: mpi_ranks REPEATS [even|skewed|crash|kill|abort|quit]
 * Each rank runs a triad REPEATS times; rank r does so r + 1 times as often when skewed. In the
 * other modes the last rank then ends in that way, while the others wait for it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS = 1000 };

static double a[ELEMENTS], b[ELEMENTS], c[ELEMENTS];

__attribute__((noinline)) void triad(double factor)
{
    for (int i = 0; i < ELEMENTS; i++)
        a[i] = b[i] + factor * c[i];
}

static void fail_as_told(const char *mode)
{
    if (strcmp(mode, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    if (strcmp(mode, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(mode, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
    if (strcmp(mode, "quit") == 0)
        exit(0);
}

int main(int argc, char **argv)
{
    int rank, size;
    double sum;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    const char *mode = argc > 2 ? argv[2] : "even";
    long repeats = strtol(argv[1], NULL, 10) * (strcmp(mode, "skewed") == 0 ? rank + 1 : 1);

    for (int i = 0; i < ELEMENTS; i++)
        b[i] = c[i] = i;
    for (long repeat = 0; repeat < repeats; repeat++)
        triad(argc);
    MPI_Allreduce(&a[1], &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == size - 1)
        fail_as_told(mode);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks, sum %g\n", size, sum);
    return MPI_Finalize();
}

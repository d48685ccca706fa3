/* Runs one plan as often as the argument says, and prints FFTW's own count for one transform. */
#include <fftw3.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 4096 };

int main(int argc, char **argv)
{
    static fftw_complex in[N], out[N];
    fftw_plan plan = fftw_plan_dft_1d(N, in, out, FFTW_FORWARD, FFTW_ESTIMATE | FFTW_NO_SIMD);
    double adds, multiplies, fused;

    for (int left = argc > 1 ? atoi(argv[1]) : 0; left > 0; left--)
        fftw_execute(plan);
    fftw_flops(plan, &adds, &multiplies, &fused);
    printf("%.0f\n", adds + multiplies + 2 * fused);
    fftw_destroy_plan(plan);
    return 0;
}

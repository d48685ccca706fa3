/* Gathers four doubles 100 times. Each time the last two fault, and a handler makes them readable.
 */
#include <immintrin.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static _Alignas(PAGE) char pages[2][PAGE];

__asm__(".type gather, @function\n"
        "gather: vpcmpeqd %ymm2, %ymm2, %ymm2; vgatherdpd %ymm2, (%rdi, %xmm0, 8), %ymm1; ret\n"
        ".size gather, . - gather");
void gather(const char *base, __m128i indices);

static void unprotect(int number)
{
    (void)number;
    mprotect(pages[1], PAGE, PROT_READ);
}

int main(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect}, NULL);
    for (int i = 0; i < 100; i++) {
        mprotect(pages[1], PAGE, PROT_NONE);
        gather(&pages[0][PAGE - 16], _mm_setr_epi32(0, 1, 2, 3));
    }
    return 0;
}

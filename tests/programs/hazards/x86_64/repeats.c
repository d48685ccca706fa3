/* String instructions that faults and signals interrupt, upwards and downwards. Prints the bytes
 * that `copy` moves. */
#include "../hazard.h"

enum { BYTES = 64 * PAGE, ROUNDS = 20, RETURN_BYTES = 8 };

void copy(void *to, const void *from, long downwards, size_t count);
__asm__(".type copy, @function; copy: test %edx, %edx; jz 1f; std; 1: rep movsb; cld; ret\n"
        ".size copy, . - copy");

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    CHECK(!(__builtin_ia32_readeflags_u64() & 0x400));
    if (number == SIGSEGV)
        mprotect((void *)((uintptr_t)info->si_addr / PAGE * PAGE), PAGE, PROT_READ | PROT_WRITE);
    work(1);
}

int main(void)
{
    uint8_t *from = map(BYTES, PROT_READ | PROT_WRITE);

    for (int i = 0; i < BYTES; i++)
        from[i] = i % 251;
    handle(SIGSEGV, on_signal, 0);
    handle(SIGALRM, on_signal, 0);
    alarm_every(500);
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t *to = map(BYTES, PROT_NONE);
        int first = round % 2 ? BYTES - 1 : 0;

        copy(to + first, from + first, round % 2, BYTES);
        CHECK(memcmp(to, from, BYTES) == 0);
    }
    alarm_every(0);
    printf("%d\n", ROUNDS * (2 * BYTES + RETURN_BYTES));
}

/* Code that is written at run time, in each way that compilers do it, always at one address. */
#include "../hazard.h"

enum { ROUNDS = LONG_ENOUGH_TO_GET_HOT / 4, ALL = PROT_READ | PROT_WRITE | PROT_EXEC };

/* Writes: 1: `adds` times addsd %xmm1, %xmm0; dec %rdi; jnz 1b; ret */
static void write_loop(uint8_t *code, int adds)
{
    for (int i = 0; i < adds; i++)
        code = mempcpy(code, (uint8_t[]){0xf2, 0x0f, 0x58, 0xc1}, 4);
    memcpy(code, (uint8_t[]){0x48, 0xff, 0xcf, 0x75, -(4 * adds + 5), 0xc3}, 6);
}

static void run(void *code, long adds)
{
    CHECK(((double (*)(long, double, double))code)(ROUNDS, 0, 1) == (double)(adds * ROUNDS));
    *tally += adds * ROUNDS;
}

int main(void)
{
    uint8_t *code = map(PAGE, ALL);
    int file = memfd_create("code", 0), adds = 0;

    for (int i = 0; i < 2; i++) {
        write_loop(code, ++adds);
        run(code, adds);
    }
    /* The second time it cannot even be read, where the processor has protection keys. */
    for (int i = 0; i < 2; i++) {
        mprotect(code, PAGE, PROT_READ | PROT_WRITE);
        write_loop(code, ++adds);
        mprotect(code, PAGE, i ? PROT_EXEC : PROT_READ | PROT_EXEC);
        run(code, adds);
    }
    uint8_t *other = map(PAGE, PROT_READ | PROT_WRITE);
    write_loop(other, ++adds);
    mprotect(other, PAGE, PROT_READ | PROT_EXEC);
    CHECK(mremap(other, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
    run(code, adds);

    CHECK(ftruncate(file, PAGE) == 0);
    other = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(mmap(code, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, file, 0) == code);
    for (int i = 0; i < 2; i++) {
        write_loop(other, ++adds);
        run(code, adds);
    }
    CHECK(mmap(code, PAGE, ALL, MAP_PRIVATE | MAP_FIXED, file, 0) == code);
    write_loop(code, 1);
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    run(code, 1);
    madvise(code, PAGE, MADV_DONTNEED);
    run(code, adds);
}

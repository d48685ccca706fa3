/* One instruction lies across two mappings, whose second is changed and then taken away. */
#include "../hazard.h"

static sigjmp_buf escape;
static void *volatile fault_address;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    fault_address = info->si_addr;
    siglongjmp(escape, 1);
}

int main(void)
{
    static const uint8_t return_1[] = {0xb8, 1, 0, 0, 0, 0xc3};
    uint8_t *second = (uint8_t *)map(2 * PAGE, PROT_READ | PROT_WRITE) + PAGE;
    int (*function)(void) = (int (*)(void))memcpy(second - 2, return_1, sizeof return_1);

    CHECK(mprotect(second - PAGE, 2 * PAGE, PROT_READ | PROT_EXEC) == 0);
    CHECK(function() == 1);

    CHECK(mprotect(second, PAGE, PROT_READ | PROT_WRITE) == 0);
    second[0] = 1;
    CHECK(mprotect(second, PAGE, PROT_READ | PROT_EXEC) == 0);
    CHECK(function() == 0x101);

    CHECK(mprotect(second, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    CHECK(function() == 0x101);
    second[0] = 2;
    CHECK(function() == 0x201);

    handle(SIGSEGV, on_fault, 0);
    CHECK(mprotect(second, PAGE, PROT_READ) == 0);
    if (!sigsetjmp(escape, 1))
        function();
    CHECK(fault_address == second);
    work(1000);
    return 0;
}

/* A handler opens each page that a hot loop runs into, and the loop goes on where it was. */
#include "hazard.h"

enum { PAGES = 1500, COUNT = PAGES * PAGE / sizeof(double) };

static volatile int faults;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(info->si_code == SEGV_ACCERR);
    CHECK(mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE) == 0);
    faults++;
}

int main(void)
{
    volatile double *values = map(COUNT * sizeof *values, PROT_NONE);
    double value = 0;

    handle(SIGSEGV, on_fault, 0);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = value += 1;
    *tally += COUNT;
    CHECK(faults == PAGES && values[COUNT - 1] == COUNT);
}

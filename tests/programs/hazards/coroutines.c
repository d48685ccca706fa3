/* Returns that match no call. */
#include <ucontext.h>

#include "hazard.h"

static ucontext_t first, second;
static jmp_buf top;

static void coroutine(void)
{
    for (;;) {
        work(3);
        swapcontext(&second, &first);
    }
}

__attribute__((noinline)) static void descend(int depth)
{
    work(1);
    if (depth == 0)
        longjmp(top, 1);
    if (depth > 0)
        descend(depth - 1);
    work(1000);
}

int main(void)
{
    getcontext(&second);
    second.uc_stack = (stack_t){.ss_sp = map(1 << 16, PROT_READ | PROT_WRITE), .ss_size = 1 << 16};
    makecontext(&second, coroutine, 0);
    for (volatile int round = 0; round < 5000; round++) {
        swapcontext(&first, &second);
        if (!setjmp(top))
            descend(round % 40);
    }
}

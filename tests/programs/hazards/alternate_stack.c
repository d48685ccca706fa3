/* Recovers from stack overflows, on an alternate stack and by a long jump. */
#include "hazard.h"

static char stack[1 << 16];
static sigjmp_buf recovery;

static void on_overflow(int number, siginfo_t *info, void *context)
{
    stack_t now;

    (void)number, (void)info;
    CHECK((char *)&now > stack && (char *)&now < stack + sizeof stack);
    CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_ONSTACK);
    CHECK(sigaltstack(&now, NULL) == -1 && errno == EPERM);
    printf("flags in the context: %d\n", ((ucontext_t *)context)->uc_stack.ss_flags);
    work(100);
    siglongjmp(recovery, 1);
}

static int descend(int depth)
{
    volatile char frame[500];

    frame[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

int main(void)
{
    stack_t before;

    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &before) == 0);
    CHECK(before.ss_flags == SS_DISABLE);
    handle(SIGSEGV, on_overflow, SA_ONSTACK);
    for (volatile int round = 0; round < 3; round++) {
        if (!sigsetjmp(recovery, 1))
            descend(0);
    }
}

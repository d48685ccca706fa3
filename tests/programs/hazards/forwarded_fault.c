/* Crash reporters send a fault's details on to their own thread. */
#include "hazard.h"

static void *volatile reported;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    work(10);
    reported = info->si_addr;
}

int main(void)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SEGV_MAPERR};

    info.si_addr = &info;
    handle(SIGSEGV, on_fault, 0);
    mask(SIG_BLOCK, SIGSEGV);
    CHECK(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGSEGV, &info) == 0 && !reported);
    mask(SIG_UNBLOCK, SIGSEGV);
    CHECK(reported == &info);
}

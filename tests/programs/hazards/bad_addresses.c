/* The calls that we carry out ourselves refuse bad addresses as the kernel does. */
#include "hazard.h"

#define REFUSED(...) CHECK(syscall(__VA_ARGS__) == -1 && errno == EFAULT)

static sigjmp_buf recovery;
static char *bad;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(info->si_addr == bad && info->si_code == SEGV_ACCERR);
    siglongjmp(recovery, 1);
}

int main(void)
{
    bad = map(PAGE, PROT_NONE);
    handle(SIGSEGV, on_fault, 0);
    if (!sigsetjmp(recovery, 1))
        ((void (*)(void))bad)();

    mask(SIG_BLOCK, SIGSEGV);
    REFUSED(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8);
    REFUSED(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8);
    REFUSED(SYS_rt_sigsuspend, bad, 8);
    REFUSED(SYS_sigaltstack, bad, NULL);
    REFUSED(SYS_openat, AT_FDCWD, bad, O_RDONLY);
    REFUSED(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", bad, 100);
    REFUSED(SYS_execve, bad, NULL, NULL);
    REFUSED(SYS_execve, "/bin/true", (char *[]){"true", NULL}, (char *[]){"A=1", bad, NULL});
    work(1000);
}

/* surprises CASE: prints what a program sees when control leaves the usual path. */
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

extern const char faulting[] __attribute__((visibility("hidden")));

static void on_fault(int number, siginfo_t *info, void *data)
{
    mcontext_t *saved = &((ucontext_t *)data)->uc_mcontext;
    void *frames[16];
    int depth = backtrace(frames, 16), unwinds = 0;

    while (depth--)
        unwinds |= frames[depth] == faulting;
    printf("signal %d at %p: pc %d, x28 %llu, x14 %llu, x15 %llu, unwinds %d\n", number,
           info->si_addr, saved->pc == (uint64_t)faulting, saved->regs[28], saved->regs[14],
           saved->regs[15], unwinds);
    saved->regs[28] = 99;
    saved->pc += 4;
}

static void fault(void)
{
    long after;

    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("mov x28, #8; mov x14, #14; mov x15, #15\n"
                     "faulting: ldr x0, [x28]; mov %0, x28"
                     : "=r"(after)
                     :
                     : "x0", "x14", "x15", "x28");
    printf("then %ld\n", after);
}

static void rewrite_code(void)
{
    uint32_t *code =
        mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    for (int value = 1; value <= 3; value++) {
        code[0] = 0x52800000 | value << 5; /* mov w0, #value */
        code[1] = 0xd65f03c0;              /* ret */
        __builtin___clear_cache((char *)code, (char *)(code + 2));
        printf("%d\n", ((int (*)(void))code)());
    }
}

static void change_vector_length(void)
{
    volatile double kept = 1.5;
    long bytes;

    prctl(PR_SVE_SET_VL, 16);
    __asm__ volatile("cntb %0" : "=r"(bytes));
    printf("%ld %g\n", bytes, kept * 2);
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];

    if (strcmp(name, "fault") == 0)
        fault();
    else if (strcmp(name, "rewrite") == 0)
        rewrite_code();
    else if (strcmp(name, "length") == 0)
        change_vector_length();
    else if (strcmp(name, "crash") == 0)
        __asm__ volatile("fadd d0, d0, d1; mov x0, #0; ldr x0, [x0]" : : : "d0", "x0");
    return 0;
}

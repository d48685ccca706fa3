/* A handler sees the original address and registers of each kind of fault, and changes them. */
#include "../hazard.h"

static volatile greg_t expected_at, resume_at;
static volatile int expected_signal;

static void on_fault(int number, siginfo_t *info, void *data)
{
    mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;
    greg_t *saved = context->gregs;

    CHECK(number == expected_signal && saved[REG_RIP] == expected_at);
    CHECK(number == SIGSEGV || number == SIGTRAP || (greg_t)info->si_addr == expected_at);
    CHECK(saved[REG_RCX] == 1 && saved[REG_R11] == 2 && saved[REG_RAX] == 3);
    CHECK(saved[REG_RSP] == saved[REG_R9] && (saved[REG_EFL] & 0x41) == 0x41);
    CHECK(context->fpregs->_xmm[3].element[0] == 3);
    context->fpregs->_xmm[3].element[0] = 38;
    saved[REG_R11] = 4;
    saved[REG_RIP] = resume_at;
    work(5);
}

/* Label 1 is where the fault is reported. RDX is 0, and LAHF keeps the flags live. */
#define FAULT(signal, code)                                                                        \
    do {                                                                                           \
        long result;                                                                               \
        expected_signal = signal;                                                                  \
        __asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %1; lea 2f(%%rip), %%rax;"              \
                         "mov %%rax, %2; mov $1, %%ecx; mov $2, %%r11d; mov $3, %%eax;"            \
                         "movd %%eax, %%xmm3; mov %%rsp, %%r9; xor %%edx, %%edx; stc;" code        \
                         "; addsd %%xmm3, %%xmm3; 2: lahf; movq %%xmm3, %%rax; add %%r11, %%rax"   \
                         : "=&a"(result), "=m"(expected_at), "=m"(resume_at)                       \
                         :                                                                         \
                         : "rcx", "rdx", "r9", "r11", "xmm3", "memory");                           \
        CHECK(result == 42);                                                                       \
    } while (0)

int main(void)
{
    handle(SIGSEGV, on_fault, 0);
    handle(SIGFPE, on_fault, 0);
    handle(SIGILL, on_fault, 0);
    handle(SIGTRAP, on_fault, 0);
    for (int round = 0; round < 300; round++) {
        FAULT(SIGSEGV, "1: addsd (%%rdx), %%xmm3");
        FAULT(SIGSEGV, "1: call *(%%rdx)");
        FAULT(SIGSEGV, "1: jmp *(%%rdx)");
        FAULT(SIGSEGV, "1: movb $0, main(%%rip)");
        FAULT(SIGSEGV, "1: hlt");
        FAULT(SIGFPE, "1: div %%rdx");
        FAULT(SIGILL, "1: ud2");
        FAULT(SIGTRAP, "int3; 1:");
    }
}

/* Vector registers and the rounding mode survive translation, system calls and handlers. */
#include <fenv.h>

#include "../hazard.h"

#define EACH(text) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr\n"

static atomic_int handled;

static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    CHECK(fegetround() == FE_TONEAREST);
    work(3);
    __asm__ volatile("vzeroall");
    handled++;
}

int main(void)
{
    uint8_t before[16 * 32], after[sizeof before];

    for (size_t i = 0; i < sizeof before; i++)
        before[i] = i * 7 + i / 256;
    fesetround(FE_UPWARD);
    handle(SIGALRM, on_alarm, 0);
    alarm_every(500);
    while (handled < 40) {
        __asm__ volatile(
            EACH("vmovdqu 32*\\n(%0), %%ymm\\n") "mov %2, %%eax; syscall\n"
                                                 "mov $10000, %%ecx; 1: loop 1b\n" EACH(
                                                     "vmovdqu %%ymm\\n, 32*\\n(%1)")
            :
            : "r"(before), "r"(after), "i"(SYS_getpid)
            : "rax", "rcx", "r11", "memory");
        CHECK(memcmp(before, after, sizeof before) == 0 && fegetround() == FE_UPWARD);
    }
    alarm_every(0);
}

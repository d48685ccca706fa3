/* The flags and the 128 bytes below the stack pointer, across each kind of transfer. */
#include "../hazard.h"

enum { STATUS_FLAGS = 0x8d5 };

/* Returns the flags that are left of `flags`, or -1 if the red zone has changed. */
long transfers(long flags);
__asm__("transfers: push %rdi; popf\n"
        "   call 5f; lea 5f(%rip), %rax; call *%rax\n"
        "   .irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16; mov %rdi, -8*\\n(%rsp); .endr\n"
        "   lea 1f(%rip), %rax; jmp *%rax\n"
        "1: mov $39, %eax; syscall\n" /* getpid */
        "   mov $200, %ecx\n"
        "2: loop 2b\n"
        "   lea -128(%rsp), %rsp; pushf; pop %rax; lea 128(%rsp), %rsp\n"
        "   .irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16; cmp %rdi, -8*\\n(%rsp); jne 4f; .endr\n"
        "   ret\n"
        "4: mov $-1, %rax\n"
        "5: ret");

static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    work(1);
}

int main(void)
{
    handle(SIGALRM, on_alarm, 0);
    alarm_every(300);
    for (long round = 0; round < 50000; round++) {
        long flags = round & STATUS_FLAGS, left = transfers(flags);

        CHECK(left != -1 && (left & STATUS_FLAGS) == flags);
        work(1);
    }
    alarm_every(0);
}

/* Runs writable code with the alignment check on, as the JVM does to identify the processor. */
#include "../hazard.h"

enum { ALIGNMENT_CHECK = 0x40000 };

/* Returns the flags as they were with the check on. */
extern const char toggle[], toggle_end[];
__asm__("toggle: pushf; pushf; orl $0x40000, (%rsp); popf; mov $1000, %ecx\n"
        "1: nop; loop 1b; pushf; pop %rax; popf; ret; toggle_end:");

int main(void)
{
    char *code = map(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);

    for (int offset = 0; offset < 200; offset++) {
        memcpy(code + offset, toggle, toggle_end - toggle);
        CHECK(((long (*)(void))(code + offset))() & ALIGNMENT_CHECK);
        work(1);
    }
}

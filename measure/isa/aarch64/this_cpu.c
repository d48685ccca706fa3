/* The one part that has to run on AArch64. */
#include <string.h>
#include <sys/auxv.h>

#include "measure/isa/aarch64/decoded.h"

RlCpuSizes rl_cpu_sizes(void)
{
    uint64_t vector_bytes = 0, zeroing;

    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        __asm__ volatile(".arch_extension sve\n rdvl %0, #1" : "=r"(vector_bytes));
    __asm__("mrs %0, dczid_el0" : "=r"(zeroing));
    return (RlCpuSizes){vector_bytes, 4 << (zeroing & 15)};
}

bool rl_instruction_decode(const uint8_t *code, size_t available, uint64_t address,
                           RlInstruction *instruction)
{
    uint32_t word;
    RlAccess access;

    if (available < sizeof word)
        return false;
    memcpy(&word, code, sizeof word);
    rl_instruction_describe(word, address, rl_cpu_sizes(), instruction, &access);
    return true;
}

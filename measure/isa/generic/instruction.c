/* For architectures without a decoder: no instruction can be described. */
#include "measure/isa/instruction.h"

bool rl_instruction_decode(const uint8_t *code, size_t available, uint64_t address,
                           RlInstruction *instruction)
{
    (void)code;
    (void)available;
    (void)address;
    *instruction = (RlInstruction){0};
    return false;
}

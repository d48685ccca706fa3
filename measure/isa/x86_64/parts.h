/* parts.h: the halves of rl_instruction_describe. Each adds to an instruction that starts zeroed.
 */
#pragma once

#include "measure/isa/x86_64/decoded.h"

void rl_describe_arithmetic(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands, RlInstruction *instruction);
void rl_describe_accesses(const ZydisDecodedInstruction *decoded,
                          const ZydisDecodedOperand *operands, RlInstruction *instruction,
                          RlAccesses *accesses);

/* Whether the table of floating-point work has a row for it, be it a row that counts nothing. */
bool rl_mnemonic_is_classified(ZydisMnemonic mnemonic);

/* The mask register that selects its lanes, or 0: naming k0 means no mask. */
static inline uint8_t rl_write_mask(const ZydisDecodedInstruction *decoded)
{
    return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? decoded->raw.evex.aaa : 0;
}

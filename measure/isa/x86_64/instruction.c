#include "measure/isa/x86_64/parts.h"

enum { LINUX_32_BIT_SYSTEM_CALL = 0x80 };

static RlFlow flow_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return decoded->raw.imm[0].is_relative ? RL_FLOW_JUMP : RL_FLOW_JUMP_INDIRECT;
    case ZYDIS_MNEMONIC_CALL:
        return decoded->raw.imm[0].is_relative ? RL_FLOW_CALL : RL_FLOW_CALL_INDIRECT;
    case ZYDIS_MNEMONIC_INT:
        return operands[0].imm.value.u == LINUX_32_BIT_SYSTEM_CALL ? RL_FLOW_SYSTEM_CALL
                                                                   : RL_FLOW_TRAP;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
        return RL_FLOW_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return RL_FLOW_TRAP;
    default:
        if (decoded->meta.category == ZYDIS_CATEGORY_RET)
            return RL_FLOW_RETURN;
        return decoded->raw.imm[0].is_relative ? RL_FLOW_BRANCH : RL_FLOW_NEXT;
    }
}

static bool is_spin_hint(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_PAUSE || mnemonic == ZYDIS_MNEMONIC_TPAUSE ||
           mnemonic == ZYDIS_MNEMONIC_UMWAIT || mnemonic == ZYDIS_MNEMONIC_MWAITX;
}

void rl_instruction_describe(const ZydisDecodedInstruction *decoded,
                             const ZydisDecodedOperand *operands, uint64_t address,
                             RlInstruction *instruction, RlAccesses *accesses)
{
    RlAccesses unwanted;

    *instruction = (RlInstruction){
        .length = decoded->length,
        .flow = flow_of(decoded, operands),
        .spin_hint = is_spin_hint(decoded->mnemonic),
    };
    if (decoded->raw.imm[0].is_relative) {
        instruction->target = address + decoded->length + decoded->raw.imm[0].value.u;
        instruction->target_bytes = decoded->raw.imm[0].size / 8;
    }
    rl_describe_arithmetic(decoded, operands, instruction);
    rl_describe_accesses(decoded, operands, instruction, accesses ? accesses : &unwanted);
}

bool rl_instruction_decode(const uint8_t *code, size_t available, uint64_t address,
                           RlInstruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, code, available, &decoded)) ||
        ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands,
                                               decoded.operand_count)))
        return false;
    rl_instruction_describe(&decoded, operands, address, instruction, NULL);
    return true;
}

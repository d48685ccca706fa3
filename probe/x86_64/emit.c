#include "probe/x86_64/emit.h"

RlOperand rl_register(ZydisRegister name)
{
    return (RlOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name};
}

RlOperand rl_vector(int width_bits, int number)
{
    ZydisRegister first = width_bits == 512   ? ZYDIS_REGISTER_ZMM0
                          : width_bits == 256 ? ZYDIS_REGISTER_YMM0
                                              : ZYDIS_REGISTER_XMM0;

    return rl_register(first + number);
}

RlOperand rl_memory(ZydisRegister base, int displacement, int bytes)
{
    return (RlOperand){.type = ZYDIS_OPERAND_TYPE_MEMORY,
                       .mem = {.base = base, .displacement = displacement, .size = bytes}};
}

RlOperand rl_immediate(int64_t value)
{
    return (RlOperand){.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value};
}

static ZydisEncoderRequest new_request(ZydisMnemonic mnemonic)
{
    return (ZydisEncoderRequest){.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
                                 .allowed_encodings =
                                     ZYDIS_ENCODABLE_ENCODING_LEGACY | ZYDIS_ENCODABLE_ENCODING_VEX,
                                 .mnemonic = mnemonic};
}

static void append(GByteArray *code, const ZydisEncoderRequest *request)
{
    guint8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize length = sizeof bytes;

    if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(request, bytes, &length)))
        g_error("cannot encode %s", ZydisMnemonicGetString(request->mnemonic));
    g_byte_array_append(code, bytes, length);
}

void rl_emit_operands(GByteArray *code, ZydisMnemonic mnemonic, bool evex,
                      const RlOperand *operands)
{
    ZydisEncoderRequest request = new_request(mnemonic);
    bool takes_mask = evex && mnemonic != ZYDIS_MNEMONIC_VMOVNTPS;

    if (evex)
        request.allowed_encodings = ZYDIS_ENCODABLE_ENCODING_EVEX;
    for (; operands->type != ZYDIS_OPERAND_TYPE_UNUSED; operands++) {
        request.operands[request.operand_count++] = *operands;
        if (takes_mask && request.operand_count == 1)
            request.operands[request.operand_count++] = rl_register(ZYDIS_REGISTER_K0);
    }
    append(code, &request);
}

guint rl_emit_loop_start(GByteArray *code)
{
    guint padding = -code->len % 64;

    g_byte_array_set_size(code, code->len + padding);
    ZydisEncoderNopFill(code->data + code->len - padding, padding);
    return code->len;
}

void rl_emit_loop_end(GByteArray *code, ZydisRegister counter, guint start)
{
    enum { NEAR_BRANCH_BYTES = 6 };
    ZydisEncoderRequest branch = new_request(ZYDIS_MNEMONIC_JNZ);

    RL_EMIT(code, SUB, rl_register(counter), rl_immediate(1));
    branch.branch_type = ZYDIS_BRANCH_TYPE_NEAR;
    branch.branch_width = ZYDIS_BRANCH_WIDTH_32;
    branch.operand_count = 1;
    branch.operands[0] = rl_immediate((int64_t)start - (code->len + NEAR_BRANCH_BYTES));
    append(code, &branch);
}

void rl_emit_return(GByteArray *code, bool used_avx)
{
    if (used_avx)
        RL_EMIT(code, VZEROUPPER, {0});
    RL_EMIT(code, RET, {0});
}

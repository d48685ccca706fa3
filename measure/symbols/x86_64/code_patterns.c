#include "measure/symbols/code_patterns.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum { CALL = 0xe8, JUMP = 0xe9, LEA = 0x8d, MOV_TO_REGISTER = 0xb8 };
enum { MODRM_FORM = 0xc7, RIP_RELATIVE = 0x05 };
enum { SHORT_STUB_BYTES = 8, STUB_BYTES = 16 };

static bool decode(const uint8_t *code, size_t available, ZydisDecodedInstruction *decoded)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, available, decoded));
}

static bool jumps_through_slot(const ZydisDecodedInstruction *decoded)
{
    return decoded->mnemonic == ZYDIS_MNEMONIC_JMP &&
           (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
           (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE);
}

bool rl_code_is_padding(const uint8_t *code, size_t available)
{
    ZydisDecodedInstruction decoded;

    return decode(code, available, &decoded) &&
           (decoded.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.mnemonic == ZYDIS_MNEMONIC_INT3);
}

size_t rl_code_stub_header_bytes(const uint8_t *code, size_t available)
{
    (void)code, (void)available;
    return 0;
}

size_t rl_code_stub_bytes(const uint8_t *code, size_t available)
{
    ZydisDecodedInstruction jump;

    /* A stub that is never bound lazily is a jump and two bytes of filler. */
    return decode(code, available, &jump) && jumps_through_slot(&jump) &&
                   rl_code_is_padding(code + jump.length, available - jump.length)
               ? SHORT_STUB_BYTES
               : STUB_BYTES;
}

uint64_t rl_code_stub_slot(const uint8_t *code, size_t available, uint64_t address)
{
    ZydisDecodedInstruction decoded;

    for (size_t at = 0; decode(code + at, available - at, &decoded); at += decoded.length)
        if (jumps_through_slot(&decoded))
            return address + at + decoded.length + decoded.raw.disp.value;
    return 0;
}

bool rl_code_refers_to(const uint8_t *code, size_t available, uint64_t address, uint64_t target)
{
    int32_t value;

    if (available < 2 + sizeof value)
        return false;
    size_t opcode_bytes = code[0] == LEA && (code[1] & MODRM_FORM) == RIP_RELATIVE ? 2 : 1;
    memcpy(&value, code + opcode_bytes, sizeof value);
    if (opcode_bytes == 2 || code[0] == CALL || code[0] == JUMP)
        return address + opcode_bytes + sizeof value + value == target;
    return (code[0] & ~7) == MOV_TO_REGISTER && (uint32_t)value == target;
}

#include "probe/aarch64/emit.h"

#include <stdlib.h>

#define ADD_IMMEDIATE 0x91000000
#define SUB_IMMEDIATE 0xd1000000
#define SUBS_IMMEDIATE 0xf1000000
#define MOVZ 0xd2800000
#define LDR_X 0xf9400000
#define PRFM 0xf9800000
#define PTRUE 0x2518e3e0
#define B_NE 0x54000001
#define NOP 0xd503201f
#define RET 0xd65f03c0

enum { INSTRUCTION_BYTES = 4, PLDL1KEEP = 0, PLDL2KEEP = 2 };

void rl_emit(GByteArray *code, uint32_t opcode, int result, int first, int second)
{
    g_assert(((result | first | second) & ~31) == 0);

    uint32_t word = GUINT32_TO_LE(opcode | result | first << 5 | second << 16);

    g_byte_array_append(code, (const guint8 *)&word, sizeof word);
}

/* The field of so many bits that holds `value`, counted in units. */
static uint32_t unsigned_field(int value, int unit, int bits)
{
    g_assert(value % unit == 0 && value >= 0 && value / unit < 1 << bits);
    return value / unit;
}

static uint32_t signed_field(int value, int unit, int bits)
{
    int half = 1 << (bits - 1);

    return unsigned_field(value + half * unit, unit, bits) ^ half;
}

void rl_emit_integer(GByteArray *code, RlIntegerOperation operation, int result, int first,
                     int second)
{
    static const uint32_t opcodes[] = {[RL_ADD_REGISTERS] = 0x8b000000,
                                       [RL_SUBTRACT_REGISTERS] = 0xcb000000,
                                       [RL_MULTIPLY_REGISTERS] = 0x9b007c00};

    rl_emit(code, opcodes[operation], result, first, second);
}

void rl_emit_add(GByteArray *code, int result, int source, int amount)
{
    rl_emit(code,
            (amount < 0 ? SUB_IMMEDIATE : ADD_IMMEDIATE) | unsigned_field(abs(amount), 1, 12) << 10,
            result, source, 0);
}

void rl_emit_constant(GByteArray *code, int result, uint16_t value)
{
    rl_emit(code, MOVZ | value << 5, result, 0, 0);
}

void rl_emit_load_pointer(GByteArray *code, int result, int base, int offset)
{
    rl_emit(code, LDR_X | unsigned_field(offset, 8, 12) << 10, result, base, 0);
}

void rl_emit_vector(GByteArray *code, RlMove move, bool sve, int bytes, int vector, int base,
                    int offset)
{
    static const uint32_t ldr_str[] = {0x3dc00000, 0x3d800000};
    static const uint32_t sve_ldr_str_stnt1d[] = {0x85804000, 0xe5804000, 0xe590e000};

    if (!sve) {
        g_assert(move != RL_STORE_NON_TEMPORAL && bytes == 16);
        rl_emit(code, ldr_str[move] | unsigned_field(offset, bytes, 12) << 10, vector, base, 0);
    } else if (move == RL_STORE_NON_TEMPORAL) {
        rl_emit(code, sve_ldr_str_stnt1d[move] | signed_field(offset, bytes, 4) << 16, vector, base,
                0);
    } else {
        uint32_t vectors = signed_field(offset, bytes, 9);

        rl_emit(code, sve_ldr_str_stnt1d[move] | (vectors >> 3) << 16 | (vectors & 7) << 10, vector,
                base, 0);
    }
}

void rl_emit_pair(GByteArray *code, RlMove move, int bytes, int first, int second, int base,
                  int offset)
{
    static const uint32_t ldp_stp_stnp[] = {0x2d400000, 0x2d000000, 0x2c000000};
    uint32_t size = bytes / 8;

    /* What loading both into one register does is not defined. */
    g_assert((bytes == 8 || bytes == 16) && (move != RL_LOAD || first != second));
    rl_emit(code,
            ldp_stp_stnp[move] | size << 30 | signed_field(offset, bytes, 7) << 15 | second << 10,
            first, base, 0);
}

void rl_emit_prefetch(GByteArray *code, bool into_l1, int base, int offset)
{
    rl_emit(code, PRFM | unsigned_field(offset, 8, 12) << 10, into_l1 ? PLDL1KEEP : PLDL2KEEP, base,
            0);
}

void rl_emit_all_lanes(GByteArray *code)
{
    rl_emit(code, PTRUE, 0, 0, 0);
}

guint rl_emit_loop_start(GByteArray *code)
{
    while (code->len % 64 != 0)
        rl_emit(code, NOP, 0, 0, 0);
    return code->len;
}

void rl_emit_loop_end(GByteArray *code, int counter, guint start)
{
    rl_emit(code, SUBS_IMMEDIATE | 1 << 10, counter, counter, 0);
    rl_emit(code, B_NE | signed_field((int)start - (int)code->len, INSTRUCTION_BYTES, 19) << 5, 0,
            0, 0);
}

void rl_emit_return(GByteArray *code)
{
    rl_emit(code, RET, 0, 0, 0);
}

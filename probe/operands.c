#include "probe/operands.h"

#include <string.h>

static const struct {
    int bytes, mantissa_bits;
    uint64_t one;
} formats[RL_PRECISION_COUNT] = {
    [RL_FP64] = {8, 52, UINT64_C(0x3ff0000000000000)},
    [RL_FP32] = {4, 23, 0x3f800000},
    [RL_FP16] = {2, 10, 0x3c00},
    [RL_BF16] = {2, 7, 0x3f80},
    [RL_FP80] = {8, 52, UINT64_C(0x3ff0000000000000)},
};

static uint64_t random_number(RlPrecision precision, GRand *random)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32;

    bits |= g_rand_int(random);
    return formats[precision].one | bits >> (64 - formats[precision].mantissa_bits) | 1;
}

static void put(uint8_t *place, uint64_t number, int bytes)
{
    number = GUINT64_TO_LE(number);
    memcpy(place, &number, bytes);
}

static void *fill_all(void *data)
{
    RlOperands *all = data;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        int bytes = formats[precision].bytes;
        uint64_t sign = UINT64_C(1) << (8 * bytes - 1);

        for (int at = 0; at < RL_OPERAND_BYTES; at += bytes) {
            put(all[precision].a + at, random_number(precision, random), bytes);
            put(all[precision].b + at, random_number(precision, random), bytes);
            put(all[precision].minus_one + at, formats[precision].one | sign, bytes);
        }
    }
    return all;
}

const RlOperands *rl_operands(RlPrecision precision)
{
    static RlOperands all[RL_PRECISION_COUNT];
    static GOnce once = G_ONCE_INIT;

    return (const RlOperands *)g_once(&once, fill_all, all) + precision;
}

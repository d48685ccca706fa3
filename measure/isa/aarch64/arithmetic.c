/* The floating-point work of an instruction, by a table of masks. A word with no row does none. */
#include "measure/isa/aarch64/parts.h"

typedef enum {
    SCALAR,
    NEON,      /* 64 or 128 bits as bit 30 says, or scalar if bit 28 is set too */
    NEON_FULL, /* 128 bits */
    NEON_FOLD, /* reduces its lanes to one, in one step fewer than there are lanes */
    SVE,
    PREDICATED, /* SVE with a governing predicate */
} Shape;

/* Where the precision comes from. */
typedef enum {
    HALF,
    SINGLE,
    DOUBLE,
    WIDENING_HALF, /* these two add into lanes of 32 bits */
    WIDENING_BF16,
    BY_TYPE,       /* bits 23 and 22 */
    BY_SIZE,       /* the same bits, in another order */
    BY_INDEX_SIZE, /* and in a third */
    BY_BIT_22,
} Sizing;

typedef struct {
    uint32_t mask, value;
    uint8_t shape, sizing, op, flops_per_lane;
} Row;

#define ADD RL_OP_ADD, 1
#define MUL RL_OP_MUL, 1
#define FMA RL_OP_FMA, 2
#define DIV RL_OP_DIV, 1
#define SQRT RL_OP_SQRT, 1
#define OTHER RL_OP_OTHER, 1

/* clang-format off */
/* NEON has each of these twice: for single or double precision, and for half. `either` holds the
 * bits that tell apart instructions which count alike. */
#define TWO_SOURCES(value, either, work) \
    {0xafa0fc00 & ~(either), 0x0e20c400 | (value), NEON, BY_BIT_22, work}, \
    {0xafe0fc00 & ~(either), 0x0e400400 | (value), NEON, HALF, work}
#define ONE_SOURCE(value, either, work) \
    {0xafbffc00 & ~(either), 0x0ea1c800 | (value), NEON, BY_BIT_22, work}, \
    {0xaffffc00 & ~(either), 0x0ef9c800 | (value), NEON, HALF, work}
#define U 0x20000000 /* the manual's names for bits 29 and 23 */
#define A 0x00800000

/* The first row that matches decides. */
static const Row scalar_rows[] = {
    {0xff207c00, 0x1e200800, SCALAR, BY_TYPE, MUL},   /* fmul, fnmul */
    {0xff20fc00, 0x1e201800, SCALAR, BY_TYPE, DIV},
    {0xff20ec00, 0x1e202800, SCALAR, BY_TYPE, ADD},   /* fadd, fsub */
    {0xff20cc00, 0x1e204800, SCALAR, BY_TYPE, OTHER}, /* fmax, fmin, fmaxnm, fminnm */
    {0xff3ffc00, 0x1e21c000, SCALAR, BY_TYPE, SQRT},
    {0xff000000, 0x1f000000, SCALAR, BY_TYPE, FMA},   /* fmadd, fmsub, fnmadd, fnmsub */
    {0},
};

static const Row neon_rows[] = {
    TWO_SOURCES(0x0000, U | A, OTHER),     /* fmaxnm, fminnm and pairwise */
    TWO_SOURCES(0x0800, A, FMA),           /* fmla, fmls */
    TWO_SOURCES(0x1000, U | A, ADD),       /* fadd, fsub, faddp, fabd */
    TWO_SOURCES(0x1800, U, MUL),           /* fmulx, fmul */
    TWO_SOURCES(0x3000, U | A, OTHER),     /* fmax, fmin and pairwise */
    TWO_SOURCES(0x3800, A, FMA),           /* frecps, frsqrts */
    TWO_SOURCES(0x3800 | U, 0, DIV),
    ONE_SOURCE(0x1000, U, OTHER),          /* frecpe, frsqrte */
    ONE_SOURCE(0x3000, 0, OTHER),          /* frecpx */
    ONE_SOURCE(0x3000 | U, 0, SQRT),

    {0xffbffc00, 0x7e30d800, SCALAR, BY_BIT_22, ADD},   /* faddp of one pair */
    {0xfffffc00, 0x5e30d800, SCALAR, HALF, ADD},
    {0xff3fcc00, 0x7e30c800, SCALAR, BY_BIT_22, OTHER}, /* fmaxp... of one pair */
    {0xff7fcc00, 0x5e30c800, SCALAR, HALF, OTHER},
    {0xbf7fcc00, 0x2e30c800, NEON_FOLD, SINGLE, OTHER}, /* fmaxv... */
    {0xbf7fcc00, 0x0e30c800, NEON_FOLD, HALF, OTHER},

    {0xbf20fc00, 0x0e20ec00, NEON, WIDENING_HALF, FMA},               /* fmlal, fmlsl */
    {0xbf20fc00, 0x2e20cc00, NEON, WIDENING_HALF, FMA},               /* fmlal2, fmlsl2 */
    {0xbfe0fc00, 0x2e40fc00, NEON, WIDENING_BF16, RL_OP_FMA, 4},      /* bfdot */
    {0xbfe0fc00, 0x2ec0fc00, NEON_FULL, WIDENING_BF16, FMA},          /* bfmlalb, bfmlalt */
    {0xffe0fc00, 0x6e40ec00, NEON_FULL, WIDENING_BF16, RL_OP_FMA, 8}, /* bfmmla */
    {0xbf20e400, 0x2e00c400, NEON, BY_SIZE, FMA},                     /* fcmla */
    {0xbf20ec00, 0x2e00e400, NEON, BY_SIZE, ADD},                     /* fcadd */

    /* By one element */
    {0xaf00b400, 0x0f001000, NEON, BY_INDEX_SIZE, FMA},          /* fmla, fmls */
    {0x8f80f400, 0x0f809000, NEON, BY_BIT_22, MUL},              /* fmul, fmulx */
    {0x8fc0f400, 0x0f009000, NEON, HALF, MUL},
    {0xbfc0b400, 0x0f800000, NEON, WIDENING_HALF, FMA},          /* fmlal, fmlsl */
    {0xbfc0b400, 0x2f808000, NEON, WIDENING_HALF, FMA},          /* fmlal2, fmlsl2 */
    {0xbf009400, 0x2f001000, NEON, BY_SIZE, FMA},                /* fcmla */
    {0xbfc0f400, 0x0f40f000, NEON, WIDENING_BF16, RL_OP_FMA, 4}, /* bfdot */
    {0xbfc0f400, 0x0fc0f000, NEON_FULL, WIDENING_BF16, FMA},     /* bfmlalb, bfmlalt */
    {0},
};

static const Row sve_rows[] = {
    {0xff200000, 0x65200000, PREDICATED, BY_SIZE, FMA},   /* fmla, fmad... */
    {0xff20f800, 0x65000000, SVE, BY_SIZE, ADD},          /* fadd, fsub */
    {0xff20f800, 0x65000800, SVE, BY_SIZE, MUL},          /* fmul, ftsmul */
    {0xff20f800, 0x65001800, SVE, BY_SIZE, FMA},          /* frecps, frsqrts */
    {0xff38fc00, 0x65108000, SVE, BY_SIZE, FMA},          /* ftmad */
    {0xff3fe000, 0x65098000, PREDICATED, BY_SIZE},        /* fscale */
    {0xff27e000, 0x65028000, PREDICATED, BY_SIZE, MUL},   /* fmul, fmulx */
    {0xff24e000, 0x65008000, PREDICATED, BY_SIZE, ADD},   /* fadd, fsub, fsubr, fabd */
    {0xff3ee000, 0x650c8000, PREDICATED, BY_SIZE, DIV},   /* fdiv, fdivr */
    {0xff24e000, 0x65048000, PREDICATED, BY_SIZE, OTHER}, /* fmax... */
    {0xff3fe000, 0x650ca000, PREDICATED, BY_SIZE, OTHER}, /* frecpx */
    {0xff3fe000, 0x650da000, PREDICATED, BY_SIZE, SQRT},
    {0xff3efc00, 0x650e3000, SVE, BY_SIZE, OTHER},        /* frecpe, frsqrte */
    {0xff3fe000, 0x65002000, PREDICATED, BY_SIZE, ADD},   /* faddv */
    {0xff3fe000, 0x65182000, PREDICATED, BY_SIZE, ADD},   /* fadda */
    {0xff3ce000, 0x65042000, PREDICATED, BY_SIZE, OTHER}, /* fmaxv... */

    {0xff208000, 0x64000000, PREDICATED, BY_SIZE, FMA},   /* fcmla */
    {0xff3ee000, 0x64008000, PREDICATED, BY_SIZE, ADD},   /* fcadd */
    {0xff3fe000, 0x64108000, PREDICATED, BY_SIZE, ADD},   /* faddp */
    {0xff3ce000, 0x64148000, PREDICATED, BY_SIZE, OTHER}, /* fmaxp... */
    {0xffe0d800, 0x64a08000, SVE, WIDENING_HALF, FMA},    /* fmlalb... */
    {0xffe0d800, 0x64e08000, SVE, WIDENING_BF16, FMA},    /* bfmlalb... */
    {0xffe0fc00, 0x64608000, SVE, WIDENING_BF16, RL_OP_FMA, 4}, /* bfdot */
    {0xffe0fc00, 0x6460e400, SVE, WIDENING_BF16, RL_OP_FMA, 8}, /* bfmmla */
    {0xffa0fc00, 0x64a0e400, SVE, BY_BIT_22, RL_OP_FMA, 4},     /* fmmla */

    /* By one element */
    {0xff20f800, 0x64200000, SVE, BY_INDEX_SIZE, FMA}, /* fmla, fmls */
    {0xff20fc00, 0x64202000, SVE, BY_INDEX_SIZE, MUL},
    {0xffe0f000, 0x64a01000, SVE, HALF, FMA},          /* fcmla */
    {0xffe0f000, 0x64e01000, SVE, SINGLE, FMA},
    {0xffe0d000, 0x64a04000, SVE, WIDENING_HALF, FMA}, /* fmlalb... */
    {0xffe0d000, 0x64e04000, SVE, WIDENING_BF16, FMA}, /* bfmlalb... */
    {0xffe0fc00, 0x64604000, SVE, WIDENING_BF16, RL_OP_FMA, 4}, /* bfdot */
    {0},
};
/* clang-format on */

typedef struct {
    RlPrecision precision;
    int bytes;
} Lane;

static Lane lane_of(uint32_t word, Sizing sizing)
{
    const Lane half = {RL_FP16, 2}, single = {RL_FP32, 4}, twice = {RL_FP64, 8};
    const Lane widening_half = {RL_FP16, 4}, widening_bf16 = {RL_BF16, 4};
    const Lane fixed[] = {half, single, twice, widening_half, widening_bf16};
    const Lane by_bits[][4] = {
        [BY_TYPE] = {single, twice, single, half},
        [BY_SIZE] = {{RL_BF16, 2}, half, single, twice},
        [BY_INDEX_SIZE] = {half, half, single, twice},
        [BY_BIT_22] = {single, twice, single, twice},
    };

    return sizing < BY_TYPE ? fixed[sizing] : by_bits[sizing][rl_field(word, 23, 22)];
}

static int width_bytes(uint32_t word, Shape shape, int vector_bytes)
{
    switch (shape) {
    case SCALAR:
        return 0;
    case NEON:
    case NEON_FOLD:
        return rl_bit(word, 28) ? 0 : 8 << rl_bit(word, 30);
    case NEON_FULL:
        return 16;
    default:
        return vector_bytes;
    }
}

void rl_describe_arithmetic(uint32_t word, int vector_bytes, RlInstruction *instruction)
{
    bool is_sve = !rl_bit(word, 27), is_scalar = rl_bit(word, 28) && !rl_bit(word, 30);
    const Row *row = is_sve ? sve_rows : is_scalar ? scalar_rows : neon_rows;

    while ((word & row->mask) != row->value)
        row++;
    if (!row->flops_per_lane || (is_sve && !vector_bytes))
        return;

    Lane lane = lane_of(word, row->sizing);
    int bytes = width_bytes(word, row->shape, vector_bytes);
    int lanes = bytes ? bytes / lane.bytes - (row->shape == NEON_FOLD) : 1;
    instruction->precision = lane.precision;
    instruction->width_bits = 8 * bytes;
    instruction->arithmetic[0].op = row->op;
    if (row->shape == PREDICATED) {
        instruction->arithmetic[0].flops.per_unit = row->flops_per_lane;
        rl_set_predicate(word, vector_bytes, lane.bytes, instruction);
    } else {
        instruction->arithmetic[0].flops.each = row->flops_per_lane * lanes;
    }
}

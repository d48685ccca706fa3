/* The floating-point work of an instruction: one row for each mnemonic. Vector width and masks
 * come from the operands, so a row serves xmm, ymm and zmm. */
#include "measure/isa/x86_64/parts.h"

typedef enum {
    SHAPE_UNLISTED,
    SHAPE_NO_WORK,
    SHAPE_SCALAR,
    SHAPE_PACKED,
    SHAPE_DOT,  /* the immediate picks the products that are summed in each 128 bits */
    SHAPE_TILE, /* a 16 x 32 by 32 x 16 matrix product, if the tiles are full */
} Shape;

typedef struct {
    uint8_t shape, precision;
    uint8_t lane_bytes; /* what one mask bit covers */
    struct {
        uint8_t op, flops;
    } per_lane[2];
} Row;

enum { TILE_FLOPS = 2 * 16 * 16 * 32, DOT_BITS = 128 };

/* clang-format off */
#define ROW(name, ...) [ZYDIS_MNEMONIC_##name] = {__VA_ARGS__}
#define WORK(op) {{RL_OP_##op, RL_OP_##op == RL_OP_FMA ? 2 : 1}}

/* One macro for each suffix, then the sets of suffixes that stems come in. */
#define PD(stem, op) ROW(stem##PD, SHAPE_PACKED, RL_FP64, 8, WORK(op))
#define PS(stem, op) ROW(stem##PS, SHAPE_PACKED, RL_FP32, 4, WORK(op))
#define PH(stem, op) ROW(stem##PH, SHAPE_PACKED, RL_FP16, 2, WORK(op))
#define SD(stem, op) ROW(stem##SD, SHAPE_SCALAR, RL_FP64, 8, WORK(op))
#define SS(stem, op) ROW(stem##SS, SHAPE_SCALAR, RL_FP32, 4, WORK(op))
#define SH(stem, op) ROW(stem##SH, SHAPE_SCALAR, RL_FP16, 2, WORK(op))
#define PACKED(stem, op) PD(stem, op), PS(stem, op)
#define PACKED_WITH_HALF(stem, op) PACKED(stem, op), PH(stem, op)
#define ALL(stem, op) PACKED(stem, op), SD(stem, op), SS(stem, op)
#define ALL_WITH_HALF(stem, op) ALL(stem, op), PH(stem, op), SH(stem, op)
#define FMA3(suffixes, stem) suffixes(stem##132, FMA), suffixes(stem##213, FMA), suffixes(stem##231, FMA)
#define COMPLEX(stem, ...) ROW(stem##PH, SHAPE_PACKED, RL_FP16, 4, {__VA_ARGS__}), \
                           ROW(stem##SH, SHAPE_SCALAR, RL_FP16, 4, {__VA_ARGS__})
#define X87(name, op) ROW(name, SHAPE_SCALAR, RL_FP80, 10, WORK(op))
#define AMD3DNOW(name, shape, op) ROW(name, shape, RL_FP32, 4, WORK(op))

#define ZERO(name) ROW(name, SHAPE_NO_WORK)
#define ZERO_PACKED(stem) ZERO(stem##PD), ZERO(stem##PS)
#define ZERO_SCALAR(stem) ZERO(stem##SD), ZERO(stem##SS)
#define ZERO_HALF(stem) ZERO(stem##PH), ZERO(stem##SH)
#define ZERO_ALL(stem) ZERO_PACKED(stem), ZERO_SCALAR(stem)
#define ZERO_SSE_AND_AVX(suffixes, stem) suffixes(stem), suffixes(V##stem)
#define ZERO_BLOCKS(stem) ZERO(stem##F128), ZERO(stem##F32X4), ZERO(stem##F32X8), \
                          ZERO(stem##F64X2), ZERO(stem##F64X4)
/* To an integer type, rounding and truncating, and back. */
#define ZERO_CONVERT(prefix, real, integer) ZERO(prefix##CVT##real##2##integer), \
    ZERO(prefix##CVTT##real##2##integer), ZERO(prefix##CVT##integer##2##real)
#define ZERO_CONVERT_PACKED(real) ZERO_CONVERT(V, real, DQ), ZERO_CONVERT(V, real, UDQ), \
                                  ZERO_CONVERT(V, real, QQ), ZERO_CONVERT(V, real, UQQ)
#define ZERO_CONVERT_SCALAR(real) ZERO_CONVERT(V, real, SI), ZERO_CONVERT(V, real, USI)

static const Row rows[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    ALL(ADD, ADD), ALL_WITH_HALF(VADD, ADD), ALL(SUB, ADD), ALL_WITH_HALF(VSUB, ADD),
    PACKED(ADDSUB, ADD), PACKED(VADDSUB, ADD),
    PACKED(HADD, ADD), PACKED(VHADD, ADD), PACKED(HSUB, ADD), PACKED(VHSUB, ADD),
    ALL(MUL, MUL), ALL_WITH_HALF(VMUL, MUL),
    ALL(DIV, DIV), ALL_WITH_HALF(VDIV, DIV),
    ALL(SQRT, SQRT), ALL_WITH_HALF(VSQRT, SQRT),

    FMA3(ALL_WITH_HALF, VFMADD), FMA3(ALL_WITH_HALF, VFMSUB),
    FMA3(ALL_WITH_HALF, VFNMADD), FMA3(ALL_WITH_HALF, VFNMSUB),
    FMA3(PACKED_WITH_HALF, VFMADDSUB), FMA3(PACKED_WITH_HALF, VFMSUBADD),
    /* FMA4 */
    ALL(VFMADD, FMA), ALL(VFMSUB, FMA), ALL(VFNMADD, FMA), ALL(VFNMSUB, FMA),
    PACKED(VFMADDSUB, FMA), PACKED(VFMSUBADD, FMA),
    /* Four FMAs in a row */
    ROW(V4FMADDPS, SHAPE_PACKED, RL_FP32, 4, {{RL_OP_FMA, 8}}),
    ROW(V4FNMADDPS, SHAPE_PACKED, RL_FP32, 4, {{RL_OP_FMA, 8}}),
    ROW(V4FMADDSS, SHAPE_SCALAR, RL_FP32, 4, {{RL_OP_FMA, 8}}),
    ROW(V4FNMADDSS, SHAPE_SCALAR, RL_FP32, 4, {{RL_OP_FMA, 8}}),
    /* A lane is one complex number. */
    COMPLEX(VFMADDC, {RL_OP_FMA, 8}), COMPLEX(VFCMADDC, {RL_OP_FMA, 8}),
    COMPLEX(VFMULC, {RL_OP_MUL, 2}, {RL_OP_FMA, 4}), COMPLEX(VFCMULC, {RL_OP_MUL, 2}, {RL_OP_FMA, 4}),

    ROW(DPPD, SHAPE_DOT, RL_FP64, 8), ROW(VDPPD, SHAPE_DOT, RL_FP64, 8),
    ROW(DPPS, SHAPE_DOT, RL_FP32, 4), ROW(VDPPS, SHAPE_DOT, RL_FP32, 4),
    ROW(VDPBF16PS, SHAPE_PACKED, RL_BF16, 4, {{RL_OP_FMA, 4}}),
    ROW(TDPBF16PS, SHAPE_TILE, RL_BF16, 4),

    ALL(MIN, OTHER), ALL_WITH_HALF(VMIN, OTHER), ALL(MAX, OTHER), ALL_WITH_HALF(VMAX, OTHER),
    ALL(VRANGE, OTHER), PACKED(VEXP2, OTHER),
    PS(RCP, OTHER), SS(RCP, OTHER), PS(VRCP, OTHER), SS(VRCP, OTHER), PH(VRCP, OTHER), SH(VRCP, OTHER),
    PS(RSQRT, OTHER), SS(RSQRT, OTHER), PS(VRSQRT, OTHER), SS(VRSQRT, OTHER),
    PH(VRSQRT, OTHER), SH(VRSQRT, OTHER),
    ALL(VRCP14, OTHER), ALL(VRCP28, OTHER), ALL(VRSQRT14, OTHER), ALL(VRSQRT28, OTHER),

    X87(FADD, ADD), X87(FADDP, ADD), X87(FIADD, ADD), X87(FSUB, ADD), X87(FSUBP, ADD),
    X87(FISUB, ADD), X87(FSUBR, ADD), X87(FSUBRP, ADD), X87(FISUBR, ADD),
    X87(FMUL, MUL), X87(FMULP, MUL), X87(FIMUL, MUL),
    X87(FDIV, DIV), X87(FDIVP, DIV), X87(FIDIV, DIV), X87(FDIVR, DIV), X87(FDIVRP, DIV),
    X87(FIDIVR, DIV), X87(FPREM, DIV), X87(FPREM1, DIV), X87(FSQRT, SQRT),
    X87(F2XM1, OTHER), X87(FCOS, OTHER), X87(FPATAN, OTHER), X87(FPTAN, OTHER), X87(FSIN, OTHER),
    X87(FSINCOS, OTHER), X87(FYL2X, OTHER), X87(FYL2XP1, OTHER),

    AMD3DNOW(PFADD, SHAPE_PACKED, ADD), AMD3DNOW(PFSUB, SHAPE_PACKED, ADD),
    AMD3DNOW(PFSUBR, SHAPE_PACKED, ADD), AMD3DNOW(PFACC, SHAPE_PACKED, ADD),
    AMD3DNOW(PFNACC, SHAPE_PACKED, ADD), AMD3DNOW(PFPNACC, SHAPE_PACKED, ADD),
    AMD3DNOW(PFMUL, SHAPE_PACKED, MUL),
    AMD3DNOW(PFMIN, SHAPE_PACKED, OTHER), AMD3DNOW(PFMAX, SHAPE_PACKED, OTHER),
    /* Zydis spells pfrsqrt as PFSQRT, and pfrcpit1 as PFCPIT1. */
    AMD3DNOW(PFRCP, SHAPE_SCALAR, OTHER), AMD3DNOW(PFSQRT, SHAPE_SCALAR, OTHER),
    AMD3DNOW(PFCPIT1, SHAPE_PACKED, OTHER), AMD3DNOW(PFRCPIT2, SHAPE_PACKED, OTHER),
    AMD3DNOW(PFRSQIT1, SHAPE_PACKED, OTHER),

    /* The rest counts nothing. Moves: */
    ZERO_SSE_AND_AVX(ZERO_PACKED, MOVA), ZERO_SSE_AND_AVX(ZERO_PACKED, MOVU),
    ZERO_SSE_AND_AVX(ZERO_PACKED, MOVH), ZERO_SSE_AND_AVX(ZERO_PACKED, MOVL),
    ZERO_SSE_AND_AVX(ZERO_PACKED, MOVNT), ZERO_SSE_AND_AVX(ZERO_PACKED, MOVMSK),
    ZERO_SSE_AND_AVX(ZERO_SCALAR, MOV), ZERO_SSE_AND_AVX(ZERO, MOVHLPS),
    ZERO_SSE_AND_AVX(ZERO, MOVLHPS), ZERO_SSE_AND_AVX(ZERO, MOVDDUP),
    ZERO_SSE_AND_AVX(ZERO, MOVSHDUP), ZERO_SSE_AND_AVX(ZERO, MOVSLDUP),
    ZERO_SCALAR(MOVNT), ZERO(VMOVSH), ZERO(VMOVW), ZERO(LDDQU), ZERO_PACKED(VMASKMOV),
    ZERO_SCALAR(VBROADCAST), ZERO_BLOCKS(VBROADCAST), ZERO(VBROADCASTF32X2),
    ZERO_PACKED(VCOMPRESS), ZERO_PACKED(VEXPAND),
    ZERO_PACKED(VGATHERD), ZERO_PACKED(VGATHERQ), ZERO_PACKED(VSCATTERD), ZERO_PACKED(VSCATTERQ),
    ZERO_PACKED(VGATHERPF0D), ZERO_PACKED(VGATHERPF0Q), ZERO_PACKED(VGATHERPF1D),
    ZERO_PACKED(VGATHERPF1Q), ZERO_PACKED(VSCATTERPF0D), ZERO_PACKED(VSCATTERPF0Q),
    ZERO_PACKED(VSCATTERPF1D), ZERO_PACKED(VSCATTERPF1Q),
    /* Shuffles and blends: */
    ZERO_SSE_AND_AVX(ZERO_PACKED, SHUF), ZERO_SSE_AND_AVX(ZERO_PACKED, UNPCKH),
    ZERO_SSE_AND_AVX(ZERO_PACKED, UNPCKL), ZERO_SSE_AND_AVX(ZERO_PACKED, BLEND),
    ZERO_SSE_AND_AVX(ZERO_PACKED, BLENDV), ZERO_SSE_AND_AVX(ZERO, EXTRACTPS),
    ZERO_SSE_AND_AVX(ZERO, INSERTPS), ZERO_PACKED(VBLENDM), ZERO_BLOCKS(VEXTRACT),
    ZERO_BLOCKS(VINSERT), ZERO_PACKED(VPERM), ZERO_PACKED(VPERMI2), ZERO_PACKED(VPERMT2),
    ZERO_PACKED(VPERMIL), ZERO_PACKED(VPERMIL2), ZERO(VPERM2F128), ZERO(VSHUFF32X4),
    ZERO(VSHUFF64X2),
    /* Logic and compares: */
    ZERO_SSE_AND_AVX(ZERO_PACKED, AND), ZERO_SSE_AND_AVX(ZERO_PACKED, ANDN),
    ZERO_SSE_AND_AVX(ZERO_PACKED, OR), ZERO_SSE_AND_AVX(ZERO_PACKED, XOR), ZERO_PACKED(VTEST),
    ZERO_SSE_AND_AVX(ZERO_ALL, CMP), ZERO_HALF(VCMP), ZERO_SSE_AND_AVX(ZERO_SCALAR, COMI),
    ZERO_SSE_AND_AVX(ZERO_SCALAR, UCOMI), ZERO(VCOMISH), ZERO(VUCOMISH),
    ZERO_ALL(VFPCLASS), ZERO_HALF(VFPCLASS), ZERO_ALL(VFIXUPIMM),
    /* Rounding, and taking numbers apart or together: */
    ZERO_SSE_AND_AVX(ZERO_ALL, ROUND), ZERO_ALL(VRNDSCALE), ZERO_HALF(VRNDSCALE), ZERO_ALL(VFRCZ),
    ZERO_ALL(VREDUCE), ZERO_HALF(VREDUCE), ZERO_ALL(VGETEXP), ZERO_HALF(VGETEXP),
    ZERO_ALL(VGETMANT), ZERO_HALF(VGETMANT), ZERO_ALL(VSCALEF), ZERO_HALF(VSCALEF),
    /* Conversions: */
    ZERO_CONVERT(, PD, DQ), ZERO_CONVERT(, PS, DQ), ZERO_CONVERT(, PD, PI), ZERO_CONVERT(, PS, PI),
    ZERO_CONVERT(, SD, SI), ZERO_CONVERT(, SS, SI),
    ZERO_CONVERT_PACKED(PD), ZERO_CONVERT_PACKED(PS), ZERO_CONVERT_PACKED(PH),
    ZERO_CONVERT(V, PH, W), ZERO_CONVERT(V, PH, UW),
    ZERO_CONVERT_SCALAR(SD), ZERO_CONVERT_SCALAR(SS), ZERO_CONVERT_SCALAR(SH),
    ZERO_SSE_AND_AVX(ZERO, CVTPD2PS), ZERO_SSE_AND_AVX(ZERO, CVTPS2PD),
    ZERO_SSE_AND_AVX(ZERO, CVTSD2SS), ZERO_SSE_AND_AVX(ZERO, CVTSS2SD),
    ZERO_PACKED(VCVTPH2), ZERO_SCALAR(VCVTSH2), ZERO(VCVTPH2PSX), ZERO(VCVTPD2PH), ZERO(VCVTPS2PH),
    ZERO(VCVTPS2PHX), ZERO(VCVTSD2SH), ZERO(VCVTSS2SH), ZERO(VCVTNE2PS2BF16), ZERO(VCVTNEPS2BF16),
    /* x87 and 3DNow! of all these kinds, and their state: */
    ZERO(FLD), ZERO(FILD), ZERO(FBLD), ZERO(FST), ZERO(FSTP), ZERO(FSTPNCE), ZERO(FIST),
    ZERO(FISTP), ZERO(FISTTP), ZERO(FBSTP), ZERO(FXCH), ZERO(FLD1), ZERO(FLDZ), ZERO(FLDPI),
    ZERO(FLDL2E), ZERO(FLDL2T), ZERO(FLDLG2), ZERO(FLDLN2), ZERO(FCMOVB), ZERO(FCMOVBE),
    ZERO(FCMOVE), ZERO(FCMOVU), ZERO(FCMOVNB), ZERO(FCMOVNBE), ZERO(FCMOVNE), ZERO(FCMOVNU),
    ZERO(FABS), ZERO(FCHS), ZERO(FRNDINT), ZERO(FSCALE), ZERO(FXTRACT), ZERO(FCOM), ZERO(FCOMP),
    ZERO(FCOMPP), ZERO(FCOMI), ZERO(FCOMIP), ZERO(FUCOM), ZERO(FUCOMP), ZERO(FUCOMPP), ZERO(FUCOMI),
    ZERO(FUCOMIP), ZERO(FICOM), ZERO(FICOMP), ZERO(FTST), ZERO(FXAM), ZERO(FDECSTP), ZERO(FINCSTP),
    ZERO(FFREE), ZERO(FFREEP), ZERO(FLDCW), ZERO(FLDENV), ZERO(FNCLEX), ZERO(FNINIT), ZERO(FNOP),
    ZERO(FNSAVE), ZERO(FNSTCW), ZERO(FNSTENV), ZERO(FNSTSW), ZERO(FRSTOR), ZERO(FWAIT),
    ZERO(FDISI8087_NOP), ZERO(FENI8087_NOP), ZERO(FSETPM287_NOP), ZERO(FEMMS), ZERO(FXSAVE),
    ZERO(FXSAVE64), ZERO(FXRSTOR), ZERO(FXRSTOR64), ZERO(PF2ID), ZERO(PF2IW), ZERO(PI2FD),
    ZERO(PI2FW), ZERO(PFCMPEQ), ZERO(PFCMPGE), ZERO(PFCMPGT),
};
/* clang-format on */

bool rl_mnemonic_is_classified(ZydisMnemonic mnemonic)
{
    return rows[mnemonic].shape != SHAPE_UNLISTED;
}

static bool has_floating_point_operand(const ZydisDecodedInstruction *decoded,
                                       const ZydisDecodedOperand *operands)
{
    for (int i = 0; i < decoded->operand_count; i++)
        if (operands[i].element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
            operands[i].element_type <= ZYDIS_ELEMENT_TYPE_FLOAT80)
            return true;
    return false;
}

static void describe_lanes(const Row *row, uint8_t mask, RlInstruction *instruction)
{
    int lanes = instruction->width_bits ? instruction->width_bits / 8 / row->lane_bytes : 1;

    for (int i = 0; i < 2; i++) {
        int flops = row->per_lane[i].flops;

        instruction->arithmetic[i].op = row->per_lane[i].op;
        instruction->arithmetic[i].flops =
            mask ? (RlAmount){.per_unit = flops} : (RlAmount){.each = flops * lanes};
    }
    if (mask) {
        instruction->units = RL_UNITS_MASK;
        instruction->mask_register = mask;
        instruction->lanes = lanes;
        instruction->lane_bytes = row->lane_bytes;
    }
}

static void describe_dot_product(const Row *row, unsigned immediate, RlInstruction *instruction)
{
    int lanes = DOT_BITS / 8 / row->lane_bytes;
    int products = __builtin_popcount(immediate >> 4 & ((1U << lanes) - 1));
    int sums = products ? products - 1 : 0;
    int blocks = instruction->width_bits / DOT_BITS;

    instruction->arithmetic[0] = (RlArithmetic){RL_OP_MUL, {.each = products * blocks}};
    instruction->arithmetic[1] = (RlArithmetic){RL_OP_ADD, {.each = sums * blocks}};
}

void rl_describe_arithmetic(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands, RlInstruction *instruction)
{
    const Row *row = &rows[decoded->mnemonic];

    instruction->precision = row->precision;
    switch ((Shape)row->shape) {
    case SHAPE_UNLISTED:
        instruction->unclassified = has_floating_point_operand(decoded, operands);
        break;
    case SHAPE_NO_WORK:
        break;
    case SHAPE_SCALAR:
    case SHAPE_PACKED:
        instruction->width_bits = row->shape == SHAPE_PACKED ? operands[0].size : 0;
        describe_lanes(row, rl_write_mask(decoded), instruction);
        break;
    case SHAPE_DOT:
        instruction->width_bits = operands[0].size;
        describe_dot_product(row, decoded->raw.imm[0].value.u, instruction);
        break;
    case SHAPE_TILE:
        instruction->width_bits = operands[0].size;
        instruction->arithmetic[0] = (RlArithmetic){RL_OP_FMA, {.each = TILE_FLOPS}};
        instruction->upper_bound = true;
        break;
    }
}

/* Cases worked out from the manuals. The assembler encodes them, and nothing runs them. */
#include "measure/isa/x86_64/decoded.h"
#include "tests/unit/testing.h"

enum { ORIGIN = 0x1000 };

typedef struct {
    const char *text;
    RlInstruction is;
    RlAccesses accesses;
} Described;

static Described describe(const char *text, const uint8_t *code)
{
    Described described = {.text = text};
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code + 1, code[0], &decoded, operands)))
        fail_msg("cannot decode %s", text);
    rl_instruction_describe(&decoded, operands, ORIGIN, &described.is, &described.accesses);
    assert_int_equal(described.is.length, code[0]);
    return described;
}

/* Leaves the length of `text`, then its code, among the constants. Write masks as %{k1%}. */
#define ASSEMBLED(text)                                                                            \
    describe(text, ({                                                                              \
                 const uint8_t *code_;                                                             \
                 __asm__(".pushsection .rodata; 7: .byte 9f - 8f; 8: .intel_syntax noprefix;" text \
                         "; .att_syntax; 9: .popsection; lea 7b(%%rip), %0"                        \
                         : "=r"(code_));                                                           \
                 code_;                                                                            \
             }))

/* The active lanes, or rounds, when the mask or the counter allows `allowed` of them. */
static int units_of(const RlInstruction *is, int allowed)
{
    return is->units == RL_UNITS_NONE      ? 0
           : is->units == RL_UNITS_REPEATS ? allowed
                                           : MIN(allowed, is->lanes);
}

static int flops_of(const RlInstruction *is, RlOp op, int allowed)
{
    int flops = 0;

    for (int i = 0; i < 2; i++)
        if (is->arithmetic[i].op == op)
            flops += is->arithmetic[i].flops.each +
                     is->arithmetic[i].flops.per_unit * units_of(is, allowed);
    return flops;
}

typedef struct {
    int add, mul, fma, div, sqrt, other;
} Flops;

static void check_flops(Described described, int allowed, RlPrecision precision, int width_bits,
                        Flops by_class)
{
    const int expected[RL_OP_COUNT] = {by_class.add, by_class.mul,  by_class.fma,
                                       by_class.div, by_class.sqrt, by_class.other};

    for (RlOp op = 0; op < RL_OP_COUNT; op++) {
        int flops = flops_of(&described.is, op, allowed);

        if (flops != expected[op])
            fail_msg("%s: %d %s, not %d", described.text, flops, rl_op_names[op], expected[op]);
        if (flops && (described.is.precision != precision || described.is.width_bits != width_bits))
            fail_msg("%s: wrong precision or width", described.text);
    }
    assert_false(described.is.unclassified);
}

static void check_bytes(Described described, int allowed, int loaded, int stored)
{
    const RlInstruction *is = &described.is;
    int loads = is->loaded_bytes.each + is->loaded_bytes.per_unit * units_of(is, allowed);
    int stores = is->stored_bytes.each + is->stored_bytes.per_unit * units_of(is, allowed);

    if (loads != loaded || stores != stored)
        fail_msg("%s: loads %d and stores %d, not %d and %d", described.text, loads, stores, loaded,
                 stored);
}

#define MASKED_FLOPS(text, allowed, precision, width, ...)                                         \
    check_flops(ASSEMBLED(text), allowed, precision, width, (Flops){__VA_ARGS__})
#define FLOPS(text, ...) MASKED_FLOPS(text, 0, __VA_ARGS__)
#define NO_FLOPS(text) MASKED_FLOPS(text, 64, RL_FP64, 0, 0)
#define MASKED_BYTES(text, ...) check_bytes(ASSEMBLED(text), __VA_ARGS__)
#define BYTES(text, ...) MASKED_BYTES(text, 0, __VA_ARGS__)

static void flops_follow_lanes_precision_and_class(void **state)
{
    (void)state;
    FLOPS("addss xmm0, xmm1", RL_FP32, 0, .add = 1);
    FLOPS("subpd xmm0, [rax]", RL_FP64, 128, .add = 2);
    FLOPS("haddps xmm0, xmm1", RL_FP32, 128, .add = 4);
    FLOPS("vaddsubpd ymm0, ymm1, ymm2", RL_FP64, 256, .add = 4);
    FLOPS("vmulsd xmm0, xmm1, xmm2", RL_FP64, 0, .mul = 1);
    FLOPS("vdivps ymm0, ymm1, ymm2", RL_FP32, 256, .div = 8);
    FLOPS("vsqrtpd zmm0, zmm1", RL_FP64, 512, .sqrt = 8);
    FLOPS("vfmadd231sd xmm0, xmm1, xmm2", RL_FP64, 0, .fma = 2);
    FLOPS("vfnmsub132ps zmm0, zmm1, zmm2", RL_FP32, 512, .fma = 32);
    FLOPS("vfmaddsub213pd ymm16, ymm1, ymm2", RL_FP64, 256, .fma = 8);
    FLOPS("vfmaddpd ymm0, ymm1, ymm2, [rax]", RL_FP64, 256, .fma = 8);
    FLOPS("vaddpd zmm0, zmm1, zmm2, %{rz-sae%}", RL_FP64, 512, .add = 8);
    FLOPS("vaddsd xmm0, xmm1, xmm2, %{rz-sae%}", RL_FP64, 0, .add = 1);
    FLOPS("vmulpd zmm0, zmm1, qword ptr [rax]%{1to8%}", RL_FP64, 512, .mul = 8);
    FLOPS("maxpd xmm0, xmm1", RL_FP64, 128, .other = 2);
    FLOPS("vrsqrt14ps zmm0, zmm1", RL_FP32, 512, .other = 16);
    FLOPS("vaddph zmm0, zmm1, zmm2", RL_FP16, 512, .add = 32);
    FLOPS("vfmadd213sh xmm0, xmm1, xmm2", RL_FP16, 0, .fma = 2);
    FLOPS("fadd dword ptr [rax]", RL_FP80, 0, .add = 1);
    FLOPS("fidivr word ptr [rax]", RL_FP80, 0, .div = 1);
    FLOPS("fsin", RL_FP80, 0, .other = 1);
    FLOPS("pfmul mm0, mm1", RL_FP32, 64, .mul = 2);
    FLOPS("pfrsqrt mm0, mm1", RL_FP32, 0, .other = 1);
}

static void compound_instructions_count_what_they_perform(void **state)
{
    (void)state;
    FLOPS("dpps xmm0, xmm1, 0xf1", RL_FP32, 128, .mul = 4, .add = 3);
    FLOPS("dpps xmm0, xmm1, 0x7f", RL_FP32, 128, .mul = 3, .add = 2);
    FLOPS("vdpps ymm0, ymm1, ymm2, 0xff", RL_FP32, 256, .mul = 8, .add = 6);
    FLOPS("dppd xmm0, xmm1, 0xf1", RL_FP64, 128, .mul = 2, .add = 1);
    NO_FLOPS("dpps xmm0, xmm1, 0x0f");
    FLOPS("vdpbf16ps zmm0, zmm1, zmm2", RL_BF16, 512, .fma = 64);
    FLOPS("vfmaddcph zmm0, zmm1, zmm2", RL_FP16, 512, .fma = 128);
    FLOPS("vfmulcsh xmm0, xmm1, xmm2", RL_FP16, 0, .mul = 2, .fma = 4);
    FLOPS("tdpbf16ps tmm0, tmm1, tmm2", RL_BF16, 8192, .fma = 16384);
    assert_true(ASSEMBLED("tdpbf16ps tmm0, tmm1, tmm2").is.upper_bound);
}

static void moves_logic_compares_and_conversions_count_nothing(void **state)
{
    (void)state;
    NO_FLOPS("vmovapd zmm0, zmm1");
    NO_FLOPS("xorps xmm0, xmm0");
    NO_FLOPS("vcmppd k1, zmm0, zmm1, 1");
    NO_FLOPS("cvtsi2sd xmm0, rax");
    NO_FLOPS("vroundpd ymm0, ymm1, 1");
    NO_FLOPS("vpmaddwd zmm0, zmm1, zmm2");
    NO_FLOPS("tdpbssd tmm0, tmm1, tmm2");
    NO_FLOPS("fchs");
    NO_FLOPS("add rax, 1");
}

static void only_active_lanes_do_work(void **state)
{
    (void)state;
    MASKED_FLOPS("vaddpd zmm0%{k1%}, zmm1, zmm2", 64, RL_FP64, 512, .add = 8);
    MASKED_FLOPS("vaddpd zmm0%{k1%}, zmm1, zmm2", 3, RL_FP64, 512, .add = 3);
    MASKED_FLOPS("vaddpd zmm0%{k1%}%{z%}, zmm1, zmm2", 0, RL_FP64, 512, .add = 0);
    MASKED_FLOPS("vfmadd231ps xmm0%{k2%}, xmm1, xmm2", 64, RL_FP32, 128, .fma = 8);
    MASKED_FLOPS("vdivsd xmm0%{k1%}, xmm1, xmm2", 64, RL_FP64, 0, .div = 1);
    MASKED_FLOPS("vdivsd xmm0%{k1%}, xmm1, xmm2", 0, RL_FP64, 0, .div = 0);
    MASKED_FLOPS("vfmaddcph zmm0%{k1%}, zmm1, zmm2", 64, RL_FP16, 512, .fma = 128);
    MASKED_FLOPS("vdpbf16ps ymm0%{k1%}, ymm1, ymm2", 3, RL_BF16, 256, .fma = 12);
    assert_int_equal(ASSEMBLED("vaddpd zmm0%{k5%}, zmm1, zmm2").is.mask_register, 5);
    assert_int_equal(ASSEMBLED("vaddpd zmm0, zmm1, [rax]").is.units, RL_UNITS_NONE);
    assert_int_equal(ASSEMBLED("vmovapd zmm0%{k1%}, zmm1").is.units, RL_UNITS_NONE);
}

static void bytes_include_operands_of_arithmetic_and_the_stack(void **state)
{
    (void)state;
    BYTES("vfmadd231pd ymm0, ymm1, [rax]", 32, 0);
    BYTES("addsd xmm0, [rax]", 8, 0);
    BYTES("add dword ptr [rax], 1", 4, 4);
    BYTES("lock cmpxchg16b [rax]", 16, 16);
    BYTES("cmovz rax, [rbx]", 8, 0);
    BYTES("fstp tbyte ptr [rax]", 0, 10);
    BYTES("vmulpd zmm0, zmm1, qword ptr [rax]%{1to8%}", 8, 0);
    BYTES("vbroadcastf32x4 zmm0, [rax]", 16, 0);
    BYTES("vpmovzxbd zmm0, [rax]", 16, 0);
    BYTES("push rax", 0, 8);
    BYTES("push qword ptr [rax]", 8, 8);
    BYTES("pop rax", 8, 0);
    BYTES("call rax", 0, 8);
    BYTES("call qword ptr [rax]", 8, 8);
    BYTES("jmp qword ptr [rax]", 8, 0);
    BYTES("ret", 8, 0);
    BYTES("leave", 8, 0);
    BYTES("enter 16, 0", 0, 8);
    BYTES("enter 16, 3", 16, 32);
    BYTES("fxsave [rax]", 0, 512);
    BYTES("xsave [rax]", 0, 576);
    BYTES("xrstor [rax]", 576, 0);
    BYTES("tileloadd tmm0, [rax + rbx]", 1024, 0);
    BYTES("clzero", 0, 64);
}

static void naming_memory_is_no_access(void **state)
{
    (void)state;
    BYTES("lea rax, [rbx + 8]", 0, 0);
    BYTES("nop dword ptr [rax]", 0, 0);
    BYTES("prefetcht0 [rax]", 0, 0);
    BYTES("prefetchw [rax]", 0, 0);
    BYTES("clflush [rax]", 0, 0);
    BYTES("clflushopt [rax]", 0, 0);
    BYTES("clwb [rax]", 0, 0);
    BYTES("cldemote [rax]", 0, 0);
    BYTES("syscall", 0, 0);
}

static void masks_select_the_bytes_of_their_lanes(void **state)
{
    (void)state;
    MASKED_BYTES("vmovupd zmm0%{k1%}, [rax]", 3, 24, 0);
    MASKED_BYTES("vmovdqu8 [rax]%{k1%}, zmm0", 37, 0, 37);
    MASKED_BYTES("vmovdqu8 [rax]%{k1%}, ymm0", 64, 0, 32);
    MASKED_BYTES("vaddps zmm0%{k1%}, zmm1, [rax]", 5, 20, 0);
    MASKED_BYTES("vmovss xmm0%{k1%}, [rax]", 0, 0, 0);
    MASKED_BYTES("vmovss xmm0%{k1%}, [rax]", 64, 4, 0);
    MASKED_BYTES("vpcmpeqb k1%{k2%}, ymm0, [rax]", 7, 7, 0);
    MASKED_BYTES("vcvtps2pd zmm0%{k1%}, [rax]", 3, 12, 0);
    MASKED_BYTES("vpmovqb [rax]%{k1%}, zmm0", 3, 0, 3);
    MASKED_BYTES("vextractf64x4 [rax]%{k1%}, zmm0, 1", 3, 0, 24);
    MASKED_BYTES("vcompresspd [rax]%{k1%}, zmm0", 3, 0, 24);
    MASKED_BYTES("vpexpandb zmm0%{k1%}, [rax]", 3, 3, 0);
    MASKED_BYTES("vmaskmovpd ymm0, ymm1, [rax]", 3, 24, 0);
    MASKED_BYTES("vpmaskmovd [rax], ymm1, ymm0", 64, 0, 32);
    MASKED_BYTES("maskmovdqu xmm0, xmm1", 5, 0, 5);
    MASKED_BYTES("vgatherdpd ymm0, [rax + xmm1 * 8], ymm2", 64, 32, 0);
    MASKED_BYTES("vgatherqps xmm0, [rax + xmm1 * 4], xmm2", 64, 8, 0);
    MASKED_BYTES("vgatherqps xmm0%{k1%}, [rax + xmm1 * 4]", 64, 8, 0);
    MASKED_BYTES("vpscatterdd [rax + zmm1 * 4]%{k1%}, zmm0", 11, 0, 44);
}

static void operands_that_do_not_line_up_with_the_mask_count_whole(void **state)
{
    (void)state;
    MASKED_BYTES("vpermpd zmm0%{k1%}, zmm1, [rax]", 1, 64, 0);
    MASKED_BYTES("vunpcklps zmm0%{k1%}, zmm1, [rax]", 1, 64, 0);
    MASKED_BYTES("vpsllq zmm0%{k1%}, zmm1, xmmword ptr [rax]", 1, 16, 0);
    MASKED_BYTES("vinsertf64x4 zmm0%{k1%}, zmm1, [rax], 1", 1, 32, 0);
    MASKED_BYTES("vbroadcastsd zmm0%{k1%}, [rax]", 3, 8, 0);
    MASKED_BYTES("vaddpd zmm0%{k1%}, zmm1, qword ptr [rax]%{1to8%}", 3, 8, 0);
    MASKED_FLOPS("vaddpd zmm0%{k1%}, zmm1, qword ptr [rax]%{1to8%}", 3, RL_FP64, 512, .add = 3);
}

static void repeated_strings_move_bytes_each_round(void **state)
{
    (void)state;
    BYTES("movsq", 8, 8);
    MASKED_BYTES("rep movsb", 100, 100, 100);
    MASKED_BYTES(".byte 0xf2; movsb", 100, 100, 100);
    MASKED_BYTES("rep stosq", 100, 0, 800);
    MASKED_BYTES("repe cmpsw", 100, 400, 0);
    MASKED_BYTES("repne scasb", 0, 0, 0);
    MASKED_BYTES("rep ret", 100, 8, 0);
}

static void check_access(RlAccess access, RlAccessKind kind, ZydisRegister base, int displacement)
{
    assert_int_equal(access.kind, kind);
    assert_int_equal(access.address.base, base);
    assert_int_equal(access.address.displacement, displacement);
}

static void addresses_are_of_the_registers_beforehand(void **state)
{
    (void)state;
    RlAccesses push = ASSEMBLED("push qword ptr [rsp + 16]").accesses;
    check_access(push.at[0], RL_ACCESS_PLAIN, ZYDIS_REGISTER_RSP, 16);
    check_access(push.at[1], RL_ACCESS_STACK, ZYDIS_REGISTER_RSP, -8);

    RlAccesses pop = ASSEMBLED("pop qword ptr [rsp + 16]").accesses;
    check_access(pop.at[0], RL_ACCESS_STACK, ZYDIS_REGISTER_RSP, 0);
    check_access(pop.at[1], RL_ACCESS_PLAIN, ZYDIS_REGISTER_RSP, 24);

    RlAccesses copy = ASSEMBLED("rep movsb").accesses;
    check_access(copy.at[0], RL_ACCESS_STRING, ZYDIS_REGISTER_RSI, 0);
    check_access(copy.at[1], RL_ACCESS_STRING, ZYDIS_REGISTER_RDI, 0);

    check_access(ASSEMBLED("leave").accesses.at[0], RL_ACCESS_STACK, ZYDIS_REGISTER_RBP, 0);
    check_access(ASSEMBLED("ret 16").accesses.at[0], RL_ACCESS_STACK, ZYDIS_REGISTER_RSP, 0);
    check_access(ASSEMBLED("vpcompressd [rax - 4]%{k1%}, zmm0").accesses.at[0],
                 RL_ACCESS_COMPRESSED, ZYDIS_REGISTER_RAX, -4);
    /* The encoding holds this displacement divided by 64. */
    check_access(ASSEMBLED("vmovupd zmm0%{k1%}, [rbx + 128]").accesses.at[0], RL_ACCESS_MASKED,
                 ZYDIS_REGISTER_RBX, 128);
    assert_int_equal(ASSEMBLED("mov rax, fs:[40]").accesses.at[0].address.segment,
                     ZYDIS_REGISTER_FS);
}

static void gathers_name_their_indices_and_mask(void **state)
{
    (void)state;
    Described avx2 = ASSEMBLED("vgatherdpd ymm0, [rax + xmm1 * 8], ymm12");
    assert_int_equal(avx2.accesses.at[0].kind, RL_ACCESS_GATHER);
    assert_int_equal(avx2.accesses.at[0].address.index, ZYDIS_REGISTER_XMM1);
    assert_int_equal(avx2.accesses.at[0].index_bytes, 4);
    assert_int_equal(avx2.is.units, RL_UNITS_VECTOR_SIGNS);
    assert_int_equal(avx2.is.mask_register, 12);
    assert_int_equal(avx2.is.lane_bytes, 8);

    Described avx512 = ASSEMBLED("vscatterqps [rax + zmm17 * 4]%{k3%}, ymm0");
    assert_int_equal(avx512.accesses.at[0].index_bytes, 8);
    assert_int_equal(avx512.is.units, RL_UNITS_MASK);
    assert_int_equal(avx512.is.mask_register, 3);
    assert_int_equal(avx512.is.lanes, 8);
}

static void flow_and_hints_are_recognised(void **state)
{
    (void)state;
    assert_int_equal(ASSEMBLED("jne . - 16").is.flow, RL_FLOW_BRANCH);
    assert_int_equal(ASSEMBLED("jne . - 16").is.target, ORIGIN - 16);
    assert_int_equal(ASSEMBLED("loop .").is.flow, RL_FLOW_BRANCH);
    assert_int_equal(ASSEMBLED("xbegin . + 300").is.target, ORIGIN + 300);
    assert_int_equal(ASSEMBLED("xend").is.flow, RL_FLOW_NEXT);
    assert_int_equal(ASSEMBLED("jmp . + 300").is.flow, RL_FLOW_JUMP);
    assert_int_equal(ASSEMBLED("jmp qword ptr [rip + 8]").is.flow, RL_FLOW_JUMP_INDIRECT);
    assert_int_equal(ASSEMBLED("call . - 300").is.flow, RL_FLOW_CALL);
    assert_int_equal(ASSEMBLED("call . - 300").is.target, ORIGIN - 300);
    assert_int_equal(ASSEMBLED("call rax").is.flow, RL_FLOW_CALL_INDIRECT);
    assert_int_equal(ASSEMBLED("ret 8").is.flow, RL_FLOW_RETURN);
    assert_int_equal(ASSEMBLED("syscall").is.flow, RL_FLOW_SYSTEM_CALL);
    assert_int_equal(ASSEMBLED("int 0x80").is.flow, RL_FLOW_SYSTEM_CALL);
    assert_int_equal(ASSEMBLED("ud2").is.flow, RL_FLOW_TRAP);
    assert_true(ASSEMBLED("pause").is.spin_hint);
    assert_true(ASSEMBLED("vmovntpd [rax], zmm0").is.non_temporal);
    assert_false(ASSEMBLED("vmovntdqa zmm0, [rax]").is.non_temporal);
}

static void cut_off_code_is_refused(void **state)
{
    (void)state;
    const uint8_t addsd[] = {0xf2, 0x0f, 0x58, 0xc1};
    RlInstruction is;

    assert_false(rl_instruction_decode(addsd, 3, ORIGIN, &is));
    assert_true(rl_instruction_decode(addsd, 4, ORIGIN, &is));
    assert_int_equal(flops_of(&is, RL_OP_ADD, 0), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flops_follow_lanes_precision_and_class),
        cmocka_unit_test(compound_instructions_count_what_they_perform),
        cmocka_unit_test(moves_logic_compares_and_conversions_count_nothing),
        cmocka_unit_test(only_active_lanes_do_work),
        cmocka_unit_test(bytes_include_operands_of_arithmetic_and_the_stack),
        cmocka_unit_test(naming_memory_is_no_access),
        cmocka_unit_test(masks_select_the_bytes_of_their_lanes),
        cmocka_unit_test(operands_that_do_not_line_up_with_the_mask_count_whole),
        cmocka_unit_test(repeated_strings_move_bytes_each_round),
        cmocka_unit_test(addresses_are_of_the_registers_beforehand),
        cmocka_unit_test(gathers_name_their_indices_and_mask),
        cmocka_unit_test(flow_and_hints_are_recognised),
        cmocka_unit_test(cut_off_code_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

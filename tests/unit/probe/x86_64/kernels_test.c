/* Every kernel for every kind of x86-64 CPU, whichever this one is: decoded, followed instruction
 * by instruction, and where this CPU allows, run. */
#include "tests/unit/testing.h"

#include <Zydis/Zydis.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#include "measure/isa/instruction.h"
#include "probe/operands.h"
#include "probe/x86_64/features.h"
#include "tests/unit/probe/kernel_checks.h"

enum {
    HASWELL = RL_X86_AVX | RL_X86_FMA | RL_X86_AVX2,
    SKYLAKE_SERVER = HASWELL | RL_X86_AVX512,
    ZEN_5 = SKYLAKE_SERVER | RL_X86_AVX512_BF16,
    SAPPHIRE_RAPIDS = ZEN_5 | RL_X86_AVX512_FP16 | RL_X86_AMX_BF16,
};

static const RlFeatures cpus[] = {0, RL_X86_AVX, HASWELL, SKYLAKE_SERVER, ZEN_5, SAPPHIRE_RAPIDS};

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16 };
enum { STACK_WORDS = 32 };

/* A CPU that has only integer registers, and notes what the other instructions would do. */
typedef struct {
    Ledger *ledger;
    uint64_t registers[REGISTER_COUNT];
    bool zero;
    uint64_t stack[STACK_WORDS];
    bool has_tiles;
} Cpu;

static RlFeatures features_needed(ZydisISASet set)
{
    const char *name = ZydisISASetGetString(set);
    static const struct {
        const char *prefix;
        RlFeatures needs;
    } table[] = {
        {"AVX512_FP16", RL_X86_AVX512_FP16},
        {"AVX512_BF16", RL_X86_AVX512_BF16},
        {"AVX512F_512", RL_X86_AVX512},
        {"AVX512F_", RL_X86_AVX512_BF16}, /* narrower vectors, which come with it */
        {"AMX_", RL_X86_AMX_BF16},
        {"FMA", RL_X86_FMA},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (g_str_has_prefix(name, table[i].prefix))
            return table[i].needs;
    if (set == ZYDIS_ISA_SET_AVX)
        return RL_X86_AVX;
    if (!g_strv_contains((const char *[]){"I86", "I186", "PPRO", "FAT_NOP", "X87", "SSE", "SSE2",
                                          "SSE_PREFETCH", NULL},
                         name))
        fail_msg("an instruction of %s", name);
    return 0;
}

static uint64_t *integer_register(Cpu *cpu, ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

    assert_in_range(whole, ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_R15);
    return &cpu->registers[whole - ZYDIS_REGISTER_RAX];
}

static uint64_t *place(Cpu *cpu, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return integer_register(cpu, operand->reg.value);
    return (uint64_t *)(*integer_register(cpu, operand->mem.base) + operand->mem.disp.value);
}

static uint64_t value(Cpu *cpu, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? operand->imm.value.u
                                                         : *place(cpu, operand);
}

static void note_work(Cpu *cpu, const uint8_t *at, const ZydisDecodedInstruction *decoded,
                      const ZydisDecodedOperand *operands)
{
    RlInstruction work;

    assert_true(rl_instruction_decode(at, decoded->length, 0, &work));
    assert_int_equal(work.units, RL_UNITS_NONE);
    for (int i = 0; i < 2; i++)
        cpu->ledger->flops[work.arithmetic[i].op] += work.arithmetic[i].flops.each;
    if (work.arithmetic[0].flops.each > 0) {
        assert_non_null(cpu->ledger->kernel);
        assert_int_equal(work.precision, cpu->ledger->kernel->precision);
        assert_int_equal(work.width_bits, cpu->ledger->kernel->width_bits);
    }
    cpu->ledger->non_temporal |= work.non_temporal;

    for (int i = 0; i < decoded->operand_count_visible; i++) {
        if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
            work.loaded_bytes.each + work.stored_bytes.each == 0)
            continue;

        uintptr_t address = (uintptr_t)place(cpu, &operands[i]);
        size_t bytes = work.loaded_bytes.each + work.stored_bytes.each;

        assert_int_equal((address - (uintptr_t)cpu->ledger->memory) & (MIN(bytes, 64) - 1), 0);
        if (operands[i].mem.index != ZYDIS_REGISTER_NONE)
            assert_int_equal(*integer_register(cpu, operands[i].mem.index) * operands[i].mem.scale,
                             64);
        note_access(cpu->ledger, address, bytes, work.stored_bytes.each > 0);
    }
}

static void check_tile_configuration(const uint8_t bytes[64])
{
    for (int i = 0; i < 64; i++) {
        bool row_length = i >= 16 && i < 32 && i % 2 == 0;
        bool row_count = i >= 48 && i < 56;

        assert_int_equal(bytes[i], i == 0 ? 1 : row_length ? 64 : row_count ? 16 : 0);
    }
}

/* Returns the distance of a jump. */
static int64_t step(Cpu *cpu, const uint8_t *at, const ZydisDecodedInstruction *decoded,
                    const ZydisDecodedOperand *operands)
{
    uint64_t *top = (uint64_t *)cpu->registers[RSP];

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        *place(cpu, &operands[0]) = value(cpu, &operands[1]);
        break;
    case ZYDIS_MNEMONIC_ADD:
        cpu->ledger->additions += operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
        cpu->zero = (*place(cpu, &operands[0]) += value(cpu, &operands[1])) == 0;
        break;
    case ZYDIS_MNEMONIC_SUB:
        cpu->zero = (*place(cpu, &operands[0]) -= value(cpu, &operands[1])) == 0;
        break;
    case ZYDIS_MNEMONIC_IMUL:
        *place(cpu, &operands[0]) = value(cpu, &operands[1]) * value(cpu, &operands[2]);
        break;
    case ZYDIS_MNEMONIC_PUSH:
        top[-1] = value(cpu, &operands[0]);
        cpu->registers[RSP] -= 8;
        break;
    case ZYDIS_MNEMONIC_POP:
        *place(cpu, &operands[0]) = *top;
        cpu->registers[RSP] += 8;
        break;
    case ZYDIS_MNEMONIC_JNZ:
        return cpu->zero ? 0 : operands[0].imm.value.s;
    case ZYDIS_MNEMONIC_LDTILECFG:
        check_tile_configuration((const uint8_t *)place(cpu, &operands[0]));
        cpu->has_tiles = true;
        break;
    case ZYDIS_MNEMONIC_PREFETCHT0:
    case ZYDIS_MNEMONIC_PREFETCHT1:
        cpu->ledger->prefetches[decoded->mnemonic == ZYDIS_MNEMONIC_PREFETCHT0 ? RL_L1 : RL_L2]++;
        break;
    default:
        note_work(cpu, at, decoded, operands);
    }
    return 0;
}

static void follow(Ledger *ledger, const uint8_t *at, const uint64_t arguments[4])
{
    Cpu *cpu = &(Cpu){ledger};
    static const int preserved[] = {RBX, RSP, RBP, 12, 13, 14, 15};
    uint64_t before[REGISTER_COUNT] = {[RDI] = arguments[0],
                                       [RSI] = arguments[1],
                                       [RDX] = arguments[2],
                                       [RCX] = arguments[3],
                                       [RSP] = (uintptr_t)&cpu->stack[STACK_WORDS - 1]};
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction decoded = {0};
    ZydisDecoder decoder;

    memcpy(cpu->registers, before, sizeof before);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (;; at += decoded.length) {
        assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, at, 15, &decoded, operands)));
        assert_int_equal(features_needed(decoded.meta.isa_set) & ~cpu->ledger->features, 0);
        if (decoded.mnemonic == ZYDIS_MNEMONIC_RET)
            break;
        at += step(cpu, at, &decoded, operands);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(preserved); i++)
        assert_int_equal(cpu->registers[preserved[i]], before[preserved[i]]);
    assert_int_equal(cpu->has_tiles, ledger->kernel && strcmp(ledger->kernel->isa, "amx") == 0);
}

static Target target_of(RlFeatures features)
{
    return (Target){features, 64, follow};
}

static void compute_kernels_do_the_flops_that_they_claim(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
        for_each_kernel(target_of(cpus[i]), true, false, check_flops);
}

static void stream_kernels_move_the_bytes_that_they_claim(void **state G_GNUC_UNUSED)
{
    for_each_kernel(target_of(0), false, false, check_bytes);
    for_each_kernel(target_of(HASWELL), false, false, check_bytes);
    for_each_kernel(target_of(SKYLAKE_SERVER), false, true, check_bytes);
}

static void clock_kernel_adds_once_for_each_cycle(void **state G_GNUC_UNUSED)
{
    check_clock(target_of(0));
}

/* What Zydis encoded, it could misread in the same way. */
static void gnu_disassembler_reads_the_newest_kernels_as_meant(void **state G_GNUC_UNUSED)
{
    static const char *const expected[] = {"vfmadd231pd zmm2,zmm0,zmm1",
                                           "vfnmadd231ps zmm31,zmm0,zmm1",
                                           "vaddpd zmm31,zmm31,zmm0",
                                           "vdivpd zmm2,zmm0,zmm2",
                                           "vsqrtps zmm9,zmm0",
                                           "vfmadd231ph zmm31,zmm0,zmm1",
                                           "vfmadd231ph ymm31,ymm0,ymm1",
                                           "vsqrtsh xmm2,xmm0,xmm0",
                                           "vmulsh xmm31,xmm0,xmm1",
                                           "vdpbf16ps zmm31,zmm0,zmm1",
                                           "vmovups zmm1,ZMMWORD PTR [rsi+0x400]",
                                           "vmovups ZMMWORD PTR [rdx+0x740],zmm31",
                                           "vmovaps zmm1,ZMMWORD PTR [r8+0x40]",
                                           "vmovntps ZMMWORD PTR [rax+0xc0],zmm0",
                                           "ldtilecfg [rsp-0x40]",
                                           "tileloadd tmm1,[rsi+rax*1+0x400]",
                                           "tdpbf16ps tmm7,tmm0,tmm1",
                                           "tilestored [rdx+rax*1],tmm2",
                                           "tilerelease"};
    g_autoptr(RlCatalog) catalog = rl_catalog_new(SAPPHIRE_RAPIDS, false);
    g_autofree char *path = NULL;
    g_autofree char *listing = NULL;

    /* Zeros between functions would put the disassembler out of step. */
    for (guint i = 0; i + 1 < catalog->code->len; i++) {
        guint end = (i / 64 + 1) * 64;
        static const guint8 zeros[64];

        if (catalog->code->data[i] == 0xc3 && end <= catalog->code->len &&
            memcmp(catalog->code->data + i + 1, zeros, end - i - 1) == 0)
            memset(catalog->code->data + i + 1, 0x90, end - i - 1);
    }
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    assert_true(g_file_set_contents(path, (char *)catalog->code->data, catalog->code->len, NULL));

    char *command[] = {
        "objdump", "-D", "-bbinary", "-mi386:x86-64", "-Mintel", "--no-show-raw-insn", path, NULL};
    bool ran = g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL,
                            NULL, NULL);

    g_unlink(path);
    assert_true(ran);
    assert_null(strstr(listing, "(bad)"));
    assert_null(strstr(listing, "{k"));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        if (!strstr(listing, expected[i]))
            fail_msg("no '%s'", expected[i]);
}

/* After whole rounds, additions and FMAs have undone themselves, and so have divisions. */
static void check_results(Target target, const RlContest *contest G_GNUC_UNUSED,
                          const RlCandidate *candidate, const uint8_t *code)
{
    const RlComputeKernel *kernel = &candidate->compute;
    const RlOperands *operands = rl_operands(kernel->precision);
    _Alignas(64) uint8_t results[RL_RESULT_BYTES] = {0};
    bool avx = (target.features & RL_X86_AVX) && kernel->precision != RL_FP80;
    double a = number_at(operands->a, kernel->precision, 0);
    double b = number_at(operands->b, kernel->precision, 0);
    double expected[RL_OP_COUNT] = {[RL_OP_ADD] = b,
                                    [RL_OP_FMA] = b,
                                    [RL_OP_MUL] = avx ? a * b : b,
                                    [RL_OP_DIV] = avx ? b : a / b,
                                    [RL_OP_SQRT] = sqrt(a)};

    ((RlComputeFunction)code)(1000, operands, results);
    if (kernel->precision == RL_BF16)
        assert_true(number_at(results, RL_FP32, 0) > 1000 &&
                    isfinite(number_at(results, RL_FP32, 0)));
    else
        assert_close(number_at(results, kernel->precision, 0), expected[kernel->op],
                     kernel->precision == RL_FP16 ? 0.02 : 1e-5);
}

static void compute_kernels_agree_with_plain_c(void **state G_GNUC_UNUSED)
{
    for_each_kernel(target_of(rl_backend_enable(rl_backend_features())), true, false,
                    check_results);
    for_each_kernel(target_of(0), true, false, check_results);
}

static void stream_kernels_store_what_they_load(void **state G_GNUC_UNUSED)
{
    for_each_kernel(target_of(rl_backend_features()), false, false, check_stores);
    for_each_kernel(target_of(0), false, false, check_stores);
}

static void a_feature_counts_only_if_the_system_saves_its_registers(void **state G_GNUC_UNUSED)
{
    RlCpuid cpuid = {~0U, ~0U, ~0U, ~0U, .xcr0 = 0x602e7};

    assert_int_equal(rl_x86_decode_features(cpuid), SAPPHIRE_RAPIDS);
    cpuid.xcr0 = 0x2e7;
    assert_int_equal(rl_x86_decode_features(cpuid), SAPPHIRE_RAPIDS & ~RL_X86_AMX_BF16);
    cpuid.xcr0 = 0x7;
    assert_int_equal(rl_x86_decode_features(cpuid), HASWELL);
    cpuid.xcr0 = 0x3;
    assert_int_equal(rl_x86_decode_features(cpuid), 0);
}

static void features_agree_with_the_kernels_list(void **state G_GNUC_UNUSED)
{
    static const char *const flags[] = {" avx ",         " fma ",         " avx2 ",    " avx512f ",
                                        " avx512_bf16 ", " avx512_fp16 ", " amx_bf16 "};
    g_autofree char *listed = NULL;

    assert_true(g_file_get_contents("/proc/cpuinfo", &listed, NULL, NULL));
    g_strdelimit(listed, "\n", ' ');
    /* An old kernel has no names for the newest. */
    for (size_t bit = 0; bit < G_N_ELEMENTS(flags); bit++)
        if (bit < 4 || strstr(listed, flags[bit]))
            assert_int_equal(rl_backend_features() >> bit & 1, strstr(listed, flags[bit]) != NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compute_kernels_do_the_flops_that_they_claim),
        cmocka_unit_test(stream_kernels_move_the_bytes_that_they_claim),
        cmocka_unit_test(clock_kernel_adds_once_for_each_cycle),
        cmocka_unit_test(gnu_disassembler_reads_the_newest_kernels_as_meant),
        cmocka_unit_test(compute_kernels_agree_with_plain_c),
        cmocka_unit_test(stream_kernels_store_what_they_load),
        cmocka_unit_test(a_feature_counts_only_if_the_system_saves_its_registers),
        cmocka_unit_test(features_agree_with_the_kernels_list),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

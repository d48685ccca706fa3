/* Every kernel for every kind of x86-64 CPU, whichever this one is: decoded, followed instruction
 * by instruction, and where this CPU allows, run. */
#include "tests/unit/testing.h"

#include <Zydis/Zydis.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#include "measure/isa/instruction.h"
#include "probe/arena.h"
#include "probe/catalog.h"
#include "probe/operands.h"
#include "probe/x86_64/features.h"

enum {
    HASWELL = RL_X86_AVX | RL_X86_FMA | RL_X86_AVX2,
    SKYLAKE_SERVER = HASWELL | RL_X86_AVX512,
    ZEN_5 = SKYLAKE_SERVER | RL_X86_AVX512_BF16,
    SAPPHIRE_RAPIDS = ZEN_5 | RL_X86_AVX512_FP16 | RL_X86_AMX_BF16,
};

static const RlFeatures cpus[] = {0, RL_X86_AVX, HASWELL, SKYLAKE_SERVER, ZEN_5, SAPPHIRE_RAPIDS};

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16 };
enum { STACK_WORDS = 32, STREAM_BYTES = 8192 };

/* A CPU that has only integer registers, and notes what the other instructions would do. */
typedef struct {
    RlFeatures features;
    uint64_t registers[REGISTER_COUNT];
    bool zero;
    uint64_t stack[STACK_WORDS];

    int64_t flops[RL_OP_COUNT];
    int64_t additions; /* of one integer register to another */
    const RlComputeKernel *kernel;
    uint8_t tile_configuration[64];
    bool non_temporal;
    /* Where vector and x87 instructions may read and write, and how often they did. */
    const uint8_t *memory;
    size_t memory_bytes;
    uint8_t *reads, *writes;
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
        cpu->flops[work.arithmetic[i].op] += work.arithmetic[i].flops.each;
    if (work.arithmetic[0].flops.each > 0) {
        assert_non_null(cpu->kernel);
        assert_int_equal(work.precision, cpu->kernel->precision);
        assert_int_equal(work.width_bits, cpu->kernel->width_bits);
    }
    cpu->non_temporal |= work.non_temporal;

    for (int i = 0; i < decoded->operand_count_visible; i++) {
        if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
            work.loaded_bytes.each + work.stored_bytes.each == 0)
            continue;

        size_t offset = (const uint8_t *)place(cpu, &operands[i]) - cpu->memory;
        size_t bytes = work.loaded_bytes.each + work.stored_bytes.each;

        assert_in_range(offset, 0, cpu->memory_bytes - bytes);
        assert_int_equal(offset & (MIN(bytes, 64) - 1), 0);
        if (operands[i].mem.index != ZYDIS_REGISTER_NONE)
            assert_int_equal(*integer_register(cpu, operands[i].mem.index) * operands[i].mem.scale,
                             64);
        for (size_t k = 0; k < bytes; k++)
            (work.stored_bytes.each ? cpu->writes : cpu->reads)[offset + k]++;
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
        cpu->additions += operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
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
        memcpy(cpu->tile_configuration, place(cpu, &operands[0]), 64);
        break;
    default:
        note_work(cpu, at, decoded, operands);
    }
    return 0;
}

static void follow(Cpu *cpu, const uint8_t *at, uint64_t first, uint64_t second, uint64_t third,
                   uint64_t fourth)
{
    static const int preserved[] = {RBX, RSP, RBP, 12, 13, 14, 15};
    uint64_t before[REGISTER_COUNT] = {[RDI] = first,
                                       [RSI] = second,
                                       [RDX] = third,
                                       [RCX] = fourth,
                                       [RSP] = (uintptr_t)&cpu->stack[STACK_WORDS - 1]};
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction decoded = {0};
    ZydisDecoder decoder;

    memcpy(cpu->registers, before, sizeof before);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (;; at += decoded.length) {
        assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, at, 15, &decoded, operands)));
        assert_int_equal(features_needed(decoded.meta.isa_set) & ~cpu->features, 0);
        if (decoded.mnemonic == ZYDIS_MNEMONIC_RET)
            break;
        at += step(cpu, at, &decoded, operands);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(preserved); i++)
        assert_int_equal(cpu->registers[preserved[i]], before[preserved[i]]);
}

typedef void (*Check)(RlFeatures features, const RlContest *contest, const RlCandidate *candidate,
                      const uint8_t *code);

static void for_each_kernel(RlFeatures features, bool compute, bool thorough, Check check)
{
    g_autoptr(RlCatalog) catalog = rl_catalog_new(features, thorough);
    g_autoptr(RlCode) code = rl_code_new(catalog->code, NULL);
    int checked = 0;

    for (guint i = 0; i < catalog->contests->len; i++) {
        const RlContest *contest = &g_array_index(catalog->contests, RlContest, i);

        for (guint k = 0; contest->is_compute == compute && k < contest->candidates->len; k++) {
            const RlCandidate *candidate = &g_array_index(contest->candidates, RlCandidate, k);

            check(features, contest, candidate, rl_code_function(code, candidate->offset));
            checked++;
        }
    }
    assert_true(checked > 50);
}

static void check_tile_configuration(const uint8_t bytes[64])
{
    for (int i = 0; i < 64; i++) {
        bool row_length = i >= 16 && i < 32 && i % 2 == 0;
        bool row_count = i >= 48 && i < 56;

        assert_int_equal(bytes[i], i == 0 ? 1 : row_length ? 64 : row_count ? 16 : 0);
    }
}

static void check_flops(RlFeatures features, const RlContest *contest G_GNUC_UNUSED,
                        const RlCandidate *candidate, const uint8_t *code)
{
    static uint8_t memory[sizeof(RlOperands) + RL_RESULT_BYTES];
    uint8_t reads[sizeof memory] = {0};
    uint8_t writes[sizeof memory] = {0};
    const RlComputeKernel *kernel = &candidate->compute;
    Cpu cpu = {features,       .kernel = kernel, .memory = memory, .memory_bytes = sizeof memory,
               .reads = reads, .writes = writes};
    int64_t total = 0;

    follow(&cpu, code, 2, (uintptr_t)memory, (uintptr_t)memory + sizeof(RlOperands), 0);
    for (int op = 0; op < RL_OP_COUNT; op++) {
        total += cpu.flops[op];
        if (kernel->precision != RL_BF16)
            assert_int_equal(cpu.flops[op] > 0, strstr(kernel->name, rl_op_names[op]) != NULL);
    }
    assert_int_equal(total, 2 * candidate->yield);
    if (kernel->adds > 0)
        assert_int_equal(cpu.flops[RL_OP_ADD] * kernel->leading * (kernel->op == RL_OP_FMA ? 2 : 1),
                         cpu.flops[kernel->op] * kernel->adds);
    assert_null(memchr(writes, 1, sizeof(RlOperands)));
    if (strcmp(kernel->isa, "amx") == 0)
        check_tile_configuration(cpu.tile_configuration);
}

static void compute_kernels_do_the_flops_that_they_claim(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
        for_each_kernel(cpus[i], true, false, check_flops);
}

/* Bytes for each byte of one array, worked out by hand. */
static const struct {
    const char *pattern;
    const char *arrays; /* r: read, w: written, u: both */
    int at_l1, below;
} expected_traffic[] = {
    {"read", "r", 1, 1},     {"write", "w", 1, 2},    {"copy", "wr", 2, 3},
    {"update", "u", 2, 2},   {"triad", "wrr", 3, 4},  {"daxpy", "ur", 3, 3},
    {"write-nt", "w", 1, 1}, {"copy-nt", "wr", 2, 2}, {"triad-nt", "wrr", 3, 3},
};

static void check_bytes(RlFeatures features, const RlContest *contest, const RlCandidate *candidate,
                        const uint8_t *code)
{
    enum { STEPS = 2, PASSES = 2, LENGTH = 1024 * STEPS + 64 };
    static uint8_t memory[(RL_MOST_STREAMS + 1) * LENGTH];
    uint8_t reads[sizeof memory] = {0};
    uint8_t writes[sizeof memory] = {0};
    uint8_t *streams[RL_MOST_STREAMS];
    const RlStreamKernel *kernel = &candidate->stream;
    Cpu cpu = {features, .memory = memory, .memory_bytes = sizeof memory, .reads = reads,
               .writes = writes};
    size_t row = 0;

    while (strcmp(expected_traffic[row].pattern, kernel->pattern->name) != 0)
        row++;
    for (int i = 0; i < RL_MOST_STREAMS; i++)
        streams[i] = memory + i * LENGTH;
    follow(&cpu, code, (uintptr_t)streams, STEPS, PASSES,
           (uintptr_t)memory + RL_MOST_STREAMS * LENGTH);

    const char *roles = expected_traffic[row].arrays;
    int arrays = strlen(roles);

    for (int i = 0; i < arrays * kernel->splits; i++) {
        for (int at = 0; at < LENGTH; at += 16) {
            bool touched = at < STEPS * kernel->step_bytes &&
                           at % kernel->stride_bytes < kernel->width_bits / 8;

            assert_int_equal(reads[i * LENGTH + at],
                             touched && roles[i % arrays] != 'w' ? PASSES : 0);
            assert_int_equal(writes[i * LENGTH + at],
                             touched && roles[i % arrays] != 'r' ? PASSES : 0);
        }
    }
    assert_int_equal(cpu.non_temporal, g_str_has_suffix(kernel->pattern->name, "-nt"));
    /* Below L1, touching a line moves all of it, unless the store goes around the caches. */
    if (contest->level == RL_L1 || cpu.non_temporal)
        assert_int_equal(kernel->stride_bytes, kernel->width_bits / 8);
    assert_in_range(kernel->stride_bytes, 16, 64);
    assert_int_equal(candidate->yield, kernel->splits * kernel->step_bytes *
                                           (contest->level == RL_L1 ? expected_traffic[row].at_l1
                                                                    : expected_traffic[row].below));
}

static void stream_kernels_move_the_bytes_that_they_claim(void **state G_GNUC_UNUSED)
{
    for_each_kernel(0, false, false, check_bytes);
    for_each_kernel(HASWELL, false, false, check_bytes);
    for_each_kernel(SKYLAKE_SERVER, false, true, check_bytes);
}

static void clock_kernel_adds_once_for_each_cycle(void **state G_GNUC_UNUSED)
{
    g_autoptr(RlCatalog) catalog = rl_catalog_new(0, false);
    Cpu cpu = {0};

    follow(&cpu, catalog->code->data + catalog->clock_offset, 3, 0, 0, 0);
    assert_int_equal(cpu.additions, 3 * catalog->clock_cycles);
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

static double number_at(const uint8_t *bytes, RlPrecision precision, int index)
{
    uint16_t half;
    float single;
    double wide;

    memcpy(&half, bytes + 2 * index, 2);
    memcpy(&single, bytes + 4 * index, 4);
    memcpy(&wide, bytes + 8 * index, 8);
    if (precision == RL_FP16)
        return ldexp((half >> 15 ? -1 : 1) * (1024 + (half & 1023)), (half >> 10 & 31) - 25);
    return precision == RL_FP32 ? single : wide;
}

/* After whole rounds, additions and FMAs have undone themselves, and so have divisions. */
static void check_results(RlFeatures features, const RlContest *contest G_GNUC_UNUSED,
                          const RlCandidate *candidate, const uint8_t *code)
{
    const RlComputeKernel *kernel = &candidate->compute;
    const RlOperands *operands = rl_operands(kernel->precision);
    _Alignas(64) uint8_t results[RL_RESULT_BYTES] = {0};
    bool avx = (features & RL_X86_AVX) && kernel->precision != RL_FP80;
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
    for_each_kernel(rl_backend_enable(rl_backend_features()), true, false, check_results);
    for_each_kernel(0, true, false, check_results);
}

static void check_stores(RlFeatures features G_GNUC_UNUSED, const RlContest *contest G_GNUC_UNUSED,
                         const RlCandidate *candidate, const uint8_t *code)
{
    static _Alignas(64) char memory[RL_MOST_STREAMS + 1][STREAM_BYTES];
    const RlStreamKernel *kernel = &candidate->stream;
    const RlPattern *pattern = kernel->pattern;
    char *streams[RL_MOST_STREAMS + 1];
    int last = 3 * kernel->step_bytes - kernel->stride_bytes;

    for (int i = 0; i <= RL_MOST_STREAMS; i++)
        streams[i] = memset(memory[i], i, STREAM_BYTES);
    ((RlStreamFunction)code)(streams, 3, 2, memory[RL_MOST_STREAMS]);
    for (int i = 0; i < pattern->arrays * kernel->splits; i += pattern->arrays) {
        bool fills = pattern->arrays == 1 && !pattern->reads_first;

        assert_int_equal(memory[i][last], fills ? RL_MOST_STREAMS : i + pattern->arrays - 1);
        assert_int_equal(memory[i][3 * kernel->step_bytes], i);
    }
}

static void stream_kernels_store_what_they_load(void **state G_GNUC_UNUSED)
{
    for_each_kernel(rl_backend_features(), false, false, check_stores);
    for_each_kernel(0, false, false, check_stores);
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

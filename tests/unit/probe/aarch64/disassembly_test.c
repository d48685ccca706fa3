/* Every kernel for several kinds of AArch64 CPU, whichever this one is, followed instruction by
 * instruction in the GNU disassembler's listing. */
#include "tests/unit/testing.h"

#include <string.h>

#include "probe/aarch64/features.h"
#include "tests/unit/probe/aarch64/listing.h"
#include "tests/unit/probe/kernel_checks.h"

enum { ALL = RL_ARM_FP16 | RL_ARM_BF16 | RL_ARM_SVE_BF16 };
enum { SP = 31, REGISTER_COUNT = 32, STACK_WORDS = 8 };

static const struct {
    RlFeatures extensions;
    int sve_bits, line_bytes;
    bool thorough;
} cpus[] = {
    {0, 0, 64, true},        /* Cortex-A72 */
    {RL_ARM_FP16, 0, 128},   /* NEON with long lines */
    {ALL, 128, 64},          /* Neoverse V2 */
    {ALL, 256, 64},          /* Neoverse V1 */
    {RL_ARM_FP16, 512, 256}, /* A64FX */
    {ALL, 384, 64},          {ALL, 2048, 64},
};

/* A CPU that has only integer registers, and notes what the other instructions would do. */
typedef struct {
    Ledger *ledger;
    int sve_bytes;
    uint64_t x[REGISTER_COUNT];
    uint64_t d[REGISTER_COUNT]; /* a mark of the caller's, until the register is written */
    uint64_t stack[STACK_WORDS];
    bool zero, all_lanes;
} Cpu;

static bool is(const Listed *listed, const char *mnemonic)
{
    return strcmp(listed->mnemonic, mnemonic) == 0;
}

static uint64_t value(const Cpu *cpu, const Operand *operand)
{
    assert_true(operand->kind == 'x' || operand->kind == '#');
    return operand->kind == 'x' ? cpu->x[operand->number] : (uint64_t)operand->number;
}

static int lane_bytes(const Operand *operand)
{
    static const char letters[] = "bhsdq";

    return 1 << (strchr(letters, operand->lane) - letters);
}

static int register_bytes(const Cpu *cpu, const Operand *operand)
{
    return operand->kind == 'z' ? cpu->sve_bytes : MAX(1, operand->lanes) * lane_bytes(operand);
}

static void note_arithmetic(Cpu *cpu, const Listed *listed)
{
    /* FLOPs for each lane of the result. */
    static const struct {
        const char *mnemonic;
        RlOp op;
        int flops;
    } table[] = {
        {"fadd", RL_OP_ADD, 1},   {"fsub", RL_OP_ADD, 1},    {"fmul", RL_OP_MUL, 1},
        {"fmla", RL_OP_FMA, 2},   {"fmls", RL_OP_FMA, 2},    {"fmadd", RL_OP_FMA, 2},
        {"fmsub", RL_OP_FMA, 2},  {"fdiv", RL_OP_DIV, 1},    {"fdivr", RL_OP_DIV, 1},
        {"fsqrt", RL_OP_SQRT, 1}, {"bfmlalb", RL_OP_FMA, 2}, {"bfdot", RL_OP_FMA, 4},
        {"bfmmla", RL_OP_FMA, 8},
    };
    static const RlPrecision by_lane_bytes[] = {[2] = RL_FP16, [4] = RL_FP32, [8] = RL_FP64};
    const Operand *result = &listed->operands[0];
    const RlComputeKernel *kernel = cpu->ledger->kernel;
    bool sve = result->kind == 'z';
    bool packed = sve || result->kind == 'v';
    size_t row = 0;

    while (!is(listed, table[row].mnemonic))
        if (++row == G_N_ELEMENTS(table))
            fail_msg("'%s' is unexpected", listed->mnemonic);
    assert_non_null(kernel);
    assert_int_equal(kernel->precision,
                     listed->mnemonic[0] == 'b' ? RL_BF16 : by_lane_bytes[lane_bytes(result)]);
    assert_int_equal(kernel->width_bits, packed ? 8 * register_bytes(cpu, result) : 0);
    assert_string_equal(kernel->isa, sve ? "sve" : packed ? "neon" : "scalar");
    if (kernel->precision == RL_BF16)
        assert_true(cpu->ledger->features & (sve ? RL_ARM_SVE_BF16 : RL_ARM_BF16));
    if (kernel->precision == RL_FP16 && !sve)
        assert_true(cpu->ledger->features & RL_ARM_FP16);
    cpu->ledger->flops[table[row].op] +=
        table[row].flops * register_bytes(cpu, result) / lane_bytes(result);
    cpu->d[result->number] = 0;
}

static void note_memory(Cpu *cpu, const Listed *listed)
{
    const Operand *base = &listed->operands[listed->base];
    bool in_vectors = listed->count > listed->base + 2;
    uint64_t address = value(cpu, base) + base[1].number * (in_vectors ? cpu->sve_bytes : 1);
    bool stores = listed->mnemonic[0] == 's';

    assert_true(!base[1].kind || base[1].kind == '#');
    if (is(listed, "prfm")) {
        bool into_l1 = strcmp(listed->operands[0].text, "pldl1keep") == 0;

        assert_true(into_l1 || strcmp(listed->operands[0].text, "pldl2keep") == 0);
        cpu->ledger->prefetches[into_l1 ? RL_L1 : RL_L2]++;
        return;
    }
    if (is(listed, "stnp") || is(listed, "stnt1d"))
        cpu->ledger->non_temporal = true;
    else
        assert_true(is(listed, "ldr") || is(listed, "str") || is(listed, "ldp") ||
                    is(listed, "stp"));
    for (const Operand *data = listed->operands; data < base && data->kind != 'p'; data++) {
        if (data->kind == 'x') {
            assert_false(stores);
            cpu->x[data->number] = *(const uint64_t *)address;
        } else if (base->number == SP) {
            uint64_t *slot = (uint64_t *)address;

            assert_int_equal(data->kind, 'd');
            assert_in_range(address, cpu->x[SP], (uintptr_t)&cpu->stack[STACK_WORDS - 1]);
            *(stores ? slot : &cpu->d[data->number]) = stores ? cpu->d[data->number] : *slot;
            address += 8;
        } else {
            note_access(cpu->ledger, address, register_bytes(cpu, data), stores);
            cpu->d[data->number] *= stores;
            address += register_bytes(cpu, data);
        }
    }
}

static void calculate(Cpu *cpu, const Listed *listed)
{
    const Operand *operands = listed->operands;
    uint64_t first = value(cpu, &operands[1]);
    uint64_t *result = &cpu->x[operands[0].number];

    assert_int_equal(listed->count, is(listed, "mov") ? 2 : 3);
    if (is(listed, "mov")) {
        *result = first;
    } else if (is(listed, "add")) {
        cpu->ledger->additions +=
            operands[2].kind == 'x' && operands[0].number == operands[1].number;
        *result = first + value(cpu, &operands[2]);
    } else if (is(listed, "mul")) {
        *result = first * value(cpu, &operands[2]);
    } else {
        assert_true(is(listed, "sub") || is(listed, "subs"));
        *result = first - value(cpu, &operands[2]);
    }
    if (is(listed, "subs"))
        cpu->zero = *result == 0;
}

/* Returns the distance to the next instruction, or 0 at the end. */
static int64_t step(Cpu *cpu, const Listed *listed)
{
    const Operand *operands = listed->operands;

    if (listed->count == 0) {
        assert_true(is(listed, "nop") || is(listed, "ret"));
        return is(listed, "nop") ? 4 : 0;
    }
    if (operands[0].kind == 'z' || operands[0].kind == 'p')
        assert_true(cpu->sve_bytes > 0);
    if (operands[1].kind == 'p')
        assert_true(cpu->all_lanes && operands[1].number == 0);

    if (listed->base)
        note_memory(cpu, listed);
    else if (operands[0].kind == 'x')
        calculate(cpu, listed);
    else if (operands[0].kind == 'p')
        cpu->all_lanes =
            is(listed, "ptrue") && listed->count == 1 && strcmp(operands[0].text, "p0.b") == 0;
    else if (operands[0].kind != '#')
        note_arithmetic(cpu, listed);
    else
        assert_true(is(listed, "b.ne"));
    return operands[0].kind == '#' && !cpu->zero ? operands[0].number : 4;
}

static void follow(Ledger *ledger, const uint8_t *at, const uint64_t arguments[4])
{
    Cpu cpu = {ledger, rl_arm_sve_bits(ledger->features) / 8};

    for (int i = 0; i < REGISTER_COUNT; i++)
        cpu.x[i] = cpu.d[i] = 1000 + i;
    memcpy(cpu.x, arguments, 4 * sizeof *arguments);
    cpu.x[SP] = (uintptr_t)(cpu.stack + STACK_WORDS);
    for (int64_t distance; (distance = step(&cpu, listing_at(at)));)
        at += distance;

    for (int i = 18; i < SP; i++)
        assert_int_equal(cpu.x[i], 1000 + i);
    for (int i = 8; i < 16; i++)
        assert_int_equal(cpu.d[i], 1000 + i);
    assert_int_equal(cpu.x[SP], (uintptr_t)(cpu.stack + STACK_WORDS));
}

static Target target_of(size_t cpu)
{
    return (Target){rl_arm_features(cpus[cpu].extensions, cpus[cpu].sve_bits, cpus[cpu].line_bytes),
                    cpus[cpu].line_bytes, follow};
}

static int disassemble_all(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++) {
        g_autoptr(RlCatalog) catalog = rl_catalog_new(target_of(i).features, cpus[i].thorough);

        listing_learn(catalog->code);
    }
    return 0;
}

static void compute_kernels_do_the_flops_that_they_claim(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
        for_each_kernel(target_of(i), true, false, check_flops);
}

static void stream_kernels_move_the_bytes_that_they_claim(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
        for_each_kernel(target_of(i), false, cpus[i].thorough, check_bytes);
}

static void clock_kernel_adds_once_for_each_cycle(void **state G_GNUC_UNUSED)
{
    check_clock(target_of(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compute_kernels_do_the_flops_that_they_claim),
        cmocka_unit_test(stream_kernels_move_the_bytes_that_they_claim),
        cmocka_unit_test(clock_kernel_adds_once_for_each_cycle),
    };

    return cmocka_run_group_tests(tests, disassemble_all, NULL);
}

/* Rules that hold for every instruction, checked on a sweep of all opcodes in all encodings. */
#include "measure/isa/x86_64/parts.h"
#include "tests/unit/testing.h"

typedef struct {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    RlInstruction is;
    RlAccesses accesses;
    const char *name;
} Form;

typedef void Check(const Form *form);

static void check_code(const uint8_t *code, Check *check)
{
    ZydisDecoder decoder;
    Form form;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, ZYDIS_MAX_INSTRUCTION_LENGTH,
                                           &form.decoded, form.operands)))
        return;
    form.name = ZydisMnemonicGetString(form.decoded.mnemonic);
    rl_instruction_describe(&form.decoded, form.operands, 0, &form.is, &form.accesses);
    check(&form);
}

/* Every opcode after `prefix`, with each ModRM.reg, on memory and on registers. */
static void sweep_opcodes(const uint8_t *prefix, int length, bool every_register, Check *check)
{
    for (int opcode = 0; opcode < 256; opcode++) {
        for (int modrm = 0; modrm < 256; modrm++) {
            uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
            bool on_registers = modrm >= 0xc0 && (every_register || (modrm & 7) == 2);

            if (!on_registers && (modrm & 0xc7) != 4)
                continue;
            memcpy(code, prefix, length);
            memcpy(code + length, (uint8_t[]){opcode, modrm, 0x2b, 0x31}, 4);
            check_code(code, check);
        }
    }
}

static void sweep(Check *check)
{
    for (int variant = 0; variant < 8; variant++) {
        int pp = variant & 3, w = variant >> 2;
        uint8_t legacy[] = {(uint8_t[]){0x2e, 0x66, 0xf3, 0xf2}[pp], 0x40 | w << 3, 0x0f, 0x38};

        for (int length = 2; length <= 4; length++)
            sweep_opcodes(legacy, length, length < 4, check);
        legacy[3] = 0x3a;
        sweep_opcodes(legacy, 4, false, check);

        for (int map = 1; map <= 10; map++) {
            for (int shape = 0; shape < 4; shape++) {
                int unused_source = shape & 2 ? 15 : 9, wide = shape & 1;
                uint8_t vex[] = {map < 8 ? 0xc4 : 0x8f, 0xe0 | map,
                                 w << 7 | unused_source << 3 | wide << 2 | pp};

                sweep_opcodes(vex, 3, false, check);
            }
            for (int shape = 0; shape < 12 && map < 7; shape++) {
                int mask = shape & 1, broadcast = shape >> 1 & 1, width = shape >> 2;
                uint8_t evex[] = {0x62, 0xf0 | map, w << 7 | 0x7c | pp,
                                  width << 5 | broadcast << 4 | 8 | mask};

                sweep_opcodes(evex, 4, false, check);
            }
        }
    }
    for (int opcode = 0; opcode < 256; opcode++) /* 3DNow! */
        check_code((uint8_t[ZYDIS_MAX_INSTRUCTION_LENGTH]){0x0f, 0x0f, 0, opcode}, check);
}

static bool matches(const char *pattern, const char *name)
{
    return g_regex_match_simple(pattern, name, 0, 0);
}

static bool seen[ZYDIS_MNEMONIC_MAX_VALUE + 1];

static void check_classified(const Form *form)
{
    seen[form->decoded.mnemonic] = true;
    if (form->is.unclassified)
        fail_msg("%s has floating-point operands and no row", form->name);
}

static void every_floating_point_mnemonic_is_counted_or_listed_as_zero(void **state)
{
    (void)state;
    const char *floating = "^p?f|cvt|^pi2f|[ps][sdh]$";
    const char *integer_namesakes =
        "^(v?p(?!f|i2f|erm.*p[sd]$)|(in|lod|out|sca|sto|wrs|wrus)sd$|(inc|rd)sspd$|lss$|clflush$|"
        "seamops$|tdpb[su]sd$)";
    /* Only the first Xeon Phi ran these, in an encoding that no other CPU has. */
    const char *knights_corner =
        "fxpnt|^v(addn|addsets|exp223|fixupnan|fmadd233|gmax|gmin|loadunpack|log2|movnr|packstore|"
        "rcp23|rsqrt23|scaleps|subr|(gather|scatter)pf0hint)";

    sweep(check_classified);
    for (ZydisMnemonic mnemonic = 1; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        const char *name = ZydisMnemonicGetString(mnemonic);

        if (rl_mnemonic_is_classified(mnemonic)) {
            if (!seen[mnemonic])
                fail_msg("the sweep misses %s", name);
        } else if (matches(floating, name) && !matches(integer_namesakes, name) &&
                   (seen[mnemonic] || !matches(knights_corner, name))) {
            fail_msg("%s is neither counted nor listed as zero", name);
        }
    }
}

/* Works the answer out a second way: the class from the name, the lanes from Zydis's operands. */
static void check_plain_arithmetic(const Form *form)
{
    static const char *const patterns[RL_OP_COUNT] = {
        [RL_OP_ADD] = "^v?(h?add|h?sub|addsub)[ps][sdh]$",
        [RL_OP_MUL] = "^v?mul[ps][sdh]$",
        [RL_OP_FMA] = "^vfn?m(add|sub)+\\d*[ps][sdh]$",
        [RL_OP_DIV] = "^v?div[ps][sdh]$",
        [RL_OP_SQRT] = "^v?sqrt[ps][sdh]$",
        [RL_OP_OTHER] = "^v?(min|max|range|rcp|rsqrt|exp2)\\d*[ps][sdh]$",
    };
    static RlOp class_of[ZYDIS_MNEMONIC_MAX_VALUE + 1]; /* plus one; 0 until it is looked up */
    RlOp *known = &class_of[form->decoded.mnemonic];

    if (!*known)
        for (*known = 1; *known <= RL_OP_COUNT && !matches(patterns[*known - 1], form->name);)
            ++*known;
    RlOp op = *known - 1;
    if (op == RL_OP_COUNT)
        return;

    const ZydisDecodedOperand *result = &form->operands[0];
    const RlArithmetic *work = &form->is.arithmetic[0];
    bool packed = form->name[strlen(form->name) - 2] == 'p';
    int flops = (packed ? result->element_count : 1) * (op == RL_OP_FMA ? 2 : 1);
    RlPrecision precision = result->element_size == 64   ? RL_FP64
                            : result->element_size == 32 ? RL_FP32
                                                         : RL_FP16;

    if (work->op != op || form->is.precision != precision ||
        work->flops.each + work->flops.per_unit * form->is.lanes != flops)
        fail_msg("%s is not %d %s", form->name, flops, rl_op_names[op]);
}

static void plain_arithmetic_agrees_with_its_name_and_operands(void **state)
{
    (void)state;
    sweep(check_plain_arithmetic);
}

static void check_units(const Form *form)
{
    const RlInstruction *is = &form->is;
    bool varies =
        is->arithmetic[0].flops.per_unit || is->loaded_bytes.per_unit || is->stored_bytes.per_unit;

    if (varies != (is->units != RL_UNITS_NONE))
        fail_msg("%s: its units and its amounts disagree", form->name);
    for (int i = 0; i < form->accesses.count; i++) {
        const RlAccess *access = &form->accesses.at[i];
        bool in_lanes = access->kind == RL_ACCESS_MASKED || access->kind == RL_ACCESS_COMPRESSED;

        if (!access->bytes || !(access->reads || access->writes))
            fail_msg("%s makes an empty access", form->name);
        if (in_lanes && access->bytes * is->lanes * 8 != form->operands[access->operand].size)
            fail_msg("%s: its lanes do not add up to its operand", form->name);

        /* In a full-width result, each lane has one element of memory. */
        const ZydisDecodedOperand *result = &form->operands[0];
        if (in_lanes && access->reads && result->size > 128 && result->element_count != is->lanes)
            fail_msg("%s: its lanes are not its result's", form->name);
    }
}

static void lanes_add_up_to_their_operands(void **state)
{
    (void)state;
    sweep(check_units);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_floating_point_mnemonic_is_counted_or_listed_as_zero),
        cmocka_unit_test(plain_arithmetic_agrees_with_its_name_and_operands),
        cmocka_unit_test(lanes_add_up_to_their_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

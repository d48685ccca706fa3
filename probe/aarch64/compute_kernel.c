/* Arithmetic loops. Vector registers 0 and 1 hold the constants a and b; the rest accumulate:
 *
 *     add    x += a, then x -= a          mul    x = a * b
 *     fma    x += a * b, then x -= a * b  div    x = a / x
 *     dot    x += a . b                   sqrt   x = sqrt(a)
 *
 * So no value ever becomes zero, subnormal or infinite, where CPUs take short cuts or long ones. */
#include <string.h>

#include "probe/aarch64/emit.h"
#include "probe/aarch64/features.h"
#include "probe/compute_choices.h"
#include "probe/kernel_body.h"

enum { ITERATIONS, OPERANDS, RESULTS, SCRATCH };
enum { A, B, FIRST_ACCUMULATOR, VECTOR_REGISTERS = 32 };

/* The lower halves of these vector registers must be saved for the caller. */
enum { FIRST_SAVED = 8, SAVED = 8, SAVED_BYTES = 8 };

typedef enum { SCALAR, NEON, SVE, SET_COUNT } InstructionSet;
typedef enum { ADD, SUB, MUL, DIV, SQRT, FMADD, FMSUB, OPERATION_COUNT } Operation;

static const char *const set_names[SET_COUNT] = {"scalar", "neon", "sve"};

/* clang-format off */
/* For FP32. Those of SVE that take a predicate take p0, and its division is the reversed one. */
static const uint32_t opcodes[SET_COUNT][OPERATION_COUNT] = {
    /*          fadd        fsub        fmul        fdiv        fsqrt       fmla        fmls */
    [SCALAR] = {0x1e202800, 0x1e203800, 0x1e200800, 0x1e201800, 0x1e21c000, 0x1f000000, 0x1f008000},
    [NEON]   = {0x4e20d400, 0x4ea0d400, 0x6e20dc00, 0x6e20fc00, 0x6ea1f800, 0x4e20cc00, 0x4ea0cc00},
    [SVE]    = {0x65800000, 0x65800400, 0x65800800, 0x658c8000, 0x658da000, 0x65a00000, 0x65a02000},
};

/* The bits that differ in another precision. */
static const struct {
    int lane_bits;
    uint32_t flips[SET_COUNT], neon_sqrt_flips;
} precisions[RL_PRECISION_COUNT] = {
    [RL_FP64] = {64, {0x400000, 0x400000, 0x400000}, 0x400000},
    [RL_FP32] = {32},
    [RL_FP16] = {16, {0xc00000, 0x60c000, 0xc00000}, 0x580000},
};

/* Which of them does most in a second differs between CPUs. */
static const struct {
    uint32_t opcodes[SET_COUNT];
    int products; /* in 128 bits */
} dot_forms[] = {
    {{[NEON] = 0x6e40ec00, [SVE] = 0x6460e400}, 16}, /* bfmmla */
    {{[NEON] = 0x6e40fc00, [SVE] = 0x64608000},  8}, /* bfdot */
    {{[NEON] = 0x2ec0fc00, [SVE] = 0x64e08000},  4}, /* bfmlalb */
};

static const struct {
    RlPrecision precision;
    InstructionSet set;
    RlFeatures needs;
} units[] = {
    {RL_FP64, SCALAR}, {RL_FP32, SCALAR}, {RL_FP16, SCALAR, RL_ARM_FP16},
    {RL_FP64, NEON},   {RL_FP32, NEON},   {RL_FP16, NEON, RL_ARM_FP16}, {RL_BF16, NEON, RL_ARM_BF16},
    {RL_FP64, SVE},    {RL_FP32, SVE},    {RL_FP16, SVE},               {RL_BF16, SVE, RL_ARM_SVE_BF16},
};
/* clang-format on */

GArray *rl_backend_compute_kernels(RlFeatures features)
{
    const int widths[SET_COUNT] = {[NEON] = 128, [SVE] = rl_arm_sve_bits(features)};
    GArray *kernels = g_array_new(FALSE, FALSE, sizeof(RlComputeKernel));

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        InstructionSet set = units[i].set;

        if ((units[i].needs & ~features) || (set == SVE && widths[SVE] == 0))
            continue;
        rl_compute_choices_append(
            kernels, (RlComputeUnit){units[i].precision, set_names[set], widths[set],
                                     VECTOR_REGISTERS - FIRST_ACCUMULATOR, .three_operands = true,
                                     .has_fma = true, .has_divider = true,
                                     .dot_forms = G_N_ELEMENTS(dot_forms)});
    }
    return kernels;
}

typedef struct {
    GByteArray *code;
    const RlComputeKernel *kernel;
    InstructionSet set;
} Writer;

static uint32_t opcode_of(const Writer *writer, Operation operation)
{
    RlPrecision precision = writer->kernel->precision;

    if (precision == RL_BF16)
        return dot_forms[writer->kernel->form].opcodes[writer->set];
    return opcodes[writer->set][operation] ^
           (writer->set == NEON && operation == SQRT ? precisions[precision].neon_sqrt_flips
                                                     : precisions[precision].flips[writer->set]);
}

static void emit_step(const void *context, RlOp op, int accumulator, bool chained, bool undoes)
{
    static const Operation operations[RL_OP_COUNT][2] = {
        [RL_OP_ADD] = {ADD, SUB}, [RL_OP_MUL] = {MUL, MUL},    [RL_OP_FMA] = {FMADD, FMSUB},
        [RL_OP_DIV] = {DIV, DIV}, [RL_OP_SQRT] = {SQRT, SQRT},
    };
    const Writer *writer = context;
    uint32_t opcode = opcode_of(writer, operations[op][undoes]);
    int x = FIRST_ACCUMULATOR + accumulator;

    /* Only a scalar FMA names its addend apart from its result. */
    if (op == RL_OP_FMA && writer->set == SCALAR)
        opcode |= x << 10;
    if (op == RL_OP_SQRT || (op == RL_OP_DIV && writer->set == SVE))
        rl_emit(writer->code, opcode, x, A, 0);
    else if (op == RL_OP_DIV)
        rl_emit(writer->code, opcode, x, A, x);
    else if (op == RL_OP_ADD && chained)
        rl_emit(writer->code, opcode, x, x, A);
    else
        rl_emit(writer->code, opcode, x, A, B);
}

static void move_saved_registers(GByteArray *code, RlMove move)
{
    for (int i = 0; i < SAVED; i += 2)
        rl_emit_pair(code, move, SAVED_BYTES, FIRST_SAVED + i, FIRST_SAVED + i + 1,
                     RL_STACK_POINTER, i * SAVED_BYTES);
}

static int lanes_of(const RlComputeKernel *kernel)
{
    if (kernel->precision == RL_BF16)
        return kernel->width_bits / 128 * dot_forms[kernel->form].products;
    return MAX(1, kernel->width_bits / precisions[kernel->precision].lane_bits);
}

int64_t rl_backend_emit_compute(GByteArray *code, const RlComputeKernel *kernel,
                                RlFeatures features G_GNUC_UNUSED)
{
    bool sve = strcmp(kernel->isa, set_names[SVE]) == 0;
    Writer writer = {code, kernel, sve ? SVE : kernel->width_bits ? NEON : SCALAR};
    int accumulators = rl_body_accumulators(kernel);
    int bytes = MAX(16, kernel->width_bits / 8);

    rl_emit_add(code, RL_STACK_POINTER, RL_STACK_POINTER, -SAVED * SAVED_BYTES);
    move_saved_registers(code, RL_STORE);
    if (sve)
        rl_emit_all_lanes(code);
    rl_emit_add(code, SCRATCH, OPERANDS, offsetof(RlOperands, a));
    rl_emit_vector(code, RL_LOAD, sve, bytes, A, SCRATCH, 0);
    rl_emit_add(code, SCRATCH, OPERANDS, offsetof(RlOperands, b));
    for (int vector = B; vector < FIRST_ACCUMULATOR + accumulators; vector++)
        rl_emit_vector(code, RL_LOAD, sve, bytes, vector, SCRATCH, 0);

    guint start = rl_emit_loop_start(code);
    int64_t flops_per_lane = rl_body_emit_compute(kernel, emit_step, &writer);

    rl_emit_loop_end(code, ITERATIONS, start);
    for (int i = 0; i < accumulators; i++)
        rl_emit_vector(code, RL_STORE, sve, bytes, FIRST_ACCUMULATOR + i, RESULTS, i * bytes);
    move_saved_registers(code, RL_LOAD);
    rl_emit_add(code, RL_STACK_POINTER, RL_STACK_POINTER, SAVED * SAVED_BYTES);
    rl_emit_return(code);
    return flops_per_lane * lanes_of(kernel);
}

/* Dependent additions of a register take a cycle each. */
int rl_backend_emit_clock(GByteArray *code)
{
    enum { ADDITIONS = 100 };
    guint start = rl_emit_loop_start(code);

    for (int i = 0; i < ADDITIONS; i++)
        rl_emit_integer(code, RL_ADD_REGISTERS, SCRATCH, SCRATCH, ITERATIONS);
    rl_emit_loop_end(code, ITERATIONS, start);
    rl_emit_return(code);
    return ADDITIONS;
}

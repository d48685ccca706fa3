/* Arithmetic loops. Vector registers 0 and 1 hold the constants a and b; the rest accumulate:
 *
 *     add    x += a, then x -= a          mul    x = a * b (before AVX: x *= -1)
 *     fma    x += a * b, then x -= a * b  div    x = a / x (before AVX: a / b)
 *     dot    x += a . b                   sqrt   x = sqrt(a)
 *
 * So no value ever becomes zero, subnormal or infinite, where CPUs take short cuts or long ones. */
#include <string.h>

#include "probe/x86_64/emit.h"
#include "probe/x86_64/features.h"

#define ITERATIONS ZYDIS_REGISTER_RDI
#define OPERANDS ZYDIS_REGISTER_RSI
#define RESULTS ZYDIS_REGISTER_RDX

enum { A, B, FIRST_ACCUMULATOR };
enum { LEAST_BODY_INSTRUCTIONS = 96, INDEPENDENT_SUMS = 2 };

typedef enum { ADD, SUB, MUL, DIV, SQRT, FMADD, FNMADD, OPERATION_COUNT } Operation;

#define SSE(type)                                                                                  \
    {                                                                                              \
        ZYDIS_MNEMONIC_ADD##type, ZYDIS_MNEMONIC_SUB##type, ZYDIS_MNEMONIC_MUL##type,              \
            ZYDIS_MNEMONIC_DIV##type, ZYDIS_MNEMONIC_SQRT##type                                    \
    }
#define AVX(type)                                                                                  \
    {                                                                                              \
        ZYDIS_MNEMONIC_VADD##type, ZYDIS_MNEMONIC_VSUB##type, ZYDIS_MNEMONIC_VMUL##type,           \
            ZYDIS_MNEMONIC_VDIV##type, ZYDIS_MNEMONIC_VSQRT##type, ZYDIS_MNEMONIC_VFMADD231##type, \
            ZYDIS_MNEMONIC_VFNMADD231##type                                                        \
    }
#define DOT                                                                                        \
    {                                                                                              \
        [FMADD] = ZYDIS_MNEMONIC_VDPBF16PS, [FNMADD] = ZYDIS_MNEMONIC_VDPBF16PS                    \
    }

/* Scalar, then packed. */
static const struct {
    int lane_bits;
    ZydisMnemonic sse[2][OPERATION_COUNT], avx[2][OPERATION_COUNT];
} precisions[RL_PRECISION_COUNT] = {
    [RL_FP64] = {64, {SSE(SD), SSE(PD)}, {AVX(SD), AVX(PD)}},
    [RL_FP32] = {32, {SSE(SS), SSE(PS)}, {AVX(SS), AVX(PS)}},
    [RL_FP16] = {16, .avx = {AVX(SH), AVX(PH)}},
    [RL_BF16] = {16, .avx = {[1] = DOT}},
};

typedef struct {
    GByteArray *code;
    const RlComputeKernel *kernel;
    bool avx, evex;
    int register_bits;
} Writer;

/* One instruction: `turn` counts those that this accumulator has had. */
typedef void (*EmitStep)(const Writer *writer, RlOp op, int accumulator, int turn);

static int add_accumulators(const RlComputeKernel *kernel)
{
    return kernel->adds == 0 ? 0 : kernel->add_chains ? kernel->add_chains : INDEPENDENT_SUMS;
}

/* Returns the number of groups in the body. */
static int emit_loop(const Writer *writer, EmitStep emit_step)
{
    const RlComputeKernel *kernel = writer->kernel;
    int sums = add_accumulators(kernel);
    int size = kernel->leading + kernel->adds;

    g_assert(size > 0 && kernel->leading_chains > 0);

    int groups = LEAST_BODY_INSTRUCTIONS / size;

    /* Whole rounds of every chain, so that the next iteration takes up where this one ended. */
    while (groups * kernel->leading % (2 * kernel->leading_chains) != 0 ||
           (sums > 0 && groups * kernel->adds % sums != 0))
        groups++;

    guint start = rl_emit_loop_start(writer->code);
    int led = 0;
    int added = 0;

    for (int i = 0; i < groups * size; i++) {
        if (sums == 0 || i % size < kernel->leading) {
            emit_step(writer, kernel->op, led % kernel->leading_chains,
                      led / kernel->leading_chains);
            led++;
        } else {
            emit_step(writer, RL_OP_ADD, kernel->leading_chains + added % sums, added / sums);
            added++;
        }
    }
    rl_emit_loop_end(writer->code, ITERATIONS, start);
    return groups;
}

static void emit_move(const Writer *writer, RlOperand to, RlOperand from)
{
    RL_EMIT_VECTOR(writer->code, writer->avx ? ZYDIS_MNEMONIC_VMOVUPS : ZYDIS_MNEMONIC_MOVUPS,
                   writer->evex, to, from);
}

static void emit_vector_step(const Writer *writer, RlOp op, int accumulator, int turn)
{
    static const Operation operations[RL_OP_COUNT][2] = {
        [RL_OP_ADD] = {ADD, SUB}, [RL_OP_MUL] = {MUL, MUL},    [RL_OP_FMA] = {FMADD, FNMADD},
        [RL_OP_DIV] = {DIV, DIV}, [RL_OP_SQRT] = {SQRT, SQRT},
    };
    const RlComputeKernel *kernel = writer->kernel;
    bool packed = kernel->width_bits > 0;
    bool chained = accumulator < kernel->leading_chains || kernel->add_chains > 0;
    Operation operation = operations[op][chained ? turn % 2 : 0];
    RlOperand x = rl_vector(writer->register_bits, FIRST_ACCUMULATOR + accumulator);
    RlOperand a = rl_vector(writer->register_bits, A);
    RlOperand b = rl_vector(writer->register_bits, B);

    if (!writer->avx) {
        if (op == RL_OP_DIV || op == RL_OP_SQRT)
            emit_move(writer, x, a);
        RL_EMIT_VECTOR(writer->code, precisions[kernel->precision].sse[packed][operation], false, x,
                       op == RL_OP_MUL || op == RL_OP_DIV ? b : a);
        return;
    }

    ZydisMnemonic mnemonic = precisions[kernel->precision].avx[packed][operation];

    if (op == RL_OP_SQRT)
        RL_EMIT_VECTOR(writer->code, mnemonic, writer->evex, x, a, packed ? (RlOperand){0} : a);
    else if (op == RL_OP_DIV)
        RL_EMIT_VECTOR(writer->code, mnemonic, writer->evex, x, a, x);
    else if (op == RL_OP_ADD && chained)
        RL_EMIT_VECTOR(writer->code, mnemonic, writer->evex, x, x, a);
    else
        RL_EMIT_VECTOR(writer->code, mnemonic, writer->evex, x, a, b);
}

static int emit_vector_function(const Writer *writer)
{
    const RlComputeKernel *kernel = writer->kernel;
    int accumulators = kernel->leading_chains + add_accumulators(kernel);
    int bits = writer->register_bits;
    int bytes = bits / 8;
    bool negates = !writer->avx && kernel->op == RL_OP_MUL;

    emit_move(writer, rl_vector(bits, A), rl_memory(OPERANDS, offsetof(RlOperands, a), bytes));
    emit_move(writer, rl_vector(bits, B),
              rl_memory(OPERANDS,
                        negates ? offsetof(RlOperands, minus_one) : offsetof(RlOperands, b),
                        bytes));
    for (int i = 0; i < accumulators; i++)
        emit_move(writer, rl_vector(bits, FIRST_ACCUMULATOR + i),
                  rl_memory(OPERANDS, offsetof(RlOperands, b), bytes));

    int groups = emit_loop(writer, emit_vector_step);

    for (int i = 0; i < accumulators; i++)
        emit_move(writer, rl_memory(RESULTS, i * bytes, bytes),
                  rl_vector(bits, FIRST_ACCUMULATOR + i));
    rl_emit_return(writer->code, writer->avx);
    return groups;
}

static void emit_x87_step(const Writer *writer, RlOp op, int accumulator, int turn)
{
    ZydisMnemonic sum = turn % 2 ? ZYDIS_MNEMONIC_FADD : ZYDIS_MNEMONIC_FSUB;

    RL_EMIT_VECTOR(writer->code, op == RL_OP_MUL ? ZYDIS_MNEMONIC_FMUL : sum, false,
                   rl_register(ZYDIS_REGISTER_ST1 + accumulator), rl_register(ZYDIS_REGISTER_ST0));
}

/* The top of the stack holds -1, and the rest accumulate. Operands and results are doubles. */
static int emit_x87_function(const Writer *writer)
{
    int accumulators = writer->kernel->leading_chains + add_accumulators(writer->kernel);

    for (int i = 0; i < accumulators; i++)
        RL_EMIT(writer->code, FLD, rl_memory(OPERANDS, offsetof(RlOperands, b), 8));
    RL_EMIT(writer->code, FLD, rl_memory(OPERANDS, offsetof(RlOperands, minus_one), 8));

    int groups = emit_loop(writer, emit_x87_step);

    RL_EMIT(writer->code, FSTP, rl_register(ZYDIS_REGISTER_ST0));
    for (int i = 0; i < accumulators; i++)
        RL_EMIT(writer->code, FSTP, rl_memory(RESULTS, i * 8, 8));
    rl_emit_return(writer->code, false);
    return groups;
}

enum { TILE_ROWS = 16, TILE_ROW_BYTES = 64, TILES = 8 };

static RlOperand tile(int number)
{
    return rl_register(ZYDIS_REGISTER_TMM0 + number);
}

/* Rows follow each other at the distance in rax. */
static RlOperand tile_memory(ZydisRegister base, int displacement)
{
    RlOperand rows = rl_memory(base, displacement, 0);

    rows.mem.index = ZYDIS_REGISTER_RAX;
    rows.mem.scale = 1;
    return rows;
}

static void emit_tile_step(const Writer *writer, RlOp op G_GNUC_UNUSED, int accumulator,
                           int turn G_GNUC_UNUSED)
{
    RL_EMIT(writer->code, TDPBF16PS, tile(FIRST_ACCUMULATOR + accumulator), tile(A), tile(B));
}

/* Makes every tile as large as it can be. The configuration is built in the red zone. */
static void emit_tile_configuration(GByteArray *code)
{
    struct {
        uint8_t palette, start_row, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } configuration = {.palette = 1};
    int64_t words[8];

    G_STATIC_ASSERT(sizeof configuration == sizeof words);
    for (int i = 0; i < TILES; i++) {
        configuration.row_bytes[i] = TILE_ROW_BYTES;
        configuration.rows[i] = TILE_ROWS;
    }
    memcpy(words, &configuration, sizeof words);
    for (int i = 0; i < 8; i++) {
        RL_EMIT(code, MOV, rl_register(ZYDIS_REGISTER_RAX), rl_immediate(words[i]));
        RL_EMIT(code, MOV, rl_memory(ZYDIS_REGISTER_RSP, 8 * i - 64, 8),
                rl_register(ZYDIS_REGISTER_RAX));
    }
    RL_EMIT(code, LDTILECFG, rl_memory(ZYDIS_REGISTER_RSP, -64, 64));
}

/* Loading the configuration zeroes the accumulators. Only the first is left in the results. */
static int emit_tile_function(const Writer *writer)
{
    GByteArray *code = writer->code;

    emit_tile_configuration(code);
    RL_EMIT(code, MOV, rl_register(ZYDIS_REGISTER_RAX), rl_immediate(TILE_ROW_BYTES));
    RL_EMIT(code, TILELOADD, tile(A), tile_memory(OPERANDS, offsetof(RlOperands, a)));
    RL_EMIT(code, TILELOADD, tile(B), tile_memory(OPERANDS, offsetof(RlOperands, b)));

    int groups = emit_loop(writer, emit_tile_step);

    RL_EMIT(code, TILESTORED, tile_memory(RESULTS, 0), tile(FIRST_ACCUMULATOR));
    RL_EMIT(code, TILERELEASE, {0});
    rl_emit_return(code, false);
    return groups;
}

int64_t rl_backend_emit_compute(GByteArray *code, const RlComputeKernel *kernel,
                                RlFeatures features)
{
    int lane_bits = precisions[kernel->precision].lane_bits;
    int64_t per_lane = kernel->leading * (kernel->op == RL_OP_FMA ? 2 : 1) + kernel->adds;
    Writer writer = {code, kernel, .avx = features & RL_X86_AVX,
                     .evex = kernel->width_bits == 512 || lane_bits == 16,
                     .register_bits = MAX(128, kernel->width_bits)};

    if (kernel->precision == RL_FP80)
        return emit_x87_function(&writer) * per_lane;

    int lanes = MAX(1, kernel->width_bits / lane_bits);

    /* Each element of one tile meets a column of each of the other's 16 pairs. */
    if (kernel->width_bits == TILE_ROWS * TILE_ROW_BYTES * 8)
        return emit_tile_function(&writer) * per_lane * lanes * TILE_ROWS;
    return emit_vector_function(&writer) * per_lane * lanes;
}

/* Dependent additions of a register take a cycle each. Some CPUs fold those of a constant. */
int rl_backend_emit_clock(GByteArray *code)
{
    enum { ADDITIONS = 100 };
    guint start = rl_emit_loop_start(code);

    for (int i = 0; i < ADDITIONS; i++)
        RL_EMIT(code, ADD, rl_register(ZYDIS_REGISTER_RAX), rl_register(ZYDIS_REGISTER_RSP));
    rl_emit_loop_end(code, ITERATIONS, start);
    rl_emit_return(code, false);
    return ADDITIONS;
}

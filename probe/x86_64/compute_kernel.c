/* Arithmetic loops. Vector registers 0 and 1 hold the constants a and b; the rest accumulate:
 *
 *     add    x += a, then x -= a          mul    x = a * b (before AVX: x *= -1)
 *     fma    x += a * b, then x -= a * b  div    x = a / x (before AVX: a / b)
 *     dot    x += a . b                   sqrt   x = sqrt(a)
 *
 * So no value ever becomes zero, subnormal or infinite, where CPUs take short cuts or long ones. */
#include <string.h>

#include "probe/kernel_body.h"
#include "probe/x86_64/emit.h"
#include "probe/x86_64/features.h"

#define ITERATIONS ZYDIS_REGISTER_RDI
#define OPERANDS ZYDIS_REGISTER_RSI
#define RESULTS ZYDIS_REGISTER_RDX

enum { A, B, FIRST_ACCUMULATOR };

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

/* Returns its FLOPs for each lane, as the emitters of whole functions do. */
static int64_t emit_loop(const Writer *writer, RlEmitArithmetic emit_step)
{
    guint start = rl_emit_loop_start(writer->code);
    int64_t flops = rl_body_emit_compute(writer->kernel, emit_step, writer);

    rl_emit_loop_end(writer->code, ITERATIONS, start);
    return flops;
}

static void emit_move(const Writer *writer, RlOperand to, RlOperand from)
{
    RL_EMIT_VECTOR(writer->code, writer->avx ? ZYDIS_MNEMONIC_VMOVUPS : ZYDIS_MNEMONIC_MOVUPS,
                   writer->evex, to, from);
}

static void emit_vector_step(const void *context, RlOp op, int accumulator, bool chained,
                             bool undoes)
{
    static const Operation operations[RL_OP_COUNT][2] = {
        [RL_OP_ADD] = {ADD, SUB}, [RL_OP_MUL] = {MUL, MUL},    [RL_OP_FMA] = {FMADD, FNMADD},
        [RL_OP_DIV] = {DIV, DIV}, [RL_OP_SQRT] = {SQRT, SQRT},
    };
    const Writer *writer = context;
    const RlComputeKernel *kernel = writer->kernel;
    bool packed = kernel->width_bits > 0;
    Operation operation = operations[op][undoes];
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

static int64_t emit_vector_function(const Writer *writer)
{
    const RlComputeKernel *kernel = writer->kernel;
    int accumulators = rl_body_accumulators(kernel);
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

    int64_t flops = emit_loop(writer, emit_vector_step);

    for (int i = 0; i < accumulators; i++)
        emit_move(writer, rl_memory(RESULTS, i * bytes, bytes),
                  rl_vector(bits, FIRST_ACCUMULATOR + i));
    rl_emit_return(writer->code, writer->avx);
    return flops;
}

static void emit_x87_step(const void *context, RlOp op, int accumulator, bool chained G_GNUC_UNUSED,
                          bool undoes)
{
    const Writer *writer = context;
    ZydisMnemonic sum = undoes ? ZYDIS_MNEMONIC_FADD : ZYDIS_MNEMONIC_FSUB;

    RL_EMIT_VECTOR(writer->code, op == RL_OP_MUL ? ZYDIS_MNEMONIC_FMUL : sum, false,
                   rl_register(ZYDIS_REGISTER_ST1 + accumulator), rl_register(ZYDIS_REGISTER_ST0));
}

/* The top of the stack holds -1, and the rest accumulate. Operands and results are doubles. */
static int64_t emit_x87_function(const Writer *writer)
{
    int accumulators = rl_body_accumulators(writer->kernel);

    for (int i = 0; i < accumulators; i++)
        RL_EMIT(writer->code, FLD, rl_memory(OPERANDS, offsetof(RlOperands, b), 8));
    RL_EMIT(writer->code, FLD, rl_memory(OPERANDS, offsetof(RlOperands, minus_one), 8));

    int64_t flops = emit_loop(writer, emit_x87_step);

    RL_EMIT(writer->code, FSTP, rl_register(ZYDIS_REGISTER_ST0));
    for (int i = 0; i < accumulators; i++)
        RL_EMIT(writer->code, FSTP, rl_memory(RESULTS, i * 8, 8));
    rl_emit_return(writer->code, false);
    return flops;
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

static void emit_tile_step(const void *context, RlOp op G_GNUC_UNUSED, int accumulator,
                           bool chained G_GNUC_UNUSED, bool undoes G_GNUC_UNUSED)
{
    const Writer *writer = context;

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
static int64_t emit_tile_function(const Writer *writer)
{
    GByteArray *code = writer->code;

    emit_tile_configuration(code);
    RL_EMIT(code, MOV, rl_register(ZYDIS_REGISTER_RAX), rl_immediate(TILE_ROW_BYTES));
    RL_EMIT(code, TILELOADD, tile(A), tile_memory(OPERANDS, offsetof(RlOperands, a)));
    RL_EMIT(code, TILELOADD, tile(B), tile_memory(OPERANDS, offsetof(RlOperands, b)));

    int64_t flops = emit_loop(writer, emit_tile_step);

    RL_EMIT(code, TILESTORED, tile_memory(RESULTS, 0), tile(FIRST_ACCUMULATOR));
    RL_EMIT(code, TILERELEASE, {0});
    rl_emit_return(code, false);
    return flops;
}

int64_t rl_backend_emit_compute(GByteArray *code, const RlComputeKernel *kernel,
                                RlFeatures features)
{
    int lane_bits = precisions[kernel->precision].lane_bits;
    Writer writer = {code, kernel, .avx = features & RL_X86_AVX,
                     .evex = kernel->width_bits == 512 || lane_bits == 16,
                     .register_bits = MAX(128, kernel->width_bits)};

    if (kernel->precision == RL_FP80)
        return emit_x87_function(&writer);

    int lanes = MAX(1, kernel->width_bits / lane_bits);

    /* Each element of one tile meets a column of each of the other's 16 pairs. */
    if (kernel->width_bits == TILE_ROWS * TILE_ROW_BYTES * 8)
        return emit_tile_function(&writer) * lanes * TILE_ROWS;
    return emit_vector_function(&writer) * lanes;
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

/* Loops of loads and stores. They do no arithmetic, so only the memory system limits them. Each
 * stream has a pointer of its own, because indexed addresses are slower on some CPUs. A copy is:
 *
 *            mov r8, [rdi];  mov r9, [rdi + 8];  imul rdi, rsi, 256
 *     pass:  mov rcx, rsi
 *     step:  vmovaps ymm0, [r9];  vmovaps [r8], ymm0;  ...
 *            add r8, 256;  add r9, 256;  sub rcx, 1;  jnz step
 *            sub r8, rdi;  sub r9, rdi;  sub rdx, 1;  jnz pass
 *
 * A pass touches nothing else: one more line can collide with the working set in L1. */
#include "probe/kernel_body.h"
#include "probe/x86_64/emit.h"
#include "probe/x86_64/features.h"

#define STREAMS ZYDIS_REGISTER_RDI
#define STEPS ZYDIS_REGISTER_RSI
#define PASSES ZYDIS_REGISTER_RDX
#define FILL ZYDIS_REGISTER_RCX
#define LENGTH ZYDIS_REGISTER_RDI
#define STEPS_LEFT ZYDIS_REGISTER_RCX

enum { SCRATCH_POINTERS = 5 };

/* After the first SCRATCH_POINTERS, these must be saved for the caller. */
static const ZydisRegister pointers[] = {
    ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10,
    ZYDIS_REGISTER_R11, ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_R12,
    ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15,
};

G_STATIC_ASSERT(G_N_ELEMENTS(pointers) == RL_MOST_STREAMS);

typedef struct {
    GByteArray *code;
    const RlStreamKernel *kernel;
    bool avx;
} Writer;

static void emit_load(const Writer *writer, int vector, ZydisRegister pointer, int offset)
{
    int bits = writer->kernel->width_bits;

    RL_EMIT_VECTOR(writer->code, writer->avx ? ZYDIS_MNEMONIC_VMOVAPS : ZYDIS_MNEMONIC_MOVAPS,
                   bits == 512, rl_vector(bits, vector), rl_memory(pointer, offset, bits / 8));
}

static void emit_store(const Writer *writer, int vector, ZydisRegister pointer, int offset)
{
    static const ZydisMnemonic stores[2][2] = {{ZYDIS_MNEMONIC_MOVAPS, ZYDIS_MNEMONIC_MOVNTPS},
                                               {ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_VMOVNTPS}};
    int bits = writer->kernel->width_bits;

    RL_EMIT_VECTOR(writer->code, stores[writer->avx][writer->kernel->pattern->non_temporal],
                   bits == 512, rl_memory(pointer, offset, bits / 8), rl_vector(bits, vector));
}

static void emit_moves(const void *context, RlMoves moves)
{
    const Writer *writer = context;

    for (int i = 0; i < moves.count; i++)
        (moves.stores ? emit_store : emit_load)(writer, rl_moves_vector(moves, i),
                                                pointers[moves.stream],
                                                moves.offset + i * writer->kernel->stride_bytes);
}

static void emit_prefetch(const void *context, int stream, int offset)
{
    const Writer *writer = context;
    ZydisMnemonic hint = writer->kernel->prefetch_level == RL_L1 ? ZYDIS_MNEMONIC_PREFETCHT0
                                                                 : ZYDIS_MNEMONIC_PREFETCHT1;

    RL_EMIT_VECTOR(writer->code, hint, false, rl_memory(pointers[stream], offset, 1));
}

void rl_backend_emit_stream(GByteArray *code, const RlStreamKernel *kernel, RlFeatures features)
{
    Writer writer = {code, kernel, features & RL_X86_AVX};
    int streams = kernel->pattern->arrays * kernel->splits;

    g_assert(streams > 0 && streams <= RL_MOST_STREAMS);
    for (int i = SCRATCH_POINTERS; i < streams; i++)
        RL_EMIT(code, PUSH, rl_register(pointers[i]));
    emit_load(&writer, RL_FILL_VECTOR, FILL, 0);
    for (int i = 0; i < streams; i++)
        RL_EMIT(code, MOV, rl_register(pointers[i]), rl_memory(STREAMS, 8 * i, 8));
    RL_EMIT(code, IMUL, rl_register(LENGTH), rl_register(STEPS), rl_immediate(kernel->step_bytes));

    guint pass = code->len;

    RL_EMIT(code, MOV, rl_register(STEPS_LEFT), rl_register(STEPS));

    guint step = rl_emit_loop_start(code);

    rl_body_emit_stream(kernel, (RlStreamEmitters){emit_moves, emit_prefetch}, &writer);
    for (int i = 0; i < streams; i++)
        RL_EMIT(code, ADD, rl_register(pointers[i]), rl_immediate(kernel->step_bytes));
    rl_emit_loop_end(code, STEPS_LEFT, step);
    for (int i = 0; i < streams; i++)
        RL_EMIT(code, SUB, rl_register(pointers[i]), rl_register(LENGTH));
    rl_emit_loop_end(code, PASSES, pass);

    if (kernel->pattern->non_temporal)
        RL_EMIT(code, SFENCE, {0});
    for (int i = streams; i > SCRATCH_POINTERS; i--)
        RL_EMIT(code, POP, rl_register(pointers[i - 1]));
    rl_emit_return(code, writer.avx);
}

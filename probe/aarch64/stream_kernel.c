/* Loops of loads and stores, in NEON at 128 bits and in SVE above. A copy is:
 *
 *            ldr x4, [x0];  ldr x5, [x0, 8];  mov x0, 256;  mul x0, x0, x1
 *     pass:  add x3, x1, 0
 *     step:  ldp q16, q17, [x5];  stp q16, q17, [x4];  ...
 *            add x4, x4, 256;  add x5, x5, 256;  subs x3, x3, 1;  b.ne step
 *            sub x4, x4, x0;  sub x5, x5, x0;  subs x2, x2, 1;  b.ne pass
 *
 * Batches of NEON vectors move in pairs and single ones alone, so the search tries both. */
#include "probe/aarch64/emit.h"
#include "probe/kernel_body.h"

/* None of the registers in use has to be saved for the caller. */
enum { STREAMS, STEPS, PASSES, FILL, FIRST_POINTER, LENGTH = STREAMS, STEPS_LEFT = FILL };
enum { FIRST_VECTOR = 16, SPARE_VECTOR = 31, NEON_BYTES = 16 };

G_STATIC_ASSERT(FIRST_POINTER + RL_MOST_STREAMS <= 18);

typedef struct {
    GByteArray *code;
    const RlStreamKernel *kernel;
    bool sve;
} Writer;

static void emit_moves(const void *context, RlMoves moves)
{
    const Writer *writer = context;
    const RlStreamKernel *kernel = writer->kernel;
    RlMove store = kernel->pattern->non_temporal ? RL_STORE_NON_TEMPORAL : RL_STORE;
    RlMove move = moves.stores ? store : RL_LOAD;
    bool pairs = kernel->stride_bytes == NEON_BYTES && moves.count % 2 == 0;
    int base = FIRST_POINTER + moves.stream;

    for (int i = 0; i < moves.count; i += pairs ? 2 : 1) {
        int vector = FIRST_VECTOR + rl_moves_vector(moves, i);
        int next = moves.vector == RL_DISCARDED_VECTOR
                       ? SPARE_VECTOR
                       : FIRST_VECTOR + rl_moves_vector(moves, i + 1);
        int offset = moves.offset + i * kernel->stride_bytes;

        if (pairs)
            rl_emit_pair(writer->code, move, NEON_BYTES, vector, next, base, offset);
        else
            rl_emit_vector(writer->code, move, writer->sve, kernel->width_bits / 8, vector, base,
                           offset);
    }
}

static void emit_prefetch(const void *context, int stream, int offset)
{
    const Writer *writer = context;

    rl_emit_prefetch(writer->code, writer->kernel->prefetch_level == RL_L1, FIRST_POINTER + stream,
                     offset);
}

void rl_backend_emit_stream(GByteArray *code, const RlStreamKernel *kernel,
                            RlFeatures features G_GNUC_UNUSED)
{
    RlStreamKernel body = *kernel;
    Writer writer = {code, &body, .sve = kernel->width_bits > 8 * NEON_BYTES};
    int streams = kernel->pattern->arrays * kernel->splits;

    g_assert(streams > 0 && streams <= RL_MOST_STREAMS);
    if (kernel->pattern->non_temporal && writer.sve)
        rl_emit_all_lanes(code);
    else if (kernel->pattern->non_temporal)
        body.batch = MAX(2, body.batch); /* NEON has such stores only in pairs */
    rl_emit_vector(code, RL_LOAD, writer.sve, kernel->width_bits / 8, FIRST_VECTOR + RL_FILL_VECTOR,
                   FILL, 0);
    for (int i = 0; i < streams; i++)
        rl_emit_load_pointer(code, FIRST_POINTER + i, STREAMS, 8 * i);
    rl_emit_constant(code, LENGTH, kernel->step_bytes);
    rl_emit_integer(code, RL_MULTIPLY_REGISTERS, LENGTH, LENGTH, STEPS);

    guint pass = code->len;

    rl_emit_add(code, STEPS_LEFT, STEPS, 0);

    guint step = rl_emit_loop_start(code);

    rl_body_emit_stream(&body, (RlStreamEmitters){emit_moves, emit_prefetch}, &writer);
    for (int pointer = FIRST_POINTER; pointer < FIRST_POINTER + streams; pointer++)
        rl_emit_add(code, pointer, pointer, kernel->step_bytes);
    rl_emit_loop_end(code, STEPS_LEFT, step);
    for (int pointer = FIRST_POINTER; pointer < FIRST_POINTER + streams; pointer++)
        rl_emit_integer(code, RL_SUBTRACT_REGISTERS, pointer, pointer, LENGTH);
    rl_emit_loop_end(code, PASSES, pass);
    rl_emit_return(code);
}

/* The code of probes. A plain one:
 *
 *     x14 = last byte of the span
 *     x14 = (x14 - sampled line's offset) & (stride - 1)
 *     x14 -= span + line - 1
 *     tbz x14, #63, onward
 *     b   append                         one time in 64, to the side stream
 */
#include <stddef.h>

#include "measure/instrument/runtime/aarch64/assembler.h"

static void add_index(int base, const RlMemoryUse *use)
{
    const uint32_t unsigned_word = 2, whole = 3, signed_word = 6;
    uint32_t extension = use->index_bytes != 4    ? whole
                         : use->index_is_unsigned ? unsigned_word
                                                  : signed_word;

    rl_assemble_registers(rl_word_with(RL_ADD_EXTENDED, 13, 3, extension) |
                              __builtin_ctz(use->scale) << 10,
                          RL_X14, base, rl_program_value(use->index, RL_X15));
}

/* Into X14. */
static void load_address(const RlMemoryUse *use, int32_t offset)
{
    int64_t displacement = use->displacement + offset;

    if (use->base == RL_NO_REGISTER) {
        rl_assemble_constant(RL_X14, displacement);
        return;
    }
    int base = rl_program_value(use->base, RL_X14);
    if (use->index != RL_NO_REGISTER) {
        add_index(base, use);
        base = RL_X14;
    }
    if (displacement <= -4096 || displacement >= 4096) {
        rl_assemble_constant(RL_X15, displacement);
        rl_assemble_registers(RL_ADD_EXTENDED, RL_X14, base, RL_X15);
    } else if (displacement || base != RL_X14) {
        rl_assemble_add(RL_X14, base, (int32_t)displacement);
    }
}

/* Leaves X15 zero if the buffer is now full. */
static void append(uint32_t index)
{
    const uint32_t keep_low_bits = 0xd34001ef; /* ubfx x15, x15, #0, #1 and up */

    load_address(&rl_probe(index)->use, 0);
    rl_emit_mark(RL_MARK_APPENDING, true);
    rl_assemble_scratch(RL_LOAD, RL_X15, RL_SCRATCH_TRACE_CURSOR);
    rl_assemble(rl_encode_access(RL_STORE, RL_X14, RL_X15, offsetof(RlTraceRecord, address)));
    rl_assemble_constant(RL_X14, index);
    rl_assemble(rl_encode_access(RL_STORE_WORD, RL_X14, RL_X15, offsetof(RlTraceRecord, probe)));
    rl_assemble_add(RL_X15, RL_X15, sizeof(RlTraceRecord));
    rl_assemble_scratch(RL_STORE, RL_X15, RL_SCRATCH_TRACE_CURSOR);
    rl_emit_mark(RL_MARK_APPENDING, false);
    rl_assemble(keep_low_bits | (__builtin_ctz(RL_TRACE_BUFFER_BYTES) - 1) << 10);
}

static void emit_untested(uint32_t index)
{
    if (rl_probe(index)->use.shape != RL_USE_PLAIN) {
        rl_assemble_runtime_call(RL_EXIT_PROBE, index, 0);
        return;
    }
    append(index);
    rl_assemble_jump_unless(RL_IF_NOT_ZERO | RL_X15, rl_code.streams[RL_STREAM_SIDE].cursor);
    uint32_t onward = rl_emit_here();
    RlEmitter before = rl_emit_aside();
    rl_assemble_runtime_call(RL_EXIT_DRAIN, 0, onward);
    rl_emitter = before;
}

static void emit_tested(const RlPlacedProbe *placed)
{
    const RlProbe *probe = rl_probe(placed->index);

    load_address(&probe->use, probe->span - 1);
    rl_assemble_scratch(RL_LOAD, RL_X15, RL_SCRATCH_TRACE_SET);
    rl_assemble_registers(RL_SUBTRACT, RL_X14, RL_X14, RL_X15);
    rl_assemble_scratch(RL_LOAD, RL_X15, RL_SCRATCH_TRACE_MASK);
    rl_assemble_registers(RL_AND, RL_X14, RL_X14, RL_X15);
    rl_assemble_add(RL_X14, RL_X14, -(int32_t)placed->reach);
    rl_assemble_jump_unless(RL_IF_NOT_NEGATIVE | RL_X14, rl_code.streams[RL_STREAM_SIDE].cursor);

    uint32_t onward = rl_emit_here();
    RlEmitter before = rl_emit_aside();
    if (probe->use.shape == RL_USE_PLAIN) {
        append(placed->index);
        rl_assemble_jump_unless(RL_IF_ZERO | RL_X15, onward);
        rl_assemble_runtime_call(RL_EXIT_DRAIN, 0, onward);
    } else {
        rl_assemble_runtime_call(RL_EXIT_PROBE, placed->index, onward);
    }
    rl_emitter = before;
}

void rl_back_end_probes(const RlPlacedProbe *probes, int count, const RlOperation *upcoming,
                        int upcoming_count, uint8_t live)
{
    (void)upcoming, (void)upcoming_count, (void)live;
    rl_back_end_spill(RL_USUAL_PAIR);
    for (const RlPlacedProbe *placed = probes; placed < probes + count; placed++) {
        if (placed->tests)
            emit_tested(placed);
        else
            emit_untested(placed->index);
    }
}

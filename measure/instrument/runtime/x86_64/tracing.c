/* The code of probes. A plain one, with T a borrowed register:
 *
 *     lea T, [last byte of the span]
 *     sub T, gs:[sampled line's offset]
 *     and T, gs:[stride - 1]
 *     cmp T, span + line - 1
 *     jb  append                         one time in 64, to the side stream
 */
#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/x86_64/assembler.h"

static uint32_t registers_of(const RlMemoryUse *use)
{
    return (use->base == RL_NO_REGISTER ? 0 : 1U << use->base) |
           (use->index == RL_NO_REGISTER || use->shape == RL_USE_GATHER ? 0 : 1U << use->index);
}

static void load_address(int destination, const RlMemoryUse *use, int32_t offset)
{
    int64_t displacement = use->displacement + offset;

    if (!registers_of(use))
        rl_assemble_constant(destination, displacement);
    else
        rl_assemble(RL_LEA, 64, destination,
                    (RlPlace){.base = use->base,
                              .index = use->index,
                              .scale = use->scale ? use->scale : 1,
                              .displacement = (int32_t)displacement});
}

/* Keeps a register from an earlier probe, or borrows the one that the block needs last. */
static int hold_register(uint32_t avoided, const RlOperation *upcoming, int upcoming_count)
{
    const uint32_t candidates = 0xffff & ~(1U << RL_RAX | 1U << RL_RSP);

    rl_back_end_restore(avoided);
    if (rl_emitter.state.spilled)
        return __builtin_ctz(rl_emitter.state.spilled);
    for (int at = 0; at < upcoming_count && (candidates & ~(avoided | upcoming[at].registers_used));
         at++)
        avoided |= upcoming[at].registers_used;
    return rl_borrow(avoided);
}

/* Leaves the zero flag set if the buffer is now full. */
static void append(uint32_t index, int address)
{
    const RlMemoryUse *use = &rl_probe(index)->use;
    RlPlace stored_cursor = rl_in_sheet(RL_SCRATCH_TRACE_CURSOR);

    load_address(address, use, 0);
    int cursor = rl_borrow(0);
    rl_emit_mark(RL_MARK_APPENDING, true);
    rl_assemble(RL_LOAD, 64, cursor, stored_cursor);
    rl_assemble(RL_STORE, 64, address, rl_in_memory(cursor, offsetof(RlTraceRecord, address)));
    rl_assemble_immediate(RL_STORE_IMMEDIATE, 32, 0,
                          rl_in_memory(cursor, offsetof(RlTraceRecord, probe)), index);
    rl_assemble(RL_LEA, 64, cursor, rl_in_memory(cursor, sizeof(RlTraceRecord)));
    rl_assemble(RL_STORE, 64, cursor, stored_cursor);
    rl_assemble_immediate(RL_TEST_IMMEDIATE, 32, 0, rl_in_register(cursor),
                          RL_TRACE_BUFFER_BYTES - 1);
    rl_restore(cursor);
    rl_emit_mark(RL_MARK_APPENDING, false);
}

static void emit_untested(uint32_t index, int temporary)
{
    append(index, temporary);
    rl_back_end_patch(rl_assemble_jump(RL_IF_ZERO), rl_code.streams[RL_STREAM_SIDE].cursor);
    uint32_t onward = rl_emit_here();
    RlEmitter before = rl_emit_aside();
    rl_assemble_runtime_call(RL_EXIT_DRAIN, 0, onward);
    rl_emitter = before;
}

static void emit_tested(const RlPlacedProbe *placed, int temporary)
{
    const RlProbe *probe = rl_probe(placed->index);

    load_address(temporary, &probe->use, probe->span - 1);
    rl_assemble(RL_SUBTRACT, 32, temporary, rl_in_sheet(RL_SCRATCH_TRACE_SET));
    rl_assemble(RL_AND, 32, temporary, rl_in_sheet(RL_SCRATCH_TRACE_MASK));
    rl_assemble_immediate(RL_WITH_IMMEDIATE, 32, RL_DO_COMPARE, rl_in_register(temporary),
                          placed->reach);
    rl_back_end_patch(rl_assemble_jump(RL_IF_BELOW), rl_code.streams[RL_STREAM_SIDE].cursor);

    uint32_t onward = rl_emit_here();
    RlEmitter before = rl_emit_aside();
    if (probe->use.shape == RL_USE_PLAIN) {
        append(placed->index, temporary);
        rl_back_end_patch(rl_assemble_jump(RL_IF_NOT_ZERO), onward);
        rl_assemble_runtime_call(RL_EXIT_DRAIN, 0, onward);
    } else {
        rl_assemble_runtime_call(RL_EXIT_PROBE, placed->index, onward);
    }
    rl_emitter = before;
}

void rl_back_end_probes(const RlPlacedProbe *probes, int count, const RlOperation *upcoming,
                        int upcoming_count, uint8_t live)
{
    bool flags_saved = false;

    for (const RlPlacedProbe *placed = probes; placed < probes + count; placed++) {
        const RlMemoryUse *use = &rl_probe(placed->index)->use;

        /* The runtime reads the address's registers itself, so they must be the program's. */
        if (!placed->tests && use->shape != RL_USE_PLAIN) {
            rl_back_end_restore(registers_of(use) | 1U << RL_RCX);
            rl_assemble_runtime_call(RL_EXIT_PROBE, placed->index, 0);
            continue;
        }
        if (!flags_saved)
            rl_save_flags(live);
        flags_saved = true;
        int temporary = hold_register(registers_of(use), upcoming, upcoming_count);
        if (placed->tests)
            emit_tested(placed, temporary);
        else
            emit_untested(placed->index, temporary);
    }
    if (flags_saved)
        rl_restore_flags(live);
}

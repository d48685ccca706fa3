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

    if (rl_emitter.state.spilled & ~avoided)
        return __builtin_ctz(rl_emitter.state.spilled & ~avoided);
    for (int at = 0;
         at < upcoming_count &&
         (candidates & ~(avoided | rl_emitter.state.spilled | upcoming[at].registers_used));
         at++)
        avoided |= upcoming[at].registers_used;
    return rl_borrow(avoided);
}

/* Leaves the probe's address in `address`. */
static void append(uint32_t index, int address, int cursor)
{
    RlPlace stored_cursor = rl_in_sheet(RL_SCRATCH_TRACE_CURSOR);

    load_address(address, &rl_probe(index)->use, 0);
    rl_emit_mark(RL_MARK_APPENDING, true);
    rl_assemble(RL_LOAD, 64, cursor, stored_cursor);
    rl_assemble(RL_STORE, 64, address, rl_in_memory(cursor, offsetof(RlTraceRecord, address)));
    rl_assemble_immediate(RL_STORE_IMMEDIATE, 32, 0,
                          rl_in_memory(cursor, offsetof(RlTraceRecord, probe)), index);
    rl_assemble(RL_LEA, 64, cursor, rl_in_memory(cursor, sizeof(RlTraceRecord)));
    rl_assemble(RL_STORE, 64, cursor, stored_cursor);
}

static void return_unless_full(uint32_t onward)
{
    rl_assemble_immediate(RL_TEST_IMMEDIATE, 32, 0, rl_in_sheet(RL_SCRATCH_TRACE_CURSOR),
                          RL_TRACE_BUFFER_BYTES - 1);
    rl_emit_mark(RL_MARK_APPENDING, false);
    rl_back_end_patch(rl_assemble_jump(RL_IF_NOT_ZERO), onward);
    rl_assemble_runtime_call(RL_EXIT_DRAIN, 0, onward);
}

/* Puts the place of one byte's line in `place`, and the end of another's line in `line`. */
static RlPlace find_newest(const RlPlacedProbe *placed, int32_t place_of, int32_t line_of, int line,
                           int place)
{
    const RlMemoryUse *use = &rl_probe(placed->index)->use;
    RlPlace newest = rl_in_sheet(offsetof(RlSheet, newest_lines));

    load_address(place, use, place_of);
    load_address(line, use, line_of);
    rl_assemble_immediate(RL_WITH_IMMEDIATE, 32, RL_DO_AND, rl_in_register(place),
                          placed->newest_lines_mask);
    rl_assemble_immediate(RL_WITH_IMMEDIATE, 64, RL_DO_OR, rl_in_register(line),
                          placed->line_bytes - 1);
    newest.base = place;
    return newest;
}

static void note_newest(const RlPlacedProbe *placed, int32_t offset, int line, int place)
{
    RlPlace newest = find_newest(placed, offset, offset, line, place);

    rl_assemble(RL_STORE, 64, line, newest);
    newest.displacement += 8;
    if (rl_probe(placed->index)->members->writes)
        rl_assemble(RL_STORE, 64, line, newest);
    else
        rl_assemble_immediate(RL_STORE_IMMEDIATE, 64, 0, newest, 0);
}

/* With every access traced, those to a set's newest line are left out here. One that spans two
 * lines looks for the second in the place of the first, and so is never left out. */
static void emit_filtered(const RlPlacedProbe *placed, int line, int place)
{
    const RlProbe *probe = rl_probe(placed->index);
    RlPlace newest = find_newest(placed, 0, probe->span - 1, line, place);

    newest.displacement += 8 * probe->members->writes;
    rl_assemble(RL_COMPARE, 64, line, newest);
    rl_back_end_patch(rl_assemble_jump(RL_IF_NOT_ZERO), rl_code.streams[RL_STREAM_SIDE].cursor);

    uint32_t onward = rl_emit_here();
    RlEmitter before = rl_emit_aside();
    append(placed->index, line, place);
    note_newest(placed, 0, line, place);
    note_newest(placed, probe->span - 1, line, place);
    return_unless_full(onward);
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
        RlLoan cursor = rl_take_loan(registers_of(&probe->use) | 1U << temporary);

        append(placed->index, temporary, cursor.number);
        rl_end_loan(cursor);
        return_unless_full(onward);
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
        const RlProbe *probe = rl_probe(placed->index);
        const RlMemoryUse *use = &probe->use;
        bool can_filter = use->shape == RL_USE_PLAIN && probe->span <= placed->line_bytes &&
                          placed->newest_lines_mask && !probe->members->non_temporal;

        /* The runtime reads the address's registers itself, so they must be the program's. */
        if (!placed->tests && !can_filter) {
            rl_back_end_restore(registers_of(use) | 1U << RL_RCX);
            rl_assemble_runtime_call(RL_EXIT_PROBE, placed->index, 0);
            continue;
        }
        if (!flags_saved)
            rl_save_flags(live);
        flags_saved = true;
        rl_back_end_restore(registers_of(use));
        int temporary = hold_register(registers_of(use), upcoming, upcoming_count);
        if (placed->tests)
            emit_tested(placed, temporary);
        else
            emit_filtered(
                placed, temporary,
                hold_register(registers_of(use) | 1U << temporary, upcoming, upcoming_count));
    }
    if (flags_saved)
        rl_restore_flags(live);
}

/* The code that counts. With A and B dead or borrowed:
 *
 *     add A, x28, #high
 *     ldr B, [A, #low]
 *     add B, B, #1
 *     str B, [A, #low]
 */
#include "measure/instrument/runtime/aarch64/counting.h"

#include "measure/instrument/runtime/aarch64/assembler.h"

enum { FETCH_BYTES = 32 };

static const uint32_t count_predicate = 0x25208000; /* cntp */
static const uint32_t add_predicate = 0x252c8800;   /* incp */

bool rl_back_end_counts_cheaply(uint8_t live)
{
    uint8_t dead = ~live;

    return dead & (dead - 1);
}

/* On the way out of a loop its register may be dead to the program, but we have yet to read it. */
static uint8_t with_loop_register(uint8_t live)
{
    return rl_emitter.state.marks & RL_MARK_LOOP_OPEN
               ? live | 1U << rl_code.blocks[rl_emitter.state.block].loop_register
               : live;
}

void rl_back_end_count(uint32_t counter, uint8_t live)
{
    uint32_t held = rl_emitter.state.spilled;
    int address = RL_X14, count = RL_X15;

    live = with_loop_register(live);
    if (rl_back_end_counts_cheaply(live)) {
        address = __builtin_ctz(~live);
        count = __builtin_ctz(~(live | 1U << address));
    } else {
        rl_back_end_spill(RL_USUAL_PAIR);
    }
    uint32_t offset = rl_assemble_counter_address(address, counter);
    rl_assemble(rl_encode_access(RL_LOAD, count, address, offset));
    rl_assemble_add(count, count, 1);
    rl_assemble(rl_encode_access(RL_STORE, count, address, offset));
    rl_emit_mark(RL_MARK_COUNTED, true);
    rl_back_end_restore(~held);
}

void rl_back_end_open_loop(int loop_register)
{
    rl_assemble_scratch(RL_STORE, loop_register, RL_SCRATCH_LOOP_START);
}

void rl_back_end_close_loop(const RlBlock *block, uint8_t live)
{
    uint32_t avoided = RL_USUAL_PAIR;

    (void)live;
    rl_back_end_spill(RL_USUAL_PAIR);
    int distance = rl_borrow(&avoided), start = RL_X14;
    int now = rl_program_value(block->loop_register, distance);
    rl_assemble_scratch(RL_LOAD, start, RL_SCRATCH_LOOP_START);
    rl_assemble_registers(block->loop_bits == 64 ? RL_SUBTRACT : RL_SUBTRACT & ~RL_WIDE, distance,
                          block->loop_descends ? start : now, block->loop_descends ? now : start);

    uint32_t offset = rl_assemble_counter_address(RL_X14, block->loop_counter);
    rl_assemble(rl_encode_access(RL_LOAD, RL_X15, RL_X14, offset));
    rl_assemble_registers(RL_ADD, RL_X15, RL_X15, distance);
    rl_assemble(rl_encode_access(RL_STORE, RL_X15, RL_X14, offset));
    rl_emit_mark(RL_MARK_LOOP_OPEN, false);
    rl_back_end_restore(UINT32_MAX);
}

void rl_back_end_align_loop(uint64_t address, uint32_t bytes)
{
    (void)bytes;
    while ((rl_emit_here() - address) % FETCH_BYTES)
        rl_assemble(RL_NO_OPERATION);
}

void rl_count_lanes(const RlInstruction *does, uint32_t counter)
{
    uint32_t operands = __builtin_ctz(does->lane_bytes) << 22 | does->mask_register << 5 | RL_X15;

    rl_back_end_spill(RL_USUAL_PAIR);
    rl_assemble(count_predicate | does->mask_register << 10 | operands);
    rl_assemble_scratch(RL_STORE, RL_X15, RL_SCRATCH_LAST_UNITS);
    uint32_t offset = rl_assemble_counter_address(RL_X14, counter);
    rl_assemble(rl_encode_access(RL_LOAD, RL_X15, RL_X14, offset));
    rl_assemble(add_predicate | operands);
    rl_assemble(rl_encode_access(RL_STORE, RL_X15, RL_X14, offset));
    rl_emitter.state.extra = counter - rl_emitter.first_extra;
    rl_emit_mark(RL_MARK_UNITS_ADDED, true);
}

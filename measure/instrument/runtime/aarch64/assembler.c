#include "measure/instrument/runtime/aarch64/assembler.h"

#include <stddef.h>

enum { IMMEDIATE_BITS = 12, MAX_IMMEDIATE = (1 << IMMEDIATE_BITS) - 1 };

static const uint32_t add_immediate = 0x91000000, subtract_immediate = 0xd1000000,
                      shifted_immediate = 1 << 22;

int rl_base_register = RL_X28;

uint32_t rl_encode_access(uint32_t operation, int value, int base, uint32_t offset)
{
    return operation | offset >> (operation >> 30) << 10 | base << RL_FIELD_N | value;
}

uint32_t rl_encode_pair(uint32_t operation, int first, int second, int base, uint32_t offset)
{
    return operation | offset / 8 << 15 | second << RL_FIELD_A | base << RL_FIELD_N | first;
}

uint32_t rl_encode_move(uint32_t operation, int destination, uint64_t value, int part)
{
    return operation | part << 21 | (uint16_t)(value >> 16 * part) << 5 | destination;
}

static int distance_bits(uint32_t branch)
{
    if (rl_word_is(branch, 0x7c000000, RL_JUMP))
        return 26;
    return rl_word_is(branch, 0x7e000000, 0x36000000) ? 14 : 19;
}

uint32_t rl_encode_aimed(uint32_t branch, int64_t distance)
{
    int bits = distance_bits(branch);

    return rl_word_with(branch, bits == 26 ? 0 : 5, bits, distance / RL_WORD_BYTES);
}

bool rl_branch_reaches(uint32_t branch, int64_t distance)
{
    int64_t reach = 2LL << distance_bits(branch);

    return distance >= -reach && distance < reach;
}

void rl_assemble(uint32_t word)
{
    rl_emit(&word, sizeof word);
}

void rl_assemble_registers(uint32_t operation, int destination, int first, int second)
{
    rl_assemble(operation | second << RL_FIELD_M | first << RL_FIELD_N | destination);
}

void rl_assemble_move(int destination, int source)
{
    rl_assemble_registers(RL_OR, destination, RL_ZERO_REGISTER, source);
}

void rl_assemble_constant(int destination, uint64_t value)
{
    rl_assemble(rl_encode_move(RL_MOVE_ZERO, destination, value, 0));
    for (int part = 1; part < 4; part++) {
        if ((uint16_t)(value >> 16 * part))
            rl_assemble(rl_encode_move(RL_MOVE_KEEP, destination, value, part));
    }
}

void rl_assemble_add(int destination, int source, int32_t amount)
{
    rl_assemble((amount < 0 ? subtract_immediate | -amount << 10 : add_immediate | amount << 10) |
                source << RL_FIELD_N | destination);
}

void rl_assemble_scratch(uint32_t operation, int value, uint32_t offset)
{
    rl_assemble(rl_encode_access(operation, value, rl_base_register, offset));
}

uint32_t rl_assemble_counter_address(int destination, uint32_t counter)
{
    uint32_t offset = offsetof(RlSheet, counters) + counter * sizeof(uint64_t);

    for (int source = rl_base_register; offset > MAX_IMMEDIATE; source = destination) {
        uint32_t high = RL_MIN(offset >> IMMEDIATE_BITS, MAX_IMMEDIATE);

        rl_assemble(add_immediate | shifted_immediate | high << 10 | source << RL_FIELD_N |
                    destination);
        offset -= high << IMMEDIATE_BITS;
    }
    return offset;
}

uint32_t rl_assemble_site(uint32_t branch)
{
    rl_assemble(branch);
    return rl_emit_here() - RL_WORD_BYTES;
}

void rl_assemble_jump_to(uint32_t code)
{
    rl_assemble(rl_encode_aimed(RL_JUMP, (int64_t)code - rl_emit_here()));
}

void rl_assemble_jump_unless(uint32_t branch, uint32_t code)
{
    rl_assemble(rl_encode_aimed(branch, 2 * RL_WORD_BYTES));
    rl_assemble_jump_to(code);
}

static void assemble_two_parts(int destination, uint32_t value)
{
    rl_assemble(rl_encode_move(RL_MOVE_ZERO, destination, value, 0));
    rl_assemble(rl_encode_move(RL_MOVE_KEEP, destination, value, 1));
}

void rl_back_end_exit(RlExit reason, uint32_t index)
{
    uint32_t held = rl_emitter.state.spilled;

    rl_back_end_spill(RL_USUAL_PAIR);
    assemble_two_parts(RL_X15, index << RL_EXIT_BITS | reason);
    rl_assemble_jump_to(RL_TO_RUNTIME);
    /* If the runtime comes back here, it brings the program's own values. */
    rl_emitter.state.spilled = held;
}

void rl_assemble_runtime_call(RlExit reason, uint32_t index, uint32_t onward)
{
    const int words_that_follow = 6;

    rl_back_end_spill(RL_USUAL_PAIR);
    assemble_two_parts(RL_X14,
                       onward ? onward : rl_emit_here() + words_that_follow * RL_WORD_BYTES);
    rl_assemble_scratch(RL_STORE, RL_X14, RL_SCRATCH_CALLER);
    rl_back_end_exit(reason, index);
}

static uint32_t spill_place(int number)
{
    return RL_SCRATCH_SPILLS + 8 * number;
}

/* Moves registers to or from the scratch, which changes whether each counts as spilled. */
static void move_spills(uint32_t registers, uint32_t single, uint32_t pair)
{
    if ((registers & RL_USUAL_PAIR) == RL_USUAL_PAIR) {
        rl_assemble(rl_encode_pair(pair, RL_X14, RL_X15, rl_base_register, spill_place(RL_X14)));
        rl_emitter.state.spilled ^= RL_USUAL_PAIR;
        registers &= ~RL_USUAL_PAIR;
    }
    for (; registers; registers &= registers - 1) {
        int number = __builtin_ctz(registers);

        rl_assemble_scratch(single, number, spill_place(number));
        rl_emitter.state.spilled ^= 1U << number;
    }
}

void rl_back_end_spill(uint32_t wanted)
{
    move_spills(wanted & ~rl_emitter.state.spilled, RL_STORE, RL_STORE_PAIR);
}

void rl_back_end_restore(uint32_t wanted)
{
    move_spills(wanted & rl_emitter.state.spilled, RL_LOAD, RL_LOAD_PAIR);
}

int rl_borrow(uint32_t *avoided)
{
    int number = 31 - __builtin_clz(~*avoided & UINT16_MAX);

    rl_back_end_spill(1U << number);
    *avoided |= 1U << number;
    return number;
}

int rl_program_value(int number, int spare)
{
    if (number != RL_X28 && !((uint32_t)rl_emitter.state.spilled >> number & 1))
        return number;
    rl_assemble_scratch(RL_LOAD, spare, number == RL_X28 ? RL_SCRATCH_X28 : spill_place(number));
    return spare;
}

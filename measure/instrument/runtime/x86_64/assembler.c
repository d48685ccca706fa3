#include "measure/instrument/runtime/x86_64/assembler.h"

#include <string.h>

#include "measure/instrument/runtime/back_end.h"

enum { GS_PREFIX = 0x65, IDLE_PREFIX = 0x2e, REX = 0x40, FETCH_BYTES = 16 };
enum { NEEDS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };

static uint8_t *put_32(uint8_t *at, uint32_t value)
{
    memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

static uint8_t *put_place(uint8_t *at, int operand, RlPlace place)
{
    bool has_base = place.base != RL_NO_REGISTER, has_index = place.index != RL_NO_REGISTER;
    int mode = 0;

    operand = (operand & 7) << 3;
    if (place.is_register) {
        *at++ = 0xc0 | operand | (place.base & 7);
        return at;
    }
    if (has_base && (place.displacement || (place.base & 7) == NO_BASE))
        mode = place.displacement == (int8_t)place.displacement ? 1 : 2;
    if (!has_base || has_index || (place.base & 7) == NEEDS_SIB) {
        *at++ = mode << 6 | operand | NEEDS_SIB;
        *at++ =
            (has_index ? __builtin_ctz(place.scale) << 6 | (place.index & 7) << 3 : NO_INDEX << 3) |
            (has_base ? place.base & 7 : NO_BASE);
    } else {
        *at++ = mode << 6 | operand | (place.base & 7);
    }
    if (mode == 1)
        *at++ = (uint8_t)place.displacement;
    return mode == 2 || !has_base ? put_32(at, place.displacement) : at;
}

size_t rl_encode(uint8_t *bytes, RlOpcode opcode, int bits, int operand, RlPlace place)
{
    uint8_t *at = bytes;
    int rex = (bits == 64) << 3 | (operand >= 8) << 2 | (place.index >= 8) << 1 | (place.base >= 8);

    if (place.in_sheet)
        *at++ = GS_PREFIX;
    if (opcode >> 16)
        *at++ = opcode >> 16;
    if (rex)
        *at++ = REX | rex;
    if (opcode >> 8)
        *at++ = (uint8_t)(opcode >> 8);
    *at++ = (uint8_t)opcode;
    return put_place(at, operand, place) - bytes;
}

void rl_assemble(RlOpcode opcode, int bits, int operand, RlPlace place)
{
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES];

    rl_emit(bytes, rl_encode(bytes, opcode, bits, operand, place));
}

void rl_assemble_immediate(RlOpcode opcode, int bits, int operand, RlPlace place, uint32_t value)
{
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES];
    size_t length = rl_encode(bytes, opcode, bits, operand, place);

    put_32(bytes + length, value);
    rl_emit(bytes, length + (opcode == RL_COMPARE_BYTE_IMMEDIATE ? 1 : sizeof value));
}

void rl_assemble_constant(int destination, uint64_t value)
{
    uint8_t bytes[10] = {REX | 8 | (destination >= 8), 0xb8 | (destination & 7)};

    memcpy(bytes + 2, &value, sizeof value);
    if (rl_fits_32(value))
        rl_assemble_immediate(RL_STORE_IMMEDIATE, 64, 0, rl_in_register(destination), value);
    else
        rl_emit(bytes, sizeof bytes);
}

void rl_assemble_padding(size_t bytes)
{
    static const uint8_t nops[][11] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40, 0},
        {0x0f, 0x1f, 0x44, 0, 0},
        {0x66, 0x0f, 0x1f, 0x44, 0, 0},
        {0x0f, 0x1f, 0x80, 0, 0, 0, 0},
        {0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0},
        {0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0},
        {0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0},
        {0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0},
    };

    while (bytes) {
        size_t length = RL_MIN(bytes, RL_COUNT_OF(nops));

        rl_emit(nops[length - 1], length);
        bytes -= length;
    }
}

/* A site is the last five bytes of a jump. They are patched while other threads run, so prefixes
 * that do nothing keep them within one fetch. */
uint32_t rl_assemble_jump(int condition)
{
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES], *at = bytes;
    bool conditional = condition != RL_ALWAYS;

    if (!conditional && rl_emit_here() % FETCH_BYTES > FETCH_BYTES - 5)
        rl_assemble_padding(FETCH_BYTES - rl_emit_here() % FETCH_BYTES);
    while (conditional && (rl_emit_here() + (at - bytes) + 2) % FETCH_BYTES > FETCH_BYTES - 4)
        *at++ = IDLE_PREFIX;
    if (conditional)
        *at++ = 0x0f;
    *at++ = conditional ? 0x80 | condition : 0xe9;
    rl_emit(bytes, put_32(at, 0) - bytes);
    return rl_emit_here() - 5;
}

void rl_back_end_patch(uint32_t site, uint32_t code)
{
    typedef volatile uint32_t __attribute__((may_alias, aligned(1))) Half;
    typedef volatile uint64_t __attribute__((may_alias, aligned(1))) Word;
    const uint64_t five_bytes = 0xffffffffff, five_byte_nop = 0x441f0f;
    uint32_t distance = code - (site + 5);

    if ((rl_code.code[site] & 0xf0) == 0x80) {
        *(Half *)(rl_code.code + site + 1) = distance;
        return;
    }
    /* A jump to the next instruction becomes a NOP. One store changes all five bytes. */
    uint64_t jump = distance ? 0xe9 | (uint64_t)distance << 8 : five_byte_nop;
    unsigned before = site % FETCH_BYTES > 8 ? site % FETCH_BYTES - 8 : 0;
    Word *word = (Word *)(rl_code.code + site - before);
    *word = (*word & ~(five_bytes << 8 * before)) | jump << 8 * before;
}

void rl_back_end_publish(uint32_t start, uint32_t end)
{
    (void)start, (void)end; /* x86 keeps its instruction caches coherent by itself */
}

static RlPlace spill_place(int number)
{
    return rl_in_sheet(RL_SCRATCH_SPILLS + 8 * number);
}

void rl_spill(int number)
{
    if (rl_emitter.state.spilled >> number & 1)
        return;
    rl_assemble(RL_STORE, 64, number, spill_place(number));
    rl_emitter.state.spilled |= 1U << number;
}

int rl_borrow(uint32_t avoided)
{
    /* RAX is for saving the flags. */
    uint32_t unavailable = avoided | rl_emitter.state.spilled | 1U << RL_RAX | 1U << RL_RSP;
    int number = unavailable >> RL_R11 & 1 ? __builtin_ctz(~unavailable) : RL_R11;

    rl_spill(number);
    return number;
}

void rl_restore(int number)
{
    rl_assemble(RL_LOAD, 64, number, spill_place(number));
    rl_emitter.state.spilled &= ~(1U << number);
}

void rl_back_end_restore(uint32_t wanted)
{
    while (rl_emitter.state.spilled & wanted)
        rl_restore(__builtin_ctz(rl_emitter.state.spilled & wanted));
}

void rl_back_end_spill(uint32_t wanted)
{
    while (wanted & ~rl_emitter.state.spilled)
        rl_spill(__builtin_ctz(wanted & ~rl_emitter.state.spilled));
}

RlLoan rl_take_loan(uint32_t avoided)
{
    uint32_t idle = rl_emitter.state.spilled & ~avoided;

    return idle ? (RlLoan){__builtin_ctz(idle), false} : (RlLoan){rl_borrow(avoided), true};
}

void rl_end_loan(RlLoan loan)
{
    if (loan.spilled_for_it)
        rl_restore(loan.number);
}

void rl_save_flags(uint8_t live)
{
    static const uint8_t lahf[] = {0x9f}, seto_al[] = {0x0f, 0x90, 0xc0};

    if (!live)
        return;
    rl_spill(RL_RAX);
    rl_emit(lahf, sizeof lahf);
    rl_emit(seto_al, sizeof seto_al);
    rl_assemble(RL_STORE, 32, RL_RAX, rl_in_sheet(RL_SCRATCH_FLAGS));
    rl_emit_mark(RL_MARK_FLAGS_SAVED, true);
    rl_restore(RL_RAX);
}

void rl_restore_flags(uint8_t live)
{
    /* The sum overflows only if AL is 1. */
    static const uint8_t add_127_to_al[] = {0x04, 0x7f}, sahf[] = {0x9e};

    if (!live)
        return;
    /* No instruction of the program has run since the save, so the scratch still has its RAX. */
    rl_emitter.state.spilled |= 1U << RL_RAX;
    rl_assemble(RL_LOAD, 32, RL_RAX, rl_in_sheet(RL_SCRATCH_FLAGS));
    rl_emit(add_127_to_al, sizeof add_127_to_al);
    rl_emit(sahf, sizeof sahf);
    rl_emit_mark(RL_MARK_FLAGS_SAVED, false);
    rl_restore(RL_RAX);
}

void rl_back_end_exit(RlExit reason, uint32_t index)
{
    rl_assemble_immediate(RL_STORE_IMMEDIATE, 32, 0, rl_in_sheet(RL_SCRATCH_EXIT),
                          index << RL_EXIT_BITS | reason);
    rl_assemble(RL_UNARY, 32, RL_DO_JUMP, rl_in_sheet(RL_SCRATCH_ENTER));
}

void rl_assemble_runtime_call(RlExit reason, uint32_t index, uint32_t code)
{
    rl_assemble_immediate(RL_STORE_IMMEDIATE, 32, 0, rl_in_sheet(RL_SCRATCH_CALLER), code);
    uint8_t *operand = rl_code.code + rl_emit_here() - sizeof code;
    rl_back_end_exit(reason, index);
    if (!code)
        put_32(operand, rl_emit_here());
}

uint32_t rl_back_end_branch_ahead(const RlOperation *branch)
{
    return rl_back_end_branch(branch);
}

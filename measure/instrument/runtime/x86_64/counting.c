/* The code that counts, and the copying of the instructions between. */
#include <string.h>

#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/x86_64/assembler.h"

bool rl_back_end_counts_cheaply(uint8_t live)
{
    return !(live & ~RL_CARRY_FLAG); /* INC leaves the carry alone */
}

void rl_back_end_count(uint32_t counter, uint8_t live)
{
    if (rl_back_end_counts_cheaply(live)) {
        rl_assemble(RL_UNARY, 64, RL_DO_INCREMENT, rl_in_counter(counter));
        rl_emit_mark(RL_MARK_COUNTED, true);
        return;
    }
    RlLoan loan = rl_take_loan(0);
    int count = loan.number;
    rl_assemble(RL_LOAD, 64, count, rl_in_counter(counter));
    rl_assemble(RL_LEA, 64, count, rl_in_memory(count, 1));
    rl_assemble(RL_STORE, 64, count, rl_in_counter(counter));
    rl_emit_mark(RL_MARK_COUNTED, true);
    rl_end_loan(loan);
}

void rl_back_end_open_loop(int loop_register)
{
    rl_assemble(RL_STORE, 64, loop_register, rl_in_sheet(RL_SCRATCH_LOOP_START));
}

/* counter += high - low, which settles what the mark stands for. */
static void add_difference(uint32_t counter, RlPlace high, RlPlace low, int bits, uint8_t mark,
                           uint8_t live)
{
    rl_save_flags(live);
    int difference = rl_borrow(1U << (high.is_register ? high.base : low.base));
    rl_assemble(RL_LOAD, bits, difference, high);
    rl_assemble(RL_SUBTRACT, bits, difference, low);
    rl_assemble(RL_ADD_TO_MEMORY, 64, difference, rl_in_counter(counter));
    rl_emit_mark(mark, false);
    rl_restore(difference);
    rl_restore_flags(live);
}

void rl_back_end_close_loop(const RlBlock *block, uint8_t live)
{
    RlPlace now = rl_in_register(block->loop_register), start = rl_in_sheet(RL_SCRATCH_LOOP_START);

    add_difference(block->loop_counter, block->loop_descends ? start : now,
                   block->loop_descends ? now : start, block->loop_bits, RL_MARK_LOOP_OPEN, live);
}

static unsigned lines_spanned(uint64_t address, uint32_t bytes, unsigned line_bytes)
{
    return (address % line_bytes + bytes - 1) / line_bytes;
}

void rl_back_end_align_loop(uint64_t address, uint32_t bytes)
{
    uint32_t padding = 0;

    while (lines_spanned(rl_emit_here() + padding, bytes, 64) !=
               lines_spanned(address, bytes, 64) ||
           lines_spanned(rl_emit_here() + padding, bytes, 32) != lines_spanned(address, bytes, 32))
        padding++;
    rl_assemble_padding(padding);
}

/* Gives an operand that was relative to the instruction pointer its old address. */
static void copy_relative(const RlOperation *operation)
{
    const RlEncoding *encoding = &operation->encoding;
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES + 1];
    size_t length = operation->does.length;
    uint8_t *modrm = bytes + encoding->modrm_at;
    int64_t distance =
        encoding->relative_target - (uint64_t)(rl_code.code + rl_emit_here() + length);

    memcpy(bytes, encoding->bytes, length);
    if (rl_fits_32(distance)) {
        memcpy(modrm + 1, &distance, 4);
        rl_emit_copy(bytes, length);
        return;
    }
    int base = RL_NO_REGISTER;
    if (encoding->is_lea) {
        rl_assemble_constant(__builtin_ctz(operation->registers_written),
                             encoding->relative_target);
    } else if (rl_fits_32(encoding->relative_target) && !(encoding->extensions & 2) &&
               length < RL_MAX_INSTRUCTION_BYTES) {
        /* An absolute address takes a SIB byte with neither base nor index. */
        memmove(modrm + 2, modrm + 1, length - encoding->modrm_at - 1);
        modrm[0] = (modrm[0] & 0x38) | 4;
        modrm[1] = 0x25;
        memcpy(modrm + 2, &encoding->relative_target, 4);
        rl_emit(bytes, length + 1);
    } else {
        /* The prefix's B bit stays, so it decides which eight registers can be the base. */
        uint32_t unusable = (encoding->extensions & 1 ? 0x00ff : 0xff00) | 0x1010;

        rl_back_end_restore(UINT32_MAX);
        base = rl_borrow(operation->registers_used | unusable);
        rl_assemble_constant(base, encoding->relative_target);
        modrm[0] = 0x80 | (modrm[0] & 0x38) | (base & 7);
        memset(modrm + 1, 0, 4);
        rl_emit(bytes, length);
    }
    rl_emitter.state.offset += length;
    rl_emit_mark(RL_MARK_UNITS_ADDED, false);
    if (base != RL_NO_REGISTER)
        rl_restore(base);
}

/* Puts one bit for each active lane in a register below R8. */
static void fetch_mask(const RlOperation *operation, int destination)
{
    const RlInstruction *does = &operation->does;
    uint8_t modrm = 0xc0 | destination << 3 | (does->mask_register & 7);
    bool high = does->mask_register >= 8, wide = does->lanes * does->lane_bytes == 32;

    if (does->units == RL_UNITS_MASK) {
        /* KMOVW, KMOVD or KMOVQ */
        uint8_t form = does->lanes <= 16 ? 0x78 : does->lanes <= 32 ? 0x7b : 0xfb;

        rl_emit((uint8_t[]){0xc4, 0xe1, form, 0x93, modrm}, 5);
    } else if (operation->encoding.is_vex) {
        /* VPMOVMSKB, VMOVMSKPS or VMOVMSKPD */
        rl_emit((uint8_t[]){0xc4, high ? 0xc1 : 0xe1, 0x78 | wide << 2 | (does->lane_bytes != 4),
                            does->lane_bytes == 1 ? 0xd7 : 0x50, modrm},
                5);
    } else {
        /* PMOVMSKB; without its first prefix it reads an MMX register. */
        const uint8_t bytes[] = {0x66, 0x40 | high, 0x0f, 0xd7, modrm};

        rl_emit(bytes + (does->lanes == 8), sizeof bytes - (does->lanes == 8));
    }
    if (does->lanes < 32)
        rl_assemble_immediate(RL_WITH_IMMEDIATE, 32, RL_DO_AND, rl_in_register(destination),
                              (1U << does->lanes) - 1);
}

/* A gather that stops half way has cleared the lanes that it has done, and goes on with the rest.
 * So the scratch is told where the mask is, not what it held. */
static void count_lanes(const RlOperation *operation, uint32_t counter)
{
    const RlInstruction *does = &operation->does;

    rl_assemble_immediate(RL_STORE_IMMEDIATE, 32, 0, rl_in_sheet(RL_SCRATCH_LAST_UNITS),
                          does->units | does->mask_register << 8 | does->lanes << 16 |
                              does->lane_bytes << 24);
    rl_save_flags(operation->flags_live);
    int lanes = rl_borrow(0xff00);
    fetch_mask(operation, lanes);
    rl_assemble(RL_COUNT_BITS, 64, lanes, rl_in_register(lanes));
    rl_assemble(RL_ADD_TO_MEMORY, 64, lanes, rl_in_counter(counter));
    rl_emit_mark(RL_MARK_UNITS_ADDED, true);
    rl_restore(lanes);
    rl_restore_flags(operation->flags_live);
}

uint64_t rl_cpu_units_left(uint64_t last_units)
{
    return __builtin_popcountll(rl_cpu_active_lanes(&(RlProbe){.units = last_units,
                                                               .mask_register = last_units >> 8,
                                                               .lanes = last_units >> 16,
                                                               .lane_bytes = last_units >> 24}));
}

void rl_back_end_operation(const RlOperation *operation, uint32_t units_counter, uint8_t live_after)
{
    RlPlace repeat_start = rl_in_sheet(RL_SCRATCH_REPEAT_START);
    bool repeats = operation->does.units == RL_UNITS_REPEATS;

    /* A trap or a system call through a gate sees every register. */
    rl_back_end_restore(operation->does.flow == RL_FLOW_TRAP ? UINT32_MAX
                                                             : operation->registers_used);
    if (units_counter)
        rl_emitter.state.extra = units_counter - rl_emitter.first_extra;
    if (repeats) {
        rl_assemble(RL_STORE, 64, RL_RCX, repeat_start);
        rl_emit_mark(RL_MARK_REPEATING, true);
    } else if (units_counter) {
        count_lanes(operation, units_counter);
    }

    if (operation->encoding.relative)
        copy_relative(operation);
    else
        rl_emit_copy(operation->encoding.bytes, operation->does.length);

    rl_emit_mark(RL_MARK_UNITS_ADDED, false);
    if (repeats)
        add_difference(units_counter, repeat_start, rl_in_register(RL_RCX), 64, RL_MARK_REPEATING,
                       live_after);
    rl_emitter.state.extra = 0;
}

void rl_back_end_check(const RlOperation *operations, int count, uint32_t block, uint8_t live)
{
    uint8_t original[count * RL_MAX_INSTRUCTION_BYTES];
    uint32_t length = 0, sites[count * 4 + 6], site_count = 0;

    for (int at = 0; at < count; length += operations[at++].does.length)
        memcpy(original + length, operations[at].encoding.bytes, operations[at].does.length);

    rl_save_flags(live);
    int base = rl_borrow(0);
    rl_assemble_constant(base, operations[0].address);
    /* Each load is aligned, since the JVM turns on the alignment check to identify the CPU. */
    for (uint32_t offset = 0, width; offset < length; offset += width) {
        uint32_t expected = 0;

        width = (operations[0].address + offset) % 4 == 0 && offset + 4 <= length ? 4 : 1;
        memcpy(&expected, original + offset, width);
        rl_assemble_immediate(width == 1 ? RL_COMPARE_BYTE_IMMEDIATE : RL_WITH_IMMEDIATE, 32,
                              RL_DO_COMPARE, rl_in_memory(base, offset), expected);
        sites[site_count++] = rl_assemble_jump(RL_IF_NOT_ZERO);
    }
    uint32_t checked = rl_emit_here();
    RlEmitter before = rl_emit_aside();
    while (site_count)
        rl_back_end_patch(sites[--site_count], rl_emit_here());
    rl_assemble_runtime_call(RL_EXIT_STALE, block, checked);
    rl_emitter = before;
    rl_restore(base);
    rl_restore_flags(live);
}

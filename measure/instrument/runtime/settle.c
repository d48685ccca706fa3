/* Reads the map from translated addresses back to the program's state. Signals, changes of sheet
 * and the end of a process all take a thread out of translated code this way. */
#include "measure/instrument/runtime/code_cache.h"
#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/scratch.h"
#include "measure/instrument/runtime/thread.h"

static uint64_t true_value(const RlThread *thread, const RlPoint *point, int number)
{
    return point->spilled >> number & 1 ? RL_SCRATCH(thread->sheet, RL_SCRATCH_SPILLS + 8 * number)
                                        : thread->registers.general[number];
}

static void bank_loop(RlThread *thread, const RlPoint *point)
{
    const RlBlock *block = &rl_code.blocks[point->block];
    uint64_t *start = &RL_SCRATCH(thread->sheet, RL_SCRATCH_LOOP_START);
    uint64_t now = true_value(thread, point, block->loop_register);
    uint64_t distance = block->loop_descends ? *start - now : now - *start;

    thread->sheet->counters[block->loop_counter] +=
        block->loop_bits == 64 ? distance : (uint32_t)distance;
    *start = now;
}

void rl_thread_bank_loop(RlThread *thread)
{
    RlPoint point = rl_code_point(thread->position);

    /* On an edge, the code may be half way through doing the same. */
    if (point.kind == RL_POINT_INSIDE && (point.marks & RL_MARK_LOOP_OPEN))
        bank_loop(thread, &point);
}

static void stop_in(RlSheet *sheet, uint32_t block, uint16_t offset, bool counted)
{
    if (sheet->stop_count < RL_SHEET_STOPS)
        sheet->stops[sheet->stop_count++] = (RlStop){block, offset, counted};
}

static void settle_units(RlThread *thread, const RlPoint *point)
{
    RlSheet *sheet = thread->sheet;
    uint64_t *counter = &sheet->counters[rl_code.first_extras[point->block] + point->extra];

    if (point->marks & RL_MARK_UNITS_ADDED)
        *counter -= rl_cpu_units_left(RL_SCRATCH(sheet, RL_SCRATCH_LAST_UNITS));
    else
        *counter += RL_SCRATCH(sheet, RL_SCRATCH_REPEAT_START) -
                    true_value(thread, point, RL_REPEAT_REGISTER);
}

static void finish_passage(RlSheet *sheet, const RlPoint *point, RlPassage passage)
{
    if (passage.counter && !(point->marks & RL_MARK_COUNTED))
        sheet->counters[passage.counter]++;
    if (passage.to_block != RL_NO_BLOCK)
        stop_in(sheet, passage.to_block, 0, false);
}

static uint64_t leave_code(RlThread *thread, const RlPoint *point)
{
    if (point->kind == RL_POINT_TRANSFER)
        return thread->registers.general[RL_TARGET_REGISTER];

    const RlBlock *block = &rl_code.blocks[point->block];
    switch (point->kind) {
    case RL_POINT_FALL:
        finish_passage(thread->sheet, point, block->fall);
        return rl_block_end(block);
    case RL_POINT_TAKEN:
        finish_passage(thread->sheet, point, block->taken);
        return rl_block_end(block) + block->branch_distance;
    case RL_POINT_ENTER:
        finish_passage(thread->sheet, point, (RlPassage){block->enter_counter, point->block});
        return block->address;
    default:
        stop_in(thread->sheet, point->block, point->offset, point->marks & RL_MARK_COUNTED);
        return block->address + point->offset;
    }
}

void rl_thread_settle(RlThread *thread)
{
    RlRegisters *registers = &thread->registers;

    if (!thread->position)
        return;
    RlPoint point = rl_code_point(thread->position);
    thread->position = 0;

    if (point.marks & RL_MARK_LOOP_OPEN)
        bank_loop(thread, &point);
    if (point.marks & (RL_MARK_UNITS_ADDED | RL_MARK_REPEATING))
        settle_units(thread, &point);
    registers->pc = leave_code(thread, &point);

    for (int number = 0; point.spilled >> number; number++)
        registers->general[number] = true_value(thread, &point, number);
    if (point.marks & RL_MARK_FLAGS_SAVED)
        rl_cpu_restore_flags(registers, RL_SCRATCH(thread->sheet, RL_SCRATCH_FLAGS));
    if (point.marks & RL_MARK_STACK_MOVED)
        registers->general[RL_STACK_REGISTER] += point.extra;
    rl_tracer_drain(thread);
}

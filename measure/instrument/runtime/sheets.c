#include "measure/instrument/runtime/sheets.h"

#include <string.h>

#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/process.h"

enum { SPARE_ITEMS = 16 };

/* The cycle counter, less all our own time in this thread. */
static uint64_t program_cycles(const RlThread *thread)
{
    return thread->sampler.entered_cycles - thread->sampler.overhead_cycles;
}

static RlSheet *new_sheet(RlThread *thread, uint32_t context)
{
    int slot = rl_slot_claim();

    if (slot < 0)
        rl_process_go_native(thread, RL_NOTICE_EXHAUSTED);
    RlSheet *sheet = rl_slot_memory(slot);
    sheet->image = rl_slot_of(rl_image);
    sheet->thread = thread->number;
    sheet->context = context;
    sheet->schedule = thread->sheets.schedule;
    sheet->first_cycle = thread->sampler.entered_cycles;
    rl_cpu_prepare_scratch(sheet->scratch, thread);
    rl_session->slot_states[slot] = RL_SLOT_OPEN_SHEET;
    if (++thread->sheets.count > RL_ASSURED_SHEETS)
        rl_session->regions.extra_sheets++;
    return sheet;
}

static RlSheet **place_of_context(RlThread *thread)
{
    RlSheets *sheets = &thread->sheets;
    uint32_t context = rl_regions_context(thread), place = context % RL_SHEET_PLACES;

    while (sheets->places[place] && sheets->places[place]->context != context)
        place = (place + 1) % RL_SHEET_PLACES;
    return &sheets->places[place];
}

static bool has_room(const RlSheets *sheets)
{
    return sheets->count < RL_ASSURED_SHEETS ||
           (sheets->count < RL_MAX_OPEN_SHEETS &&
            rl_session->regions.extra_sheets < rl_session->slot_count / 3);
}

static void take_up(RlThread *thread, RlSheet **place)
{
    if (!*place)
        *place = new_sheet(thread, rl_regions_context(thread));
    thread->sheet = *place;
    thread->sheets.entered_cycles = program_cycles(thread);
    rl_cpu_use_scratch(thread->sheet->scratch);
    rl_tracer_use_sheet(thread);
}

void rl_sheets_open(RlThread *thread)
{
    memset(&thread->sheets, 0, sizeof thread->sheets);
    thread->sheets.schedule = rl_session->schedule;
    take_up(thread, place_of_context(thread));
}

void rl_sheets_flush(RlThread *thread)
{
    rl_sheets_book_time(&thread->sheets, &thread->sampler, thread->sheet);
}

void rl_sheets_switch(RlThread *thread)
{
    RlSheet **place = place_of_context(thread);

    if (!*place && !has_room(&thread->sheets)) {
        rl_thread_seal(thread);
        rl_sheets_open(thread);
        return;
    }
    rl_tracer_drain(thread);
    rl_sheets_flush(thread);
    take_up(thread, place);
    if (rl_sheets_are_due(thread))
        thread->attention = true;
}

/* A lazily bound call first goes to the dynamic linker. By now its slot has the real target. */
static void reread_slots(RlSheet *sheet)
{
    for (RlTarget *seen = sheet->targets; seen < sheet->targets + sheet->target_count; seen++) {
        const RlBlock *block = &rl_code.blocks[seen->block];

        if (block->flow == RL_FLOW_JUMP_INDIRECT && block->branch_distance &&
            rl_code.entries[block->entry].block == seen->block)
            rl_cpu_copy(&seen->target, (const void *)(rl_block_end(block) + block->branch_distance),
                        sizeof seen->target);
    }
}

void rl_sheets_seal(RlThread *thread)
{
    for (RlSheet **place = thread->sheets.places; place < thread->sheets.places + RL_SHEET_PLACES;
         place++) {
        if (!*place)
            continue;
        reread_slots(*place);
        rl_session->slot_states[rl_slot_of(*place)] = RL_SLOT_SEALED_SHEET;
        *place = NULL;
    }
    if (thread->sheets.count > RL_ASSURED_SHEETS)
        rl_session->regions.extra_sheets -= thread->sheets.count - RL_ASSURED_SHEETS;
    thread->sheet = NULL;
}

bool rl_sheets_are_due(const RlThread *thread)
{
    const RlSheet *sheet = thread->sheet;
    RlSchedule schedule = rl_session->schedule;

    return sheet->schedule.epoch != schedule.epoch ||
           sheet->sample_count > RL_SHEET_SAMPLES - SPARE_ITEMS ||
           sheet->stop_count > RL_SHEET_STOPS - SPARE_ITEMS || sheet->row_count > RL_SHEET_ROWS / 2;
}

/* sheets.h: a thread's open sheets, one for each region context that it has been in this epoch.
 * The thread must be settled when its current sheet changes. */
#pragma once

#include "measure/instrument/runtime/sampler.h"
#include "measure/instrument/runtime/shortcuts.h"

typedef struct RlThread RlThread;

/* Beyond the assured ones, a thread's sheets come out of a share of the slots that all threads
 * have. */
enum { RL_ASSURED_SHEETS = 32, RL_MAX_OPEN_SHEETS = 768, RL_SHEET_PLACES = 1024 };

typedef struct {
    RlSchedule schedule;
    RlSheet *places[RL_SHEET_PLACES]; /* by context, with open addressing */
    uint32_t count;
    uint64_t entered_cycles; /* on the program's clock, when it took up the current one */
    RlShortcut shortcuts[1 << RL_SHORTCUT_BITS];
} RlSheets;

/* Gives `sheet` the time since it was taken up, less ours. */
static inline void rl_sheets_book_time(RlSheets *sheets, const RlSampler *sampler, RlSheet *sheet)
{
    uint64_t now = sampler->entered_cycles - sampler->overhead_cycles;

    /* Our estimate of a crossing can exceed all the time that passed. */
    sheet->region_cycles += (int64_t)(now - sheets->entered_cycles);
    sheet->last_cycle = sampler->entered_cycles;
    sheets->entered_cycles = now;
}

/* For a thread that has none: takes one, under the session's present schedule. */
void rl_sheets_open(RlThread *thread);
/* Changes to the sheet for the thread's context. */
void rl_sheets_switch(RlThread *thread);
/* Writes the time in the current context to its sheet. */
void rl_sheets_flush(RlThread *thread);
/* Hands them all to the collector. */
void rl_sheets_seal(RlThread *thread);

/* Whether the schedule has changed, or the current sheet is nearly full. */
bool rl_sheets_are_due(const RlThread *thread);

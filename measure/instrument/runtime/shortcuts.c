#include "measure/instrument/runtime/shortcuts.h"

#include <string.h>

#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/scratch.h"
#include "measure/instrument/runtime/thread.h"

enum { REHEARSALS = 8, MARKERS_BETWEEN_REHEARSALS = 2048, LEAST_PAGE_BYTES = 4096 };

static RlShortcut *place_of(RlThread *thread, const RlSheet *from, bool begins, const char *text)
{
    uint64_t key = ((uintptr_t)text + ((uintptr_t)from >> 8)) * 0x9e3779b97f4a7c15ULL;

    return &thread->sheets.shortcuts[key >> (64 - RL_SHORTCUT_BITS) ^ begins];
}

/* A word at a time. Reads past the end of a shorter `text`, but not past its page. */
static bool has_name(const RlShortcut *shortcut, const char *text)
{
    uint64_t a, b;

    if ((uintptr_t)text % LEAST_PAGE_BYTES + shortcut->length + sizeof a > LEAST_PAGE_BYTES)
        return strcmp(text, shortcut->text) == 0;
    for (uint32_t at = 0;; at += sizeof a) {
        __builtin_memcpy(&a, text + at, sizeof a);
        __builtin_memcpy(&b, shortcut->text + at, sizeof b);
        if (at + sizeof a > shortcut->length)
            return (a ^ b) << 8 * (at + sizeof a - shortcut->length - 1) == 0;
        if (a != b)
            return false;
    }
}

/* Whether the marker has nothing to do but to change sheets. */
static bool is_plain(RlThread *thread, const RlShortcut *shortcut)
{
    const RlRegionState *regions = &thread->regions;

    return (shortcut->begins || regions->open[regions->open_count - 1].depth == 1) &&
           (!regions->has_followers ||
            (rl_session->regions.names[shortcut->name].flags & RL_REGION_PER_THREAD)) &&
           (!rl_thread_is_tracing(thread) || RL_SCRATCH(thread->sheet, RL_SCRATCH_TRACE_CURSOR) ==
                                                 (uint64_t)rl_thread_trace_buffer(thread));
}

static void time_rehearsal(RlShortcutCost *cost, uint64_t now)
{
    uint64_t gap = now - cost->last_cycle;

    /* The least, since an interrupt or a cold cache only ever adds. */
    if (cost->rehearsals <= 1 || gap < cost->least_cycles)
        cost->least_cycles = gap;
    cost->last_cycle = now;
    if (++cost->rehearsals == REHEARSALS)
        *cost = (RlShortcutCost){.cycles = cost->least_cycles,
                                 .until_rehearsal = MARKERS_BETWEEN_REHEARSALS};
}

RlShortcutOutcome rl_shortcut_try(RlThread *thread, bool begins, const char *text)
{
    RlSheet *from = thread->sheet;
    const RlShortcut *shortcut = place_of(thread, from, begins, text);
    RlRegionState *regions = &thread->regions;
    RlShortcutCost *cost = &regions->shortcut_cost;

    if (shortcut->from != from || shortcut->begins != begins || !text ||
        !has_name(shortcut, text) || !is_plain(thread, shortcut))
        return RL_NO_SHORTCUT;
    bool rehearses = cost->until_rehearsal == 0;

    if (!rehearses) {
        cost->until_rehearsal--;
        thread->sheet = shortcut->to;
        thread->sheet->region_entries += begins;
        if (begins)
            regions->open[regions->open_count++] =
                (RlOpenRegion){shortcut->name, thread->sheet->context, true, 1};
        else
            regions->open_count--;
    }
    if (rl_thread_is_tracing(thread))
        rl_tracer_use_sheet(thread);
    /* First, since on x86-64 it lets most of the work before it finish. */
    rl_cpu_use_scratch(thread->sheet->scratch);
    uint64_t now = rl_cycles();

    if (rehearses)
        time_rehearsal(cost, now);
    thread->sampler.overhead_cycles += cost->cycles;
    thread->sampler.entered_cycles = now;
    rl_sheets_book_time(&thread->sheets, &thread->sampler, from);
    return rehearses ? RL_SHORTCUT_REHEARSED : RL_SHORTCUT_TAKEN;
}

void rl_shortcut_mark(RlThread *thread, bool begins, const char *text)
{
    const RlRegionTable *table = &rl_session->regions;
    RlSheet *from = thread->sheet;
    uint32_t from_context = from->context, open_count = thread->regions.open_count;

    rl_regions_mark(thread, begins, text);

    uint32_t to_context = thread->sheet->context, inner = begins ? to_context : from_context;
    uint32_t name = rl_context_name(table, inner);

    /* With one sheet open, `from` has just been sealed. */
    if (thread->regions.open_count != open_count + (begins ? 1 : -1) || table->overflowed ||
        thread->sheets.count == 1 ||
        rl_context_parent(table, inner) != (begins ? from_context : to_context) ||
        rl_regions_are_told(name))
        return;
    const char *known = rl_region_text(table, name);

    *place_of(thread, from, begins, text) =
        (RlShortcut){from, thread->sheet, known, name, strlen(known), begins};
}

#include "measure/instrument/runtime/dispatch.h"

#include <errno.h>
#include <linux/sched.h>

#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/process.h"
#include "measure/instrument/runtime/scratch.h"
#include "measure/instrument/runtime/system_calls.h"
#include "measure/instrument/runtime/translate.h"

enum {
    COLD_OBSERVATIONS = 2,
    TRACED_OBSERVATIONS = 16,
    EXECUTIONS_WORTH_TRACING = 1000,
    /* What a crossing into the runtime and back takes outside our two readings of the clock. */
    CROSSING_CYCLES = 50,
};

static const uint64_t silence_ns = 2000000000;

/* Every call on the way here is a jump, so that the return predictor stays the program's. */
static inline __attribute__((always_inline)) void jump_to(RlThread *thread, uint64_t code)
{
    RL_SCRATCH(thread->sheet, RL_SCRATCH_RESUME) = code;
    rl_cpu_resume(thread);
}

static inline __attribute__((always_inline)) void resume_at(RlThread *thread, uint64_t code)
{
    RlSampler *sampler = &thread->sampler;
    uint64_t now = rl_cycles();

    sampler->overhead_cycles += now - sampler->entered_cycles + CROSSING_CYCLES;
    sampler->entered_cycles = now;
    jump_to(thread, code);
}

static void ask_for_trace(RlThread *thread, const RlBlock *block)
{
    /* Other code can wait until the collector sees that it is busy. */
    if (!block->computes || (block->tier == RL_TIER_COLD &&
                             thread->sheet->counters[block->counter] < EXECUTIONS_WORTH_TRACING))
        return;
    rl_lock(&rl_code.lock);
    uint32_t traced = rl_code_entry(block->address, true, false);
    bool known = traced && rl_code.entries[traced].block != RL_NO_BLOCK;
    rl_unlock(&rl_code.lock);
    if (known)
        return;
    uint32_t ticks = ++rl_session->wants_trace;
    if (ticks == RL_TICKS_BEFORE_TRACING)
        rl_session_ring();
    if (ticks < 2 * RL_TICKS_BEFORE_TRACING)
        rl_sampler_hurry(thread);
}

/* Returns whether the thread should start a fresh sheet. */
static bool learn_from_tick(RlThread *thread)
{
    RlPoint point = rl_code_point(thread->position);
    const RlBlock *block = &rl_code.blocks[point.block];

    rl_thread_bank_loop(thread);
    if (block->tier == RL_TIER_TRACED) {
        if (!(point.marks & RL_MARK_APPENDING))
            rl_tracer_tick(thread);
        return false;
    }
    ask_for_trace(thread, block);
    if (block->tier == RL_TIER_COLD)
        return rl_promote(thread, point.block);
    if (rl_code.entries[block->entry].hot_block != point.block)
        rl_thread_settle(thread);
    return point.kind == RL_POINT_TAKEN && point.code >= rl_code.streams[RL_STREAM_SIDE].start &&
           block->taken.counter && !block->loop_counter && rl_reconsider(point.block);
}

static bool collector_is_gone(const RlThread *thread)
{
    return rl_session->closed || ((int64_t)(thread->sampler.read.wall_ns -
                                            rl_session->heartbeat_ns) > (int64_t)silence_ns &&
                                  RL_SYSTEM(SYS_kill, rl_session->collector_pid, 0) == -ESRCH);
}

static void attend(RlThread *thread)
{
    bool wants_new_sheet = false;

    thread->attention = false;
    rl_process_obey(thread);
    if (rl_sampler_tick(thread)) {
        if (collector_is_gone(thread))
            rl_process_go_native(thread, RL_NOTICE_NONE);
        wants_new_sheet = thread->position && learn_from_tick(thread);
    }
    if (rl_regions_lag_leader(thread))
        rl_regions_follow_leader(thread);
    if (thread->signals.pending)
        rl_signals_deliver(thread);
    if (wants_new_sheet || rl_sheets_are_due(thread)) {
        rl_thread_seal(thread);
        rl_sheets_open(thread);
    }
}

void rl_dispatch_continue(RlThread *thread)
{
    uint64_t code = 0;

    while (!code) {
        if (thread->attention)
            attend(thread);
        code = thread->position ? thread->position : rl_translate(thread, false);
    }
    resume_at(thread, code);
}

void rl_dispatch_interrupted(RlThread *thread)
{
    thread->sampler.entered_cycles = rl_cycles();
    rl_dispatch_continue(thread);
}

static void observe_target(RlThread *thread, uint32_t observer)
{
    RlSheet *sheet = thread->sheet;
    RlObserver *watching = &rl_code.observers[observer];
    bool traced = rl_thread_is_tracing(thread);

    /* Counting code needs only a first idea of its targets; each window adds a fresh sample. */
    if ((traced || watching->looks++ < COLD_OBSERVATIONS || thread->clone_flags) &&
        sheet->target_count < RL_SHEET_TARGETS)
        sheet->targets[sheet->target_count++] =
            (RlTarget){watching->block, thread->clone_flags & CLONE_THREAD,
                       RL_SCRATCH(sheet, RL_SCRATCH_TARGET)};
    thread->clone_flags = 0;
    sheet->counters[observer] = traced ? ++sheet->counters[observer + 1] >= TRACED_OBSERVATIONS
                                       : watching->looks >= COLD_OBSERVATIONS;
}

static void replace_stale_block(RlThread *thread, uint32_t block)
{
    uint32_t entry = rl_code.blocks[block].entry;

    rl_thread_settle(thread);
    thread->attention = true; /* the sheet's list of stops may be filling up */
    rl_lock(&rl_code.lock);
    if (rl_code.entries[entry].block == block)
        rl_code_discard_entry(entry);
    rl_unlock(&rl_code.lock);
}

/* The code after a system call or marker, if nothing has come between; else 0. */
static inline uint64_t code_after(const RlThread *thread, const RlBlock *block)
{
    const RlEntry *next = &rl_code.entries[block->next_entry];

    if (thread->attention || thread->registers.pc != next->address ||
        next->traced != rl_thread_is_tracing(thread) || !rl_code_is_translated(next))
        return 0;
    return (uint64_t)rl_code.code + next->code;
}

static const char *marker_text(const RlThread *thread, const RlBlock *block)
{
    return (const char *)thread->registers.general[block->marker_register];
}

static void serve_marker(RlThread *thread, const RlBlock *block)
{
    thread->registers.pc = rl_block_end(block);
    rl_shortcut_mark(thread, block->marker == RL_MARKER_BEGIN, marker_text(thread, block));
}

/* Returns the code to go on at, or 0 if the marker is still to be served. */
static uint64_t take_shortcut(RlThread *thread, const RlBlock *block)
{
    thread->registers.pc = rl_block_end(block);
    uint64_t code = code_after(thread, block);

    if (!code)
        return 0;
    switch (rl_shortcut_try(thread, block->marker == RL_MARKER_BEGIN, marker_text(thread, block))) {
    case RL_SHORTCUT_TAKEN:
        return code;
    case RL_SHORTCUT_REHEARSED:
        return thread->position = (uint64_t)rl_code.code + block->exit_code;
    default:
        return 0;
    }
}

static void serve_call(RlThread *thread, uint32_t block)
{
    RlCall call = rl_cpu_read_call(&thread->registers);
    int request = call.number == SYS_prctl ? (int)call.arguments[0] : 0;

    /* The markers of languages that cannot write our instruction. */
    if (request == RL_BEGIN_REQUEST || request == RL_END_REQUEST) {
        thread->registers.pc = rl_block_end(&rl_code.blocks[block]);
        rl_cpu_finish_call(&thread->registers, 0);
        rl_regions_mark(thread, request == RL_BEGIN_REQUEST, (const char *)call.arguments[1]);
        return;
    }
    rl_system_calls_serve(thread, block);
    if (rl_regions_lag_leader(thread))
        thread->attention = true;
}

/* Returns the code to go on at, or 0 if that has to be looked up. */
static uint64_t serve(RlThread *thread, RlExit reason, uint32_t index)
{
    switch (reason) {
    case RL_EXIT_LOOKUP:
        thread->registers.pc = RL_SCRATCH(thread->sheet, RL_SCRATCH_TARGET);
        return rl_translate(thread, true);
    case RL_EXIT_UNTRANSLATED:
        thread->registers.pc = rl_code.entries[index].address;
        return 0;
    case RL_EXIT_SYSTEM_CALL:
        serve_call(thread, index);
        return code_after(thread, &rl_code.blocks[index]);
    case RL_EXIT_MARKER:
        serve_marker(thread, &rl_code.blocks[index]);
        return code_after(thread, &rl_code.blocks[index]);
    case RL_EXIT_HOOK:
        thread->registers.pc = rl_code.blocks[index].address;
        rl_hooks_visit(thread, thread->registers.pc);
        thread->position = (uint64_t)rl_code.code + rl_code.blocks[index].after_hook;
        break;
    case RL_EXIT_OBSERVE:
        observe_target(thread, index);
        break;
    case RL_EXIT_STALE:
        replace_stale_block(thread, index);
        break;
    case RL_EXIT_DRAIN:
        rl_tracer_drain(thread);
        break;
    case RL_EXIT_PROBE:
        rl_tracer_probe(thread, rl_probe(index));
        break;
    }
    return thread->position;
}

void rl_dispatch(RlThread *thread)
{
    typedef uint32_t __attribute__((may_alias)) Half;
    /* A load that is wider than the store before it would have to wait for the cache. */
    uint32_t exit = *(const volatile Half *)&RL_SCRATCH(thread->sheet, RL_SCRATCH_EXIT);
    RlExit reason = exit % (1 << RL_EXIT_BITS);

    thread->position = 0;
    uint64_t code =
        reason == RL_EXIT_MARKER ? take_shortcut(thread, &rl_code.blocks[exit >> RL_EXIT_BITS]) : 0;
    if (code) {
        jump_to(thread, code);
        return;
    }
    /* The processor would otherwise finish a region's last work in our time. */
    thread->sampler.entered_cycles =
        reason == RL_EXIT_MARKER || reason == RL_EXIT_HOOK ? rl_cycles_in_order() : rl_cycles();
    if (reason >= RL_EXIT_FIRST_CALL)
        thread->position =
            (uint64_t)rl_code.code + (uint32_t)RL_SCRATCH(thread->sheet, RL_SCRATCH_CALLER);

    code = serve(thread, reason, exit >> RL_EXIT_BITS);
    if (code)
        resume_at(thread, code);
    else
        rl_dispatch_continue(thread);
}

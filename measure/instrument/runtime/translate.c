#include "measure/instrument/runtime/translate.h"

#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/plan.h"
#include "measure/instrument/runtime/probe.h"
#include "measure/instrument/runtime/process.h"

enum { MOST_BLOCKS_AT_ONCE = 8 };

typedef struct {
    uint32_t entry;
    const RlMapping *mapping;
} Request;

/* Returns the block, or NULL if it cannot be translated. */
static const RlPlannedBlock *translate_block(const Request *request)
{
    bool traced = rl_code.entries[request->entry].traced;
    RlPlan *plan = rl_plan_begin(traced ? RL_TIER_TRACED : RL_TIER_COLD, request->mapping);
    RlPlannedBlock *block = rl_plan_add_block(plan, request->entry, UINT64_MAX);

    if (!block)
        return NULL;
    block->counter = rl_plan_new_counter();
    /* The collector can deduce how a forward branch went, but not how often a loop was left. */
    if (block->fall.exists && block->taken.exists && block->taken.address < block->fall.address) {
        block->fall.counter = rl_plan_new_counter();
        block->fall.flags_live = rl_plan_flags_live_at(plan, block->fall.address);
    }
    rl_plan_find_live_flags(plan);
    rl_plan_lay_out(plan);
    return block;
}

/* Calls nearly always return, so what follows them is done now, and lies right behind them. */
static void translate_through_calls(void *data)
{
    Request request = *(const Request *)data;
    bool traced = rl_code.entries[request.entry].traced;

    for (int count = 0; count < MOST_BLOCKS_AT_ONCE && (!count || rl_translations_have_room());
         count++) {
        const RlPlannedBlock *block = translate_block(&request);
        RlFlow flow = block ? rl_planned_last(block)->does.flow : RL_FLOW_TRAP;

        if ((flow != RL_FLOW_CALL && flow != RL_FLOW_CALL_INDIRECT) || request.mapping->changeable)
            return;
        request.entry = rl_code_entry(block->fall.address, traced, true);
        if (rl_code_is_translated(&rl_code.entries[request.entry]))
            return;
    }
}

bool rl_translations_have_room(void)
{
    return rl_code_has_room() && rl_probes_have_room() && rl_image_has_room();
}

/* Returns why the program must go on natively, if it must. */
static RlNoticeKind translate_entry(RlThread *thread, uint32_t entry)
{
    uint64_t address = rl_code.entries[entry].address;
    bool mapped;
    Request request = {entry, rl_hooks_mapping_at(address, &mapped)};

    if (!request.mapping) {
        rl_signals_raise_fetch_fault(thread, address, mapped);
        return RL_NOTICE_NONE;
    }
    RlMapping mapping = *request.mapping;
    request.mapping = &mapping;
    rl_cpu_call_library(translate_through_calls, &request);

    /* An instruction can run on into the next mapping, as where mprotect has split a library. */
    if (!rl_code_is_translated(&rl_code.entries[entry]) &&
        mapping.end - address < RL_MAX_INSTRUCTION_BYTES) {
        const RlMapping *next = rl_hooks_mapping_at(mapping.end, &mapped);

        if (!next) {
            rl_signals_raise_fetch_fault(thread, mapping.end, mapped);
            return RL_NOTICE_NONE;
        }
        mapping.readable_end = next->end;
        mapping.changeable |= next->changeable;
        rl_cpu_call_library(translate_through_calls, &request);
    }
    return rl_code_is_translated(&rl_code.entries[entry]) ? RL_NOTICE_NONE : RL_NOTICE_UNSUPPORTED;
}

uint64_t rl_translate(RlThread *thread, bool indirect)
{
    RlNoticeKind trouble = RL_NOTICE_EXHAUSTED;
    uint64_t code = 0;

    rl_lock(&rl_code.lock);
    if (rl_translations_have_room()) {
        uint32_t index = rl_code_entry(thread->registers.pc, rl_thread_is_tracing(thread), true);
        const RlEntry *entry = &rl_code.entries[index];

        trouble = rl_code_is_translated(entry) ? RL_NOTICE_NONE : translate_entry(thread, index);
        if (rl_code_is_translated(entry))
            code = (uint64_t)rl_code.code + entry->code;
        if (code && indirect && entry->landing)
            rl_code_set_landing(index, entry->landing);
        else if (code && indirect)
            rl_lay_out_landing(index);
    }
    rl_unlock(&rl_code.lock);
    if (trouble)
        rl_process_go_native(thread, trouble);
    return code;
}

void rl_translations_discard(uint64_t start, uint64_t bytes)
{
    uint64_t end = RL_ROUND_UP(start + bytes, RL_PAGE_BYTES);

    rl_lock(&rl_code.lock);
    if (rl_mappings_forget(start, end)) {
        rl_code_discard(start, end);
        rl_hooks_forget(start, end);
    }
    rl_unlock(&rl_code.lock);
}

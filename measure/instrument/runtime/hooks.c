#include "measure/instrument/runtime/hooks.h"

#include <linux/futex.h>
#include <time.h>

#include "measure/instrument/runtime/foreign_markers.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/thread.h"

enum { HOOK_PLACES = 1 << 16, MAX_CALLS = 1 << 18 };
enum { ANSWER_WAITS = 600, ANSWER_WAIT_NS = 100000000 };

/* With open addressing. Threads read it without the lock, so one that is gone stays, with no kind.
 */
static RlHook *hooks;
static uint32_t hook_count;

static RlHook *place_of(uint64_t address)
{
    for (uint64_t place = address * 0x9e3779b97f4a7c15ULL >> 32;; place++) {
        RlHook *hook = &hooks[place % HOOK_PLACES];

        if (!hook->address || hook->address == address)
            return hook;
    }
}

bool rl_hooks_have(uint64_t address)
{
    return hook_count && place_of(address)->kind != RL_HOOK_NONE;
}

static bool add_hook(RlHook hook)
{
    if (hook_count >= HOOK_PLACES / 2 ||
        (!hooks && !(hooks = rl_reserve(HOOK_PLACES * sizeof *hooks)))) {
        rl_session->regions.overflowed = true;
        return false;
    }
    RlHook *place = place_of(hook.address);
    hook_count += !place->address;
    *place = hook;
    return true;
}

void rl_hooks_forget(uint64_t start, uint64_t end)
{
    for (RlHook *hook = hooks; hook_count && hook < hooks + HOOK_PLACES; hook++) {
        if (hook->address >= start && hook->address < end)
            hook->kind = RL_HOOK_NONE;
    }
}

static void ask_collector(void)
{
    uint32_t question = ++rl_image->hooks_asked;

    rl_session_ring();
    for (int wait = 0;
         rl_image->hooks_answered != question && wait < ANSWER_WAITS && !rl_session->closed; wait++)
        RL_SYSTEM(SYS_futex, &rl_image->hooks_answered, FUTEX_WAIT, question - 1,
                  &(struct timespec){.tv_nsec = ANSWER_WAIT_NS});
    for (uint32_t i = 0; rl_image->hooks_answered == question && i < rl_image->hook_count; i++)
        add_hook(rl_image->hooks[i]);
}

const RlMapping *rl_hooks_mapping_at(uint64_t address, bool *mapped)
{
    const RlMappingRecord *record = rl_image_next_record();
    const RlMapping *mapping = rl_mapping_at(address, mapped);

    if (mapping && record != rl_image_next_record() && record->path[0] == '/' &&
        (rl_session->hooks_everywhere || rl_file_may_define_markers(record->path)))
        ask_collector();
    return mapping;
}

static void hook_running_code(RlHook hook)
{
    if (place_of(hook.address)->kind >= hook.kind)
        return;
    rl_lock(&rl_code.lock);
    if (add_hook(hook))
        rl_code_discard(hook.address, hook.address + 1);
    rl_unlock(&rl_code.lock);
}

static void finish_call(RlThread *thread, const RlHookedCall *call, bool returned)
{
    uint64_t result = thread->registers.general[RL_RESULT_REGISTER];

    if (call->kind == RL_HOOK_FUNCTION)
        rl_regions_end(thread, call->name);
    else if (call->kind == RL_HOOK_BEGIN && returned)
        rl_regions_begin(thread, call->name, true);
    else if (call->kind == RL_HOOK_RESOLVER && returned && result)
        hook_running_code((RlHook){result, call->name, RL_HOOK_FUNCTION});
}

/* A jump to its own start, a second visit, or the rest of the function that is running. */
static bool continues_call(const RlHookState *state, const RlHookedCall *call)
{
    if (call->kind == RL_HOOK_PART && state->count &&
        state->calls[state->count - 1].name == call->name)
        return true;
    for (uint32_t i = state->count;
         i-- > 0 && state->calls[i].stack_pointer == call->stack_pointer;) {
        if (state->calls[i].function == call->function)
            return true;
    }
    return false;
}

static void start_call(RlThread *thread, const RlHook *hook)
{
    RlHookState *state = &thread->hooks;
    const RlRegisters *registers = &thread->registers;
    RlHookedCall call = {hook->address, registers->general[RL_STACK_REGISTER],
                         rl_return_address_at_entry(registers), hook->name, hook->kind};
    const char *text = (const char *)registers->general[RL_FIRST_ARGUMENT_REGISTER];

    hook_running_code((RlHook){call.return_address, .kind = call.kind == RL_HOOK_CATCHER
                                                                ? RL_HOOK_LANDING
                                                                : RL_HOOK_RETURN});
    if (call.kind == RL_HOOK_CATCHER || continues_call(state, &call))
        return;
    if (state->count == MAX_CALLS ||
        (!state->calls && !(state->calls = rl_reserve(MAX_CALLS * sizeof call)))) {
        rl_session->regions.overflowed = true;
        return;
    }
    if (call.kind == RL_HOOK_PART)
        call.kind = RL_HOOK_FUNCTION;
    if (call.kind == RL_HOOK_BEGIN || call.kind == RL_HOOK_END)
        call.name = text ? rl_region_name(&rl_session->regions, text) : 0;
    state->calls[state->count++] = call;

    /* A marker function's own work stays outside its region. */
    if (call.kind == RL_HOOK_FUNCTION)
        rl_regions_begin(thread, call.name, false);
    else if (call.kind == RL_HOOK_END)
        rl_regions_end(thread, call.name);
}

void rl_hooks_visit(RlThread *thread, uint64_t address)
{
    RlHookState *state = &thread->hooks;
    uint64_t stack_pointer = thread->registers.general[RL_STACK_REGISTER];
    const RlHook *hook = place_of(address);

    /* By the stack, so that calls which an exception or longjmp has left end too. */
    while (state->count) {
        const RlHookedCall *call = &state->calls[state->count - 1];
        bool returned = address == call->return_address;

        if (stack_pointer < call->stack_pointer ||
            (stack_pointer == call->stack_pointer && !returned && hook->kind != RL_HOOK_LANDING))
            break;
        state->count--;
        finish_call(thread, call, returned);
    }
    if (hook->kind > RL_HOOK_LANDING)
        start_call(thread, hook);
}

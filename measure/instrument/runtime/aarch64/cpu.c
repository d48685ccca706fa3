#include "measure/instrument/runtime/cpu.h"

#include <linux/sched.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>

#include "measure/instrument/runtime/aarch64/signal_frame.h"
#include "measure/instrument/runtime/aarch64/trampolines.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/scratch.h"
#include "measure/instrument/runtime/thread.h"

_Static_assert(offsetof(RlThread, registers) == 0, "switch.S");
_Static_assert(offsetof(RlRegisters, flags) == RL_REGISTERS_FLAGS, "switch.S");
_Static_assert(offsetof(RlRegisters, has_x28) == RL_REGISTERS_HAS_X28, "switch.S");
_Static_assert(offsetof(RlRegisters, trampoline) == RL_REGISTERS_TRAMPOLINE, "switch.S");
_Static_assert(offsetof(RlRegisters, scalable_bytes) == RL_REGISTERS_SCALABLE, "switch.S");
_Static_assert(offsetof(RlRegisters, status) == RL_REGISTERS_STATUS, "switch.S");
_Static_assert(offsetof(RlRegisters, vectors) == RL_REGISTERS_VECTORS, "switch.S");
_Static_assert(offsetof(RlRegisters, predicates) == RL_REGISTERS_PREDICATES, "switch.S");
_Static_assert(offsetof(RlThread, stack_top) == RL_THREAD_STACK_TOP, "switch.S");
_Static_assert(offsetof(RlThread, attention) == RL_THREAD_ATTENTION, "switch.S");

enum { BRANCH_TYPE = 0xc00, SET_SHADOW_STACK = 75, ENABLE_SHADOW_STACK = 1 };

/* In switch.S. */
extern const char rl_cpu_enter[], rl_cpu_missed[], rl_cpu_diverted[], rl_cpu_leave_end[],
    rl_cpu_call_made[], rl_cpu_call_abandoned[], rl_cpu_copied[];
void rl_cpu_leave(RlThread *thread);

_Atomic uint32_t rl_scalable_state_in_use;
static uint64_t own_thread_pointer;

static uint64_t swap_thread_pointer(uint64_t next)
{
    uint64_t previous;

    __asm__ volatile("mrs %0, tpidr_el0; msr tpidr_el0, %1"
                     : "=&r"(previous)
                     : "r"(next)
                     : "memory");
    return previous;
}

void rl_cpu_start(const Elf64_auxv_t *kernel_vector)
{
    (void)kernel_vector;
}

void rl_cpu_start_program(RlRegisters *registers, uint64_t entry, uint64_t stack_pointer)
{
    *registers = (RlRegisters){.general[RL_STACK_REGISTER] = stack_pointer, .pc = entry};
    own_thread_pointer = swap_thread_pointer(0);
}

/* The only scratch that was never prepared is the one inside the thread. */
void rl_cpu_use_scratch(uint64_t *scratch)
{
    RlThread *thread = (RlThread *)scratch[RL_SCRATCH_THREAD / 8];

    if (!thread)
        thread = (RlThread *)((char *)scratch - offsetof(RlThread, native_scratch));
    thread->registers.scratch = scratch;
}

void rl_cpu_prepare_scratch(uint64_t *scratch, RlThread *thread)
{
    scratch[RL_SCRATCH_THREAD / 8] = (uint64_t)thread;
    scratch[RL_SCRATCH_ENTER / 8] = (uint64_t)rl_cpu_enter;
    scratch[RL_SCRATCH_MISS / 8] = (uint64_t)rl_cpu_missed;
    for (int traced = 0; traced < 2; traced++)
        scratch[RL_SCRATCH_QUICK / 8 + traced] = (uint64_t)rl_code.quick[traced];
}

void rl_cpu_call_library(void (*work)(void *), void *data)
{
    uint64_t program_thread_pointer = swap_thread_pointer(own_thread_pointer);

    work(data);
    swap_thread_pointer(program_thread_pointer);
}

void rl_cpu_resume(RlThread *thread)
{
    RlRegisters *registers = &thread->registers;
    uint64_t *scratch = registers->scratch;

    if (scratch == thread->native_scratch)
        rl_resume_natively(registers);
    if (!thread->position) {
        registers->has_x28 = false;
        scratch[RL_SCRATCH_RESERVED / 8] = 0;
    }
    scratch[RL_SCRATCH_X28 / 8] = registers->general[RL_X28];
    if (!thread->attention)
        registers->trampoline =
            rl_trampoline_to(scratch[RL_SCRATCH_RESUME / 8],
                             registers->has_x28 ? registers->general[RL_X28] : (uint64_t)scratch,
                             rl_slot_of(scratch));
    rl_cpu_leave(thread);
}

RlCall rl_cpu_read_call(const RlRegisters *registers)
{
    RlCall call = {(int)registers->general[8]};

    memcpy(call.arguments, registers->general, sizeof call.arguments);
#ifdef RL_EMULATED
    /* qemu-user turns vfork into fork, so the child must be set up as for that. */
    if (call.number == SYS_clone && (call.arguments[0] & CLONE_VFORK))
        call.arguments[0] &= ~(CLONE_VFORK | CLONE_VM);
#endif
    return call;
}

void rl_cpu_finish_call(RlRegisters *registers, long result)
{
    registers->general[RL_RESULT_REGISTER] = result;
}

/* Translations are for one vector length, and their calls would not match a shadow stack. */
bool rl_cpu_call_conflicts(const RlCall *call)
{
    const long *arguments = call->arguments;

    if (call->number != SYS_prctl)
        return false;
    if (arguments[0] == PR_SVE_SET_VL) {
        long now = RL_SYSTEM(SYS_prctl, PR_SVE_GET_VL);

        return !rl_failed(now) && ((arguments[1] ^ now) & PR_SVE_VL_LEN_MASK);
    }
    return arguments[0] == SET_SHADOW_STACK && (arguments[1] & ENABLE_SHADOW_STACK);
}

uint64_t rl_cpu_interrupted_at(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

/* Nothing in the frame tells a return from a fault from one from an interrupt. */
bool rl_cpu_was_faulting(const ucontext_t *context)
{
    (void)context;
    return false;
}

static void return_into(ucontext_t *context, uint64_t code, RlThread *thread)
{
    mcontext_t *saved = &context->uc_mcontext;

    saved->pc = code;
    saved->regs[0] = (uint64_t)thread;
    saved->sp = thread->stack_top;
    saved->pstate &= ~(uint64_t)BRANCH_TYPE;
}

void rl_cpu_divert(ucontext_t *context, RlThread *thread)
{
    RlRegisters *registers = &thread->registers;

    rl_registers_from_context(registers, &context->uc_mcontext);
    registers->has_x28 = registers->general[RL_X28] != (uint64_t)registers->scratch;
    if (!registers->has_x28)
        registers->general[RL_X28] = registers->scratch[RL_SCRATCH_X28 / 8];
    return_into(context, (uint64_t)rl_cpu_diverted, thread);
}

void rl_cpu_recheck(ucontext_t *context, RlThread *thread, bool abandon_call)
{
    uint64_t at = rl_cpu_interrupted_at(context);

    if ((at >= (uint64_t)rl_cpu_leave && at < (uint64_t)rl_cpu_leave_end) ||
        rl_trampolines_contain(at))
        return_into(context, (uint64_t)rl_cpu_leave, thread);
    else if (abandon_call && at >= (uint64_t)rl_cpu_call_system && at < (uint64_t)rl_cpu_call_made)
        context->uc_mcontext.pc = (uint64_t)rl_cpu_call_abandoned;
}

bool rl_cpu_fail_copy(ucontext_t *context)
{
    uint64_t at = rl_cpu_interrupted_at(context);

    if (at < (uint64_t)rl_cpu_copy || at >= (uint64_t)rl_cpu_copied)
        return false;
    context->uc_mcontext.pc = (uint64_t)rl_cpu_copied;
    context->uc_mcontext.regs[0] = false;
    return true;
}

/* Translated code never saves the flags here, and no instruction repeats. */
void rl_cpu_restore_flags(RlRegisters *registers, uint64_t saved)
{
    (void)registers, (void)saved;
}

bool rl_cpu_repeats_downwards(const RlRegisters *registers)
{
    (void)registers;
    return false;
}

void rl_cpu_read_indices(const RlProbe *gather, int64_t indices[RL_MAX_GATHER_LANES])
{
    const RlRegisters *registers = &rl_thread_current()->registers;
    const RlMemoryUse *use = &gather->use;
    const uint8_t *vector = registers->vectors + use->index * registers->scalable_bytes;

    for (int lane = 0; lane < gather->lanes; lane++) {
        uint64_t index = 0;

        memcpy(&index, vector + lane * gather->lane_bytes, use->index_bytes);
        indices[lane] =
            use->index_bytes == 4 && !use->index_is_unsigned ? (int32_t)index : (int64_t)index;
    }
}

/* An interrupted instruction starts again with all of its lanes. */
uint64_t rl_cpu_units_left(uint64_t last_units)
{
    return last_units;
}

uint64_t rl_cpu_active_lanes(const RlProbe *probe)
{
    const RlRegisters *registers = &rl_thread_current()->registers;
    size_t bytes = registers->scalable_bytes / 8;
    uint64_t predicate = 0, lanes = 0;

    /* A predicate has a bit for each byte, of which a lane's lowest counts. */
    memcpy(&predicate, registers->predicates + probe->mask_register * bytes, bytes);
    for (int lane = 0; lane < probe->lanes; lane++)
        lanes |= (predicate >> lane * probe->lane_bytes & 1) << lane;
    return lanes;
}

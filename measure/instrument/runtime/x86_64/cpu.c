#include "measure/instrument/runtime/cpu.h"

#include <asm/prctl.h>
#include <stddef.h>

#include "measure/instrument/runtime/dispatch.h"
#include "measure/instrument/runtime/scratch.h"
#include "measure/instrument/runtime/thread.h"
#include "measure/instrument/runtime/x86_64/vector_state.h"

_Static_assert(offsetof(RlThread, registers) == 0, "switch.S");
_Static_assert(offsetof(RlRegisters, flags) == RL_REGISTERS_FLAGS, "switch.S");
_Static_assert(offsetof(RlThread, stack_top) == RL_THREAD_STACK_TOP, "switch.S");
_Static_assert(offsetof(RlThread, attention) == RL_THREAD_ATTENTION, "switch.S");

enum { HAS_BASE_INSTRUCTIONS = 2 }; /* in AT_HWCAP2 */

/* Labels in switch.S. */
extern const char rl_cpu_enter[], rl_cpu_missed[], rl_cpu_resume_end[], rl_cpu_call_made[],
    rl_cpu_call_abandoned[], rl_cpu_copying[], rl_cpu_copied[];
typedef void Store(int number, void *to);
Store rl_cpu_store_mm, rl_cpu_store_xmm, rl_cpu_store_ymm, rl_cpu_store_zmm, rl_cpu_store_mask_16,
    rl_cpu_store_mask_64;

static bool has_base_instructions;
static uint64_t own_thread_pointer;

static uint64_t swap_thread_pointer(uint64_t next)
{
    uint64_t previous = 0;

    if (has_base_instructions) {
        __asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(previous) : "r"(next) : "memory");
    } else {
        RL_SYSTEM(SYS_arch_prctl, ARCH_GET_FS, &previous);
        RL_SYSTEM(SYS_arch_prctl, ARCH_SET_FS, next);
    }
    return previous;
}

void rl_cpu_start(const Elf64_auxv_t *kernel_vector)
{
    for (; kernel_vector->a_type != AT_NULL; kernel_vector++) {
        if (kernel_vector->a_type == AT_HWCAP2)
            has_base_instructions = kernel_vector->a_un.a_val & HAS_BASE_INSTRUCTIONS;
    }
}

void rl_cpu_start_program(RlRegisters *registers, uint64_t entry, uint64_t stack_pointer)
{
    *registers =
        (RlRegisters){.general[RL_RSP] = stack_pointer, .flags = RL_FIXED_FLAGS, .pc = entry};
    own_thread_pointer = swap_thread_pointer(0);
    rl_vector_state_reset();
}

void rl_cpu_use_scratch(uint64_t *scratch)
{
    if (has_base_instructions)
        __asm__ volatile("wrgsbase %0" : : "r"(scratch) : "memory");
    else
        RL_SYSTEM(SYS_arch_prctl, ARCH_SET_GS, scratch);
}

void rl_cpu_prepare_scratch(uint64_t *scratch, RlThread *thread)
{
    scratch[RL_SCRATCH_THREAD / 8] = (uint64_t)thread;
    scratch[RL_SCRATCH_ENTER / 8] = (uint64_t)rl_cpu_enter;
    scratch[RL_SCRATCH_MISS / 8] = (uint64_t)rl_cpu_missed;
}

void rl_cpu_call_library(void (*work)(void *), void *data)
{
    static _Alignas(64) uint8_t state[RL_VECTOR_STATE_BYTES];

    rl_vector_state_save(state, RL_VECTOR_FEATURES);
    uint64_t program_thread_pointer = swap_thread_pointer(own_thread_pointer);
    work(data);
    swap_thread_pointer(program_thread_pointer);
    rl_vector_state_load(state, RL_VECTOR_FEATURES);
}

RlCall rl_cpu_read_call(const RlRegisters *registers)
{
    const long *general = (const long *)registers->general;

    return (RlCall){(int)general[RL_RAX],
                    {general[RL_RDI], general[RL_RSI], general[RL_RDX], general[RL_R10],
                     general[RL_R8], general[RL_R9]}};
}

void rl_cpu_finish_call(RlRegisters *registers, long result)
{
    registers->general[RL_RAX] = result;
    registers->general[RL_RCX] = registers->pc;
    registers->general[RL_R11] = registers->flags;
}

bool rl_cpu_call_conflicts(const RlCall *call)
{
    return call->number == SYS_arch_prctl &&
           (call->arguments[0] == ARCH_SET_GS || call->arguments[0] == ARCH_GET_GS);
}

uint64_t rl_cpu_interrupted_at(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RIP];
}

/* The processor sets this flag when it takes a fault, and not when it takes an interrupt. */
bool rl_cpu_was_faulting(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_EFL] & RL_RESUME_FLAG;
}

static void return_into(ucontext_t *context, uint64_t code, RlThread *thread)
{
    greg_t *saved = context->uc_mcontext.gregs;

    saved[REG_RIP] = code;
    saved[REG_RDI] = (greg_t)thread;
    saved[REG_RSP] = thread->stack_top - 8;
    saved[REG_EFL] = RL_FIXED_FLAGS;
}

void rl_cpu_divert(ucontext_t *context, RlThread *thread)
{
    rl_registers_from_context(&thread->registers, &context->uc_mcontext);
    return_into(context, (uint64_t)rl_dispatch_interrupted, thread);
}

void rl_cpu_recheck(ucontext_t *context, RlThread *thread, bool abandon_call)
{
    uint64_t at = rl_cpu_interrupted_at(context);

    if (at >= (uint64_t)rl_cpu_resume && at < (uint64_t)rl_cpu_resume_end)
        return_into(context, (uint64_t)rl_cpu_resume, thread);
    else if (abandon_call && at >= (uint64_t)rl_cpu_call_system && at < (uint64_t)rl_cpu_call_made)
        context->uc_mcontext.gregs[REG_RIP] = (greg_t)rl_cpu_call_abandoned;
}

bool rl_cpu_fail_copy(ucontext_t *context)
{
    if (rl_cpu_interrupted_at(context) != (uint64_t)rl_cpu_copying)
        return false;
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)rl_cpu_copied;
    context->uc_mcontext.gregs[REG_RAX] = false;
    return true;
}

void rl_cpu_restore_flags(RlRegisters *registers, uint64_t saved)
{
    const uint64_t in_ah = 0xd5, overflow = 0x800;

    registers->flags &= ~(in_ah | overflow);
    registers->flags |= (saved >> 8 & in_ah) | (saved & 1 ? overflow : 0);
}

bool rl_cpu_repeats_downwards(const RlRegisters *registers)
{
    return registers->flags & RL_DIRECTION_FLAG;
}

/* The narrowest store that will do, so that it exists wherever the instruction does. */
static void read_vector(int number, int bytes, void *to)
{
    if (bytes > 32 || number >= 16)
        rl_cpu_store_zmm(number, to);
    else if (bytes > 16)
        rl_cpu_store_ymm(number, to);
    else
        rl_cpu_store_xmm(number, to);
}

void rl_cpu_read_indices(const RlProbe *gather, int64_t indices[RL_MAX_GATHER_LANES])
{
    int32_t narrow[RL_MAX_GATHER_LANES];
    int bytes = gather->use.index_bytes;

    read_vector(gather->use.index, gather->lanes * bytes, bytes == 8 ? (void *)indices : narrow);
    for (int lane = 0; bytes == 4 && lane < gather->lanes; lane++)
        indices[lane] = narrow[lane];
}

uint64_t rl_cpu_active_lanes(const RlProbe *probe)
{
    uint64_t lanes = 0;
    uint8_t vector[64];

    if (probe->units == RL_UNITS_MASK) {
        (probe->lanes <= 16 ? rl_cpu_store_mask_16 : rl_cpu_store_mask_64)(probe->mask_register,
                                                                           &lanes);
        return probe->lanes < 64 ? lanes & ((1ULL << probe->lanes) - 1) : lanes;
    }
    if (probe->lanes * probe->lane_bytes == 8 && probe->lane_bytes == 1)
        rl_cpu_store_mm(probe->mask_register, vector);
    else
        read_vector(probe->mask_register, probe->lanes * probe->lane_bytes, vector);
    for (int lane = 0; lane < probe->lanes; lane++)
        lanes |= (uint64_t)(vector[(lane + 1) * probe->lane_bytes - 1] >> 7) << lane;
    return lanes;
}

/* The frames that the kernel would have built for the program's handlers. */
#include <stddef.h>
#include <string.h>

#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/x86_64/vector_state.h"

enum {
    RED_ZONE_BYTES = 128,
    MAX_STATE_BYTES = 16384,
    DESCRIPTION_OFFSET = 464, /* of the kernel's words about the rest of the XSAVE area */
    LEGACY_STATE_BYTES = 512,
    HEADER_BYTES = 64,
    USER_FLAGS = 0x240cd5, /* status, direction, alignment check and ID */
};

typedef struct {
    uint64_t restorer;
    uint64_t context_flags, link;
    stack_t alternate_stack;
    mcontext_t machine;
    uint64_t mask;
    siginfo_t info;
} Frame;

static const uint8_t context_places[RL_REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

void rl_registers_from_context(RlRegisters *registers, const mcontext_t *context)
{
    for (int number = 0; number < RL_REGISTER_COUNT; number++)
        registers->general[number] = context->gregs[context_places[number]];
    registers->flags = (context->gregs[REG_EFL] & USER_FLAGS) | RL_FIXED_FLAGS;
    registers->pc = context->gregs[REG_RIP];
}

void rl_vector_state_reset(void)
{
    /* An empty header means the initial state, except for MXCSR, which is always read. */
    static const _Alignas(64) uint32_t initial[RL_VECTOR_STATE_BYTES / 4] = {[6] = 0x1f80};

    rl_vector_state_load(initial, RL_VECTOR_FEATURES);
}

void rl_cpu_read_fault(const ucontext_t *context, RlFault *fault)
{
    const greg_t *saved = context->uc_mcontext.gregs;

    *fault = (RlFault){context->uc_flags, saved[REG_CSGSFS], saved[REG_ERR], saved[REG_TRAPNO],
                       saved[REG_CR2]};
    memcpy(fault->state_description, (const char *)context->uc_mcontext.fpregs + DESCRIPTION_OFFSET,
           sizeof fault->state_description);
}

/* Returns the address of the state, or 0. */
static uint64_t push_vector_state(uint64_t top, const RlFault *fault)
{
    _Alignas(64) uint8_t area[MAX_STATE_BYTES];
    struct _fpx_sw_bytes description;
    const uint32_t trailer = FP_XSTATE_MAGIC2;

    memcpy(&description, fault->state_description, sizeof description);
    if (description.extended_size > sizeof area)
        return 0;
    memset(area, 0, LEGACY_STATE_BYTES + HEADER_BYTES);
    rl_vector_state_save(area, description.xstate_bv);
    area[LEGACY_STATE_BYTES] |= 3; /* so that a handler's changes to x87 and SSE state count */
    memcpy(area + DESCRIPTION_OFFSET, &description, sizeof description);
    memcpy(area + description.xstate_size, &trailer, sizeof trailer);

    uint64_t address = (top - description.extended_size) & ~63ULL;
    return rl_cpu_copy((void *)address, area, description.extended_size) ? address : 0;
}

bool rl_cpu_push_signal_frame(RlRegisters *registers, const RlDelivery *delivery)
{
    const RlFault *fault = delivery->fault;
    uint64_t state = push_vector_state(
        delivery->stack_top ? delivery->stack_top : registers->general[RL_RSP] - RED_ZONE_BYTES,
        fault);
    Frame *place = (Frame *)(((state - sizeof(Frame)) & ~15ULL) - 8);
    Frame frame = {
        .restorer = delivery->restorer,
        .context_flags = fault->context_flags,
        .alternate_stack = delivery->alternate_stack,
        .machine = {.gregs = {[REG_RIP] = registers->pc,
                              [REG_EFL] = registers->flags,
                              [REG_CSGSFS] = fault->segments,
                              [REG_ERR] = fault->error_code,
                              [REG_TRAPNO] = fault->trap_number,
                              [REG_OLDMASK] = delivery->mask,
                              [REG_CR2] = fault->fault_address},
                    .fpregs = (fpregset_t)state},
        .mask = delivery->mask,
        .info = *delivery->info,
    };

    for (int number = 0; number < RL_REGISTER_COUNT; number++)
        frame.machine.gregs[context_places[number]] = registers->general[number];
    if (!state || !rl_cpu_copy(place, &frame, sizeof frame))
        return false;

    registers->general[RL_RSP] = (uint64_t)place;
    registers->general[RL_RDI] = delivery->info->si_signo;
    registers->general[RL_RSI] = (uint64_t)&place->info;
    registers->general[RL_RDX] = (uint64_t)&place->context_flags;
    registers->general[RL_RAX] = 0;
    registers->flags &= ~(uint64_t)RL_DIRECTION_FLAG;
    registers->pc = delivery->handler;
    rl_vector_state_reset();
    return true;
}

static bool pop_vector_state(const uint8_t *state)
{
    _Alignas(64) uint8_t area[MAX_STATE_BYTES];
    struct _fpx_sw_bytes description;

    if (!rl_cpu_copy(area, state, LEGACY_STATE_BYTES))
        return false;
    memcpy(&description, area + DESCRIPTION_OFFSET, sizeof description);
    if (description.magic1 != FP_XSTATE_MAGIC1 || description.xstate_size > sizeof area) {
        rl_vector_state_reset();
        __asm__ volatile("fxrstor64 (%0)" : : "r"(area) : "memory");
        return true;
    }
    if (!rl_cpu_copy(area, state, description.xstate_size))
        return false;
    rl_vector_state_load(area, description.xstate_bv);
    return true;
}

bool rl_cpu_pop_signal_frame(RlRegisters *registers, uint64_t *mask, stack_t *alternate_stack)
{
    Frame frame;

    if (!rl_cpu_copy(&frame, (const void *)(registers->general[RL_RSP] - 8), offsetof(Frame, info)))
        return false;
    rl_registers_from_context(registers, &frame.machine);
    *mask = frame.mask;
    *alternate_stack = frame.alternate_stack;
    if (frame.machine.fpregs)
        return pop_vector_state((const uint8_t *)frame.machine.fpregs);
    rl_vector_state_reset();
    return true;
}

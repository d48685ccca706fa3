/* The frames that the kernel would have built for the program's handlers. */
#include "measure/instrument/runtime/aarch64/signal_frame.h"

#include <stddef.h>
#include <string.h>

#include "measure/instrument/runtime/cpu.h"

static const uint64_t status_flags = 0xf0000000;

typedef struct {
    siginfo_t info;
    ucontext_t context;
    uint64_t frame_pointer, link; /* of the interrupted code, so that the chain is unbroken */
} Frame;

typedef struct _aarch64_ctx Record;

_Static_assert(sizeof(struct fpsimd_context) + sizeof(struct esr_context) +
                       SVE_SIG_CONTEXT_SIZE(RL_MAX_VECTOR_BYTES / 16) + 32 <=
                   sizeof((mcontext_t *)0)->__reserved,
               "the records need no extra space");

/* In switch.S. */
_Noreturn void rl_cpu_return_through(const Frame *frame);

void rl_registers_from_context(RlRegisters *registers, const mcontext_t *context)
{
    memcpy(registers->general, context->regs, sizeof context->regs);
    registers->general[RL_STACK_REGISTER] = context->sp;
    registers->flags = context->pstate & status_flags;
    registers->pc = context->pc;
}

/* NULL unless there is one of that kind, with at least `bytes`. */
static const void *find_record(const mcontext_t *context, uint32_t magic, size_t bytes)
{
    const size_t room = sizeof context->__reserved;

    for (size_t at = 0; at + bytes <= room;) {
        const Record *record = (const Record *)(context->__reserved + at);

        if (record->magic == magic && record->size >= bytes)
            return record;
        if (!record->size || record->size % 16)
            break;
        at += record->size;
    }
    return NULL;
}

static void *add_record(uint8_t **next, uint32_t magic, size_t bytes)
{
    Record *record = (Record *)*next;

    *record = (Record){magic, RL_ROUND_UP(bytes, 16)};
    *next += record->size;
    return record;
}

void rl_cpu_read_fault(const ucontext_t *context, RlFault *fault)
{
    const struct esr_context *cause = find_record(&context->uc_mcontext, ESR_MAGIC, sizeof *cause);

    *fault = (RlFault){context->uc_mcontext.fault_address, cause ? cause->esr : 0};
}

/* `context` starts zeroed. */
static void fill_context(mcontext_t *context, const RlRegisters *registers, const RlFault *fault)
{
    size_t bytes = rl_registers_vector_bytes(registers), quads = bytes / 16;
    uint8_t *next = context->__reserved;

    memcpy(context->regs, registers->general, sizeof context->regs);
    context->sp = registers->general[RL_STACK_REGISTER];
    context->pc = registers->pc;
    context->pstate = registers->flags;
    context->fault_address = fault->fault_address;

    struct fpsimd_context *fixed = add_record(&next, FPSIMD_MAGIC, sizeof *fixed);
    fixed->fpsr = registers->status;
    fixed->fpcr = registers->control;
    for (int number = 0; number < RL_VECTOR_COUNT; number++)
        memcpy(&fixed->vregs[number], registers->vectors + number * bytes, sizeof *fixed->vregs);
    if (fault->syndrome) {
        struct esr_context *cause = add_record(&next, ESR_MAGIC, sizeof *cause);

        cause->esr = fault->syndrome;
    }
    if (registers->scalable_bytes) {
        struct sve_context *scalable = add_record(&next, SVE_MAGIC, SVE_SIG_CONTEXT_SIZE(quads));

        scalable->vl = bytes;
        memcpy((char *)scalable + SVE_SIG_ZREGS_OFFSET, registers->vectors,
               RL_VECTOR_COUNT * bytes);
        memcpy((char *)scalable + SVE_SIG_PREGS_OFFSET(quads), registers->predicates,
               RL_PREDICATE_COUNT * bytes / 8);
    }
}

bool rl_cpu_push_signal_frame(RlRegisters *registers, const RlDelivery *delivery)
{
    uint64_t *general = registers->general;
    uint64_t top = delivery->stack_top ? delivery->stack_top : general[RL_STACK_REGISTER];
    Frame *place = (Frame *)((top - sizeof(Frame)) & ~15ULL);
    Frame frame = {.info = *delivery->info,
                   .context.uc_stack = delivery->alternate_stack,
                   .frame_pointer = general[RL_FRAME_REGISTER],
                   .link = general[RL_LINK_REGISTER]};

    memcpy(&frame.context.uc_sigmask, &delivery->mask, sizeof delivery->mask);
    fill_context(&frame.context.uc_mcontext, registers, delivery->fault);
    if (!rl_cpu_copy(place, &frame, sizeof frame))
        return false;

    general[0] = delivery->info->si_signo;
    general[1] = (uint64_t)&place->info;
    general[2] = (uint64_t)&place->context;
    general[RL_FRAME_REGISTER] = (uint64_t)&place->frame_pointer;
    /* The C library leaves the way back to the kernel here. Ours is translated like any code. */
    general[RL_LINK_REGISTER] =
        delivery->restorer ? delivery->restorer : (uint64_t)rl_cpu_signal_return;
    general[RL_STACK_REGISTER] = (uint64_t)place;
    registers->pc = delivery->handler;
    return true;
}

static bool read_vectors(RlRegisters *registers, const mcontext_t *context)
{
    size_t bytes = rl_registers_vector_bytes(registers), quads = bytes / 16;
    const struct fpsimd_context *fixed = find_record(context, FPSIMD_MAGIC, sizeof *fixed);
    const struct sve_context *scalable =
        find_record(context, SVE_MAGIC, SVE_SIG_CONTEXT_SIZE(quads));

    if (!fixed)
        return false;
    if (scalable && scalable->vl == registers->scalable_bytes) {
        memcpy(registers->vectors, (const char *)scalable + SVE_SIG_ZREGS_OFFSET,
               RL_VECTOR_COUNT * bytes);
        memcpy(registers->predicates, (const char *)scalable + SVE_SIG_PREGS_OFFSET(quads),
               RL_PREDICATE_COUNT * bytes / 8);
    } else {
        registers->scalable_bytes = 0;
        bytes = sizeof *fixed->vregs;
    }
    /* As in the kernel, a handler's change to a V register wins over the Z register. */
    for (int number = 0; number < RL_VECTOR_COUNT; number++)
        memcpy(registers->vectors + number * bytes, &fixed->vregs[number], sizeof *fixed->vregs);
    registers->status = fixed->fpsr;
    registers->control = fixed->fpcr;
    return true;
}

bool rl_cpu_pop_signal_frame(RlRegisters *registers, uint64_t *mask, stack_t *alternate_stack)
{
    const Frame *frame = (const Frame *)registers->general[RL_STACK_REGISTER];
    ucontext_t context;

    if (!rl_cpu_copy(&context, &frame->context, sizeof context))
        return false;
    rl_registers_from_context(registers, &context.uc_mcontext);
    memcpy(mask, &context.uc_sigmask, sizeof *mask);
    *alternate_stack = context.uc_stack;
    return read_vectors(registers, &context.uc_mcontext);
}

void rl_resume_natively(const RlRegisters *registers)
{
    Frame frame = {0};

    RL_SYSTEM(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &frame.context.uc_sigmask, sizeof(uint64_t));
    RL_SYSTEM(SYS_sigaltstack, NULL, &frame.context.uc_stack);
    fill_context(&frame.context.uc_mcontext, registers, &(RlFault){0});
    rl_cpu_return_through(&frame);
}

#include "measure/instrument/runtime/aarch64/fields.h"
#include "measure/instrument/runtime/aarch64/register_use.h"
#include "measure/instrument/runtime/operation.h"
#include "measure/isa/aarch64/decoded.h"

/* The amounts by which roofline.h rotates a register into XZR to make a marker. */
enum { BEGIN_MARKER = 41, END_MARKER = 42 };

typedef struct {
    int number, bits;
    int64_t amount;
} Step;

static Step added_immediate(uint32_t word)
{
    int64_t amount = rl_word_bits(word, 10, 12) << 12 * rl_word_bits(word, 22, 1);
    int number = rl_word_register(word, RL_FIELD_D);

    if (number != rl_word_register(word, RL_FIELD_N))
        return (Step){0};
    return (Step){number, word >> 31 ? 64 : 32, rl_word_bits(word, 30, 1) ? -amount : amount};
}

/* The step of an access's base, unless the access also loads that register. */
static Step written_back(uint32_t word, const RlAccess *access, const RlRegisterUse *use)
{
    int base = rl_word_register(word, RL_FIELD_N);
    bool general = !rl_word_bits(word, 26, 1), pair = rl_word_is(word, 0x3a800000, 0x28800000);
    bool stores_tags = rl_word_is(word, 0xfec00000, 0x68800000);
    int64_t amount = 0;

    if (pair && access->kind && !stores_tags)
        amount = rl_word_signed(word, 15, 7) * (access->bytes / 2);
    else if (rl_word_is(word, 0x3b200400, 0x38000400))
        amount = rl_word_signed(word, 12, 9);
    else if (rl_word_is(word, 0xbe9f0000, 0x0c9f0000))
        amount = access->bytes;

    bool loads_base = general && base != RL_STACK_REGISTER &&
                      (base == rl_word_register(word, RL_FIELD_D) ||
                       (pair && base == rl_word_register(word, RL_FIELD_A)));
    return (Step){base, 64, loads_base || !(use->written >> base & 1) ? 0 : amount};
}

static Step find_step(uint32_t word, const RlAccess *access, const RlRegisterUse *use,
                      int vector_bytes)
{
    int number = rl_word_register(word, RL_FIELD_D);

    if (rl_word_is(word, 0x1f800000, 0x11000000))
        return added_immediate(word);
    /* addvl */
    if (rl_word_is(word, 0xffe0f800, 0x04205000) && number == rl_word_register(word, RL_FIELD_M))
        return (Step){number, 64, (int64_t)rl_word_signed(word, 5, 6) * vector_bytes};
    /* incb to decd, of all lanes */
    if (rl_word_is(word, 0xff30fbe0, 0x0430e3e0)) {
        int amount = (vector_bytes >> rl_word_bits(word, 22, 2)) * (rl_word_bits(word, 16, 4) + 1);

        return (Step){number, 64, rl_word_bits(word, 10, 1) ? -amount : amount};
    }
    return written_back(word, access, use);
}

static void describe_step(Step step, RlOperation *operation)
{
    /* With X28 there is code after the instruction, where the map would lack its step. */
    bool steps = step.amount && (operation->registers_written >> step.number & 1) &&
                 !(operation->registers_used >> RL_X28 & 1);

    operation->stepped_register = steps ? step.number : RL_NO_REGISTER;
    operation->step = (int32_t)step.amount;
    operation->step_bits = step.bits;
}

static void describe_use(const RlAccess *access, RlOperation *operation)
{
    static const uint8_t shapes[] = {[RL_ACCESS_PLAIN] = RL_USE_PLAIN,
                                     [RL_ACCESS_MASKED] = RL_USE_MASKED,
                                     [RL_ACCESS_GATHER] = RL_USE_GATHER};

    operation->use_count = access->kind != RL_ACCESS_NONE;
    operation->uses[0] = (RlMemoryUse){
        .displacement = access->displacement,
        .base = access->base,
        .index = access->index,
        .scale = access->scale,
        .index_bytes = access->index_bytes,
        .index_is_unsigned = !access->index_signed,
        .shape = shapes[access->kind],
        .writes = access->writes,
        .bytes = access->bytes,
    };
}

static void recognise_marker(uint32_t word, RlOperation *operation)
{
    int source = rl_word_register(word, RL_FIELD_N), amount = rl_word_bits(word, 10, 6);

    if (!rl_word_is(word, 0xffe0001f, 0x93c0001f) || source == RL_ZERO_REGISTER ||
        source != rl_word_register(word, RL_FIELD_M) ||
        (amount != BEGIN_MARKER && amount != END_MARKER))
        return;
    operation->marker = amount == BEGIN_MARKER ? RL_MARKER_BEGIN : RL_MARKER_END;
    operation->marker_register = source;
    operation->does.flow = RL_FLOW_SYSTEM_CALL;
}

bool rl_operation_decode(uint64_t address, size_t available, RlOperation *operation)
{
    static RlCpuSizes sizes;
    RlRegisterUse use;
    RlAccess access;

    if (available < sizeof(uint32_t) || address % sizeof(uint32_t))
        return false;
    uint32_t word = *(const uint32_t *)address;
    if (!rl_register_use(word, &use))
        return false;
    if (!sizes.zeroed_bytes)
        sizes = rl_cpu_sizes();

    *operation = (RlOperation){.address = address,
                               .registers_used = use.read | use.written,
                               .registers_written = use.written,
                               .encoding.word = word};
    rl_instruction_describe(word, address, sizes, &operation->does, &access);
    recognise_marker(word, operation);
    if (rl_word_is(word, 0x1e000000, 0x04000000)) {
        if (sizes.vector_bytes)
            rl_scalable_state_in_use = true;
        else
            operation->does = (RlInstruction){.length = sizeof word, .flow = RL_FLOW_TRAP};
    }
    /* A fault's handler, like the kernel, may rely on any register. */
    operation->flags_read = use.pure && !operation->marker ? use.read & RL_ALL_FLAGS : RL_ALL_FLAGS;
    operation->flags_written = use.written & RL_ALL_FLAGS;
    describe_step(find_step(word, &access, &use, sizes.vector_bytes), operation);
    if (operation->does.flow != RL_FLOW_TRAP)
        describe_use(&access, operation);
    return true;
}

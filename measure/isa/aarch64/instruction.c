#include "measure/isa/aarch64/parts.h"

/* The first row that matches decides. */
static const struct {
    uint32_t mask, value;
    RlFlow flow;
    int offset_high, offset_low; /* where a direct one keeps its distance, in instructions */
} flows[] = {
    {0xfc000000, 0x14000000, RL_FLOW_JUMP, 25, 0},   /* b */
    {0xfc000000, 0x94000000, RL_FLOW_CALL, 25, 0},   /* bl */
    {0xff000000, 0x54000000, RL_FLOW_BRANCH, 23, 5}, /* b.cond */
    {0x7e000000, 0x34000000, RL_FLOW_BRANCH, 23, 5}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, RL_FLOW_BRANCH, 18, 5}, /* tbz, tbnz */
    {0xfee00000, 0xd6000000, RL_FLOW_JUMP_INDIRECT}, /* br, braa... */
    {0xfee00000, 0xd6200000, RL_FLOW_CALL_INDIRECT}, /* blr, blraa... */
    {0xffe00000, 0xd6400000, RL_FLOW_RETURN},        /* ret, retaa, retab */
    {0xffe0001f, 0xd4000001, RL_FLOW_SYSTEM_CALL},   /* svc */
    {0xfd000000, 0xd4000000, RL_FLOW_TRAP},          /* brk, hlt, eret... */
    {0xffff0000, 0x00000000, RL_FLOW_TRAP},          /* udf */
};

static void describe_flow(uint32_t word, uint64_t address, RlInstruction *instruction)
{
    for (size_t i = 0; i < sizeof flows / sizeof *flows; i++) {
        if ((word & flows[i].mask) != flows[i].value)
            continue;
        instruction->flow = flows[i].flow;
        if (flows[i].offset_high)
            instruction->target =
                address + 4 * rl_signed_field(word, flows[i].offset_high, flows[i].offset_low);
        return;
    }
}

static bool is_spin_hint(uint32_t word)
{
    return word == 0xd503203f ||                /* yield */
           word == 0xd503205f ||                /* wfe */
           (word & 0xffffffe0) == 0xd5031000 || /* wfet */
           word == 0xd5033fdf;                  /* isb, which some runtimes wait with */
}

static void add_bytes(RlAmount *amount, const RlAccess *access)
{
    if (access->kind == RL_ACCESS_PLAIN)
        amount->each = access->bytes;
    else
        amount->per_unit = access->bytes;
}

void rl_instruction_describe(uint32_t word, uint64_t address, RlCpuSizes sizes,
                             RlInstruction *instruction, RlAccess *access)
{
    *instruction = (RlInstruction){.length = sizeof word, .spin_hint = is_spin_hint(word)};
    *access = (RlAccess){.base = rl_field(word, 9, 5), .index = RL_NO_ADDRESS_REGISTER};

    if ((word & 0x0a000000) == 0x08000000) {
        rl_describe_access(word, address, instruction, access);
    } else if ((word & 0x9e000000) == 0x84000000) {
        if (sizes.vector_bytes)
            rl_describe_sve_access(word, sizes.vector_bytes, instruction, access);
    } else if ((word & 0x0e000000) == 0x0e000000 || (word & 0xfe000000) == 0x64000000) {
        rl_describe_arithmetic(word, sizes.vector_bytes, instruction);
    } else if ((word & 0xffffffe0) == 0xd50b7420 || (word & 0xffffffe0) == 0xd50b7480) {
        /* dc zva and dc gzva, which go through the caches: memset uses them on small arrays too. */
        *access = (RlAccess){RL_ACCESS_PLAIN,
                             .writes = true,
                             .aligns_down = true,
                             .bytes = sizes.zeroed_bytes,
                             .base = rl_register_or_none(word, 0),
                             .index = RL_NO_ADDRESS_REGISTER};
    } else {
        instruction->unclassified = (word & 0xfe000000) == 0x80000000; /* SME's outer products */
        describe_flow(word, address, instruction);
    }

    if (access->reads)
        add_bytes(&instruction->loaded_bytes, access);
    if (access->writes)
        add_bytes(&instruction->stored_bytes, access);
    instruction->gathers = access->kind == RL_ACCESS_GATHER;
}

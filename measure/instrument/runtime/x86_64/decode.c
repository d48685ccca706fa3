#include <string.h>

#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/operation.h"
#include "measure/instrument/runtime/system.h"
#include "measure/instrument/runtime/x86_64/assembler.h"
#include "measure/isa/x86_64/decoded.h"

/* The displacements by which roofline.h turns a long NOP into a marker. */
enum { BEGIN_MARKER = 0x52464c01, END_MARKER = 0x52464c02 };

static int8_t general_register(ZydisRegister name)
{
    if (name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15)
        return name - ZYDIS_REGISTER_RAX;
    if (name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_R15D)
        return name - ZYDIS_REGISTER_EAX;
    if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15W)
        return RL_NO_REGISTER;
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;
}

static uint32_t register_bit(ZydisRegister name)
{
    int8_t number = general_register(name);

    return number == RL_NO_REGISTER ? 0 : 1U << number;
}

static uint8_t status_flags(ZydisAccessedFlagsMask mask)
{
    return (mask & ZYDIS_CPUFLAG_CF ? RL_CARRY_FLAG : 0) | (mask & ZYDIS_CPUFLAG_PF ? 2 : 0) |
           (mask & ZYDIS_CPUFLAG_AF ? 4 : 0) | (mask & ZYDIS_CPUFLAG_ZF ? 8 : 0) |
           (mask & ZYDIS_CPUFLAG_SF ? 16 : 0) | (mask & ZYDIS_CPUFLAG_OF ? 32 : 0);
}

/* A shift by zero and a repeat of no rounds leave the flags as they were. */
static bool may_keep_flags(const ZydisDecodedInstruction *decoded, const RlOperation *operation)
{
    if (decoded->meta.category == ZYDIS_CATEGORY_SHIFT ||
        decoded->meta.category == ZYDIS_CATEGORY_ROTATE)
        return decoded->raw.imm[0].size == 0 || (decoded->raw.imm[0].value.u & 31) == 0;
    return operation->does.units == RL_UNITS_REPEATS;
}

static void describe_flags(const ZydisDecodedInstruction *decoded, RlOperation *operation)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;

    /* The kernel and signal handlers see the flags as they stand. */
    if (operation->does.flow == RL_FLOW_SYSTEM_CALL || operation->does.flow == RL_FLOW_TRAP) {
        operation->flags_read = RL_ALL_FLAGS;
    } else if (flags) {
        bool logical = decoded->meta.category == ZYDIS_CATEGORY_LOGICAL;

        /* Processors keep the old value of some "undefined" flags, but not after logic. */
        operation->flags_read = status_flags(flags->tested);
        if (!may_keep_flags(decoded, operation))
            operation->flags_written = status_flags(flags->modified | flags->set_0 | flags->set_1 |
                                                    (logical ? flags->undefined : 0));
    }
}

static void describe_step(const ZydisDecodedInstruction *decoded,
                          const ZydisDecodedOperand *operands, RlOperation *operation)
{
    const ZydisDecodedOperand *source = &operands[1];
    int8_t stepped = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER
                         ? general_register(operands[0].reg.value)
                         : RL_NO_REGISTER;
    int64_t step = 0;

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        step = decoded->mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
        break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            step =
                (int32_t)source->imm.value.s * (decoded->mnemonic == ZYDIS_MNEMONIC_ADD ? 1L : -1L);
        break;
    case ZYDIS_MNEMONIC_LEA:
        if (general_register(source->mem.base) == stepped && !source->mem.index &&
            decoded->address_width == 64)
            step = source->mem.disp.value;
        break;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        if (stepped != RL_RSP && decoded->operand_width == 64)
            step = decoded->mnemonic == ZYDIS_MNEMONIC_POP ? 8 : -8;
        stepped = RL_RSP;
        break;
    default:
        break;
    }
    if (step == 0 || step != (int32_t)step || decoded->operand_width < 32)
        stepped = RL_NO_REGISTER;
    operation->stepped_register = stepped;
    operation->step = (int32_t)step;
    operation->step_bits = decoded->operand_width;
}

/* Returns false if the instruction touches GS, which is ours. */
static bool describe_operands(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands, RlOperation *operation)
{
    for (int i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

            if (operand->reg.value == ZYDIS_REGISTER_GS && written)
                return false;
            operation->registers_used |= register_bit(operand->reg.value);
            operation->registers_written |= written ? register_bit(operand->reg.value) : 0;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            uint32_t addressing =
                register_bit(operand->mem.base) | register_bit(operand->mem.index);

            if (operand->mem.segment == ZYDIS_REGISTER_GS)
                return false;
            operation->registers_used |= addressing;
            /* Zydis does not list the pointers that every string instruction moves. */
            if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
                operation->registers_written |= addressing;
            operation->encoding.in_thread_segment |= operand->mem.segment == ZYDIS_REGISTER_FS;
            if (operand->mem.base == ZYDIS_REGISTER_EIP)
                return false;
            if (operand->mem.base == ZYDIS_REGISTER_RIP) {
                operation->encoding.relative = true;
                operation->encoding.relative_target =
                    rl_operation_end(operation) + operand->mem.disp.value;
            }
        }
    }
    return decoded->mnemonic != ZYDIS_MNEMONIC_WRGSBASE &&
           decoded->mnemonic != ZYDIS_MNEMONIC_RDGSBASE;
}

static void describe_uses(const RlAccesses *accesses, RlOperation *operation)
{
    static const uint8_t shapes[] = {[RL_ACCESS_MASKED] = RL_USE_MASKED,
                                     [RL_ACCESS_COMPRESSED] = RL_USE_COMPRESSED,
                                     [RL_ACCESS_GATHER] = RL_USE_GATHER,
                                     [RL_ACCESS_TILE] = RL_USE_ROWS};

    operation->use_count = accesses->count;
    for (int i = 0; i < accesses->count; i++) {
        const RlAccess *access = &accesses->at[i];
        const RlAddress *address = &access->address;
        bool relative = address->base == ZYDIS_REGISTER_RIP;
        bool byte_index = address->index == ZYDIS_REGISTER_AL; /* within 256 bytes of the base */

        operation->uses[i] = (RlMemoryUse){
            .displacement = address->displacement + (relative ? rl_operation_end(operation) : 0),
            .base = general_register(address->base),
            .index = access->kind == RL_ACCESS_GATHER ? ZydisRegisterGetId(address->index)
                     : byte_index                     ? RL_NO_REGISTER
                                                      : general_register(address->index),
            .scale = address->scale,
            .index_bytes = access->index_bytes,
            .shape =
                operation->does.units == RL_UNITS_REPEATS ? RL_USE_REPEATED : shapes[access->kind],
            .writes = access->writes,
            .bytes = access->bytes,
        };
    }
}

static uint8_t prefix_extensions(const ZydisDecodedInstruction *decoded)
{
    /* VEX, EVEX and XOP store the bits inverted. */
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return decoded->raw.vex.size == 2 ? 0 : !decoded->raw.vex.X << 1 | !decoded->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return !decoded->raw.evex.X << 1 | !decoded->raw.evex.B;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return !decoded->raw.xop.X << 1 | !decoded->raw.xop.B;
    default:
        return decoded->attributes & ZYDIS_ATTRIB_HAS_REX
                   ? decoded->raw.rex.X << 1 | decoded->raw.rex.B
                   : 0;
    }
}

static void describe_encoding(const ZydisDecodedInstruction *decoded, RlOperation *operation)
{
    RlEncoding *encoding = &operation->encoding;

    encoding->modrm_at =
        decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM ? decoded->raw.modrm.offset : 0;
    encoding->extensions = prefix_extensions(decoded);
    encoding->is_lea = decoded->mnemonic == ZYDIS_MNEMONIC_LEA && decoded->operand_width == 64;
    encoding->is_vex = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    encoding->narrow_addresses = decoded->address_width != 64;
    if (operation->does.flow == RL_FLOW_RETURN)
        encoding->released_bytes = decoded->raw.imm[0].value.u;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_XBEGIN)
        encoding->branch_kind = RL_BRANCH_TRANSACTION;
    else if (decoded->opcode >= 0xe0)
        encoding->branch_kind = RL_BRANCH_COUNTING;
    else
        encoding->branch_kind = decoded->opcode & 15;
}

static void recognise_marker(const ZydisDecodedOperand *operand, RlOperation *operation)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
        general_register(operand->mem.base) == RL_NO_REGISTER ||
        (operand->mem.disp.value != BEGIN_MARKER && operand->mem.disp.value != END_MARKER))
        return;
    operation->marker = operand->mem.disp.value == BEGIN_MARKER ? RL_MARKER_BEGIN : RL_MARKER_END;
    operation->marker_register = general_register(operand->mem.base);
    operation->does.flow = RL_FLOW_SYSTEM_CALL;
}

static bool can_translate(const ZydisDecodedInstruction *decoded, const RlOperation *operation)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER:
        return false;
    default:
        return decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR &&
               !(operation->does.units == RL_UNITS_REPEATS && decoded->address_width != 64);
    }
}

/* Another thread may be patching the code, so all that we learn of it comes from one copy. Returns
 * its length: a mapping can run on past the end of its file. */
static size_t fetch(uint64_t address, size_t available, uint8_t *bytes)
{
    size_t wanted = RL_MIN(available, RL_MAX_INSTRUCTION_BYTES);
    size_t in_page = RL_PAGE_BYTES - address % RL_PAGE_BYTES;

    if (rl_cpu_copy(bytes, (const void *)address, wanted))
        return wanted;
    return in_page < wanted && rl_cpu_copy(bytes, (const void *)address, in_page) ? in_page : 0;
}

bool rl_operation_decode(uint64_t address, size_t available, RlOperation *operation)
{
    static ZydisDecoder decoder;
    static bool ready;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    RlAccesses accesses;
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES];

    if (!ready) {
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        ready = true;
    }
    operands[0] = operands[1] = (ZydisDecodedOperand){.type = ZYDIS_OPERAND_TYPE_UNUSED};
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes,
                                                  fetch(address, available, bytes), &decoded)) ||
        (decoded.operand_count &&
         ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands,
                                                decoded.operand_count))))
        return false;

    *operation = (RlOperation){.address = address};
    memcpy(operation->encoding.bytes, bytes, decoded.length);
    rl_instruction_describe(&decoded, operands, address, &operation->does, &accesses);
    if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        recognise_marker(&operands[0], operation);
    else if (!describe_operands(&decoded, operands, operation))
        return false;
    describe_flags(&decoded, operation);
    /* The 32-bit system call gate runs as it stands. */
    if (decoded.mnemonic == ZYDIS_MNEMONIC_INT)
        operation->does.flow = RL_FLOW_TRAP;
    describe_step(&decoded, operands, operation);
    describe_uses(&accesses, operation);
    describe_encoding(&decoded, operation);
    operation->movable = !operation->encoding.relative;
    return can_translate(&decoded, operation);
}

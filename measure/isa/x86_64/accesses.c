/* Which data an instruction loads and stores. Zydis lists the memory operands; this file knows the
 * ones that are no access, and the ones whose extent a mask or a counter decides. */
#include "measure/isa/x86_64/parts.h"

enum { LINE_BYTES = 64, TILE_BYTES = 1024, NESTING_LEVELS = 32 };

/* Instructions that name memory, and move no data between it and the core. */
static bool only_names_memory(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_MPX:     /* no-ops on every CPU that Linux supports */
    case ZYDIS_CATEGORY_PADLOCK: /* VIA's coprocessor does the moving */
        return true;
    default:
        return decoded->meta.exception_class == ZYDIS_EXCEPTION_CLASS_E12NP || /* gather prefetch */
               decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH ||
               decoded->mnemonic == ZYDIS_MNEMONIC_INVLPG ||
               decoded->mnemonic == ZYDIS_MNEMONIC_UD0 || decoded->mnemonic == ZYDIS_MNEMONIC_UD1;
    }
}

static bool is_non_temporal_store(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_CLZERO:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MOVDIR64B:
    case ZYDIS_MNEMONIC_MOVDIRI:
    case ZYDIS_MNEMONIC_MOVNTDQ:
    case ZYDIS_MNEMONIC_MOVNTI:
    case ZYDIS_MNEMONIC_MOVNTPD:
    case ZYDIS_MNEMONIC_MOVNTPS:
    case ZYDIS_MNEMONIC_MOVNTQ:
    case ZYDIS_MNEMONIC_MOVNTSD:
    case ZYDIS_MNEMONIC_MOVNTSS:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
    case ZYDIS_MNEMONIC_VMOVNTDQ:
    case ZYDIS_MNEMONIC_VMOVNTPD:
    case ZYDIS_MNEMONIC_VMOVNTPS:
        return true;
    default:
        return false;
    }
}

/* Whether mask bit i decides if element i of this load is read. The manual says so through the
 * exception class: those marked NF fault on every element, since they read them all. */
static bool mask_selects_loaded_elements(const ZydisDecodedInstruction *decoded)
{
    if (decoded->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID)
        return false;
    switch (decoded->mnemonic) {
    /* Their elements do not line up with the mask's lanes, whatever class Zydis gives them. */
    case ZYDIS_MNEMONIC_V4FMADDPS:
    case ZYDIS_MNEMONIC_V4FMADDSS:
    case ZYDIS_MNEMONIC_V4FNMADDPS:
    case ZYDIS_MNEMONIC_V4FNMADDSS:
    case ZYDIS_MNEMONIC_VCVTNE2PS2BF16:
    case ZYDIS_MNEMONIC_VDBPSADBW:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEINVQB:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEQB:
    case ZYDIS_MNEMONIC_VP4DPWSSD:
    case ZYDIS_MNEMONIC_VP4DPWSSDS:
        return false;
    default:
        break;
    }
    switch (decoded->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return false;
    default:
        return true;
    }
}

/* Turns a whole access into one of `lanes` elements that `mask` selects. */
static void select_lanes(RlAccess *access, RlAccessKind kind, ZydisRegister mask, int lanes,
                         int lane_bytes, RlInstruction *instruction)
{
    bool in_mask_register = ZydisRegisterGetClass(mask) == ZYDIS_REGCLASS_MASK;

    access->kind = kind;
    access->bytes = lane_bytes;
    instruction->units = in_mask_register ? RL_UNITS_MASK : RL_UNITS_VECTOR_SIGNS;
    instruction->mask_register = ZydisRegisterGetId(mask);
    instruction->lanes = lanes;
    instruction->lane_bytes = lane_bytes;
}

static void describe_gather(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands, RlAccess *access,
                            RlInstruction *instruction)
{
    instruction->gathers = true;
    access->index_bytes = decoded->opcode & 1 ? 8 : 4;
    int widest = access->index_bytes > access->bytes ? access->index_bytes : access->bytes;
    ZydisRegister mask = rl_write_mask(decoded) ? decoded->avx.mask.reg : operands[2].reg.value;

    select_lanes(access, RL_ACCESS_GATHER, mask, decoded->avx.vector_length / 8 / widest,
                 access->bytes, instruction);
}

static void describe_masked(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *memory, RlAccess *access,
                            RlInstruction *instruction)
{
    bool compressed = decoded->meta.category == ZYDIS_CATEGORY_COMPRESS ||
                      decoded->meta.category == ZYDIS_CATEGORY_EXPAND;

    if (access->writes || mask_selects_loaded_elements(decoded))
        select_lanes(access, compressed ? RL_ACCESS_COMPRESSED : RL_ACCESS_MASKED,
                     decoded->avx.mask.reg, memory->element_count, memory->element_size / 8,
                     instruction);
}

/* Corrects the access where the instruction does other than its operand says. */
static void refine_by_mnemonic(const ZydisDecodedInstruction *decoded,
                               const ZydisDecodedOperand *operands, RlAccess *access,
                               RlInstruction *instruction)
{
    const ZydisDecodedOperand *memory = &operands[access->operand];

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        select_lanes(access, RL_ACCESS_MASKED, operands[1].reg.value, memory->element_count,
                     memory->element_size / 8, instruction);
        break;
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        select_lanes(access, RL_ACCESS_MASKED, operands[1].reg.value, access->bytes, 1,
                     instruction);
        break;
    case ZYDIS_MNEMONIC_MASKMOVQ: /* its mask is in an MMX register */
        instruction->upper_bound = true;
        break;
    case ZYDIS_MNEMONIC_TILELOADD:
    case ZYDIS_MNEMONIC_TILELOADDT1:
    case ZYDIS_MNEMONIC_TILESTORED:
        access->kind = RL_ACCESS_TILE;
        access->bytes = TILE_BYTES;
        instruction->upper_bound = true;
        break;
    case ZYDIS_MNEMONIC_XLAT:
        access->address.index = ZYDIS_REGISTER_AL;
        access->address.scale = 1;
        break;
    case ZYDIS_MNEMONIC_POP: /* works out its destination after it has moved the stack pointer */
        if (access->writes && access->address.base == ZYDIS_REGISTER_RSP)
            access->address.displacement += access->bytes;
        break;
    case ZYDIS_MNEMONIC_XSAVE: /* Zydis marks the whole area as read for 8 bytes of its header */
    case ZYDIS_MNEMONIC_XSAVE64:
    case ZYDIS_MNEMONIC_XSAVEOPT:
    case ZYDIS_MNEMONIC_XSAVEOPT64:
        access->reads = false;
        break;
    default:
        break;
    }
}

static RlAccess describe_operand(const ZydisDecodedInstruction *decoded,
                                 const ZydisDecodedOperand *operands, int index,
                                 RlInstruction *instruction)
{
    const ZydisDecodedOperand *memory = &operands[index];
    RlAccess access = {
        .address = {memory->mem.segment, memory->mem.base, memory->mem.index, memory->mem.scale,
                    memory->mem.disp.value},
        .operand = index,
        .reads = memory->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .writes = memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
        .bytes = memory->size / 8,
    };

    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP ||
        decoded->meta.category == ZYDIS_CATEGORY_IOSTRINGOP) {
        access.kind = RL_ACCESS_STRING;
        if (decoded->attributes &
            (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
            instruction->units = RL_UNITS_REPEATS;
    } else if (memory->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
               memory->mem.segment == ZYDIS_REGISTER_SS &&
               decoded->meta.category != ZYDIS_CATEGORY_MOVDIR) {
        access.kind = RL_ACCESS_STACK;
        access.address.displacement = access.writes ? -access.bytes : 0;
    } else if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        describe_gather(decoded, operands, &access, instruction);
    } else if (rl_write_mask(decoded)) {
        describe_masked(decoded, memory, &access, instruction);
    } else {
        refine_by_mnemonic(decoded, operands, &access, instruction);
    }
    return access;
}

static void add_access(RlAccesses *accesses, RlAccess access)
{
    if (accesses->count == 1 && access.reads && !accesses->at[0].reads) {
        accesses->at[1] = accesses->at[0];
        accesses->at[0] = access;
        accesses->count++;
    } else if (accesses->count < RL_MAX_ACCESSES) {
        accesses->at[accesses->count++] = access;
    }
}

/* `enter` at nesting level n copies n - 1 frame pointers, and pushes two of its own. */
static void add_nested_frames(int level, RlAccesses *accesses)
{
    RlAccess *pushes = &accesses->at[0];
    RlAccess copies = {.kind = RL_ACCESS_STACK, .operand = -1, .reads = true};

    copies.bytes = level > 1 ? (level - 1) * pushes->bytes : 0;
    copies.address =
        (RlAddress){ZYDIS_REGISTER_SS, ZYDIS_REGISTER_RBP, .displacement = -copies.bytes};
    pushes->bytes *= level + 1;
    pushes->address.displacement = -pushes->bytes;
    if (copies.bytes)
        add_access(accesses, copies);
}

static void add_bytes(RlAmount *amount, const RlAccess *access, const RlInstruction *instruction)
{
    bool per_unit = access->kind == RL_ACCESS_MASKED || access->kind == RL_ACCESS_COMPRESSED ||
                    access->kind == RL_ACCESS_GATHER || instruction->units == RL_UNITS_REPEATS;

    if (per_unit)
        amount->per_unit += access->bytes;
    else
        amount->each += access->bytes;
}

void rl_describe_accesses(const ZydisDecodedInstruction *decoded,
                          const ZydisDecodedOperand *operands, RlInstruction *instruction,
                          RlAccesses *accesses)
{
    accesses->count = 0;
    for (int i = 0; i < decoded->operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].actions &&
            !only_names_memory(decoded))
            add_access(accesses, describe_operand(decoded, operands, i, instruction));

    if (decoded->mnemonic == ZYDIS_MNEMONIC_ENTER)
        add_nested_frames(operands[1].imm.value.u % NESTING_LEVELS, accesses);
    if (decoded->mnemonic == ZYDIS_MNEMONIC_CLZERO)
        add_access(accesses, (RlAccess){.address = {ZYDIS_REGISTER_DS, ZYDIS_REGISTER_RAX},
                                        .operand = -1,
                                        .writes = true,
                                        .bytes = LINE_BYTES});

    for (int i = 0; i < accesses->count; i++) {
        if (accesses->at[i].reads)
            add_bytes(&instruction->loaded_bytes, &accesses->at[i], instruction);
        if (accesses->at[i].writes) {
            add_bytes(&instruction->stored_bytes, &accesses->at[i], instruction);
            instruction->non_temporal = is_non_temporal_store(decoded->mnemonic);
        }
    }
}

/* Loads and stores of general and NEON registers, one function for each class of encodings. */
#include "measure/isa/aarch64/parts.h"

enum { TAG_GRANULE_BYTES = 16, ACCELERATOR_BYTES = 64 };

static void moves(RlAccess *access, bool loads, int bytes)
{
    access->kind = RL_ACCESS_PLAIN;
    access->reads = loads;
    access->writes = !loads;
    access->bytes = bytes;
}

static void updates(RlAccess *access, int bytes)
{
    moves(access, true, bytes);
    access->writes = true;
}

static int size_bytes(uint32_t word)
{
    return 1 << rl_field(word, 31, 30);
}

/* ld1 to ld4 and their stores, of whole registers. */
static void describe_structures(uint32_t word, RlAccess *access)
{
    static const uint8_t registers[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};

    if (registers[rl_field(word, 15, 12)])
        moves(access, rl_bit(word, 22), registers[rl_field(word, 15, 12)] * 8 << rl_bit(word, 30));
}

/* The same of one lane, and ld1r to ld4r. */
static void describe_one_structure(uint32_t word, RlAccess *access)
{
    int elements = 2 * rl_bit(word, 13) + rl_bit(word, 21) + 1;
    int size = rl_field(word, 15, 14);

    size = size == 3 ? rl_field(word, 11, 10) : size == 2 ? 2 + rl_bit(word, 10) : size;
    moves(access, rl_bit(word, 22), elements << size);
}

/* Exclusive and ordered ones, and compare-and-swap. */
static void describe_exclusive(uint32_t word, RlAccess *access)
{
    bool ordered = rl_bit(word, 23), pair = !ordered && rl_bit(word, 21);
    int bytes = pair ? 8 << rl_bit(word, 30) : size_bytes(word);

    if (rl_bit(word, 21) && (ordered || !rl_bit(word, 31)))
        updates(access, bytes);
    else
        moves(access, rl_bit(word, 22), bytes);
}

static void describe_literal(uint32_t word, uint64_t address, RlAccess *access)
{
    int size = rl_field(word, 31, 30);

    if (size == 3) /* prfm */
        return;
    moves(access, true, size == 2 && !rl_bit(word, 26) ? 4 : 4 << size);
    access->base = RL_NO_ADDRESS_REGISTER;
    access->displacement = address + 4 * rl_signed_field(word, 23, 5);
}

/* ldapur and stlur, and the tag stores that also zero their data. */
static void describe_ordered_or_tagged(uint32_t word, RlAccess *access)
{
    int mode = rl_field(word, 11, 10);

    if (!rl_bit(word, 21) && mode == 0) {
        moves(access, rl_field(word, 23, 22), size_bytes(word));
        access->displacement = rl_signed_field(word, 20, 12);
    } else if (rl_bit(word, 21) && rl_bit(word, 22) && mode != 0) {
        moves(access, false, TAG_GRANULE_BYTES << rl_bit(word, 23));
        access->displacement = mode == 1 ? 0 : TAG_GRANULE_BYTES * rl_signed_field(word, 20, 12);
    }
}

static void describe_pair(uint32_t word, RlInstruction *instruction, RlAccess *access)
{
    int size = rl_field(word, 31, 30), mode = rl_field(word, 24, 23);
    bool loads = rl_bit(word, 22), with_tag = size == 1 && !rl_bit(word, 26) && !loads;
    int each = rl_bit(word, 26) ? 4 << size : size == 2 || with_tag ? 8 : 4;

    moves(access, loads, 2 * each);
    if (mode != 1) /* which adds the offset afterwards */
        access->displacement =
            rl_signed_field(word, 21, 15) * (with_tag ? TAG_GRANULE_BYTES : each);
    instruction->non_temporal = mode == 0 && !loads;
}

static void describe_atomic(uint32_t word, RlAccess *access)
{
    int operation = rl_field(word, 15, 12);

    if (operation <= 8) /* ldadd to ldumin, and swp */
        updates(access, size_bytes(word));
    else if (operation == 12) /* ldapr */
        moves(access, true, size_bytes(word));
    else /* ld64b, st64b */
        moves(access, operation == 13, ACCELERATOR_BYTES);
}

static void describe_one_register(uint32_t word, RlAccess *access)
{
    int operation = rl_field(word, 23, 22), mode = rl_field(word, 11, 10);
    bool vector = rl_bit(word, 26), unsigned_offset = rl_bit(word, 24);
    int bytes = vector && operation >= 2 ? 16 : size_bytes(word);

    if (!unsigned_offset && rl_bit(word, 21) && mode != 2) {
        if (mode == 0) {
            describe_atomic(word, access);
        } else { /* ldraa, ldrab */
            moves(access, true, 8);
            access->displacement = 8 * (rl_field(word, 20, 12) - 512 * rl_bit(word, 22));
        }
        return;
    }
    if (!vector && bytes == 8 && operation == 2) /* prfm */
        return;

    moves(access, vector ? operation & 1 : operation != 0, bytes);
    if (unsigned_offset) {
        access->displacement = rl_field(word, 21, 10) * bytes;
    } else if (rl_bit(word, 21)) {
        access->index = rl_register_or_none(word, 16);
        access->index_bytes = 4 << rl_bit(word, 13);
        access->index_signed = rl_bit(word, 15);
        access->scale = rl_bit(word, 12) ? bytes : 1;
    } else if (mode != 1) { /* which adds the offset afterwards */
        access->displacement = rl_signed_field(word, 20, 12);
    }
}

void rl_describe_access(uint32_t word, uint64_t address, RlInstruction *instruction,
                        RlAccess *access)
{
    bool vector = rl_bit(word, 26), upper_half = rl_bit(word, 24);

    switch (rl_field(word, 29, 28)) {
    case 0:
        if (!vector)
            describe_exclusive(word, access);
        else if (upper_half)
            describe_one_structure(word, access);
        else
            describe_structures(word, access);
        break;
    case 1:
        if (!upper_half)
            describe_literal(word, address, access);
        else if (!vector)
            describe_ordered_or_tagged(word, access);
        break;
    case 2:
        describe_pair(word, instruction, access);
        break;
    default:
        describe_one_register(word, access);
    }
}

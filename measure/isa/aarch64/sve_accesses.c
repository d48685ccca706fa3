/* SVE's loads and stores. Sizes are powers of two here, as in the encodings: an element in memory
 * may be narrower than its lane. */
#include "measure/isa/aarch64/parts.h"

typedef struct {
    uint32_t word;
    int vector_bytes;
    RlInstruction *instruction;
    RlAccess *access;
} Decoding;

typedef struct {
    uint8_t memory, lane;
} Sizes;

/* By the manual's `dtype`; the loads that extend the sign take the places that would narrow. */
static const Sizes load_sizes[16] = {{0, 0}, {0, 1}, {0, 2}, {0, 3}, {2, 3}, {1, 1},
                                     {1, 2}, {1, 3}, {1, 3}, {1, 2}, {2, 2}, {2, 3},
                                     {0, 3}, {0, 2}, {0, 1}, {3, 3}};

static bool is_store(uint32_t word)
{
    return rl_field(word, 31, 29) == 7;
}

static int memory_size(uint32_t word)
{
    return rl_field(word, 24, 23);
}

static void moves(const Decoding *it, RlAccessKind kind, int bytes, int lane_size)
{
    it->access->kind = kind;
    it->access->writes = is_store(it->word);
    it->access->reads = !it->access->writes;
    it->access->bytes = bytes;
    if (kind != RL_ACCESS_PLAIN)
        rl_set_predicate(it->word, it->vector_bytes, 1 << lane_size, it->instruction);
}

static void set_index(RlAccess *access, int number, int bytes, int scale)
{
    access->index = number;
    access->index_bytes = bytes;
    access->scale = scale;
}

/* The offset is a register of elements, or a constant number of `span`s. */
static void set_offset(const Decoding *it, bool in_register, int element_bytes, int span)
{
    if (in_register)
        set_index(it->access, rl_register_or_none(it->word, 16), 8, element_bytes);
    else
        it->access->displacement = rl_signed_field(it->word, 19, 16) * span;
}

static void contiguous(const Decoding *it, Sizes sizes, int registers, bool offset_in_register)
{
    int bytes = registers << sizes.memory;

    moves(it, RL_ACCESS_MASKED, bytes, sizes.lane);
    set_offset(it, offset_in_register, 1 << sizes.memory, bytes * (it->vector_bytes >> sizes.lane));
}

/* ld2 to ld4 and their stores; with one register, the non-temporal forms. */
static void structures(const Decoding *it, bool offset_in_register)
{
    int size = memory_size(it->word), registers = rl_field(it->word, 22, 21) + 1;

    contiguous(it, (Sizes){size, size}, registers, offset_in_register);
    it->instruction->non_temporal = registers == 1 && is_store(it->word);
}

/* ldr and str of a whole vector or predicate. */
static void whole_register(const Decoding *it)
{
    int bytes = rl_bit(it->word, 14) ? it->vector_bytes : it->vector_bytes / 8;

    moves(it, RL_ACCESS_PLAIN, bytes, 0);
    it->access->displacement =
        (8 * rl_signed_field(it->word, 21, 16) + rl_field(it->word, 12, 10)) * bytes;
}

static void vector_of_offsets(const Decoding *it, int lane_size, int index_bytes, bool is_signed)
{
    int bytes = 1 << memory_size(it->word);
    bool scaled = rl_bit(it->word, 21);

    if (scaled && bytes == 1) /* a prefetch */
        return;
    moves(it, RL_ACCESS_GATHER, bytes, lane_size);
    set_index(it->access, rl_field(it->word, 20, 16), index_bytes, scaled ? bytes : 1);
    it->access->index_signed = is_signed;
}

static void vector_of_addresses(const Decoding *it, int lane_size, bool offset_in_register)
{
    int bytes = 1 << memory_size(it->word);

    moves(it, RL_ACCESS_GATHER, bytes, lane_size);
    set_index(it->access, rl_field(it->word, 9, 5), 1 << lane_size, 1);
    it->access->base =
        offset_in_register ? rl_register_or_none(it->word, 16) : RL_NO_ADDRESS_REGISTER;
    it->access->displacement = offset_in_register ? 0 : rl_field(it->word, 20, 16) * bytes;
    it->instruction->non_temporal = offset_in_register && is_store(it->word);
}

static void broadcast(const Decoding *it)
{
    int bytes = 1 << load_sizes[4 * memory_size(it->word) + rl_field(it->word, 14, 13)].memory;

    moves(it, RL_ACCESS_PLAIN, bytes, 0);
    it->access->displacement = rl_field(it->word, 21, 16) * bytes;
}

/* The gathers into lanes of 32 bits share their space with some loads that gather nothing. */
static void describe_gather(const Decoding *it, int lane_size)
{
    uint32_t word = it->word;

    if (!rl_bit(word, 15)) {
        if (lane_size == 3 || memory_size(word) < 3)
            vector_of_offsets(it, lane_size, 4, rl_bit(word, 22));
        else if (!rl_bit(word, 22)) /* or else a prefetch */
            whole_register(it);
    } else if (rl_bit(word, 22)) {
        if (lane_size == 3)
            vector_of_offsets(it, lane_size, 8, false);
        else
            broadcast(it);
    } else if (rl_bit(word, 21)) {
        vector_of_addresses(it, lane_size, false);
    } else if (!rl_bit(word, lane_size == 3 ? 13 : 14)) { /* or else a prefetch */
        vector_of_addresses(it, lane_size, true);
    }
}

static void describe_contiguous_load(const Decoding *it)
{
    int form = rl_field(it->word, 15, 13);

    if (form <= 1) { /* ld1rq, ld1ro: a broadcast of a block */
        moves(it, RL_ACCESS_PLAIN, 16 << rl_bit(it->word, 21), 0);
        set_offset(it, form == 0, 1 << memory_size(it->word), it->access->bytes);
    } else if (form >= 6) {
        structures(it, form == 6);
    } else {
        contiguous(it, load_sizes[rl_field(it->word, 24, 21)], 1, form <= 3);
    }
}

static void describe_store(const Decoding *it)
{
    uint32_t word = it->word;
    Sizes sizes = {memory_size(word), rl_field(word, 22, 21)};

    switch (rl_field(word, 15, 13)) {
    case 0:
    case 2:
        if (rl_field(word, 24, 22) == 6)
            whole_register(it);
        else
            contiguous(it, sizes, 1, true);
        break;
    case 1:
        vector_of_addresses(it, 3 - rl_bit(word, 22), true);
        break;
    case 3:
        structures(it, true);
        break;
    case 5:
        if (rl_bit(word, 22))
            vector_of_addresses(it, 3 - rl_bit(word, 21), false);
        else
            vector_of_offsets(it, 3, 8, false);
        break;
    case 7:
        if (rl_bit(word, 20))
            structures(it, false);
        else
            contiguous(it, sizes, 1, false);
        break;
    default:
        vector_of_offsets(it, 3 - rl_bit(word, 22), 4, rl_bit(word, 14));
    }
}

void rl_describe_sve_access(uint32_t word, int vector_bytes, RlInstruction *instruction,
                            RlAccess *access)
{
    const Decoding it = {word, vector_bytes, instruction, access};

    if (is_store(word))
        describe_store(&it);
    else if (rl_bit(word, 29))
        describe_contiguous_load(&it);
    else
        describe_gather(&it, 2 + rl_bit(word, 30));
}

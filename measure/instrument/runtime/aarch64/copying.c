/* The program's instructions, apart from those that transfer control. Most are copied as they are.
 * One that may use X28 gets it back for a moment, with T borrowed:
 *
 *     mov T, x28
 *     ldr x28, [T, #the program's]
 *     (the instruction)
 *     str x28, [T, #the program's]
 *     mov x28, T
 */
#include "measure/instrument/runtime/aarch64/assembler.h"
#include "measure/instrument/runtime/aarch64/counting.h"

static const uint32_t clear_exclusive = 0xd5033f5f;

typedef struct {
    uint64_t address;
    uint32_t word;
    uint32_t avoided; /* registers that cannot be borrowed */
} Original;

/* The one instruction that has the original's effect. Whatever precedes it can be run again. */
static void take_effect(uint32_t word)
{
    rl_emit_copy(&word, sizeof word);
    rl_emit_mark(RL_MARK_UNITS_ADDED, false);
    rl_emitter.state.extra = 0;
}

/* ---- Relative to the program counter ---- */

static void copy_address(Original *original)
{
    const int page_shift = 12;
    uint32_t word = original->word;
    int destination = rl_word_register(word, RL_FIELD_D);
    int64_t distance = rl_word_signed(word, 5, 19) * 4 + (int32_t)rl_word_bits(word, 29, 2);
    bool of_page = word >> 31;
    uint64_t value = of_page ? ((original->address >> page_shift) + distance) << page_shift
                             : original->address + distance;
    int64_t pages =
        (value >> page_shift) - (((uint64_t)rl_code.code + rl_emit_here()) >> page_shift);

    if (of_page && pages >= -(1 << 20) && pages < 1 << 20) {
        take_effect(rl_word_with(rl_word_with(word, 29, 2, pages), 5, 19, pages >> 2));
        return;
    }
    rl_assemble_constant(destination, value & ~(uint64_t)UINT16_MAX);
    take_effect(rl_encode_move(RL_MOVE_KEEP, destination, value, 0));
}

static void copy_literal_load(Original *original)
{
    /* W, X, sign-extended W, prefetch; then S, D, Q and one that is not allocated. */
    static const uint32_t loads[2][4] = {{RL_LOAD_WORD, RL_LOAD, 0xb9800000, 0xf9800000},
                                         {0xbd400000, 0xfd400000, 0x3dc00000, 0xfdc00000}};
    uint32_t word = original->word;
    int address = rl_borrow(&original->avoided);

    rl_assemble_constant(address, original->address + rl_word_signed(word, 5, 19) * 4LL);
    take_effect(rl_encode_access(loads[rl_word_bits(word, 26, 1)][word >> 30],
                                 rl_word_register(word, RL_FIELD_D), address, 0));
}

/* ---- Exclusive loads and stores ----
 *
 * A processor may drop its reservation at any other access, so with a counter in between a store
 * might fail for ever. Instead the load notes what it saw. The store loads again, and goes ahead
 * at once if the value is still that. */

static bool is_pair(uint32_t exclusive)
{
    return rl_word_bits(exclusive, 21, 1);
}

static void copy_load_exclusive(Original *original)
{
    const int fields[] = {RL_FIELD_D, RL_FIELD_A};
    uint32_t word = original->word;
    int count = 1 + is_pair(word);

    for (int i = 0; i < count; i++) {
        if (rl_word_register(word, fields[i]) == RL_ZERO_REGISTER)
            word = rl_word_with(word, fields[i], 5, rl_borrow(&original->avoided));
    }
    take_effect(word);
    for (int i = 0; i < count; i++)
        rl_assemble_scratch(RL_STORE, rl_word_register(word, fields[i]),
                            RL_SCRATCH_RESERVED_VALUES + 8 * i);
    rl_assemble_scratch(RL_STORE, rl_base_register, RL_SCRATCH_RESERVED);
}

static void copy_store_exclusive(Original *original)
{
    const uint32_t size_pair_and_address = 0xc02003e0, load_exclusive = 0x085f0000;
    int count = 1 + is_pair(original->word), seen[2], found[2] = {[1] = RL_ZERO_REGISTER};

    for (int i = 0; i < count; i++) {
        seen[i] = rl_borrow(&original->avoided);
        found[i] = rl_borrow(&original->avoided);
        rl_assemble_scratch(RL_LOAD, seen[i], RL_SCRATCH_RESERVED_VALUES + 8 * i);
    }
    rl_assemble_scratch(RL_LOAD, found[0], RL_SCRATCH_RESERVED);
    rl_assemble_scratch(RL_STORE, RL_ZERO_REGISTER, RL_SCRATCH_RESERVED);
    uint32_t unreserved = rl_assemble_site(RL_IF_ZERO | found[0]);

    rl_assemble(load_exclusive | (original->word & size_pair_and_address) | found[1] << RL_FIELD_A |
                found[0]);
    for (int i = 0; i < count; i++)
        rl_assemble_registers(RL_EXCLUSIVE_OR, found[i], found[i], seen[i]);
    if (count == 2)
        rl_assemble_registers(RL_OR, found[0], found[0], found[1]);
    rl_assemble(rl_encode_aimed(RL_IF_ZERO | found[0], 2 * RL_WORD_BYTES));
    rl_back_end_patch(unreserved, rl_emit_here());
    rl_assemble(clear_exclusive);
    take_effect(original->word);
}

static void copy_clear_exclusive(Original *original)
{
    rl_assemble_scratch(RL_STORE, RL_ZERO_REGISTER, RL_SCRATCH_RESERVED);
    take_effect(original->word);
}

/* ---- MOVPRFX, which must not be parted from the instruction after it ---- */

static void copy_prefix(Original *original)
{
    const uint32_t or_vectors = 0x04603000, both_registers = 0x3ff;

    take_effect(or_vectors | rl_word_register(original->word, RL_FIELD_N) << RL_FIELD_M |
                (original->word & both_registers));
}

/* It gets an instruction of its own, which changes nothing: a shift by zero. */
static void copy_predicated_prefix(Original *original)
{
    const uint32_t shift_by_zero[] = {0x04038100, 0x04038200, 0x04438000, 0x04838000};
    const uint32_t predicate_and_destination = 0x1c1f;

    rl_assemble(original->word);
    take_effect(shift_by_zero[rl_word_bits(original->word, 22, 2)] |
                (original->word & predicate_and_destination));
}

static void copy(Original *original)
{
    static const struct {
        uint32_t mask, value;
        void (*copy)(Original *original);
    } special[] = {
        {0x1f000000, 0x10000000, copy_address},
        {0x3b000000, 0x18000000, copy_literal_load},
        {0x3fe00000, 0x08400000, copy_load_exclusive},
        {0xbfe00000, 0x88600000, copy_load_exclusive},
        {0x3fe00000, 0x08000000, copy_store_exclusive},
        {0xbfe00000, 0x88200000, copy_store_exclusive},
        {0xfffff0ff, 0xd503305f, copy_clear_exclusive},
        {0xfffffc00, 0x0420bc00, copy_prefix},
        {0xff3ee000, 0x04102000, copy_predicated_prefix},
    };

    for (size_t i = 0; i < RL_COUNT_OF(special); i++) {
        if (rl_word_is(original->word, special[i].mask, special[i].value)) {
            special[i].copy(original);
            return;
        }
    }
    take_effect(original->word);
}

static void copy_with_x28(Original *original, bool written)
{
    int base = rl_borrow(&original->avoided);

    rl_assemble_move(base, RL_X28);
    rl_base_register = base;
    rl_assemble_scratch(RL_LOAD, RL_X28, RL_SCRATCH_X28);
    copy(original);
    if (written)
        rl_assemble_scratch(RL_STORE, RL_X28, RL_SCRATCH_X28);
    rl_assemble_move(RL_X28, base);
    rl_base_register = RL_X28;
}

void rl_back_end_operation(const RlOperation *operation, uint32_t units_counter, uint8_t live_after)
{
    Original original = {operation->address, operation->encoding.word, operation->registers_used};

    (void)live_after;
    if (units_counter)
        rl_count_lanes(&operation->does, units_counter);
    /* A trap's handler sees every register. */
    rl_back_end_restore(operation->does.flow == RL_FLOW_TRAP ? UINT32_MAX
                                                             : operation->registers_used);
    if (operation->registers_used >> RL_X28 & 1)
        copy_with_x28(&original, operation->registers_written >> RL_X28 & 1);
    else
        copy(&original);
    /* The usual pair is kept until the program needs it, or the block ends. */
    rl_back_end_restore(~RL_USUAL_PAIR);
}

void rl_back_end_check(const RlOperation *operations, int count, uint32_t block, uint8_t live)
{
    uint32_t avoided = RL_USUAL_PAIR;

    (void)live;
    rl_back_end_spill(RL_USUAL_PAIR);
    int address = rl_borrow(&avoided);
    rl_assemble_constant(address, operations[0].address);
    for (int at = 0; at < count; at++) {
        rl_assemble(rl_encode_access(RL_LOAD_WORD, RL_X14, address, at * RL_WORD_BYTES));
        rl_assemble_constant(RL_X15, operations[at].encoding.word);
        rl_assemble_registers(RL_EXCLUSIVE_OR, RL_X14, RL_X14, RL_X15);
        rl_assemble_jump_unless(RL_IF_ZERO | RL_X14, rl_code.streams[RL_STREAM_SIDE].cursor);
    }
    uint32_t checked = rl_emit_here();
    RlEmitter before = rl_emit_aside();
    rl_assemble_runtime_call(RL_EXIT_STALE, block, checked);
    rl_emitter = before;
    rl_back_end_restore(UINT32_MAX);
}

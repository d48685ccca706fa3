/* Branches, calls, returns and indirect jumps.
 *
 * X30 and the stack hold original return addresses, so pointer authentication and unwinding work
 * unchanged. Yet the processor's return predictor stays in use: a call is a real call, whose link
 * is then replaced, and a return is a real return, to the landing that the quick table gives.
 * The code cache is not guarded by BTI, so a landing needs no pad.
 *
 *     bl   thunk                       thunk:  ldr  x30, =original return address
 *   landing:                                   b    callee
 *     x14 = x15 ^ expected                     ...
 *     cbz  x14, ok                     return: (spill x14 and x15)
 *     b    miss                                x15 = x30
 *   ok:                                        x14 = quick[x15 % 65536]
 *     (restore x14 and x15)                    ret  x14
 */
#include <string.h>

#include "measure/instrument/runtime/aarch64/assembler.h"
#include "measure/instrument/runtime/aarch64/trampolines.h"

enum { BRANCH_REACH = 128 << 20, LARGEST_PAGE_BYTES = 1 << 16 };

static const uint32_t call_direct = 0x94000000, jump_to_x14 = 0xd61f01c0,
                      return_to_x14 = 0xd65f01c0, load_link_literal = 0x5800001e;

/* In switch.S. */
void rl_cpu_missed(void);

uint64_t rl_back_end_miss_address(void)
{
    return (uint64_t)rl_cpu_missed;
}

void rl_back_end_publish(uint32_t start, uint32_t end)
{
    __builtin___clear_cache((char *)rl_code.code + start, (char *)rl_code.code + end);
}

static void write_words(uint32_t code, const uint32_t *words, size_t bytes)
{
    memcpy(rl_code.code + code, words, bytes);
    rl_back_end_publish(code, code + bytes);
}

/* Shrinks the streams so that one branch reaches across the whole cache, trampolines included. */
static void divide_code_cache(void)
{
    RlStream *main_stream = &rl_code.streams[RL_STREAM_MAIN];
    RlStream *side_stream = &rl_code.streams[RL_STREAM_SIDE];
    uint32_t end = RL_MIN(side_stream->end, BRANCH_REACH) - rl_trampolines_bytes();

    side_stream->end = end - end % LARGEST_PAGE_BYTES;
    main_stream->end = (main_stream->start + end) / 2 / LARGEST_PAGE_BYTES * LARGEST_PAGE_BYTES;
    side_stream->start = side_stream->cursor = main_stream->end;
}

bool rl_back_end_start(void)
{
    const uint32_t shared[] = {
        rl_encode_access(RL_LOAD, RL_X14, RL_X28, RL_SCRATCH_ENTER), jump_to_x14,
        rl_encode_access(RL_LOAD, RL_X14, RL_X28, RL_SCRATCH_MISS), jump_to_x14};
    /* Aligned, so that one instruction puts an index into a table's address. */
    char *tables = rl_reserve(3 * sizeof *rl_code.quick);

    if (!tables)
        return false;
    rl_code.quick = (void *)RL_ROUND_UP((uintptr_t)tables, sizeof *rl_code.quick);
    for (int i = 0; i < 2 * RL_QUICK_ENTRIES; i++)
        ((uint64_t *)rl_code.quick)[i] = rl_back_end_miss_address();
    divide_code_cache();
    write_words(RL_TO_RUNTIME, shared, sizeof shared);
    return true;
}

void rl_back_end_write_stub(uint32_t code, uint32_t entry)
{
    uint32_t exit = entry << RL_EXIT_BITS | RL_EXIT_UNTRANSLATED;
    const uint32_t stub[] = {
        rl_encode_pair(RL_STORE_PAIR, RL_X14, RL_X15, RL_X28, RL_SCRATCH_SPILLS + 8 * RL_X14),
        rl_encode_move(RL_MOVE_ZERO, RL_X15, exit, 0),
        rl_encode_move(RL_MOVE_KEEP, RL_X15, exit, 1),
        rl_encode_aimed(RL_JUMP, RL_TO_RUNTIME - (code + 3LL * RL_WORD_BYTES)),
    };

    write_words(code, stub, sizeof stub);
}

/* Only an unconditional branch may change while it runs, and every site that is linked is one. */
void rl_back_end_patch(uint32_t site, uint32_t code)
{
    _Atomic uint32_t *word = (_Atomic uint32_t *)(rl_code.code + site);

    *word = rl_encode_aimed(*word, (int64_t)code - site);
    rl_back_end_publish(site, site + RL_WORD_BYTES);
}

uint32_t rl_back_end_jump(void)
{
    return rl_assemble_site(RL_JUMP);
}

/* ---- Conditional branches ---- */

static bool tests_flags(uint32_t branch)
{
    return rl_word_is(branch, 0xff000000, 0x54000000);
}

static bool tests_x28(const RlOperation *branch)
{
    return branch->registers_used >> RL_X28 & 1;
}

static uint32_t opposite_of(uint32_t branch)
{
    const uint32_t always = 0xe;

    if (!tests_flags(branch))
        return branch ^ 1U << 24;
    return (branch & always) == always ? RL_IF_NOT_ZERO | RL_ZERO_REGISTER : branch ^ 1;
}

uint32_t rl_back_end_branch(const RlOperation *branch)
{
    uint32_t skip = opposite_of(branch->encoding.word), avoided = 0;

    if (tests_x28(branch))
        skip = rl_word_with(skip, RL_FIELD_D, 5, rl_program_value(RL_X28, rl_borrow(&avoided)));
    RlPoint before = rl_emitter.state;
    rl_assemble(rl_encode_aimed(skip, (tests_x28(branch) ? 3 : 2) * RL_WORD_BYTES));
    rl_back_end_restore(avoided);
    uint32_t site = rl_back_end_jump();
    rl_emitter.state = before;
    rl_back_end_restore(avoided);
    return site;
}

uint32_t rl_back_end_branch_ahead(const RlOperation *branch)
{
    const int64_t largest_fragment = (1 << 20) - RL_WORD_BYTES;

    return tests_x28(branch) || !rl_branch_reaches(branch->encoding.word, largest_fragment)
               ? rl_back_end_branch(branch)
               : rl_assemble_site(branch->encoding.word);
}

void rl_back_end_branch_back(const RlOperation *branch, uint32_t code)
{
    int64_t distance = (int64_t)code - rl_emit_here();

    if (tests_x28(branch) || !rl_branch_reaches(branch->encoding.word, distance))
        rl_back_end_patch(rl_back_end_branch(branch), code);
    else
        rl_assemble(rl_encode_aimed(branch->encoding.word, distance));
}

/* ---- Calls, returns and indirect jumps ---- */

/* Calls into the side stream and puts the original return address in X30. Until the callee is
 * reached, a signal finds the program still before its call, which will set X30 again. */
static RlEmitter begin_call(const RlOperation *call, bool predicted)
{
    uint64_t return_address = rl_operation_end(call);
    RlEmitter before = rl_emit_aside();

    rl_emit(&return_address, sizeof return_address);
    int64_t thunk = rl_emit_here();
    rl_emitter = before;
    rl_assemble(rl_encode_aimed(predicted ? call_direct : RL_JUMP, thunk - rl_emit_here()));

    before = rl_emit_aside();
    rl_assemble(rl_word_with(load_link_literal, 5, 19, -2));
    return before;
}

uint32_t rl_back_end_call(const RlOperation *call)
{
    RlEmitter before = begin_call(call, true);
    uint32_t site = rl_back_end_jump();

    rl_emitter = before;
    return site;
}

static bool authenticates(uint32_t transfer)
{
    return rl_word_bits(transfer, 11, 1);
}

static bool has_modifier(uint32_t transfer)
{
    return rl_word_bits(transfer, 24, 1);
}

static void load_target(const RlOperation *operation)
{
    const uint32_t authenticate = 0xdac11000, with_zero = 0x23e0, key_b = 1 << 10;
    uint32_t word = operation->encoding.word;
    bool implicit = operation->does.flow == RL_FLOW_RETURN && authenticates(word);
    int source = implicit ? RL_LINK_REGISTER : rl_word_register(word, RL_FIELD_N);

    rl_back_end_spill(RL_USUAL_PAIR);
    if (rl_program_value(source, RL_X15) != RL_X15)
        rl_assemble_move(RL_X15, source);
    if (!authenticates(word))
        return;
    uint32_t modifier = implicit || has_modifier(word)
                            ? (uint32_t)rl_program_value(rl_word_register(word, RL_FIELD_D), RL_X14)
                                  << RL_FIELD_N
                            : with_zero;
    rl_assemble(authenticate | (word & key_b) | modifier | RL_X15);
}

static void observe(uint32_t observer)
{
    uint32_t offset = rl_assemble_counter_address(RL_X14, observer);

    rl_assemble(rl_encode_access(RL_LOAD, RL_X14, RL_X14, offset));
    uint32_t seen_enough = rl_assemble_site(RL_IF_NOT_ZERO | RL_X14);
    rl_assemble_scratch(RL_STORE, RL_X15, RL_SCRATCH_TARGET);
    rl_assemble_runtime_call(RL_EXIT_OBSERVE, observer, 0);
    rl_assemble_scratch(RL_LOAD, RL_X15, RL_SCRATCH_TARGET);
    rl_back_end_patch(seen_enough, rl_emit_here());
}

/* Leaves the target in X15, and its likely landing in X14. */
static void find_landing(const RlOperation *operation, uint32_t observer)
{
    const uint32_t insert_index = 0xb37d3dee; /* bfi x14, x15, #3, #16 */

    load_target(operation);
    if (observer)
        observe(observer);
    rl_assemble_scratch(RL_LOAD, RL_X14, RL_SCRATCH_QUICK + 8 * rl_emitter.traced);
    rl_assemble(insert_index);
    rl_assemble(rl_encode_access(RL_LOAD, RL_X14, RL_X14, 0));
}

void rl_back_end_jump_indirect(const RlOperation *jump, uint32_t observer)
{
    find_landing(jump, observer);
    rl_assemble(jump_to_x14);
}

void rl_back_end_call_indirect(const RlOperation *call, uint32_t observer)
{
    uint32_t word = call->encoding.word;
    /* Such a call cannot start again, so X30 must change in one step, and the call is then made. */
    bool reads_link = rl_word_register(word, RL_FIELD_N) == RL_LINK_REGISTER ||
                      rl_word_register(word, RL_FIELD_D) == RL_LINK_REGISTER;

    find_landing(call, observer);
    RlEmitter before = begin_call(call, !reads_link);
    rl_emitter.state =
        (RlPoint){.block = before.state.block, .kind = RL_POINT_TRANSFER, .spilled = RL_USUAL_PAIR};
    rl_assemble(jump_to_x14);
    rl_emitter = before;
}

void rl_back_end_return(const RlOperation *operation)
{
    find_landing(operation, 0);
    rl_assemble(return_to_x14);
}

void rl_back_end_landing(uint64_t address)
{
    rl_emitter.state.spilled = RL_USUAL_PAIR;
    rl_assemble_constant(RL_X14, address);
    rl_assemble_registers(RL_EXCLUSIVE_OR, RL_X14, RL_X14, RL_X15);
    rl_assemble_jump_unless(RL_IF_ZERO | RL_X14, RL_TO_MISS);
    rl_back_end_restore(RL_USUAL_PAIR);
}

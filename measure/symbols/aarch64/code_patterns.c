#include "measure/symbols/code_patterns.h"

#include <string.h>

#include "measure/isa/aarch64/parts.h"

#define ADR_MASK 0x9f000000U
#define ADR 0x10000000U
#define ADRP 0x90000000U
#define NOP 0xd503201fU
#define BTI_C 0xd503245fU
#define SAVE_X16_AND_X30 0xa9bf7bf0U
#define BR_X17 0xd61f0220U

enum { WORD = 4, STUB_HEADER_BYTES = 32, STUB_BYTES = 16, GUARDED_STUB_BYTES = 24 };
enum { FARTHEST_LOW_HALF = 32 }; /* instructions after an adrp */

/* Past the end there is a word that matches no pattern. */
static uint32_t word_at(const uint8_t *code, size_t available, size_t index)
{
    uint32_t word = UINT32_MAX;

    if (WORD * (index + 1) <= available)
        memcpy(&word, code + WORD * index, WORD);
    return word;
}

/* What an adr or adrp at `address` works out. */
static uint64_t address_taken(uint32_t word, uint64_t address)
{
    int64_t distance = 4 * rl_signed_field(word, 23, 5) + rl_field(word, 30, 29);

    return rl_bit(word, 31) ? (address & ~UINT64_C(0xfff)) + 4096 * distance : address + distance;
}

/* The whole address that an adrp here and the add after it make, or 0. */
static uint64_t address_in_two_halves(const uint8_t *code, size_t available, uint64_t address)
{
    uint32_t first = word_at(code, available, 0);

    for (size_t i = 1; (first & ADR_MASK) == ADRP && i < FARTHEST_LOW_HALF; i++) {
        uint32_t word = word_at(code, available, i);

        if ((word & 0xffc00000) == 0x91000000 && rl_field(word, 9, 5) == rl_field(first, 4, 0))
            return address_taken(first, address) + rl_field(word, 21, 10);
    }
    return 0;
}

bool rl_code_is_padding(const uint8_t *code, size_t available)
{
    return word_at(code, available, 0) == NOP || word_at(code, available, 0) == 0;
}

size_t rl_code_stub_header_bytes(const uint8_t *code, size_t available)
{
    size_t first = word_at(code, available, 0) == BTI_C;

    return word_at(code, available, first) == SAVE_X16_AND_X30 ? STUB_HEADER_BYTES : 0;
}

size_t rl_code_stub_bytes(const uint8_t *code, size_t available)
{
    /* A landing pad, or a check of the pointer, makes it longer than four instructions. */
    bool is_plain = word_at(code, available, 3) == BR_X17 && word_at(code, available, 4) != NOP;

    return is_plain ? STUB_BYTES : GUARDED_STUB_BYTES;
}

uint64_t rl_code_stub_slot(const uint8_t *code, size_t available, uint64_t address)
{
    size_t skipped = word_at(code, available, 0) == BTI_C ? WORD : 0;

    return address_in_two_halves(code + skipped, available - skipped, address + skipped);
}

bool rl_code_refers_to(const uint8_t *code, size_t available, uint64_t address, uint64_t target)
{
    uint32_t word = word_at(code, available, 0);
    RlInstruction is;

    if (address % WORD || !rl_instruction_decode(code, available, address, &is))
        return false;
    if (is.flow == RL_FLOW_CALL || is.flow == RL_FLOW_JUMP)
        return is.target == target;
    if ((word & ADR_MASK) == ADR)
        return address_taken(word, address) == target;
    return address_in_two_halves(code, available, address) == target;
}

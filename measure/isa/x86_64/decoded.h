/* decoded.h: describes an x86-64 instruction that Zydis has already decoded.
 * `operands` must hold all of them, hidden ones too, as ZydisDecoderDecodeFull leaves them.
 * Like instruction.h, this allocates nothing and is safe from any thread. */
#pragma once

#include <Zydis/Zydis.h>

#include "measure/isa/instruction.h"

/* Where the bytes of one access lie. "The address" is RlAccess.address, and the mask, `lanes` and
 * `units` are those of the RlInstruction. */
typedef enum {
    RL_ACCESS_PLAIN,  /* `bytes` at the address */
    RL_ACCESS_STACK,  /* the same, for the implicit slot of push, pop, call, ret, enter, leave */
    RL_ACCESS_STRING, /* `bytes` at RSI or RDI; with RL_UNITS_REPEATS once a round, stepping
                         as the direction flag says */
    RL_ACCESS_MASKED, /* `bytes` at the address + i x `bytes`, for each active lane i */
    RL_ACCESS_COMPRESSED, /* `bytes` for each active lane, side by side from the address on */
    RL_ACCESS_GATHER,     /* `bytes` for each active lane; the address's index is a vector of
                             signed elements of `index_bytes`. Scatters too. */
    RL_ACCESS_TILE,       /* `bytes` in 16 rows; the address's scaled index is the rows' stride */
} RlAccessKind;

/* Of the registers as they are BEFORE the instruction runs: a push has displacement -8.
 * A base of RIP stands for the end of the instruction. The index of xlat is AL. */
typedef struct {
    ZydisRegister segment, base, index; /* ZYDIS_REGISTER_NONE where absent */
    uint8_t scale;
    int64_t displacement;
} RlAddress;

typedef struct {
    RlAccessKind kind;
    RlAddress address;
    int8_t operand; /* its index in `operands`; -1 if Zydis lists none for it */
    bool reads, writes;
    uint8_t index_bytes;
    uint16_t bytes;
} RlAccess;

enum { RL_MAX_ACCESSES = 2 };

typedef struct {
    int count;
    RlAccess at[RL_MAX_ACCESSES]; /* reads come first */
} RlAccesses;

/* Fills `instruction`, and `accesses` with its data accesses unless that is NULL. Gathers and
 * scatters clear their mask, so read it before they run. */
void rl_instruction_describe(const ZydisDecodedInstruction *decoded,
                             const ZydisDecodedOperand *operands, uint64_t address,
                             RlInstruction *instruction, RlAccesses *accesses);

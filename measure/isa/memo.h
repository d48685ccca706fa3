/* memo.h: remembers which instructions have been decoded lately, by their bytes.
 * Most of a program is the same few thousand instructions over and over, and decoding is most of
 * what a large program's start costs. The caller keeps what it knows in RL_MEMO_PLACES of its own.
 * A zeroed memo is empty. Free of GLib. */
#pragma once

#include "measure/isa/instruction.h"

enum { RL_MEMO_PLACES = 4096, RL_MEMO_KEY_BYTES = 8, RL_MEMO_PREFIXES = 16384 };

typedef struct {
    /* How many bytes tell an instruction apart, by its first one, two or three. */
    uint8_t key_lengths[3][RL_MEMO_PREFIXES];
    uint64_t keys[RL_MEMO_PLACES];
} RlMemo;

/* The place of an instruction that is the same but for its `target_bytes`, or -1. */
int rl_memo_find(const RlMemo *memo, const uint8_t *code, size_t available);
/* Takes a place, perhaps another's. Returns -1 for an instruction that is too long to keep. */
int rl_memo_add(RlMemo *memo, const uint8_t *code, size_t available,
                const RlInstruction *instruction);

/* The distance from the start of `code` to its target, where `like` is what was found for it and
 * `distance` is that one's. */
int64_t rl_memo_target_distance(const RlInstruction *like, int64_t distance, const uint8_t *code);

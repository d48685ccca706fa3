#include "measure/isa/memo.h"

#include <string.h>

/* Past every instruction, so that all of one that is found can be read. */
enum { LEAST_AVAILABLE = 16 };

static uint64_t first_bytes(const uint8_t *code, int count)
{
    uint64_t word;

    memcpy(&word, code, sizeof word);
    return word << 8 * (RL_MEMO_KEY_BYTES - count);
}

static uint32_t spread(uint64_t key, uint32_t places)
{
    return ((key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> 40) % places;
}

/* The low byte, which no key fills, holds the length. */
static uint64_t key_of(const uint8_t *code, int length)
{
    return first_bytes(code, length) | length;
}

int rl_memo_find(const RlMemo *memo, const uint8_t *code, size_t available)
{
    for (int prefix = 1; prefix <= 3 && available >= LEAST_AVAILABLE; prefix++) {
        int length =
            memo->key_lengths[prefix - 1][spread(first_bytes(code, prefix), RL_MEMO_PREFIXES)];
        uint64_t key = length ? key_of(code, length) : 0;

        if (length && memo->keys[spread(key, RL_MEMO_PLACES)] == key)
            return spread(key, RL_MEMO_PLACES);
    }
    return -1;
}

int rl_memo_add(RlMemo *memo, const uint8_t *code, size_t available,
                const RlInstruction *instruction)
{
    int length = instruction->length - instruction->target_bytes, prefix = length < 3 ? length : 3;

    if (length >= RL_MEMO_KEY_BYTES || available < LEAST_AVAILABLE)
        return -1;
    uint64_t key = key_of(code, length);
    memo->key_lengths[prefix - 1][spread(first_bytes(code, prefix), RL_MEMO_PREFIXES)] = length;
    memo->keys[spread(key, RL_MEMO_PLACES)] = key;
    return spread(key, RL_MEMO_PLACES);
}

int64_t rl_memo_target_distance(const RlInstruction *like, int64_t distance, const uint8_t *code)
{
    int bytes = like->target_bytes;

    if (!bytes)
        return distance;
    return like->length + ((int64_t)first_bytes(code + like->length - bytes, bytes) >>
                           8 * (RL_MEMO_KEY_BYTES - bytes));
}

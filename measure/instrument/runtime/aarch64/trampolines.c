#include "measure/instrument/runtime/aarch64/trampolines.h"

#include "measure/instrument/runtime/aarch64/assembler.h"
#include "measure/instrument/runtime/image.h"

/* Half of a group is code. The values, which change often, are in the other half. */
enum {
    TRAMPOLINE_BYTES = 2 * RL_WORD_BYTES,
    TRAMPOLINES_PER_SLOT = 64,
    SLOT_BYTES = TRAMPOLINES_PER_SLOT * TRAMPOLINE_BYTES,
    HALF_GROUP_BYTES = 1 << 16,
    SLOTS_PER_GROUP = HALF_GROUP_BYTES / SLOT_BYTES,
};

static const uint32_t load_x28_literal = 0x5800001c;

static uint32_t first_trampoline(void)
{
    return rl_code.streams[RL_STREAM_SIDE].end;
}

uint32_t rl_trampolines_bytes(void)
{
    return 2 * RL_ROUND_UP(rl_session->slot_count * SLOT_BYTES, HALF_GROUP_BYTES);
}

bool rl_trampolines_contain(uint64_t address)
{
    return rl_code.code &&
           address - (uint64_t)rl_code.code - first_trampoline() < rl_trampolines_bytes();
}

uint64_t rl_trampoline_to(uint64_t target, uint64_t x28, int slot)
{
    uint32_t own = first_trampoline() + slot / SLOTS_PER_GROUP * 2 * HALF_GROUP_BYTES +
                   slot % SLOTS_PER_GROUP * SLOT_BYTES;
    uint32_t value = own + HALF_GROUP_BYTES;
    uint32_t code = own + target / RL_WORD_BYTES % TRAMPOLINES_PER_SLOT * TRAMPOLINE_BYTES;
    uint32_t *words = (uint32_t *)(rl_code.code + code);
    uint32_t jump = rl_encode_aimed(RL_JUMP, target - (uint64_t)&words[1]);

    *(uint64_t *)(rl_code.code + value) = x28;
    if (words[1] != jump) {
        words[0] = rl_word_with(load_x28_literal, 5, 19, (value - code) / RL_WORD_BYTES);
        words[1] = jump;
        rl_back_end_publish(code, code + TRAMPOLINE_BYTES);
    }
    return (uint64_t)words;
}

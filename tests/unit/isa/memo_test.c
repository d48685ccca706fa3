#include "tests/unit/testing.h"

#include "measure/isa/memo.h"

enum { CODE_BYTES = 1 << 18, ADDRESS = 0x400000 };

/* Bytes from a small alphabet, so that the same instructions come up again with other endings. */
static void whatever_is_found_is_what_decoding_gives(void **state)
{
    static const uint8_t alphabet[] = {0x48, 0x8b, 0x89, 0xe8, 0x74, 0x0f, 0x85, 0x58, 0xc3, 0x24,
                                       0x44, 0xf2, 0x01, 0xff, 0x94, 0x54, 0x1e, 0x91, 0xb4, 0x17};
    static RlMemo memo;
    static RlInstruction remembered[RL_MEMO_PLACES];
    static int64_t distances[RL_MEMO_PLACES];
    static uint8_t code[CODE_BYTES];
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    int decoded = 0, found = 0;

    (void)state;
    for (size_t i = 0; i < sizeof code; i++)
        code[i] = alphabet[g_rand_int_range(random, 0, sizeof alphabet)];
    for (size_t at = 0; at < sizeof code; at++) {
        RlInstruction fresh;
        int place = rl_memo_find(&memo, code + at, sizeof code - at);

        if (!rl_instruction_decode(code + at, sizeof code - at, ADDRESS + at, &fresh)) {
            assert_int_equal(place, -1);
            continue;
        }
        int64_t distance = fresh.target ? fresh.target - (ADDRESS + at) : 0;
        decoded++;
        if (place >= 0) {
            found++;
            assert_int_equal(remembered[place].length, fresh.length);
            assert_int_equal(remembered[place].flow, fresh.flow);
            assert_int_equal(remembered[place].loaded_bytes.each, fresh.loaded_bytes.each);
            assert_int_equal(remembered[place].arithmetic[0].flops.each,
                             fresh.arithmetic[0].flops.each);
            assert_int_equal(
                rl_memo_target_distance(&remembered[place], distances[place], code + at), distance);
        } else if ((place = rl_memo_add(&memo, code + at, sizeof code - at, &fresh)) >= 0) {
            remembered[place] = fresh;
            distances[place] = distance;
        }
    }
    if (decoded == 0)
        skip(); /* this architecture has no decoder */
    assert_true(found > decoded / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(whatever_is_found_is_what_decoding_gives)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "measure/symbols/code_patterns.h"
#include "tests/unit/testing.h"

#define CODE(words) (const uint8_t *)(words), sizeof(words)

#define ADRP_X16_NEXT_PAGE 0xb0000010
#define LDR_X17_AT_X16_PLUS_8 0xf9400611
#define ADD_8_TO_X16 0x91002210
#define BR_X17 0xd61f0220
#define BTI_C 0xd503245f
#define NOP 0xd503201f
#define STUB ADRP_X16_NEXT_PAGE, LDR_X17_AT_X16_PLUS_8, ADD_8_TO_X16, BR_X17

static void stubs_have_their_size_and_slot_with_or_without_a_landing_pad(void **state)
{
    (void)state;
    const uint32_t plain[] = {STUB, STUB}, guarded[] = {BTI_C, STUB, NOP};
    const uint32_t header[] = {BTI_C, 0xa9bf7bf0 /* stp x16, x30, [sp, #-16]! */, STUB};

    assert_int_equal(rl_code_stub_bytes(CODE(plain)), 16);
    assert_int_equal(rl_code_stub_bytes(CODE(guarded)), 24);
    assert_int_equal(rl_code_stub_slot(CODE(plain), 0x710), 0x1008);
    assert_int_equal(rl_code_stub_slot(CODE(guarded), 0xffc), 0x2008);
    assert_int_equal(rl_code_stub_header_bytes(CODE(header)), 32);
    assert_int_equal(rl_code_stub_header_bytes(CODE(plain)), 0);
}

static void an_address_in_the_first_page_is_recognised_too(void **state)
{
    (void)state;
    const uint32_t halves[] = {0x90000002 /* adrp x2, 0 */, NOP, 0x9136e042 /* add #0xdb8 */};

    assert_true(rl_code_refers_to(CODE(halves), 0xd90, 0xdb8));
    assert_false(rl_code_refers_to(CODE(halves), 0x1d90, 0xdb8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stubs_have_their_size_and_slot_with_or_without_a_landing_pad),
        cmocka_unit_test(an_address_in_the_first_page_is_recognised_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

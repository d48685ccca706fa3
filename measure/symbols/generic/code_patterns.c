/* For architectures without a decoder: no idiom is recognised. */
#include "measure/symbols/code_patterns.h"

bool rl_code_is_padding(const uint8_t *code, size_t available)
{
    (void)code, (void)available;
    return false;
}

size_t rl_code_stub_header_bytes(const uint8_t *code, size_t available)
{
    (void)code, (void)available;
    return 0;
}

size_t rl_code_stub_bytes(const uint8_t *code, size_t available)
{
    (void)code;
    return available;
}

uint64_t rl_code_stub_slot(const uint8_t *code, size_t available, uint64_t address)
{
    (void)code, (void)available, (void)address;
    return 0;
}

bool rl_code_refers_to(const uint8_t *code, size_t available, uint64_t address, uint64_t target)
{
    (void)code, (void)available, (void)address, (void)target;
    return false;
}

/* code_patterns.h: the idioms of compilers and linkers that depend on the instruction set.
 * Each looks at the `available` bytes of `code`, which stand at `address`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether it starts with filler between functions or before a loop. */
bool rl_code_is_padding(const uint8_t *code, size_t available);

/* Of a table of stubs that starts here, how much comes before the stubs, if that is not a whole
 * number of them. */
size_t rl_code_stub_header_bytes(const uint8_t *code, size_t available);

/* The size of each stub in a table whose first one is here. */
size_t rl_code_stub_bytes(const uint8_t *code, size_t available);

/* The address of the pointer that the stub here jumps through, or 0. */
uint64_t rl_code_stub_slot(const uint8_t *code, size_t available, uint64_t address);

/* Whether the bytes here read as an instruction that calls `target` or takes its address. */
bool rl_code_refers_to(const uint8_t *code, size_t available, uint64_t address, uint64_t target);

/* trampolines.h: the way from the runtime to any instruction of the code cache.
 *
 * A jump from afar takes a register, and all are in use. So the runtime jumps through X28 to
 *     ldr x28, value
 *     b   target
 * Each sheet has a few of these, after the side stream, and rewrites one when its target is new. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint32_t rl_trampolines_bytes(void);
bool rl_trampolines_contain(uint64_t address);
/* For the thread that has the sheet in `slot`. */
uint64_t rl_trampoline_to(uint64_t target, uint64_t x28, int slot);

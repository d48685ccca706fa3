/* register_use.h: the general registers of an instruction, one bit each, with the stack pointer as
 * bit 31. `read` and `written` may name too many, never too few. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t read, written;
    /* It cannot fault or trap, and what is in `written` but not in `read` is surely overwritten. */
    bool pure;
} RlRegisterUse;

/* False for a word whose registers are not known, or that cannot run from a code cache. */
bool rl_register_use(uint32_t word, RlRegisterUse *use);

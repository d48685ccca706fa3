/* mappings.h: the executable memory that code has been translated from. Needs the code lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;
    uint64_t
        readable_end; /* past `end` only while an instruction that straddles it is translated */
    uint32_t number;  /* in the log */
    bool changeable;  /* its bytes can change without a system call */
} RlMapping;

/* NULL if `address` is not executable; `*mapped` then says whether anything is there. The result
 * lasts until the next call here. */
const RlMapping *rl_mapping_at(uint64_t address, bool *mapped);

/* Forgets [start, end). Returns whether any of it was known. */
bool rl_mappings_forget(uint64_t start, uint64_t end);

/* hooks.h: regions with no markers of ours: calls of the functions that --region names, and of
 * LIKWID's and PAPI's marker functions. The collector looks their addresses up when code is first
 * run from a mapping. A hooked address starts a block, which visits the runtime before it runs.
 * Each return address of a hooked call is hooked in its turn. */
#pragma once

#include "measure/instrument/runtime/mappings.h"
#include "measure/instrument/runtime/regions.h"

/* A hooked call that has not returned. */
typedef struct {
    uint64_t function, stack_pointer, return_address;
    uint16_t name;
    uint8_t kind; /* RlHookKind */
} RlHookedCall;

typedef struct {
    RlHookedCall *calls; /* reserved at the first, and kept for the next thread in this memory */
    uint32_t count;
} RlHookState;

/* These three need the code lock. The first is rl_mapping_at, with a new mapping's hooks set. */
const RlMapping *rl_hooks_mapping_at(uint64_t address, bool *mapped);
bool rl_hooks_have(uint64_t address);
void rl_hooks_forget(uint64_t start, uint64_t end);

/* The thread has come to a hooked address. It may come twice, if a signal falls in between. */
void rl_hooks_visit(RlThread *thread, uint64_t address);

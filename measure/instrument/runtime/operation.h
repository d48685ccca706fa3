/* operation.h: one instruction, as the translator sees it. */
#pragma once

#include "measure/isa/instruction.h"
#include "registers.h"

enum { RL_NO_REGISTER = -1 };

typedef enum {
    RL_USE_PLAIN,      /* `bytes` at the address */
    RL_USE_MASKED,     /* `bytes` for each active lane, in its place */
    RL_USE_COMPRESSED, /* `bytes` for each active lane, side by side */
    RL_USE_GATHER,     /* `index` is a vector register */
    RL_USE_REPEATED,   /* `bytes` a round, with `base` moving on */
    RL_USE_ROWS,       /* 16 rows of 64 bytes, the scaled index apart */
} RlUseShape;

/* A data access. Its address is in terms of the registers before the instruction. */
typedef struct {
    int64_t displacement;
    int8_t base, index;
    uint8_t scale, index_bytes;
    uint8_t shape;
    bool writes : 1, index_is_unsigned : 1;
    uint16_t bytes;
} RlMemoryUse;

typedef enum { RL_MARKER_NONE, RL_MARKER_BEGIN, RL_MARKER_END } RlMarker;

typedef struct {
    uint64_t address;
    RlInstruction does; /* a region marker flows like a system call */

    uint8_t flags_read, flags_written;
    uint32_t registers_used, registers_written; /* one bit each */
    uint8_t flags_live;                         /* before it; filled in by the plan */

    /* If all that it does to this register is to add a constant. */
    int8_t stepped_register;
    uint8_t step_bits;
    int32_t step;

    bool movable; /* the same bytes elsewhere would differ only in a target that they end with */
    uint8_t marker;
    int8_t marker_register; /* points to the region's name */

    uint8_t use_count;
    RlMemoryUse uses[2];
    RlEncoding encoding;
} RlOperation;

/* False if there is no instruction at `address` that can run from a code cache. Reads at most
 * `available` bytes. Call it inside rl_cpu_call_library. */
bool rl_operation_decode(uint64_t address, size_t available, RlOperation *operation);

static inline uint64_t rl_operation_end(const RlOperation *operation)
{
    return operation->address + operation->does.length;
}

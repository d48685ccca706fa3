/* instruction.h: what one machine instruction does, in the terms of docs/counting.md.
 * Pure decoding: no allocation, no system call and no GLib, since the runtime links it too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/terms.h"

typedef enum {
    RL_FLOW_NEXT,
    RL_FLOW_BRANCH, /* to `target` or the next instruction */
    RL_FLOW_JUMP,
    RL_FLOW_JUMP_INDIRECT,
    RL_FLOW_CALL,
    RL_FLOW_CALL_INDIRECT,
    RL_FLOW_RETURN,
    RL_FLOW_SYSTEM_CALL,
    RL_FLOW_TRAP,
} RlFlow;

/* Whether the next instruction can follow, at once or when a call returns. */
static inline bool rl_flow_continues(RlFlow flow)
{
    return flow != RL_FLOW_JUMP && flow != RL_FLOW_JUMP_INDIRECT && flow != RL_FLOW_RETURN &&
           flow != RL_FLOW_TRAP;
}

/* Work that is known only at run time comes in units, which the runtime counts for each such
 * instruction. A unit is: */
typedef enum {
    RL_UNITS_NONE,
    RL_UNITS_MASK,         /* a set bit among the lowest `lanes` of mask register `mask_register` */
    RL_UNITS_VECTOR_SIGNS, /* a set top bit among the `lanes` lanes, each of `lane_bytes`, of
                              vector register `mask_register` */
    RL_UNITS_REPEATS,      /* one round of a repeated string instruction */
} RlUnits;

/* An amount that is `each` per execution plus `per_unit` per unit. */
typedef struct {
    uint16_t each, per_unit;
} RlAmount;

typedef struct {
    RlOp op;
    RlAmount flops;
} RlArithmetic;

typedef struct {
    uint8_t length;
    uint8_t
        target_bytes; /* if its last bytes are just the signed distance from its end to `target` */
    RlFlow flow;
    uint64_t target; /* of a direct branch, jump or call */

    RlPrecision precision;
    uint16_t width_bits;        /* 0 for scalar */
    RlArithmetic arithmetic[2]; /* a dot product both multiplies and adds; unused ones are zero */
    bool unclassified;          /* looks like floating-point work, but has no row in the table */

    RlAmount loaded_bytes, stored_bytes; /* stack included, prefetches not */
    bool non_temporal;                   /* its store goes around the caches */
    bool gathers;                        /* or scatters: each lane is an access of its own */
    bool spin_hint;                      /* tells the CPU that this is a waiting loop */
    bool upper_bound; /* the amounts depend on state that is not read: AMX tiles count as full */

    RlUnits units; /* not RL_UNITS_NONE only where some `per_unit` is not 0 */
    uint8_t mask_register, lanes, lane_bytes;
} RlInstruction;

/* Describes the instruction in `code`, which stood at `address`. False if there is no valid one. */
bool rl_instruction_decode(const uint8_t *code, size_t available, uint64_t address,
                           RlInstruction *instruction);

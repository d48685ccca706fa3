/* emit.h: appends AArch64 instructions to a function. One that cannot be encoded is our bug.
 * Registers go by their numbers. Vectors of 128 bits are NEON's unless `sve` says otherwise. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { RL_STACK_POINTER = 31 };

/* Most instructions name their result in bit 0, and their operands in bits 5 and 16. */
void rl_emit(GByteArray *code, uint32_t opcode, int result, int first, int second);

typedef enum {
    RL_ADD_REGISTERS,
    RL_SUBTRACT_REGISTERS,
    RL_MULTIPLY_REGISTERS,
} RlIntegerOperation;

void rl_emit_integer(GByteArray *code, RlIntegerOperation operation, int result, int first,
                     int second);
/* `amount` is from -4095 to 4095. */
void rl_emit_add(GByteArray *code, int result, int source, int amount);
void rl_emit_constant(GByteArray *code, int result, uint16_t value);
void rl_emit_load_pointer(GByteArray *code, int result, int base, int offset);

typedef enum { RL_LOAD, RL_STORE, RL_STORE_NON_TEMPORAL } RlMove;

/* `offset` is a multiple of the vector's size. Only SVE has a non-temporal store of one vector,
 * which needs rl_emit_all_lanes. */
void rl_emit_vector(GByteArray *code, RlMove move, bool sve, int bytes, int vector, int base,
                    int offset);
/* Two NEON registers, or with `bytes` of 8, their lower halves. */
void rl_emit_pair(GByteArray *code, RlMove move, int bytes, int first, int second, int base,
                  int offset);
void rl_emit_prefetch(GByteArray *code, bool into_l1, int base, int offset);
/* Sets every lane of p0, the only predicate in use. */
void rl_emit_all_lanes(GByteArray *code);

/* Pads to a 64-byte boundary, and returns that place for rl_emit_loop_end. */
guint rl_emit_loop_start(GByteArray *code);
/* Counts `counter` down, and goes back to `start` until it is zero. */
void rl_emit_loop_end(GByteArray *code, int counter, guint start);
void rl_emit_return(GByteArray *code);

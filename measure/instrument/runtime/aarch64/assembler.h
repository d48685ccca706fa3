/* assembler.h: the few instructions that the back end writes, and the registers that it borrows.
 * All go through the emitter. None touches NZCV. */
#pragma once

#include "measure/instrument/runtime/aarch64/fields.h"
#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/emitter.h"

#define RL_WIDE 0x80000000U /* makes an operation on W registers one on X registers */
#define RL_LOAD 0xf9400000U
#define RL_STORE 0xf9000000U
#define RL_LOAD_WORD 0xb9400000U
#define RL_STORE_WORD 0xb9000000U
#define RL_LOAD_PAIR 0xa9400000U
#define RL_STORE_PAIR 0xa9000000U
#define RL_ADD 0x8b000000U
#define RL_ADD_EXTENDED 0x8b206000U /* its first source may be the stack pointer */
#define RL_SUBTRACT 0xcb000000U
#define RL_AND 0x8a000000U
#define RL_OR 0xaa000000U
#define RL_EXCLUSIVE_OR 0xca000000U
#define RL_MOVE_ZERO 0xd2800000U
#define RL_MOVE_KEEP 0xf2800000U
#define RL_JUMP 0x14000000U
#define RL_IF_ZERO 0xb4000000U
#define RL_IF_NOT_ZERO 0xb5000000U
#define RL_IF_NOT_NEGATIVE 0xb6f80000U
#define RL_NO_OPERATION 0xd503201fU

enum {
    RL_WORD_BYTES = 4,
    RL_USUAL_PAIR = 1 << RL_X14 | 1 << RL_X15,
    /* Entry 0 does not exist, so its stub's place holds the two jumps that all code shares. Both
     * expect the usual pair spilled, and in X15 the exit or the target. */
    RL_TO_RUNTIME = 0,
    RL_TO_MISS = 8,
};

/* The register that holds the sheet's address: X28, except while the program has that back. */
extern int rl_base_register;

/* ---- Words ---- */

uint32_t rl_encode_access(uint32_t operation, int value, int base, uint32_t offset);
uint32_t rl_encode_pair(uint32_t operation, int first, int second, int base, uint32_t offset);
/* One 16-bit part of `value`. */
uint32_t rl_encode_move(uint32_t operation, int destination, uint64_t value, int part);
/* Any direct branch, with its target `distance` bytes on. */
uint32_t rl_encode_aimed(uint32_t branch, int64_t distance);
bool rl_branch_reaches(uint32_t branch, int64_t distance);

/* ---- Instructions ---- */

void rl_assemble(uint32_t word);
void rl_assemble_registers(uint32_t operation, int destination, int first, int second);
void rl_assemble_move(int destination, int source);
void rl_assemble_constant(int destination, uint64_t value);
/* By less than 4096 either way. Both registers may be the stack pointer. */
void rl_assemble_add(int destination, int source, int32_t amount);
void rl_assemble_scratch(uint32_t operation, int value, uint32_t offset);
/* Returns the offset from `destination` at which the counter then lies. */
uint32_t rl_assemble_counter_address(int destination, uint32_t counter);

/* Returns the site of a branch that is yet to be aimed. */
uint32_t rl_assemble_site(uint32_t branch);
void rl_assemble_jump_to(uint32_t code);
/* Jumps any distance unless `branch` is taken. */
void rl_assemble_jump_unless(uint32_t branch, uint32_t code);
/* Comes back at `onward`, or straight after if that is 0. What we had in the usual pair is lost. */
void rl_assemble_runtime_call(RlExit reason, uint32_t index, uint32_t onward);

/* ---- Borrowing; rl_back_end_restore gives back ---- */

/* Adds the register that it returns to `*avoided`. */
int rl_borrow(uint32_t *avoided);
/* Returns a register with the program's value of `number`: that one, or else `spare`. */
int rl_program_value(int number, int spare);

/* back_end.h: the pieces of code that each instruction set supplies to the translator.
 *
 * Each writes through the emitter and keeps its state true at every instruction. None changes a
 * register, a live flag or the stack below the pointer, as the program sees them. `live` is the
 * flags that must survive. A "site" is a jump whose target rl_back_end_patch fills in. */
#pragma once

#include "measure/instrument/runtime/operation.h"
#include "measure/instrument/runtime/probe.h"
#include "measure/instrument/runtime/scratch.h"

/* Sets up rl_code.quick and the code that stubs share. */
bool rl_back_end_start(void);
uint64_t rl_back_end_miss_address(void);
/* RL_STUB_BYTES that leave for the runtime with RL_EXIT_UNTRANSLATED. */
void rl_back_end_write_stub(uint32_t code, uint32_t entry);
/* Safe while other threads run the code. */
void rl_back_end_patch(uint32_t site, uint32_t code);
/* Makes newly written code fit to run. */
void rl_back_end_publish(uint32_t start, uint32_t end);

/* ---- Counting ---- */

bool rl_back_end_counts_cheaply(uint8_t live);
void rl_back_end_count(uint32_t counter, uint8_t live);
void rl_back_end_open_loop(int loop_register);
void rl_back_end_close_loop(const RlBlock *block, uint8_t live);

/* ---- The program's instructions ---- */

/* One that does not transfer control. `units_counter` is 0 if it has no units. */
void rl_back_end_operation(const RlOperation *operation, uint32_t units_counter,
                           uint8_t live_after);
/* Loads back those that are spilled. */
void rl_back_end_restore(uint32_t wanted);
/* Spills those that are not yet. */
void rl_back_end_spill(uint32_t wanted);

/* Padding, so that a loop lies across fetch lines as its original does. */
void rl_back_end_align_loop(uint64_t address, uint32_t bytes);

uint32_t rl_back_end_jump(void);
uint32_t rl_back_end_branch(const RlOperation *branch);
/* For a site that will be patched once, to code further on in the fragment's main stream. */
uint32_t rl_back_end_branch_ahead(const RlOperation *branch);
/* To code that is already written, in the short form if that reaches. */
void rl_back_end_branch_back(const RlOperation *branch, uint32_t code);

/* `observer` is 0, or a counter that stays 0 for as long as the runtime wants to see targets. */
uint32_t rl_back_end_call(const RlOperation *call);
void rl_back_end_call_indirect(const RlOperation *call, uint32_t observer);
void rl_back_end_jump_indirect(const RlOperation *jump, uint32_t observer);
void rl_back_end_return(const RlOperation *operation);
/* Goes on if the transfer is to `address`. One belongs straight after each call. It may leave
 * RL_TRANSFER_REGISTERS spilled, and those stay so into the next return or indirect transfer. */
void rl_back_end_landing(uint64_t address);

/* Leaves for the runtime. */
void rl_back_end_exit(RlExit reason, uint32_t index);
/* Calls the runtime with RL_EXIT_STALE unless the original bytes are still these. */
void rl_back_end_check(const RlOperation *operations, int count, uint32_t block, uint8_t live);

/* ---- Tracing ---- */

/* `upcoming` is the rest of the block, which decides the register that is cheapest to borrow. */
void rl_back_end_probes(const RlPlacedProbe *probes, int count, const RlOperation *upcoming,
                        int upcoming_count, uint8_t live);

/* signal_frame.h: what cpu.c needs of the kernel's signal frames. */
#pragma once

#include <signal.h>

#include "registers.h"

/* The general registers, flags and program counter. */
void rl_registers_from_context(RlRegisters *registers, const mcontext_t *context);

/* Goes on at the registers' program counter, outside the code cache. Only a return from a signal
 * can set every register and jump any distance. */
_Noreturn void rl_resume_natively(const RlRegisters *registers);

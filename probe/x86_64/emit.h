/* emit.h: appends x86-64 instructions to a function. One that cannot be encoded is our bug. */
#pragma once

#include <Zydis/Zydis.h>
#include <glib.h>
#include <stdbool.h>

typedef ZydisEncoderOperand RlOperand;

RlOperand rl_register(ZydisRegister name);
/* An xmm register for any width up to 128. */
RlOperand rl_vector(int width_bits, int number);
RlOperand rl_memory(ZydisRegister base, int displacement, int bytes);
RlOperand rl_immediate(int64_t value);

/* The operands end at a zeroed one. With `evex`, the instruction is EVEX-encoded and unmasked. */
void rl_emit_operands(GByteArray *code, ZydisMnemonic mnemonic, bool evex,
                      const RlOperand *operands);

#define RL_EMIT_VECTOR(code, mnemonic, evex, ...)                                                  \
    rl_emit_operands(code, mnemonic, evex, (const RlOperand[]){__VA_ARGS__, {0}})
#define RL_EMIT(code, mnemonic, ...)                                                               \
    RL_EMIT_VECTOR(code, ZYDIS_MNEMONIC_##mnemonic, false, __VA_ARGS__)

/* Pads to a 64-byte boundary, and returns that place for rl_emit_loop_end. */
guint rl_emit_loop_start(GByteArray *code);
/* Counts `counter` down, and goes back to `start` until it is zero. */
void rl_emit_loop_end(GByteArray *code, ZydisRegister counter, guint start);

/* With `used_avx`, first clears the upper halves, which would slow the caller's SSE code. */
void rl_emit_return(GByteArray *code, bool used_avx);

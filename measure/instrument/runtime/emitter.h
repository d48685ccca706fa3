/* emitter.h: writes translated code together with its map.
 *
 * `rl_emitter.state` says where the program is before the next instruction to be written. Whoever
 * writes an instruction that changes this (a spill, a raised counter) updates it straight after.
 * Every write records the state if it differs from the last, so no address is without one. */
#pragma once

#include "measure/instrument/runtime/code_cache.h"

typedef struct {
    RlStream *stream;
    RlPoint state;
    bool traced;
    uint32_t first_extra; /* the fragment's first counter for units */
} RlEmitter;

extern RlEmitter rl_emitter;

static inline uint32_t rl_emit_here(void)
{
    return rl_emitter.stream->cursor;
}

/* One instruction of ours, or a rewritten one of the program's. */
void rl_emit(const void *bytes, size_t length);
/* One of the program's instructions at its original length; moves the state past it. */
void rl_emit_copy(const void *bytes, size_t length);

/* Goes on in the side stream, in the same state. Assign the result to rl_emitter to come back. */
RlEmitter rl_emit_aside(void);

static inline void rl_emit_mark(uint8_t marks, bool on)
{
    rl_emitter.state.marks = on ? rl_emitter.state.marks | marks : rl_emitter.state.marks & ~marks;
}

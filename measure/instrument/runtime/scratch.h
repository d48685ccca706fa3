/* scratch.h: the words at the start of a sheet through which translated code and the runtime talk.
 * Translated code reaches them, and the counters, from one base register. Assembly includes this.
 */
#pragma once

#define RL_SCRATCH_SPILLS 0 /* one for each general register */
#define RL_SCRATCH_FLAGS 128
#define RL_SCRATCH_EXIT 136   /* an RlExit, and above it an index */
#define RL_SCRATCH_CALLER 144 /* where in the code cache a call to the runtime comes back */
#define RL_SCRATCH_TARGET 152 /* of an indirect transfer */
#define RL_SCRATCH_THREAD 160
#define RL_SCRATCH_ENTER 168  /* the address of rl_cpu_enter */
#define RL_SCRATCH_RESUME 176 /* where rl_cpu_resume goes */
#define RL_SCRATCH_SWITCH 184 /* for those two alone */
#define RL_SCRATCH_LOOP_START 192
#define RL_SCRATCH_REPEAT_START 200
#define RL_SCRATCH_LAST_UNITS 208
#define RL_SCRATCH_TRACE_CURSOR 216
#define RL_SCRATCH_TRACE_SET 224  /* the sampled line's offset in each stride */
#define RL_SCRATCH_TRACE_MASK 232 /* the stride less one; 0 passes every address */
#define RL_SCRATCH_MISS 240       /* where a landing goes that was meant for another address */

#define RL_EXIT_BITS 4
#define RL_EXIT_LOOKUP_VALUE 0

#ifndef __ASSEMBLER__
#define RL_SCRATCH(sheet, offset) ((sheet)->scratch[(offset) / 8])

typedef enum {
    RL_EXIT_LOOKUP = RL_EXIT_LOOKUP_VALUE, /* an indirect transfer found no landing */
    RL_EXIT_UNTRANSLATED,                  /* index: the entry */
    RL_EXIT_SYSTEM_CALL,                   /* index: the block that ends in it */
    RL_EXIT_MARKER,                        /* the same */
    RL_EXIT_HOOK,                          /* index: the block that starts at a hooked address */
    /* The rest are calls: the runtime comes back into the block. */
    RL_EXIT_FIRST_CALL,
    RL_EXIT_OBSERVE = RL_EXIT_FIRST_CALL, /* index: the counter that turns this off */
    RL_EXIT_STALE,                        /* index: the block whose original bytes have changed */
    RL_EXIT_DRAIN,                        /* the trace buffer is full */
    RL_EXIT_PROBE,                        /* index: a probe that needs the registers */
} RlExit;
#endif

/* system.h: what the runtime has in place of the C library.
 *
 * The runtime shares each thread with the program, whose thread pointer and vector registers stay
 * in place. So it is compiled for general registers alone, and calls the C library only inside
 * rl_cpu_call_library. strings.c has the few string functions that it needs. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "system_call.h"

#define RL_SYSTEM_6(number, a, b, c, d, e, f, ...)                                                 \
    rl_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* RL_SYSTEM(SYS_close, file) */
#define RL_SYSTEM(...) RL_SYSTEM_6(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define RL_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define RL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RL_ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

static inline bool rl_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

/* Zeroed memory that takes space only once it is used, or NULL. */
void *rl_reserve(size_t bytes);
/* All that has been asked of it. */
extern _Atomic uint64_t rl_reserved_bytes;

/* Writes the digits and a terminator, and returns the terminator's address. */
char *rl_put_number(char *text, uint64_t number, unsigned base);
/* Reads digits, and moves `text` past them and one separator. */
uint64_t rl_take_number(const char **text, unsigned base);

uint64_t rl_clock_ns(int clock);

typedef _Atomic uint32_t RlLock;
void rl_lock(RlLock *lock);
void rl_unlock(RlLock *lock);

/* For a fault of our own, or a start that cannot go on. Exits with 125. */
_Noreturn void rl_die(const char *message);

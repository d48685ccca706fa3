#include "measure/instrument/runtime/system.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

_Atomic uint64_t rl_reserved_bytes;

void *rl_reserve(size_t bytes)
{
    long address = RL_SYSTEM(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    rl_reserved_bytes += bytes;
    return rl_failed(address) ? NULL : (void *)address;
}

static const char digits[] = "0123456789abcdef";

char *rl_put_number(char *text, uint64_t number, unsigned base)
{
    if (number >= base)
        text = rl_put_number(text, number / base, base);
    *text++ = digits[number % base];
    *text = '\0';
    return text;
}

uint64_t rl_take_number(const char **text, unsigned base)
{
    uint64_t number = 0;

    for (; **text; ++*text) {
        unsigned digit = **text >= 'a' ? **text - 'a' + 10U : (unsigned)(**text - '0');

        if (digit >= base || digits[digit] != **text) {
            ++*text;
            break;
        }
        number = number * base + digit;
    }
    return number;
}

uint64_t rl_clock_ns(int clock)
{
    struct timespec now = {0};

    RL_SYSTEM(SYS_clock_gettime, clock, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

enum { UNLOCKED, LOCKED, CONTENDED };

void rl_lock(RlLock *lock)
{
    for (int spin = 0; spin < 2000; spin++) {
        uint32_t expected = UNLOCKED;

        if (*lock == UNLOCKED && atomic_compare_exchange_strong(lock, &expected, LOCKED))
            return;
    }
    while (atomic_exchange(lock, CONTENDED) != UNLOCKED)
        RL_SYSTEM(SYS_futex, lock, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void rl_unlock(RlLock *lock)
{
    if (atomic_exchange(lock, UNLOCKED) == CONTENDED)
        RL_SYSTEM(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1);
}

void rl_die(const char *message)
{
    const char *const parts[] = {"roofline: error: ", message, "\n"};

    for (size_t i = 0; i < RL_COUNT_OF(parts); i++)
        RL_SYSTEM(SYS_write, 2, parts[i], strlen(parts[i]));
    for (;;)
        RL_SYSTEM(SYS_exit_group, 125);
}

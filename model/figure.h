/* figure.h: a number with its origin, or the reason why there is none.
 * A zeroed figure is unknown, so one that nobody filled in can never pass for 0. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RL_ORIGIN_UNKNOWN,
    RL_ORIGIN_COUNTED,   /* exact: executions x instructions, or a clock read at both ends */
    RL_ORIGIN_HARDWARE,  /* a hardware counter */
    RL_ORIGIN_SIMULATED, /* the cache model; with an uncertainty if it saw only a sample */
    RL_ORIGIN_SAMPLED,   /* timer or counter samples */
    RL_ORIGIN_ESTIMATED, /* apportioned from other figures; the note says how */
    RL_ORIGIN_IMPORTED,
    RL_ORIGIN_COUNT
} RlOrigin;

extern const char *const rl_origin_names[RL_ORIGIN_COUNT]; /* in files and for people */

/* `uncertainty` is half the width of a 95% interval, in the unit of `value`; 0 if exact.
 * `note` says why the figure is unknown, or qualifies a known one. It is a literal or comes from
 * g_intern_string, and may be NULL. */
typedef struct {
    RlOrigin origin;
    int64_t value;
    double uncertainty;
    const char *note;
} RlCount;

typedef struct {
    RlOrigin origin;
    double value;
    double uncertainty;
    const char *note;
} RlSeconds;

#define RL_KNOWN(figure) ((figure).origin != RL_ORIGIN_UNKNOWN)
/* As a double, for arithmetic in which an unknown figure makes the result NAN. */
#define RL_VALUE(figure) (RL_KNOWN(figure) ? (double)(figure).value : NAN)

static inline RlCount rl_counted(int64_t value)
{
    return (RlCount){.origin = RL_ORIGIN_COUNTED, .value = value};
}

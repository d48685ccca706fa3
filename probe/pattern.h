/* pattern.h: the ways to stream through memory, and the bytes that each moves by the convention of
 * docs/counting.md. A pattern has some arrays, of which it may write the first. */
#pragma once

#include <stdbool.h>

#include "model/terms.h"

typedef struct {
    const char *name;
    int arrays;
    bool reads_first, writes_first; /* the other arrays are only read */
    bool non_temporal;
} RlPattern;

typedef enum {
    RL_PATTERN_READ,
    RL_PATTERN_WRITE,
    RL_PATTERN_COPY,
    RL_PATTERN_UPDATE,
    RL_PATTERN_TRIAD,
    RL_PATTERN_DAXPY,
    RL_PATTERN_WRITE_NT,
    RL_PATTERN_COPY_NT,
    RL_PATTERN_TRIAD_NT,
    RL_PATTERN_COUNT
} RlPatternIndex;

extern const RlPattern rl_patterns[RL_PATTERN_COUNT];

/* Bytes at one level, for each byte of one array. */
typedef struct {
    int total;
    int written, allocated; /* of the total */
} RlTraffic;

/* For a working set that lives at `level`. */
RlTraffic rl_pattern_traffic(const RlPattern *pattern, RlLevel level);

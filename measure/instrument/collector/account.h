/* account.h: adds up one scope's work and time, then writes them as figures with their origins. */
#pragma once

#include "measure/instrument/collector/collection.h"

/* What one site did in one context, worked out once for all the scopes that hold it. */
typedef struct {
    const RlInstruction *does;
    int64_t executions, units;
    double untraced_share;
    RlTraffic traffic;
} RlWork;

/* A moment as it would have been without us. Times are on the native clock of timeline.h. */
typedef struct {
    double start_ns, end_ns;
    double working_ns, system_ns, waiting_ns;
    double doubt_ns;
} RlNativeMoment;

typedef struct {
    RlScope *scope;

    int64_t loaded_bytes, stored_bytes, streamed_bytes, accesses;
    int64_t untraced_bytes; /* of the first two, at sites that never ran in a window */
    RlTraffic traffic;
    double allocated_lines[RL_CACHE_LEVELS];

    double wall_ns, covered_until_ns, working_ns, system_ns, waiting_ns;
    double doubt_ns, square_sum_ns2;
    double moments;
    bool clocked; /* its extent was read from a clock, not sampled */
} RlAccount;

/* Starts the scope's mix; the account does not own the scope. */
RlAccount rl_account_of(RlScope *scope);

void rl_account_add_work(RlAccount *account, const RlWork *work);
/* Lines that were touched for the first time, and so missed at every level. */
void rl_account_add_fresh_lines(RlAccount *account, const RlTraffic *lines);
/* In the order of their starts. */
void rl_account_add_moment(RlAccount *account, const RlNativeMoment *moment);

void rl_account_scale_time(RlAccount *account, double factor);
/* Adds a share of another account, as time that does not overlap this one's. */
void rl_account_add_share(RlAccount *account, const RlAccount *other, double share);

/* The `program` has no sampling error, since every moment is its own. */
void rl_account_close(const RlAccount *account, const RlAccount *program, const RlSegment *segment);

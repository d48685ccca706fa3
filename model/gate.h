/* gate.h: whether a new run is worse than an old one by more than a limit.
 * The program and each region in both runs are judged. Functions and loops are not: a compiler
 * moves work between them at will. A rise counts only if it passes the limit by more than its
 * uncertainty. */
#pragma once

#include "model/comparison.h"
#include "model/error.h"

typedef enum { RL_GATE_TIME, RL_GATE_WORK /* FLOPs and bytes */ } RlGate;

typedef struct {
    const RlScope *scope; /* in the new run */
    const char *figure;   /* "time", "FLOPs", "L1 bytes"... */
    RlChange change;
} RlRegression;

/* An array of RlRegression, empty if the gate passes; the caller frees it. `limit` is a share:
 * 0.05 allows 5% more. Fails where a pass would mean nothing: a run is partial or ended otherwise,
 * figures are of different origin or are missing. */
GArray *rl_gate_check(const RlComparison *comparison, RlGate gate, double limit, GError **error);

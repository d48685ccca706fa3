/* import.h: another tool's output, or typed points, as a run or a machine.
 * The format is told from the content. A run comes without a machine. */
#pragma once

#include "model/error.h"
#include "model/run.h"

typedef enum { RL_DECIMAL_UNKNOWN, RL_DECIMAL_POINT, RL_DECIMAL_COMMA } RlDecimal;

/* Zero or NULL leaves each to the file. */
typedef struct {
    double seconds; /* of the whole program, where the file has none */
    int threads;    /* of every scope */
    RlDecimal decimal;
    const char *encoding;
    bool each_launch; /* Nsight Compute: a region for each launch, not for each kernel */
    bool data_sheet;  /* ERT: its "spec" roofs, not its measured ones */
} RlImportOptions;

/* On success, sets one of `run` and `machine`; the caller frees it. */
bool rl_import(const char *path, const RlImportOptions *options, RlRun **run, RlMachine **machine,
               GError **error);

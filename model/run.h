/* run.h: one measurement of one command. A run owns everything that it points to. */
#pragma once

#include "model/machine.h"
#include "model/scope.h"

typedef enum {
    RL_ENGINE_INSTRUMENT,
    RL_ENGINE_COUNTERS,
    RL_ENGINE_BOTH,
    RL_ENGINE_IMPORT,
    RL_ENGINE_COUNT
} RlEngine;

extern const char *const rl_engine_names[RL_ENGINE_COUNT];

/* One MPI rank's share of the program. */
typedef struct {
    int rank;
    const char *host; /* interned */
    bool complete;    /* false if it died or never reported */
    RlSeconds seconds, waiting_seconds;
    RlCount flops, bytes[RL_LEVEL_COUNT];
} RlRank;

typedef struct {
    GStrv command;
    RlEngine engine;
    RlMachine *machine; /* NULL for imported data that names no machine */
    int nodes;          /* machines of that kind which the run used */
    int exit_status;    /* as a shell reports it; -1 if not known */
    bool partial;       /* some of the work is missing; a warning says which */
    RlSeconds elapsed;  /* of the command as it ran, our overhead included */
    /* At least the memory that its processes held at once. It shows when data is read again. */
    RlCount resident_bytes;

    RlScope *program;                       /* NULL until an engine sets it */
    GPtrArray *regions, *functions, *loops; /* RlScope */
    GArray *ranks;                          /* RlRank; empty without MPI */

    GPtrArray *unmeasured; /* strings: programs that ran outside the measurement, and why */
    GPtrArray *warnings;   /* strings: how far to trust the result; may end in "\n  fix: ..." */
    GPtrArray *notes;      /* strings: how it was measured */
} RlRun;

RlRun *rl_run_new(RlEngine engine, char *const *command);
void rl_run_free(RlRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlRun, rl_run_free)

/* Appends to one of the run's lists of strings, as valid UTF-8, unless it is there already. */
void rl_run_say(GPtrArray *list, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The run's list of regions, functions or loops. */
GPtrArray *rl_run_scopes(const RlRun *run, RlScopeKind kind);

/* A rank's time without its waiting, as far as that is known. */
double rl_rank_working_seconds(const RlRank *rank);
/* How many times as long as the average rank the busiest one works. NAN with fewer than two
 * ranks, or if one is incomplete or untimed. */
double rl_run_imbalance(const RlRun *run);

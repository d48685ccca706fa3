/* instrument.h: the instrument engine. It runs a command from a code cache, with counting added,
 * and needs no performance counters, privileges, ptrace or rebuild.
 * In order: new, hold, start, let the child run, finish. */
#pragma once

#include "measure/launch.h"
#include "model/run.h"

typedef struct RlInstrument RlInstrument;

typedef struct {
    RlCache caches[RL_DRAM];
    double clock_ghz;      /* NAN if not known */
    bool exact_traffic;    /* simulate every access; times are then not known */
    char **region_symbols; /* patterns of the functions whose calls are regions; may be NULL */
    const char *listener;  /* from rl_counters_listen, to be told of regions; may be NULL */
} RlInstrumentOptions;

/* Whether the engine can work here; the error has the cause and the fix. */
bool rl_instrument_available(GError **error);

RlInstrument *rl_instrument_new(const RlInstrumentOptions *options, GError **error);
void rl_instrument_free(RlInstrument *instrument);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlInstrument, rl_instrument_free)

/* Like rl_launch_hold. A program that cannot be translated is RL_ERROR_CANNOT_EXECUTE; with
 * `*runs_natively` set if it may well run without us. */
RlLaunch *rl_instrument_hold(RlInstrument *instrument, const char *path, char *const *argv,
                             bool *runs_natively, GError **error);

/* Starts the thread that collects counts while the program runs. */
void rl_instrument_start(RlInstrument *instrument);

/* For a checkpoint while the program runs: forks this process. The child, and only it, may then
 * fill a run once with what has been collected. It must end with _exit. */
pid_t rl_instrument_fork(RlInstrument *instrument);
void rl_instrument_fill_so_far(RlInstrument *instrument, RlRun *run);

/* Sets the scopes, warnings and notes of a run that has none yet. */
void rl_instrument_finish(RlInstrument *instrument, const RlOutcome *outcome, RlRun *run);

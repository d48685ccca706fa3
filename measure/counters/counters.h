/* counters.h: the counters engine. It counts a command's events from its exec, over all threads
 * and children, and shows only the quantities that passed the self-check on this machine.
 * In order: new, (check), trust, attach, let the child run, stop, then fill or merge.
 * cli/self_check.h does the first three in one call. */
#pragma once

#include "measure/launch.h"
#include "model/run.h"

typedef struct RlCounters RlCounters;

/* Finds this CPU's recipe and tries its events. `event_names` (or NULL) are libpfm4 or PAPI events
 * to add as columns. Only a name that cannot be counted (RL_ERROR_USAGE) or a broken recipe file
 * (RL_ERROR_INPUT) is an error here. Leaves no file open and no thread running. */
RlCounters *rl_counters_new(char *const *event_names, GError **error);
void rl_counters_free(RlCounters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlCounters, rl_counters_free)

/* For measure/counters/check.h and for diagnosis. */
struct RlPmuPlan *rl_counters_plan(RlCounters *counters);

/* Drops every quantity that did not pass in `checks` (RlCounterCheck). If that leaves nothing, not
 * even a named event, fails with RL_ERROR_UNSUPPORTED: one line of cause, then the fix. */
bool rl_counters_trust(RlCounters *counters, const GArray *checks, GError **error);

/* For regions; call it before the child is forked. Returns the value of RL_MARKERS_VARIABLE, or
 * NULL with a warning in `run`. Beside the instrument engine (not `alone`), it is also NULL where
 * the counters have nothing to add to a region. */
const char *rl_counters_listen(RlCounters *counters, bool alone, RlRun *run);

/* For one of this many ranks on the node (0 if not known), which all read its memory controllers.
 */
void rl_counters_share_node(RlCounters *counters, int ranks);

/* `pid` is a held child; release it straight afterwards. With `sample`, which rl_counters_fill
 * needs for functions and loops, a thread of ours collects samples until rl_counters_stop. */
bool rl_counters_attach(RlCounters *counters, pid_t pid, bool sample, GError **error);

/* Call as soon as the child has ended: the memory controllers go on counting our own work. */
void rl_counters_stop(RlCounters *counters);

/* Sets the program, regions, functions, loops, warnings and notes of a run that has none yet. */
void rl_counters_fill(RlCounters *counters, const RlOutcome *outcome, RlRun *run);

/* Adds to a run that the instrument engine filled, and makes its engine RL_ENGINE_BOTH: DRAM
 * bytes and named events for the program and its regions, and a warning where the two engines
 * disagree. */
void rl_counters_merge(RlCounters *counters, RlRun *run);

/* Raw totals of the whole process tree, for a part of the run such as a region. */
typedef struct RlTally RlTally;

/* The totals at this moment. Safe from any thread, between attach and free. */
RlTally *rl_counters_read(const RlCounters *counters);
/* Adds what happened between two reads to `*sum`, which starts as NULL. */
void rl_tally_add_interval(RlTally **sum, const RlTally *from, const RlTally *to);
void rl_tally_free(RlTally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlTally, rl_tally_free)

/* Sets the thread time, FLOPs, bytes and named events of `scope` from a sum of intervals. */
void rl_counters_fill_scope(const RlCounters *counters, const RlTally *sum, RlScope *scope);
/* Sets only the DRAM bytes and named events, in a scope that the instrument engine filled. */
void rl_counters_merge_scope(const RlCounters *counters, const RlTally *sum, RlScope *scope);

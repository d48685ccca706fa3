/* self_check.h: holds the hardware counters against the probe's kernels of known work. */
#pragma once

#include "measure/counters/counters.h"

/* Replaces `checks` (RlCounterCheck). Fails if the kernels cannot be made. */
bool rl_self_check_counters(RlCounters *counters, GArray *checks, GError **error);

/* Replaces the counter checks of `machine`, which describes this machine.
 * Without counters it leaves none, at once. Fails only on a broken recipe file. */
bool rl_self_check_run(RlMachine *machine, GError **error);

/* Counters that are ready to attach. A recipe that `machine` has no checks of, made on this CPU
 * and kernel, is checked first. RL_ERROR_UNSUPPORTED means that nothing is usable here, and says
 * why; any other error is a mistake in `event_names` (which may be NULL) or in a recipe file. */
RlCounters *rl_self_check_prepare_counters(RlMachine *machine, char *const *event_names,
                                           GError **error);

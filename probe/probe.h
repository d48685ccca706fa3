/* probe.h: measures this machine's roofs, on the CPUs that the calling thread may use.
 * It takes a few seconds, and about twice as long at most when other work gets in the way. The
 * caller's affinity is put back, but the process has had threads, and may have gained the
 * permission for tile registers: one that must stay as it was should probe in a child. */
#pragma once

#include "model/error.h"
#include "model/machine.h"

typedef struct {
    bool thorough;
    /* Called often, with the share that is done and what is going on. May be NULL. */
    void (*progress)(double share, const char *activity);
} RlProbeOptions;

RlMachine *rl_probe_machine(RlProbeOptions options, GError **error);

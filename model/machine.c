#include "model/machine.h"

#include <math.h>

RlMachine *rl_machine_new(void)
{
    RlMachine *machine = g_new0(RlMachine, 1);

    machine->clock_ghz = NAN;
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        machine->latency_ns[level] = NAN;
    machine->warnings = g_ptr_array_new_with_free_func(g_free);
    machine->sweep = g_array_new(FALSE, TRUE, sizeof(RlSweepPoint));
    machine->compute = g_array_new(FALSE, TRUE, sizeof(RlComputeRoof));
    machine->bandwidth = g_array_new(FALSE, TRUE, sizeof(RlBandwidthRoof));
    machine->counter_checks = g_array_new(FALSE, TRUE, sizeof(RlCounterCheck));
    return machine;
}

void rl_machine_free(RlMachine *machine)
{
    if (!machine)
        return;
    g_free(machine->name);
    g_free(machine->cpu);
    g_free(machine->source);
    g_free(machine->hardware);
    g_free(machine->probed_at);
    g_free(machine->cpu_list);
    g_ptr_array_unref(machine->warnings);
    g_array_unref(machine->sweep);
    g_array_unref(machine->compute);
    g_array_unref(machine->bandwidth);
    g_array_unref(machine->counter_checks);
    g_free(machine);
}

#include "model/machine.h"

#include <math.h>

RlMachine *rl_machine_new(void)
{
    RlMachine *machine = g_new0(RlMachine, 1);

    machine->clock_ghz = NAN;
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
    g_array_unref(machine->compute);
    g_array_unref(machine->bandwidth);
    g_array_unref(machine->counter_checks);
    g_free(machine);
}

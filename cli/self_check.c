#include "cli/self_check.h"

#include "cli/command.h"
#include "cli/machine_choice.h"
#include "measure/counters/check.h"
#include "probe/known_work.h"

static void run_kernel(void *kernels, int index)
{
    rl_known_kernels_run(kernels, index);
}

/* The caches are this machine's own, since a machine file may describe another. */
bool rl_self_check_counters(RlCounters *counters, GArray *checks, GError **error)
{
    RlPmuPlan *plan = rl_counters_plan(counters);
    RlCache caches[RL_DRAM];

    g_array_set_size(checks, 0);
    if (!rl_check_is_due(plan, checks))
        return true;
    rl_cli_local_caches(caches);
    g_autoptr(RlKnownKernels) known = rl_known_kernels_new(caches, error);
    if (!known)
        return false;

    int count = rl_known_kernels_count(known);
    g_autofree RlCheckKernel *kernels = g_new(RlCheckKernel, count);
    for (int i = 0; i < count; i++) {
        const RlKnownWork *work = rl_known_kernels_work(known, i);

        kernels[i] = (RlCheckKernel){.run = run_kernel,
                                     .data = known,
                                     .index = i,
                                     .precision = work->precision,
                                     .width_bits = work->width_bits,
                                     .flops = work->flops,
                                     .read_bytes = work->dram_read_bytes,
                                     .written_bytes = work->dram_written_bytes};
    }
    rl_check_run(plan, kernels, count, checks);
    return true;
}

static void check_or_warn(RlCounters *counters, RlMachine *machine)
{
    g_autoptr(GError) error = NULL;

    if (!rl_self_check_counters(counters, machine->counter_checks, &error))
        rl_cli_warn("cannot check the hardware counters, so they go unused: %s", error->message);
}

bool rl_self_check_run(RlMachine *machine, GError **error)
{
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, error);

    if (counters)
        check_or_warn(counters, machine);
    return counters != NULL;
}

/* With another machine's roofs, this one's checks still apply. */
static void borrow_stored_checks(RlMachine *machine)
{
    g_autoptr(RlMachine) stored = rl_cli_stored_machine();

    if (stored)
        g_array_append_vals(machine->counter_checks, stored->counter_checks->data,
                            stored->counter_checks->len);
}

RlCounters *rl_self_check_prepare_counters(RlMachine *machine, char *const *event_names,
                                           GError **error)
{
    g_autoptr(RlCounters) counters = rl_counters_new(event_names, error);

    if (!counters)
        return NULL;
    if (rl_check_is_due(rl_counters_plan(counters), machine->counter_checks))
        borrow_stored_checks(machine);
    if (rl_check_is_due(rl_counters_plan(counters), machine->counter_checks)) {
        rl_cli_inform("checking the hardware counters first; 'roofline probe' stores the outcome");
        check_or_warn(counters, machine);
    }
    return rl_counters_trust(counters, machine->counter_checks, error) ? g_steal_pointer(&counters)
                                                                       : NULL;
}

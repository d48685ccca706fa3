#include "probe/probe.h"

#include <math.h>

#include "model/units.h"
#include "probe/identity.h"
#include "probe/levels.h"
#include "probe/noise.h"
#include "probe/results.h"
#include "probe/search.h"
#include "probe/sweep.h"

/* Of the CPUs' time, the share that others may take before an attempt counts as disturbed. */
#define TOLERATED_NOISE 0.15

#define LEAST_DRAM_LATENCY_NS 50

typedef struct {
    RlProbeOptions options;
    RlAllowance allowance;
    const RlTopology *topology;
    RlCatalog *catalog;
    const RlCode *code;
    RlMachine *machine;

    double start_seconds, planned_seconds;
    double spare_seconds; /* left for second attempts */
    double worst_noise;   /* of the teams' quietest attempts */
    char activity[64];
} Probe;

static void report_progress(void *data)
{
    const Probe *probe = data;

    if (probe->options.progress)
        probe->options.progress(
            fmin(0.99, (rl_now_seconds() - probe->start_seconds) / probe->planned_seconds),
            probe->activity);
}

static RlTeam *form_team(const Probe *probe, const RlTeamPlan *plan, GError **error)
{
    g_autofree size_t *arena_bytes = g_new(size_t, plan->size);

    for (int i = 0; i < plan->size; i++)
        arena_bytes[i] = plan->threads[i].arena_bytes;
    return rl_team_new(probe->topology, plan->size, arena_bytes, error);
}

static bool sweep(const Probe *probe, RlFeatures features, size_t most_bytes, GError **error)
{
    RlStreamKernel kernel = rl_catalog_plain_stream(&rl_patterns[RL_PATTERN_READ], features);
    g_autoptr(GByteArray) bytes = g_byte_array_new();

    rl_backend_emit_stream(bytes, &kernel, features);

    g_autoptr(RlCode) code = rl_code_new(bytes, error);
    g_autoptr(RlTeam) team = code ? rl_team_new(probe->topology, 1, &most_bytes, error) : NULL;

    if (team)
        rl_sweep_measure(team, &kernel, (RlStreamFunction)rl_code_function(code, 0), most_bytes,
                         g_array_set_size(probe->machine->sweep, 0));
    return team;
}

static bool find_levels(Probe *probe, RlFeatures features, GError **error)
{
    RlMachine *machine = probe->machine;
    g_autoptr(RlProbePlan) plan = rl_probe_plan_new(probe->topology, machine->caches,
                                                    probe->allowance, probe->options.thorough);
    int64_t bytes = plan->teams[0].threads[0].arena_bytes;

    probe->planned_seconds = plan->seconds;
    g_strlcpy(probe->activity, "cache sizes", sizeof probe->activity);
    report_progress(probe);
    if (!sweep(probe, features, bytes, error))
        return false;
    /* A sweep that memory cut short may have ended inside a cache. */
    if (!plan->teams[0].has_level[RL_DRAM])
        return true;
    /* So may one that trusted a report which was far too small. */
    if (rl_levels_latency_ns(machine->sweep, bytes) < LEAST_DRAM_LATENCY_NS &&
        4 * bytes <= probe->allowance.memory_bytes / 2 && !sweep(probe, features, 4 * bytes, error))
        return false;
    rl_levels_find(machine->sweep, machine->caches);
    /* Many Arm systems describe no caches, but the CPU knows its lines. */
    for (RlCache *cache = machine->caches; cache < machine->caches + RL_DRAM; cache++)
        if (cache->bytes > 0 && cache->line_bytes == 0)
            cache->line_bytes = rl_backend_memory_unit(features).line_bytes;
    return true;
}

static bool measure_team(Probe *probe, const RlTeamPlan *plan, GError **error)
{
    double deadline = rl_now_seconds() + plan->seconds;
    g_autoptr(RlSearch) search = rl_search_new(probe->catalog, probe->code, plan);
    g_autoptr(RlTeam) team = form_team(probe, plan, error);
    double noise = 1;

    if (!team)
        return false;
    /* Memory that a hypervisor has yet to back can take most of the time to touch. */
    deadline = fmax(deadline, rl_now_seconds() + 0.7 * plan->seconds);
    for (int attempt = 0;; attempt++) {
        RlUsage before = rl_usage_now(probe->topology->allowed);

        g_snprintf(probe->activity, sizeof probe->activity, "%d thread%s%s", plan->size,
                   plan->size == 1 ? "" : "s", attempt ? ", again: other work got in the way" : "");
        rl_search_run(search, team, deadline, report_progress, probe);
        noise =
            fmin(noise, rl_noise_share(before, rl_usage_now(probe->topology->allowed), plan->size,
                                       probe->topology->cpu_count, probe->allowance.cpu_quota));
        if (noise <= TOLERATED_NOISE || attempt > 0 || probe->spare_seconds < plan->seconds)
            break;
        probe->spare_seconds -= plan->seconds;
        probe->planned_seconds += plan->seconds;
        deadline = rl_now_seconds() + plan->seconds;
    }
    probe->worst_noise = fmax(probe->worst_noise, noise);
    rl_search_append_roofs(search, probe->machine);
    if (plan->size == 1)
        probe->machine->clock_ghz = rl_search_clock_ghz(search);
    return true;
}

static void describe_machine(RlMachine *machine, const RlTopology *topology, RlAllowance allowance,
                             bool thorough)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();

    machine->cpu = rl_backend_cpu_name();
    machine->hardware = rl_identity_hardware();
    machine->cpu_list = g_strdup(topology->cpu_list);
    machine->cpus = topology->cpu_count;
    machine->usable_cpus = rl_allowance_usable_cpus(allowance, topology->cpu_count);
    machine->cores = topology->cores;
    machine->packages = topology->packages;
    machine->numa_nodes = topology->numa_nodes;
    machine->name = g_strdup_printf("%s, %d core%s", machine->cpu, machine->cores,
                                    machine->cores == 1 ? "" : "s");
    machine->source = g_strdup(thorough ? "roofline " RL_VERSION " probe --thorough"
                                        : "roofline " RL_VERSION " probe");
    machine->probed_at = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
    for (int level = 0; level < RL_DRAM; level++)
        machine->caches[level] = topology->caches[level];
}

static void record_latencies(RlMachine *machine, const RlTeamPlan *alone)
{
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        if (alone->has_level[level])
            machine->latency_ns[level] = rl_levels_latency_ns(
                machine->sweep, alone->threads[0].working_set_bytes[level][RL_SMALL_SET]);
}

static void warn_of_memory(RlMachine *machine, const RlProbePlan *plan, int64_t memory_bytes)
{
    bool short_of_memory = false;
    bool lacks_dram = false;

    for (int i = 0; i < plan->team_count; i++) {
        short_of_memory |= plan->teams[i].short_of_memory;
        lacks_dram |= !plan->teams[i].has_level[RL_DRAM];
    }
    if (!short_of_memory)
        return;
    machine->memory_limit_bytes = MAX(1, memory_bytes);
    g_ptr_array_add(
        machine->warnings,
        g_strdup_printf("with only %s of memory to use, %s\n  fix: raise the memory limit and run "
                        "'roofline probe' again",
                        rl_units_prefixed(memory_bytes, "B").text,
                        lacks_dram
                            ? "the probe could not get past the caches, so DRAM roofs are missing"
                            : "the caches served some of the probe's DRAM traffic, so DRAM roofs "
                              "may be too high"));
}

static bool measure_teams(Probe *probe, GError **error)
{
    RlMachine *machine = probe->machine;
    g_autoptr(RlProbePlan) plan = rl_probe_plan_new(probe->topology, machine->caches,
                                                    probe->allowance, probe->options.thorough);

    probe->spare_seconds = MIN(plan->seconds, probe->options.thorough ? 20 : 3);
    for (int i = 0; i < plan->team_count; i++)
        if (!measure_team(probe, &plan->teams[i], error))
            return false;
    record_latencies(machine, &plan->teams[0]);
    rl_results_tidy(machine);
    warn_of_memory(machine, plan, probe->allowance.memory_bytes);
    machine->disturbed = probe->worst_noise > TOLERATED_NOISE;
    if (machine->disturbed)
        g_ptr_array_add(
            machine->warnings,
            g_strdup_printf(
                "other work took %s of the CPUs' time during the probe, so roofs may be too low\n"
                "  fix: stop other work on this machine and run 'roofline probe' again",
                rl_units_percent(probe->worst_noise).text));
    else
        rl_results_warn_of_spread(machine);
    return true;
}

RlMachine *rl_probe_machine(RlProbeOptions options, GError **error)
{
    double start = rl_now_seconds();
    RlFeatures features = rl_backend_enable(rl_backend_features());
    g_autoptr(RlCatalog) catalog = rl_catalog_new(features, options.thorough);

    if (catalog->contests->len == 0) {
        rl_fail(error, RL_ERROR_UNSUPPORTED,
                "the probe has no kernels for this architecture\n  fix: type the roofs into a "
                "machine file, and give '--machine FILE'");
        return NULL;
    }

    g_autoptr(RlCode) code = rl_code_new(catalog->code, error);
    g_autoptr(RlTopology) topology = code ? rl_topology_discover(error) : NULL;

    if (!topology)
        return NULL;
    if (!hwloc_topology_is_thissystem(topology->hwloc)) {
        rl_fail(error, RL_ERROR_USAGE,
                "hwloc was told to describe another machine, so threads cannot be bound\n  fix: "
                "unset HWLOC_XMLFILE and HWLOC_SYNTHETIC, or set HWLOC_THISSYSTEM=1");
        return NULL;
    }

    g_autoptr(RlMachine) machine = rl_machine_new();
    Probe probe = {options, rl_allowance_read("/"), topology, catalog, code, machine, start};

    describe_machine(machine, topology, probe.allowance, options.thorough);
    if (!find_levels(&probe, features, error) || !measure_teams(&probe, error))
        return NULL;
    return g_steal_pointer(&machine);
}

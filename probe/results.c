#include "probe/results.h"

#include <math.h>
#include <string.h>

#include "model/machine_roofs.h"
#include "model/units.h"

#define TOLERATED_SPREAD 0.3

static void round_figure(double *value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    *value = g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.5g", *value), NULL);
}

static int compute_by_threads(const void *left, const void *right)
{
    return ((const RlComputeRoof *)left)->threads - ((const RlComputeRoof *)right)->threads;
}

static int bandwidth_by_threads(const void *left, const void *right)
{
    return ((const RlBandwidthRoof *)left)->threads - ((const RlBandwidthRoof *)right)->threads;
}

static void tidy_compute(RlComputeRoof *roofs, guint count)
{
    for (RlComputeRoof *roof = roofs; roof < roofs + count; roof++) {
        for (const RlComputeRoof *fewer = roofs; fewer < roof; fewer++) {
            if (fewer->precision == roof->precision && fewer->width_bits == roof->width_bits &&
                strcmp(fewer->isa, roof->isa) == 0 && strcmp(fewer->op, roof->op) == 0 &&
                fewer->gflops > roof->gflops) {
                int threads = roof->threads;

                *roof = *fewer;
                roof->flops_per_cycle *= (double)fewer->threads / threads;
                roof->threads = threads;
            }
        }
        round_figure(&roof->gflops);
        round_figure(&roof->spread);
        round_figure(&roof->flops_per_cycle);
    }
}

static void tidy_bandwidth(RlBandwidthRoof *roofs, guint count)
{
    for (RlBandwidthRoof *roof = roofs; roof < roofs + count; roof++) {
        for (const RlBandwidthRoof *fewer = roofs; fewer < roof; fewer++) {
            if (fewer->level == roof->level && strcmp(fewer->pattern, roof->pattern) == 0 &&
                fewer->gb_per_s > roof->gb_per_s) {
                int threads = roof->threads;

                *roof = *fewer;
                roof->bytes_per_cycle *= (double)fewer->threads / threads;
                roof->threads = threads;
            }
        }
        round_figure(&roof->gb_per_s);
        round_figure(&roof->spread);
        round_figure(&roof->bytes_per_cycle);
    }
}

void rl_results_tidy(RlMachine *machine)
{
    g_array_sort(machine->compute, compute_by_threads);
    g_array_sort(machine->bandwidth, bandwidth_by_threads);
    tidy_compute((RlComputeRoof *)machine->compute->data, machine->compute->len);
    tidy_bandwidth((RlBandwidthRoof *)machine->bandwidth->data, machine->bandwidth->len);
    round_figure(&machine->clock_ghz);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        round_figure(&machine->latency_ns[level]);
    for (guint i = 0; i < machine->sweep->len; i++) {
        round_figure(&g_array_index(machine->sweep, RlSweepPoint, i).gb_per_s);
        round_figure(&g_array_index(machine->sweep, RlSweepPoint, i).latency_ns);
    }
}

void rl_results_warn_of_spread(RlMachine *machine)
{
    g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, 0);
    const RlComputeRoof *peak = rl_roofs_compute(roofs, RL_FP64, RL_ANY_WIDTH, NULL);
    const char *name = rl_precision_labels[RL_FP64];
    double worst = peak ? fmax(0, peak->spread) : 0;

    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        const RlBandwidthRoof *roof = rl_roofs_bandwidth(roofs, level, NULL);

        if (roof && roof->spread > worst) {
            worst = roof->spread;
            name = rl_level_labels[level];
        }
    }
    if (worst > TOLERATED_SPREAD)
        g_ptr_array_add(
            machine->warnings,
            g_strdup_printf(
                "the %s roof varied by %s between trials, so it may be too low, and programs "
                "will seldom reach it\n  fix: run 'roofline probe --thorough' when this machine "
                "and its host are quiet",
                name, rl_units_percent(worst).text));
}

#include "cli/machine_summary.h"

#include <math.h>
#include <string.h>

#include "model/machine_roofs.h"
#include "model/text.h"
#include "model/units.h"

enum { LABEL_WIDTH = 19, CELL_WIDTH = 9, MOST_DETAILED_ROOFS = 200 };

static void append_cell(GString *text, const char *cell)
{
    g_string_append_printf(text, " %*s", CELL_WIDTH - 1, cell);
}

static void append_number(GString *text, double value)
{
    append_cell(text, value > 0 ? rl_units_number(value).text : "-");
}

static void start_row(GString *text, const char *label)
{
    g_string_append_printf(text, "\n%-*s", LABEL_WIDTH, label);
}

static RlNumberText threads_text(int threads)
{
    RlNumberText words = {"in all"};

    if (threads > 0)
        g_snprintf(words.text, sizeof words.text, "%d thread%s", threads, threads == 1 ? "" : "s");
    return words;
}

static void add_once(GPtrArray *names, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (char *)name);
}

/* One row for each thread count, and one column for each precision and level. */
static void append_peaks(GString *text, const RlMachine *machine)
{
    g_autoptr(GArray) counts = rl_machine_thread_counts(machine);
    g_autoptr(RlRoofs) all = rl_machine_roofs(machine, 0);

    start_row(text, "Roofs");
    for (int precision = 0; precision < RL_FP80; precision++)
        if (rl_roofs_compute(all, precision, RL_ANY_WIDTH, NULL))
            append_cell(text, rl_precision_labels[precision]);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        if (rl_roofs_bandwidth(all, level, NULL))
            append_cell(text, rl_level_labels[level]);
    g_string_append(text, "   (GFLOP/s and GB/s)");

    for (guint i = 0; i < MAX(1, counts->len); i++) {
        int threads = counts->len ? g_array_index(counts, int, i) : 0;
        g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, threads);
        g_autofree char *label = g_strconcat("  ", threads_text(threads).text, NULL);

        start_row(text, label);
        for (int precision = 0; precision < RL_FP80; precision++) {
            const RlComputeRoof *roof = rl_roofs_compute(roofs, precision, RL_ANY_WIDTH, NULL);

            if (roof)
                append_number(text, roof->threads == threads ? roof->gflops : NAN);
        }
        for (int level = 0; level < RL_LEVEL_COUNT; level++) {
            const RlBandwidthRoof *roof = rl_roofs_bandwidth(roofs, level, NULL);

            if (roof)
                append_number(text, roof->threads == threads ? roof->gb_per_s : NAN);
        }
    }
    g_string_append_c(text, '\n');
}

static bool same_unit(const RlComputeRoof *a, const RlComputeRoof *b)
{
    return a->precision == b->precision && a->width_bits == b->width_bits &&
           strcmp(a->isa, b->isa) == 0;
}

/* The row of a precision and instruction set, if `unit` is the first of its roofs. */
static void append_unit(GString *text, const RlRoofs *roofs, const RlComputeRoof *unit,
                        GPtrArray *ops)
{
    bool narrowed =
        unit->width_bits > 0 && unit->width_bits < 512 && strcmp(unit->isa, "avx512") == 0;
    g_autofree char *label =
        g_strdup_printf(narrowed ? "  %s %s/%d" : "  %s %s", rl_precision_labels[unit->precision],
                        unit->isa, unit->width_bits);
    g_autofree double *rates = g_new0(double, ops->len);
    double per_cycle = 0;

    for (guint i = 0; i < roofs->compute->len; i++) {
        const RlComputeRoof *roof = &g_array_index(roofs->compute, RlComputeRoof, i);
        guint column = 0;

        if (!same_unit(roof, unit))
            continue;
        if (roof < unit)
            return;
        g_ptr_array_find_with_equal_func(ops, roof->op, g_str_equal, &column);
        rates[column] = roof->gflops;
        per_cycle = fmax(per_cycle, roof->flops_per_cycle);
    }
    start_row(text, label);
    for (guint column = 0; column < ops->len; column++)
        append_number(text, rates[column]);
    append_number(text, per_cycle);
}

static void append_compute(GString *text, const RlRoofs *roofs)
{
    g_autoptr(GPtrArray) ops = g_ptr_array_new();
    g_autofree char *title = g_strconcat("GFLOP/s, ", threads_text(roofs->threads).text, NULL);

    for (guint i = 0; i < roofs->compute->len; i++)
        add_once(ops, g_array_index(roofs->compute, RlComputeRoof, i).op);
    start_row(text, title);
    for (guint i = 0; i < ops->len; i++)
        append_cell(text, ops->pdata[i]);
    append_cell(text, "FLOP/cyc");
    for (RlPrecision precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        for (guint i = 0; i < roofs->compute->len; i++) {
            const RlComputeRoof *roof = &g_array_index(roofs->compute, RlComputeRoof, i);

            if (roof->precision == precision)
                append_unit(text, roofs, roof, ops);
        }
    }
    g_string_append_c(text, '\n');
}

static void append_bandwidth(GString *text, const RlRoofs *roofs)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new();
    g_autofree char *title = g_strconcat("GB/s, ", threads_text(roofs->threads).text, NULL);

    for (guint i = 0; i < roofs->bandwidth->len; i++)
        add_once(patterns, g_array_index(roofs->bandwidth, RlBandwidthRoof, i).pattern);
    start_row(text, title);
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        append_cell(text, rl_level_labels[level]);
    for (guint i = 0; i < patterns->len; i++) {
        g_autofree char *label = g_strconcat("  ", patterns->pdata[i], NULL);

        start_row(text, label);
        for (int level = 0; level < RL_LEVEL_COUNT; level++) {
            const RlBandwidthRoof *roof = rl_roofs_bandwidth(roofs, level, patterns->pdata[i]);

            append_number(text, roof ? roof->gb_per_s : NAN);
        }
    }
}

static void append_conditions(GString *text, const RlRoofs *roofs)
{
    start_row(text, "  best, B/cycle");
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        const RlBandwidthRoof *roof = rl_roofs_bandwidth(roofs, level, NULL);

        append_number(text, roof ? roof->bytes_per_cycle : NAN);
    }
    start_row(text, "  its spread");
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        const RlBandwidthRoof *roof = rl_roofs_bandwidth(roofs, level, NULL);

        append_cell(text, roof ? rl_units_percent(roof->spread).text : "-");
    }
}

static void append_size(GString *text, int64_t bytes)
{
    g_autofree char *size = bytes % (1 << 20) == 0 ? g_strdup_printf("%d MiB", (int)(bytes >> 20))
                                                   : g_strdup_printf("%d KiB", (int)(bytes >> 10));

    append_cell(text, bytes > 0 ? size : "-");
}

static void append_levels(GString *text, const RlMachine *machine)
{
    start_row(text, "  latency, ns");
    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        append_number(text, machine->latency_ns[level]);
    start_row(text, "  size, reported");
    for (int level = 0; level < RL_DRAM; level++)
        append_size(text, machine->caches[level].reported_bytes);
    start_row(text, "  size, measured");
    for (int level = 0; level < RL_DRAM; level++)
        append_size(text, machine->caches[level].measured_bytes);
    start_row(text, "  size, used");
    for (int level = 0; level < RL_DRAM; level++)
        append_size(text, machine->caches[level].bytes);
}

char *rl_cli_machine_summary(const RlMachine *machine)
{
    g_autoptr(GString) text = g_string_new(machine->name);
    g_autoptr(RlRoofs) roofs = rl_machine_roofs(machine, 1);

    if (machine->cpu_list)
        g_string_append_printf(text, " (CPUs %s)", machine->cpu_list);
    if (machine->clock_ghz > 0)
        g_string_append_printf(text, ", at %s GHz", rl_units_number(machine->clock_ghz).text);
    if (machine->theoretical)
        g_string_append_printf(text, "\nTheoretical, not measured. %s",
                               machine->source ? machine->source : "");
    g_string_append_c(text, '\n');
    append_peaks(text, machine);
    if (roofs->compute->len + roofs->bandwidth->len <= MOST_DETAILED_ROOFS) {
        append_compute(text, roofs);
        append_bandwidth(text, roofs);
        if (machine->probed_at) {
            append_conditions(text, roofs);
            append_levels(text, machine);
        }
        g_string_append_c(text, '\n');
    }
    return rl_text_printable(text->str, true);
}

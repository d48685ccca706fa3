#include "model/machine_roofs.h"

#include <limits.h>
#include <stdlib.h>

/* One kind of roof at one thread count. */
typedef struct {
    guint index; /* in the machine's list */
    int threads; /* INT_MAX for a whole machine of unknown size; 0 if there is no such roof */
    double rate;
} Sample;

/* The samples of one kind that are nearest to the count that is wanted. */
typedef struct {
    Sample below, above;
} Bracket;

typedef struct {
    int wanted;
    GHashTable *by_kind;
    GPtrArray *brackets; /* in order of first appearance */
} Brackets;

static Brackets brackets_new(int threads)
{
    return (Brackets){threads > 0 ? threads : INT_MAX,
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                      g_ptr_array_new_with_free_func(g_free)};
}

static void brackets_clear(Brackets *all)
{
    g_hash_table_unref(all->by_kind);
    g_ptr_array_unref(all->brackets);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Brackets, brackets_clear)

/* Takes `kind`. */
static void brackets_add(Brackets *all, char *kind, Sample sample)
{
    Bracket *bracket = g_hash_table_lookup(all->by_kind, kind);

    if (!bracket) {
        bracket = g_new0(Bracket, 1);
        g_ptr_array_add(all->brackets, bracket);
    }
    g_hash_table_insert(all->by_kind, kind, bracket);
    if (sample.threads == 0)
        sample.threads = INT_MAX;

    bool below = sample.threads <= all->wanted;
    Sample *side = below ? &bracket->below : &bracket->above;
    bool nearer = below ? sample.threads > side->threads : sample.threads < side->threads;

    if (side->threads == 0 || nearer ||
        (sample.threads == side->threads && sample.rate > side->rate))
        *side = sample;
}

/* Its `index` is that of the roof which bounds it. */
static Sample resolve(const Bracket *bracket, int wanted, bool *interpolated)
{
    Sample low = bracket->below;
    Sample high = bracket->above;

    if (low.threads != 0 && low.threads != wanted && high.threads != 0) {
        Sample scaled = {low.index, wanted, low.rate * wanted / low.threads};
        Sample better = high.rate > low.rate ? high : low;

        *interpolated = true;
        better.threads = wanted;
        return scaled.rate < better.rate ? scaled : better;
    }

    Sample nearest = low.threads != 0 ? low : high;

    if (nearest.threads == INT_MAX)
        nearest.threads = 0;
    return nearest;
}

/* Turns a figure per thread of a probed roof into that of the roof derived from it. */
static double per_thread_factor(double rate, int threads, Sample derived)
{
    return threads == derived.threads || threads == 0
               ? 1
               : derived.rate / derived.threads / (rate / threads);
}

static void note_threads(RlRoofs *roofs, int threads, int wanted)
{
    if (threads > 0 &&
        (roofs->threads == 0 || abs(threads - wanted) < abs(roofs->threads - wanted)))
        roofs->threads = threads;
}

static void choose_compute(RlRoofs *roofs, const GArray *probed, int threads)
{
    g_auto(Brackets) all = brackets_new(threads);

    for (guint i = 0; i < probed->len; i++) {
        const RlComputeRoof *roof = &g_array_index(probed, RlComputeRoof, i);

        brackets_add(
            &all,
            g_strdup_printf("%d %d %s\n%s", roof->precision, roof->width_bits, roof->isa, roof->op),
            (Sample){i, roof->threads, roof->gflops});
    }
    for (guint i = 0; i < all.brackets->len; i++) {
        Sample sample = resolve(all.brackets->pdata[i], all.wanted, &roofs->interpolated);
        RlComputeRoof roof = g_array_index(probed, RlComputeRoof, sample.index);

        roof.flops_per_cycle *= per_thread_factor(roof.gflops, roof.threads, sample);
        roof.threads = sample.threads;
        roof.gflops = sample.rate;
        g_array_append_val(roofs->compute, roof);
        note_threads(roofs, roof.threads, all.wanted);
    }
}

static void choose_bandwidth(RlRoofs *roofs, const GArray *probed, int threads)
{
    g_auto(Brackets) all = brackets_new(threads);

    for (guint i = 0; i < probed->len; i++) {
        const RlBandwidthRoof *roof = &g_array_index(probed, RlBandwidthRoof, i);

        brackets_add(&all, g_strdup_printf("%d %s", roof->level, roof->pattern),
                     (Sample){i, roof->threads, roof->gb_per_s});
    }
    for (guint i = 0; i < all.brackets->len; i++) {
        Sample sample = resolve(all.brackets->pdata[i], all.wanted, &roofs->interpolated);
        RlBandwidthRoof roof = g_array_index(probed, RlBandwidthRoof, sample.index);

        roof.bytes_per_cycle *= per_thread_factor(roof.gb_per_s, roof.threads, sample);
        roof.threads = sample.threads;
        roof.gb_per_s = sample.rate;
        g_array_append_val(roofs->bandwidth, roof);
        note_threads(roofs, roof.threads, all.wanted);
    }
}

RlRoofs *rl_machine_roofs(const RlMachine *machine, int threads)
{
    RlRoofs *roofs = g_new0(RlRoofs, 1);

    roofs->compute = g_array_new(FALSE, FALSE, sizeof(RlComputeRoof));
    roofs->bandwidth = g_array_new(FALSE, FALSE, sizeof(RlBandwidthRoof));
    choose_bandwidth(roofs, machine->bandwidth, threads);
    choose_compute(roofs, machine->compute, threads);
    return roofs;
}

void rl_roofs_free(RlRoofs *roofs)
{
    if (!roofs)
        return;
    g_array_unref(roofs->compute);
    g_array_unref(roofs->bandwidth);
    g_free(roofs);
}

const RlComputeRoof *rl_roofs_compute(const RlRoofs *roofs, RlPrecision precision, int width_bits,
                                      const char *op)
{
    const RlComputeRoof *best = NULL;

    for (guint i = 0; i < roofs->compute->len; i++) {
        const RlComputeRoof *roof = &g_array_index(roofs->compute, RlComputeRoof, i);

        if (roof->precision == precision &&
            (width_bits == RL_ANY_WIDTH || roof->width_bits == width_bits) &&
            (!op || g_strcmp0(roof->op, op) == 0) && (!best || roof->gflops > best->gflops))
            best = roof;
    }
    return best;
}

const RlBandwidthRoof *rl_roofs_bandwidth(const RlRoofs *roofs, RlLevel level, const char *pattern)
{
    const RlBandwidthRoof *best = NULL;

    for (guint i = 0; i < roofs->bandwidth->len; i++) {
        const RlBandwidthRoof *roof = &g_array_index(roofs->bandwidth, RlBandwidthRoof, i);

        if (roof->level == level && (!pattern || g_strcmp0(roof->pattern, pattern) == 0) &&
            (!best || roof->gb_per_s > best->gb_per_s))
            best = roof;
    }
    return best;
}

static void insert_count(GArray *counts, int threads)
{
    guint at = 0;

    while (at < counts->len && g_array_index(counts, int, at) < threads)
        at++;
    if (threads > 0 && (at == counts->len || g_array_index(counts, int, at) != threads))
        g_array_insert_val(counts, at, threads);
}

GArray *rl_machine_thread_counts(const RlMachine *machine)
{
    GArray *counts = g_array_new(FALSE, FALSE, sizeof(int));

    for (guint i = 0; i < machine->compute->len; i++)
        insert_count(counts, g_array_index(machine->compute, RlComputeRoof, i).threads);
    for (guint i = 0; i < machine->bandwidth->len; i++)
        insert_count(counts, g_array_index(machine->bandwidth, RlBandwidthRoof, i).threads);
    return counts;
}

#include "model/ceilings.h"

#include <limits.h>
#include <string.h>

/* Scalar, then 64 to 4096 bits, then a width that is not known. */
enum { WIDTH_CLASSES = 9, ANY_WIDTH_CLASS = WIDTH_CLASSES - 1 };

/* What one precision and width can do, in GFLOP/s. `issue` is in 10^9 lanes a second, for adds,
 * multiplies and FMAs together: it exceeds each one's own where they have separate pipes. */
typedef struct {
    double op[RL_OP_COUNT];
    double issue;
} Pipes;

struct RlCeilings {
    RlRoofs *roofs;
    int nodes;
    Pipes pipes[RL_PRECISION_COUNT][WIDTH_CLASSES];
    RlRoof compute[RL_PRECISION_COUNT], bandwidth[RL_LEVEL_COUNT];
    int widest_bits[RL_PRECISION_COUNT];
    bool fma[RL_PRECISION_COUNT];
};

static int width_class(int width_bits)
{
    if (width_bits <= 0)
        return width_bits == 0 ? 0 : ANY_WIDTH_CLASS;
    return CLAMP((int)g_bit_storage(width_bits - 1) - 5, 1, ANY_WIDTH_CLASS - 1);
}

static void raise_to(double *rate, double candidate)
{
    *rate = fmax(*rate, candidate);
}

static void add_roof(RlCeilings *ceilings, const RlComputeRoof *roof)
{
    Pipes *pipes = &ceilings->pipes[roof->precision][width_class(roof->width_bits)];
    double gflops = roof->gflops * ceilings->nodes;
    double fma_share = 0;

    if (strcmp(roof->op, "fma") == 0)
        fma_share = 1;
    else if (strcmp(roof->op, "fma+add") == 0)
        fma_share = roof->fma_share > 0 ? roof->fma_share : 2.0 / 3;

    for (int op = 0; op < RL_OP_COUNT; op++) {
        if (strcmp(roof->op, rl_op_names[op]) == 0)
            raise_to(&pipes->op[op], gflops);
    }
    if (strcmp(roof->op, "div") != 0 && strcmp(roof->op, "sqrt") != 0)
        raise_to(&pipes->issue, gflops * (1 - fma_share / 2));
    if (fma_share > 0)
        ceilings->fma[roof->precision] = true;
    if (fma_share > 0 || strcmp(roof->op, "add") == 0)
        ceilings->widest_bits[roof->precision] =
            MAX(ceilings->widest_bits[roof->precision], roof->width_bits);
}

/* A class with no roof of its own is held only to the rate of issue. */
static void complete(Pipes *pipes, double roof_gflops)
{
    if (pipes->op[RL_OP_MUL] == 0)
        pipes->op[RL_OP_MUL] = pipes->op[RL_OP_FMA] / 2;
    for (int op = 0; op < RL_OP_COUNT; op++) {
        if (pipes->op[op] == 0)
            pipes->op[op] = op == RL_OP_FMA ? fmin(2 * pipes->issue, roof_gflops) : pipes->issue;
    }
}

/* A width with no roofs takes those of the next wider one, or else the best there are. */
static void complete_widths(Pipes *widths, double roof_gflops)
{
    Pipes best = {.issue = NAN};

    for (int width = 0; width < WIDTH_CLASSES; width++) {
        if (widths[width].issue == 0)
            continue;
        complete(&widths[width], roof_gflops);
        raise_to(&best.issue, widths[width].issue);
        for (int op = 0; op < RL_OP_COUNT; op++)
            raise_to(&best.op[op], widths[width].op[op]);
    }
    widths[ANY_WIDTH_CLASS] = best;
    for (int width = ANY_WIDTH_CLASS - 1; width >= 0; width--) {
        if (widths[width].issue == 0)
            widths[width] = widths[width + 1];
    }
}

RlCeilings *rl_ceilings_new(const RlMachine *machine, int threads, int nodes)
{
    RlCeilings *ceilings = g_new0(RlCeilings, 1);
    RlRoofs *roofs = rl_machine_roofs(machine, threads);

    ceilings->roofs = roofs;
    ceilings->nodes = nodes;
    for (guint i = 0; i < roofs->compute->len; i++)
        add_roof(ceilings, &g_array_index(roofs->compute, RlComputeRoof, i));
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        const RlComputeRoof *roof = rl_roofs_compute(roofs, precision, RL_ANY_WIDTH, NULL);

        ceilings->compute[precision] =
            roof ? (RlRoof){roof->gflops * nodes, fmax(0, roof->spread)} : (RlRoof){NAN, 0};
        complete_widths(ceilings->pipes[precision], ceilings->compute[precision].rate);
    }
    if (isnan(ceilings->compute[RL_FP80].rate)) {
        /* x87 is never faster than scalar FP64. */
        ceilings->compute[RL_FP80] = ceilings->compute[RL_FP64];
        for (int width = 0; width < WIDTH_CLASSES; width++)
            ceilings->pipes[RL_FP80][width] = ceilings->pipes[RL_FP64][0];
    }
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        const RlBandwidthRoof *roof = rl_roofs_bandwidth(roofs, level, NULL);

        ceilings->bandwidth[level] =
            roof ? (RlRoof){roof->gb_per_s * nodes, fmax(0, roof->spread)} : (RlRoof){NAN, 0};
    }
    return ceilings;
}

void rl_ceilings_free(RlCeilings *ceilings)
{
    rl_roofs_free(ceilings->roofs);
    g_free(ceilings);
}

int rl_ceilings_threads(const RlCeilings *ceilings)
{
    return (int)fmin((double)ceilings->roofs->threads * ceilings->nodes, INT_MAX);
}

int rl_ceilings_widest_bits(const RlCeilings *ceilings, RlPrecision precision)
{
    return ceilings->widest_bits[precision];
}

bool rl_ceilings_have_fma(const RlCeilings *ceilings, RlPrecision precision)
{
    return ceilings->fma[precision];
}

RlRoof rl_ceilings_compute_roof(const RlCeilings *ceilings, RlPrecision precision)
{
    return ceilings->compute[precision];
}

RlRoof rl_ceilings_bandwidth_roof(const RlCeilings *ceilings, RlLevel level)
{
    return ceilings->bandwidth[level];
}

/* The adders, the multipliers and the divider work side by side, as far as issue allows. */
double rl_ceilings_mix_seconds(const RlCeilings *ceilings, const RlMixEntry *mix, size_t count)
{
    double on[RL_OP_COUNT] = {0}, issuing = 0, at_roof = 0;
    double covered = 0, all = 0;

    for (const RlMixEntry *entry = mix; entry < mix + count; entry++) {
        const Pipes *pipes = &ceilings->pipes[entry->precision][width_class(entry->width_bits)];
        double flops = (double)MAX(entry->flops, entry->unmasked_flops);

        all += flops;
        if (isnan(pipes->issue))
            continue;
        covered += flops;
        on[entry->op] += flops / pipes->op[entry->op];
        issuing += flops / (entry->op == RL_OP_FMA ? 2 : 1) / pipes->issue;
        at_roof += flops / ceilings->compute[entry->precision].rate;
    }
    if (covered < all / 2)
        return NAN;

    double units =
        fmax(fmax(on[RL_OP_ADD], on[RL_OP_MUL] + on[RL_OP_FMA]), on[RL_OP_DIV] + on[RL_OP_SQRT]);
    return fmax(units, fmax(issuing, at_roof)) * 1e-9;
}

double rl_ceilings_compute_seconds(const RlCeilings *ceilings, const RlScope *scope,
                                   RlPrecision usual)
{
    if (scope->mix && scope->mix->len > 0)
        return rl_ceilings_mix_seconds(ceilings, (const RlMixEntry *)scope->mix->data,
                                       scope->mix->len);

    RlMixEntry classes[RL_OP_COUNT];
    double unclassed = RL_VALUE(scope->flops);
    double unassigned = RL_VALUE(scope->flops);
    double seconds = 0;

    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++) {
        double flops = RL_VALUE(scope->flops_by_precision[precision]);

        if (flops > 0 && precision != (int)usual) {
            seconds += fmax(0, flops / ceilings->compute[precision].rate);
            unassigned -= flops;
        }
    }
    seconds = (seconds + unassigned / ceilings->compute[usual].rate) * 1e-9;
    if (unassigned != unclassed)
        return seconds;

    /* With one precision, the classes can be told apart too. */
    for (int op = 0; op < RL_OP_COUNT; op++) {
        classes[op] = (RlMixEntry){usual, op, RL_WIDTH_UNKNOWN, scope->flops_by_op[op].value};
        unclassed -= RL_VALUE(scope->flops_by_op[op]);
    }
    return isnan(unclassed)
               ? seconds
               : fmax(seconds, rl_ceilings_mix_seconds(ceilings, classes, RL_OP_COUNT));
}

/* Non-temporal stores reach DRAM without crossing L2. */
static bool may_stream(const RlScope *scope)
{
    return !(RL_VALUE(scope->written_bytes[RL_DRAM]) <=
             1.5 * RL_VALUE(scope->written_bytes[RL_L2]));
}

typedef struct {
    double distance, gb_per_s;
} Neighbour;

static void consider(Neighbour *nearest, Neighbour candidate)
{
    const double alike = 0.01;

    if (candidate.distance < nearest->distance - alike ||
        (candidate.distance <= nearest->distance + alike && candidate.gb_per_s > nearest->gb_per_s))
        *nearest = candidate;
}

/* Between the nearest pattern that writes less and the nearest that writes more. */
static double pattern_bandwidth(const RlCeilings *ceilings, const RlScope *scope, RlLevel level)
{
    double bytes = RL_VALUE(scope->bytes[level]);
    double writes = RL_VALUE(scope->written_bytes[level]) / bytes;
    double allocates = RL_VALUE(scope->allocated_bytes[level]) / bytes;
    Neighbour fewer = {INFINITY, NAN}, more = {INFINITY, NAN};

    for (guint i = 0; !isnan(writes) && i < ceilings->roofs->bandwidth->len; i++) {
        const RlBandwidthRoof *roof =
            &g_array_index(ceilings->roofs->bandwidth, RlBandwidthRoof, i);

        if (roof->level != level || isnan(roof->write_share) ||
            (g_str_has_suffix(roof->pattern, "-nt") && !may_stream(scope)))
            continue;
        consider(roof->write_share <= writes ? &fewer : &more,
                 (Neighbour){fabs(roof->write_share - writes) +
                                 fmax(0, fabs(roof->allocate_share - allocates)),
                             roof->gb_per_s * ceilings->nodes});
    }
    if (isnan(fewer.gb_per_s) || isnan(more.gb_per_s))
        return fmax(fewer.gb_per_s, more.gb_per_s);
    return (fewer.distance + more.distance) /
           (more.distance / fewer.gb_per_s + fewer.distance / more.gb_per_s);
}

double rl_ceilings_bandwidth(const RlCeilings *ceilings, const RlScope *scope, RlLevel level)
{
    double gb_per_s =
        fmin(ceilings->bandwidth[level].rate,
             scope->bytes[level].value ? pattern_bandwidth(ceilings, scope, level) : NAN);

    if (level == RL_L1 && scope->accesses.value > 0 && scope->bytes[level].value > 0) {
        /* L1 serves so many accesses a cycle, and its roof was reached with the widest. */
        double access_bits = 8.0 * scope->bytes[level].value / scope->accesses.value;

        gb_per_s *= fmin(1, access_bits / ceilings->widest_bits[RL_FP64]);
    }
    return gb_per_s;
}

#include "measure/instrument/collector/account.h"

#include <math.h>

/* What the sampled model may miss beyond its own counting noise: uneven sets, and the stretches
 * between windows. `./dev bench overhead traffic` checks it. */
static const double model_doubt_share = 0.03;
/* What running from a code cache does to any code's speed, either way. */
static const double translation_doubt_share = 0.02;
static const double standard_errors = 1.96, adjacent_ns = 1000;

/* A sample with no miss in it still allows this many. */
static const double unseen_lines = 3;
/* Bytes that are smaller than their doubt still say something if that is this little of L1's. */
static const double telling_share = 0.08;
static const double most_time_doubt = 5; /* times the figure; beyond that it says nothing */
static const char too_few_traced[] = "too few of its accesses were traced";

RlAccount rl_account_of(RlScope *scope)
{
    rl_scope_start_mix(scope, RL_ORIGIN_COUNTED);
    return (RlAccount){.scope = scope};
}

static void add_arithmetic(RlScope *scope, const RlWork *work)
{
    const RlInstruction *does = work->does;

    for (size_t i = 0; i < G_N_ELEMENTS(does->arithmetic); i++) {
        RlAmount flops = does->arithmetic[i].flops;

        if (flops.each || flops.per_unit)
            rl_scope_add_mix(scope,
                             (RlMixEntry){does->precision, does->arithmetic[i].op, does->width_bits,
                                          rl_amount_of(flops, work->executions, work->units),
                                          rl_amount_of(flops, work->executions,
                                                       work->executions * does->lanes)});
    }
}

static int64_t access_count(RlAmount bytes, const RlWork *work)
{
    if (bytes.per_unit && work->does->gathers)
        return work->units;
    /* A repeat moves whole lines where it can. */
    if (bytes.per_unit && work->does->units == RL_UNITS_REPEATS)
        return work->executions + bytes.per_unit * work->units / 64;
    return bytes.each || bytes.per_unit ? work->executions : 0;
}

void rl_account_add_work(RlAccount *account, const RlWork *work)
{
    const RlInstruction *does = work->does;
    int64_t loaded = rl_amount_of(does->loaded_bytes, work->executions, work->units);
    int64_t stored = rl_amount_of(does->stored_bytes, work->executions, work->units);

    if (rl_does_arithmetic(does))
        add_arithmetic(account->scope, work);
    if (loaded + stored == 0)
        return;
    account->loaded_bytes += loaded;
    account->stored_bytes += stored;
    account->accesses +=
        access_count(does->loaded_bytes, work) + access_count(does->stored_bytes, work);
    account->streamed_bytes += does->non_temporal ? stored : 0;
    account->untraced_bytes += work->untraced_share * (loaded + (does->non_temporal ? 0 : stored));
    /* An update needs its line anyway; a string move reads one stream and allocates another. */
    double allocating = !stored ? 0 : !loaded ? 1 : does->units == RL_UNITS_REPEATS ? 0.5 : 0;
    rl_traffic_add(&account->traffic, &work->traffic, 1);
    for (int depth = 0; depth < RL_CACHE_LEVELS; depth++)
        account->allocated_lines[depth] += allocating * work->traffic.fills[depth];
}

void rl_account_add_fresh_lines(RlAccount *account, const RlTraffic *lines)
{
    /* The tick may have fallen in a loop beside the one that touched them. */
    if (account->accesses < lines->fills[0])
        return;
    rl_traffic_add(&account->traffic, lines, 1);
    for (int depth = 0; depth < RL_CACHE_LEVELS; depth++)
        account->allocated_lines[depth] += fmin(lines->fills[depth], lines->write_backs[depth]);
}

void rl_account_add_moment(RlAccount *account, const RlNativeMoment *moment)
{
    /* Chance decides only where a stretch of ticks in the scope begins and ends. */
    if (moment->start_ns > account->covered_until_ns + adjacent_ns || account->moments == 0)
        account->square_sum_ns2 += moment->working_ns * moment->working_ns;
    account->wall_ns += fmax(0, moment->end_ns - fmax(moment->start_ns, account->covered_until_ns));
    account->covered_until_ns = fmax(account->covered_until_ns, moment->end_ns);
    account->working_ns += moment->working_ns;
    account->system_ns += moment->system_ns;
    account->waiting_ns += moment->waiting_ns;
    account->doubt_ns += moment->doubt_ns;
    account->moments++;
}

void rl_account_scale_time(RlAccount *account, double factor)
{
    account->wall_ns *= factor;
    account->working_ns *= factor;
    account->system_ns *= factor;
    account->waiting_ns *= factor;
    account->doubt_ns *= factor;
    account->square_sum_ns2 *= factor * factor;
}

static int64_t part_of(int64_t count, double share)
{
    return share == 1 ? count : llround(share * count);
}

void rl_account_add_share(RlAccount *account, const RlAccount *other, double share)
{
    for (guint i = 0; i < other->scope->mix->len; i++) {
        RlMixEntry entry = g_array_index(other->scope->mix, RlMixEntry, i);

        entry.flops = part_of(entry.flops, share);
        entry.unmasked_flops = part_of(entry.unmasked_flops, share);
        if (entry.unmasked_flops)
            rl_scope_add_mix(account->scope, entry);
    }
    account->loaded_bytes += part_of(other->loaded_bytes, share);
    account->stored_bytes += part_of(other->stored_bytes, share);
    account->streamed_bytes += part_of(other->streamed_bytes, share);
    account->accesses += part_of(other->accesses, share);
    account->untraced_bytes += part_of(other->untraced_bytes, share);
    rl_traffic_add(&account->traffic, &other->traffic, share);
    for (int depth = 0; depth < RL_CACHE_LEVELS; depth++)
        account->allocated_lines[depth] += share * other->allocated_lines[depth];

    account->wall_ns += share * other->wall_ns;
    account->working_ns += share * other->working_ns;
    account->system_ns += share * other->system_ns;
    account->waiting_ns += share * other->waiting_ns;
    account->doubt_ns += share * other->doubt_ns;
    account->square_sum_ns2 += share * share * other->square_sum_ns2;
    account->moments += other->moments;
}

static RlCount simulated(double bytes, double uncertainty)
{
    return (RlCount){RL_ORIGIN_SIMULATED, llround(fmin(bytes, 0x1p62)), uncertainty};
}

static void close_level(const RlAccount *account, const RlSegment *segment, uint32_t depth)
{
    const RlTraffic *traffic = &account->traffic;
    RlScope *scope = account->scope;
    RlLevel level = segment->level_below[depth];
    double line_bytes = 1U << segment->hierarchy.line_shift;
    double streamed = level == RL_DRAM ? account->streamed_bytes : 0;
    double lines = traffic->fills[depth] + traffic->write_backs[depth];
    double uncertainty = 0;

    if (!segment->exact)
        uncertainty = line_bytes * (traffic->doubt[depth] +
                                    standard_errors * sqrtf(traffic->variance[depth]) +
                                    model_doubt_share * lines) +
                      2.0 * account->untraced_bytes;
    /* No access moves more than two lines, and a sample cannot show fewer lines than it skips. */
    double most = segment->exact ? 0 : 2 * line_bytes * account->accesses;
    uncertainty = fmin(most, fmax(uncertainty, unseen_lines * line_bytes *
                                                   (1U << segment->hierarchy.sampling_shift)));
    if (uncertainty > line_bytes * lines + streamed &&
        uncertainty > telling_share * scope->bytes[RL_L1].value) {
        scope->bytes[level].note = too_few_traced;
        return;
    }

    double share = lines > 0 ? uncertainty / (line_bytes * lines) : 0;
    scope->bytes[level] = simulated(line_bytes * lines + streamed, uncertainty);
    scope->written_bytes[level] = simulated(line_bytes * traffic->write_backs[depth] + streamed,
                                            share * line_bytes * traffic->write_backs[depth]);
    scope->allocated_bytes[level] = simulated(line_bytes * account->allocated_lines[depth],
                                              share * line_bytes * account->allocated_lines[depth]);
}

static void close_bytes(const RlAccount *account, const RlSegment *segment)
{
    RlScope *scope = account->scope;
    int64_t asked = account->loaded_bytes + account->stored_bytes;
    const char *why_not = segment->hierarchy.levels ? "this machine has no such cache"
                                                    : "the caches' sizes are not known";

    scope->bytes[RL_L1] = rl_counted(asked);
    scope->written_bytes[RL_L1] = rl_counted(account->stored_bytes);
    scope->accesses = rl_counted(account->accesses);
    bool traced = account->untraced_bytes <= asked / 4;
    for (RlLevel level = RL_L2; level < RL_LEVEL_COUNT; level++)
        scope->bytes[level].note = traced ? why_not : too_few_traced;
    for (uint32_t depth = 0; traced && depth < segment->hierarchy.levels; depth++)
        close_level(account, segment, depth);
}

static RlSeconds sampled(double ns, double share)
{
    return (RlSeconds){RL_ORIGIN_SAMPLED, ns / 1e9, share * ns / 1e9};
}

static void close_time(const RlAccount *account, const RlAccount *program, const RlSegment *segment)
{
    RlScope *scope = account->scope;

    if (segment->exact || account->wall_ns <= 0) {
        scope->seconds.note = scope->thread_seconds.note =
            segment->exact ? "--exact-traffic distorts time" : "it ran too briefly to be sampled";
        return;
    }
    bool bounded = account == program || account->clocked;
    double error_ns = (account == program ? 0 : standard_errors * sqrt(account->square_sum_ns2)) +
                      account->doubt_ns +
                      translation_doubt_share * (account->working_ns - account->system_ns) +
                      (bounded ? 0 : account->working_ns / account->moments / 2);
    double share = error_ns / fmax(account->working_ns, 1);

    if (!bounded && error_ns > most_time_doubt * (account->working_ns + account->waiting_ns)) {
        scope->seconds.note = scope->thread_seconds.note = "it ran too briefly to be sampled";
        return;
    }
    scope->seconds =
        sampled(account->wall_ns, share * fmin(1, account->working_ns / account->wall_ns));
    scope->thread_seconds = sampled(account->working_ns, share);
    scope->system_seconds = sampled(account->system_ns, share);
    scope->waiting_seconds =
        sampled(account->waiting_ns, fmin(share, error_ns / fmax(account->waiting_ns, 1)));
    rl_scope_derive_threads(scope);
}

void rl_account_close(const RlAccount *account, const RlAccount *program, const RlSegment *segment)
{
    close_bytes(account, segment);
    close_time(account, program, segment);
}

/* Advice on traffic and latency. */
#include "model/advice/case.h"
#include "model/units.h"

/* The share of its ceiling that code with no stalls commonly reaches. */
static const double unstalled_share = 0.6;

/* If the write-backs are not known, they are taken to be as many as they can be. */
static double fetched_bytes(const RlScope *scope, RlLevel level)
{
    double bytes = RL_VALUE(scope->bytes[level]);

    return RL_KNOWN(scope->written_bytes[level]) ? bytes - RL_VALUE(scope->written_bytes[level])
                                                 : bytes / 2;
}

static void check_whole_lines(RlCase *it)
{
    double asked = RL_VALUE(it->scope->bytes[RL_L1]), worst = 0;
    RlLevel worst_level = RL_L2;
    RlNeeds changed = it->needs;

    for (int level = RL_L2; level < RL_LEVEL_COUNT && asked > 0; level++) {
        double excess = fetched_bytes(it->scope, level) / asked;

        changed.levels[level] /= fmax(1, excess);
        if (excess >= worst) {
            worst = excess;
            worst_level = level;
        }
    }
    if (worst >= 1.5)
        rl_case_advise(
            it, RL_ADVICE_USE_WHOLE_LINES, rl_case_saving_with(it, changed),
            "walk memory in order: swap or tile the loops, or keep each field in an array of "
            "its own",
            "it fetches %s bytes from %s for each byte that it uses", rl_units_number(worst).text,
            rl_level_labels[worst_level]);
}

static void check_write_allocate(RlCase *it)
{
    RlScope changed = *it->scope;
    double share = RL_VALUE(changed.allocated_bytes[RL_DRAM]) / RL_VALUE(changed.bytes[RL_DRAM]);

    if (it->verdict.level != RL_DRAM || !(share >= RL_LEAST_SAVING && share < 1) ||
        it->verdict.far_below || rl_case_advised(it, RL_ADVICE_USE_WHOLE_LINES))
        return;
    changed.bytes[RL_DRAM].value -= changed.allocated_bytes[RL_DRAM].value;
    changed.allocated_bytes[RL_DRAM].value = 0;
    changed.written_bytes[RL_L2] = (RlCount){0};
    rl_case_advise(it, RL_ADVICE_AVOID_WRITE_ALLOCATE, rl_case_saving_as(it, &changed),
                   "update the data in place, or write it with streaming (non-temporal) stores",
                   "%s of its DRAM traffic fetches lines only to overwrite them",
                   rl_units_percent(share).text);
}

/* The most data that the scope can have touched: all the program had, or what a cache held. */
static double largest_footprint(const RlCase *it)
{
    double bytes = RL_VALUE(it->run->resident_bytes);
    double fetched = fetched_bytes(it->scope, it->verdict.level);

    for (int level = it->verdict.level; level < RL_DRAM; level++) {
        const RlCache *cache = &it->run->machine->caches[level];

        if (cache->bytes > 0 && fetched_bytes(it->scope, level + 1) < 0.05 * fetched)
            bytes = fmin(bytes, (double)cache->bytes * MAX(1, it->scope->threads));
    }
    return bytes;
}

/* A plain stream loads each number that it fetches once, and does about one FLOP with it. */
static bool reuses_what_it_fetches(const RlCase *it, RlLevel level)
{
    const RlScope *scope = it->scope;
    double for_loads = fetched_bytes(scope, level) - (double)scope->allocated_bytes[level].value;
    double loaded = RL_VALUE(scope->bytes[RL_L1]) - RL_VALUE(scope->written_bytes[RL_L1]);
    double operated_on = RL_VALUE(scope->flops) * (it->verdict.precision == RL_FP64 ? 8 : 4);

    return for_loads >= fetched_bytes(scope, level) / 2 && loaded >= 1.25 * for_loads &&
           operated_on >= 1.25 * for_loads;
}

/* A call that fetches more than all the data there is must fetch some of it again. Blocking cures
 * that, unless it is a stream that is only repeated. */
static void check_blocking(RlCase *it)
{
    const RlScope *scope = it->scope;
    RlLevel level = it->verdict.level;
    double fetched = fetched_bytes(scope, level);
    double passes = fetched * MAX(1, scope->threads) /
                    fmax((double)scope->calls.value, MAX(1, scope->threads)) /
                    largest_footprint(it);
    RlNeeds changed = it->needs;

    if (!(passes >= 1.5) || !reuses_what_it_fetches(it, level))
        return;
    for (int deeper = level; deeper < RL_LEVEL_COUNT; deeper++)
        changed.levels[deeper] /= passes;
    rl_case_advise(it, RL_ADVICE_BLOCK, rl_case_saving_with(it, changed),
                   "block (tile) the loops, so that data is used again while it is still in cache",
                   "it fetches the same data from %s at least %s times a call",
                   rl_level_labels[level], rl_units_number(passes).text);
}

static bool is_bound_below_l1(const RlCase *it)
{
    return it->verdict.bound == RL_BOUND_MEMORY && it->verdict.level > RL_L1;
}

void rl_check_traffic(RlCase *it)
{
    if (!is_bound_below_l1(it))
        return;
    check_whole_lines(it);
    check_write_allocate(it);
    check_blocking(it);
}

static void check_memory_latency(RlCase *it, double saving)
{
    const RlMachine *machine = it->run->machine;
    RlLevel level = it->verdict.level;
    double line_bytes = machine->caches[RL_L1].line_bytes ? machine->caches[RL_L1].line_bytes : 64;
    double ns_per_line = it->scope->seconds.value * MAX(1, it->scope->threads) * 1e9 /
                         (fetched_bytes(it->scope, level) / line_bytes);

    /* Lines that come much faster than one at a time already overlap; so slowly, they are not
     * what it waits for. */
    if ((rl_case_advised(it, RL_ADVICE_USE_WHOLE_LINES) &&
         ns_per_line < machine->latency_ns[level] / 2) ||
        ns_per_line > 5 * machine->latency_ns[level])
        return;
    rl_case_advise(
        it, RL_ADVICE_HIDE_LATENCY, saving,
        "if each address depends on the last load, walk several chains at once; otherwise "
        "prefetch, or put the data in the order of use",
        "it reaches only %s of its %s ceiling, and of the others less",
        rl_units_percent(it->verdict.share).text, rl_level_labels[level]);
}

void rl_check_latency(RlCase *it)
{
    double saving = 1 - it->verdict.share / unstalled_share;

    if (!it->verdict.far_below)
        return;
    if (!RL_KNOWN(it->scope->bytes[RL_L1]))
        rl_case_advise(
            it, RL_ADVICE_HIDE_LATENCY, NAN,
            "look for scalar code, chains of dependent operations and scattered loads; the "
            "instrument engine tells them apart",
            "it reaches only %s of its nearest roof", rl_units_percent(it->verdict.share).text);
    else if (is_bound_below_l1(it) && !(it->verdict.compute.share >= RL_LEAST_ARITHMETIC_SHARE))
        check_memory_latency(it, saving);
    else if (it->verdict.compute.share >= RL_LEAST_ARITHMETIC_SHARE / 2)
        rl_case_advise(
            it, RL_ADVICE_HIDE_LATENCY, saving,
            "if each operation waits for the last, split sums and recurrences into several "
            "independent ones; otherwise look for branches, calls and integer work",
            "it reaches only %s of its nearest ceiling", rl_units_percent(it->verdict.share).text);
}

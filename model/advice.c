/* Each rule pictures the scope after one change, and asks the ceilings how long that would take.
 * The gain assumes that the scope then keeps its present share of its ceiling. */
#include "model/advice.h"

#include <string.h>

#include "model/units.h"

const char *const rl_advice_names[RL_ADVICE_COUNT] = {"vectorise",
                                                      "widen",
                                                      "fuse",
                                                      "fill-lanes",
                                                      "avoid-divides",
                                                      "use-whole-lines",
                                                      "avoid-write-allocate",
                                                      "block",
                                                      "hide-latency",
                                                      "use-threads",
                                                      "balance",
                                                      "cut-system-time",
                                                      "at-roof"};

const char *const rl_advice_titles[RL_ADVICE_COUNT] = {
    "not vectorised",     "narrow vectors", "no FMA",         "idle lanes",    "divide-bound",
    "wasted cache lines", "write-allocate", "needs blocking", "latency-bound", "too few threads",
    "imbalanced",         "system time",    "at the roof"};

static const double least_saving = 0.15;       /* of the scope's time */
static const double least_program_gain = 0.01; /* of the program's */
static const double least_sampled_seconds = 0.005;
/* Shares of the ceiling. Below the first, the arithmetic is too small a part of the work for
 * other instructions to matter. The second is what code with no stalls commonly reaches. */
static const double least_arithmetic_share = 0.08;
static const double unstalled_share = 0.6;
static const double at_roof_share = 0.8;

/* The seconds that each resource needs at its ceiling; 0 where that is not known. */
typedef struct {
    double compute;
    double levels[RL_LEVEL_COUNT];
} Needs;

typedef struct {
    RlJudge *judge;
    const RlRun *run;
    const RlCeilings *ceilings;
    const RlScope *scope;
    RlVerdict verdict;
    Needs needs;
    GPtrArray *advice;
} Case;

static Needs needs_of(const RlCeilings *ceilings, const RlScope *scope, RlPrecision precision)
{
    Needs needs = {fmax(0, rl_ceilings_compute_seconds(ceilings, scope, precision))};

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        needs.levels[level] = fmax(0, RL_VALUE(scope->bytes[level]) * 1e-9 /
                                          rl_ceilings_bandwidth(ceilings, scope, level));
    return needs;
}

static double longest(Needs needs)
{
    double seconds = needs.compute;

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        seconds = fmax(seconds, needs.levels[level]);
    return seconds;
}

static double saving_with(const Case *it, Needs changed)
{
    return 1 - longest(changed) / longest(it->needs);
}

static double saving_as(const Case *it, const RlScope *changed)
{
    return saving_with(it, needs_of(it->ceilings, changed, it->verdict.precision));
}

static void free_advice(void *data)
{
    RlAdvice *advice = data;

    g_free(advice->evidence);
    g_free(advice->action);
    g_free(advice);
}

/* `saving` is a share of the scope's time; NAN if it cannot be told. */
G_GNUC_PRINTF(5, 6)
static void advise(Case *it, RlAdviceKind kind, double saving, const char *action,
                   const char *evidence, ...)
{
    if (saving < least_saving && kind != RL_ADVICE_AT_ROOF)
        return;

    RlAdvice *advice = g_new(RlAdvice, 1);
    va_list arguments;

    va_start(arguments, evidence);
    *advice = (RlAdvice){kind,
                         it->scope,
                         g_strdup_vprintf(evidence, arguments),
                         g_strdup(action),
                         saving * RL_VALUE(it->scope->seconds),
                         saving * it->verdict.time_share};
    va_end(arguments);
    g_ptr_array_add(it->advice, advice);
}

static bool advised(const Case *it, RlAdviceKind kind)
{
    for (guint i = 0; i < it->advice->len; i++) {
        if (((RlAdvice *)it->advice->pdata[i])->kind == kind)
            return true;
    }
    return false;
}

/* Instructions */

/* Rewrites an entry of the mix, and says whether it did. */
typedef bool (*Rewrite)(RlMixEntry *entry, const RlCeilings *ceilings);

typedef struct {
    double flop_share; /* of the FLOPs, those that were rewritten */
    double saving;
} Effect;

static Effect try_rewrite(const Case *it, Rewrite rewrite, bool widens_accesses)
{
    g_autoptr(GArray) mix = g_array_copy(it->scope->mix);
    RlScope changed = *it->scope;
    double flops = 0;

    for (guint i = 0; i < mix->len; i++) {
        RlMixEntry *entry = &g_array_index(mix, RlMixEntry, i);

        if (rewrite(entry, it->ceilings))
            flops += (double)entry->flops;
    }
    changed.mix = mix;
    if (widens_accesses)
        changed.accesses = (RlCount){0};
    return (Effect){flops / (double)changed.flops.value, saving_as(it, &changed)};
}

static bool to_widest(RlMixEntry *entry, const RlCeilings *ceilings)
{
    int widest = rl_ceilings_widest_bits(ceilings, entry->precision);
    bool narrower = entry->width_bits < widest;

    entry->width_bits = MAX(entry->width_bits, widest);
    return narrower;
}

static bool vectorise(RlMixEntry *entry, const RlCeilings *ceilings)
{
    return entry->width_bits == 0 && to_widest(entry, ceilings);
}

static bool widen(RlMixEntry *entry, const RlCeilings *ceilings)
{
    return entry->width_bits > 0 && to_widest(entry, ceilings);
}

static bool fill_lanes(RlMixEntry *entry, G_GNUC_UNUSED const RlCeilings *ceilings)
{
    entry->unmasked_flops = entry->flops;
    return true;
}

static bool multiply_instead(RlMixEntry *entry, G_GNUC_UNUSED const RlCeilings *ceilings)
{
    if (entry->op != RL_OP_DIV && entry->op != RL_OP_SQRT)
        return false;
    entry->op = RL_OP_MUL;
    return true;
}

static bool is_in_libm(const RlScope *scope)
{
    return scope->module && (strstr(scope->module, "/libm.so") || strstr(scope->module, "/libm-"));
}

static void check_widths(Case *it)
{
    int widest = rl_ceilings_widest_bits(it->ceilings, it->verdict.precision);
    Effect effect = try_rewrite(it, vectorise, true);

    if (effect.flop_share >= 0.5)
        advise(it, RL_ADVICE_VECTORISE, effect.saving,
               is_in_libm(it->scope)
                   ? "call it from a vectorised loop, so that a vector maths library does the "
                     "work: -O3 -march=native -ffast-math uses libmvec"
                   : "compile with -O3 -march=native; if it stays scalar, -fopt-info-vec-missed "
                     "says why, and restrict or '#pragma omp simd' often helps",
               "%s of its FLOPs are scalar, and this machine has %d-bit vectors",
               rl_units_percent(effect.flop_share).text, widest);
    effect = try_rewrite(it, widen, true);
    if (effect.flop_share >= 0.5)
        advise(it, RL_ADVICE_WIDEN, effect.saving,
               widest > 256 ? "compile with -march=native -mprefer-vector-width=512"
                            : "compile with -march=native",
               "%s of its FLOPs use vectors narrower than this machine's %d bits",
               rl_units_percent(effect.flop_share).text, widest);
}

static RlMixEntry *find_adds(GArray *mix, const RlMixEntry *like)
{
    for (guint i = 0; i < mix->len; i++) {
        RlMixEntry *entry = &g_array_index(mix, RlMixEntry, i);

        if (entry->op == RL_OP_ADD && entry->precision == like->precision &&
            entry->width_bits == like->width_bits)
            return entry;
    }
    return NULL;
}

static void check_fusing(Case *it)
{
    double flops = (double)it->scope->flops.value, fused = 0;

    /* Code that has some FMAs was compiled with them, and what is left cannot be fused. */
    if (!rl_ceilings_have_fma(it->ceilings, it->verdict.precision) ||
        (double)it->scope->flops_by_op[RL_OP_FMA].value > 0.05 * flops)
        return;

    g_autoptr(GArray) mix = g_array_copy(it->scope->mix);
    for (guint i = 0; i < it->scope->mix->len; i++) {
        RlMixEntry *multiplies = &g_array_index(mix, RlMixEntry, i);
        RlMixEntry *adds = find_adds(mix, multiplies);

        if (multiplies->op != RL_OP_MUL || !adds || adds->precision == RL_FP80)
            continue;
        int64_t pairs = MIN(MIN(adds->flops, multiplies->flops), INT64_MAX / 2);
        RlMixEntry fmas = {adds->precision, RL_OP_FMA, adds->width_bits, 2 * pairs, 2 * pairs};

        adds->unmasked_flops = adds->flops -= pairs;
        multiplies->unmasked_flops = multiplies->flops -= pairs;
        fused += (double)fmas.flops;
        g_array_append_val(mix, fmas);
    }

    RlScope changed = *it->scope;
    changed.mix = mix;
    double saving = saving_as(it, &changed);
    /* Where adders and multipliers are apart, fusing adds no throughput, but shortens chains. */
    if (it->verdict.bound == RL_BOUND_COMPUTE && it->needs.compute > 0 &&
        !advised(it, RL_ADVICE_AVOID_DIVIDES))
        saving = fmax(saving, (1 - it->verdict.share) * fused / flops / 2);
    if (fused >= 0.3 * flops)
        advise(it, RL_ADVICE_FUSE, saving, "compile with -march=native -ffp-contract=fast",
               "%s of its FLOPs are separate multiplies and adds that could pair up as FMAs",
               rl_units_percent(fused / flops).text);
}

static void check_instructions(Case *it)
{
    if (!it->scope->mix || it->needs.compute == 0 || it->verdict.share < least_arithmetic_share ||
        it->verdict.compute.share < least_arithmetic_share / 2)
        return;
    check_widths(it);

    double utilisation = rl_scope_lane_utilisation(it->scope);
    if (utilisation < 1)
        advise(it, RL_ADVICE_FILL_LANES, try_rewrite(it, fill_lanes, false).saving,
               "sort or compact the data so that a vector's lanes take the same branch, or make "
               "short inner loops longer",
               "only %s of its vector lanes are active", rl_units_percent(utilisation).text);

    Effect effect = try_rewrite(it, multiply_instead, false);
    if (effect.flop_share > 0)
        advise(it, RL_ADVICE_AVOID_DIVIDES, effect.saving,
               "multiply by a reciprocal that is worked out once, merge divides, or compare "
               "squares instead of roots",
               "divides and square roots are %s of its FLOPs, and set its compute ceiling",
               rl_units_percent(effect.flop_share).text);
    check_fusing(it);
}

/* Memory */

/* If the write-backs are not known, they are taken to be as many as they can be. */
static double fetched_bytes(const RlScope *scope, RlLevel level)
{
    double bytes = RL_VALUE(scope->bytes[level]);

    return RL_KNOWN(scope->written_bytes[level]) ? bytes - RL_VALUE(scope->written_bytes[level])
                                                 : bytes / 2;
}

static void check_whole_lines(Case *it)
{
    double asked = RL_VALUE(it->scope->bytes[RL_L1]), worst = 0;
    RlLevel worst_level = RL_L2;
    Needs changed = it->needs;

    for (int level = RL_L2; level < RL_LEVEL_COUNT && asked > 0; level++) {
        double excess = fetched_bytes(it->scope, level) / asked;

        changed.levels[level] /= fmax(1, excess);
        if (excess >= worst) {
            worst = excess;
            worst_level = level;
        }
    }
    if (worst >= 1.5)
        advise(it, RL_ADVICE_USE_WHOLE_LINES, saving_with(it, changed),
               "walk memory in order: swap or tile the loops, or keep each field in an array of "
               "its own",
               "it fetches %s bytes from %s for each byte that it uses",
               rl_units_number(worst).text, rl_level_labels[worst_level]);
}

static void check_write_allocate(Case *it)
{
    RlScope changed = *it->scope;
    double share = RL_VALUE(changed.allocated_bytes[RL_DRAM]) / RL_VALUE(changed.bytes[RL_DRAM]);

    if (it->verdict.level != RL_DRAM || !(share >= least_saving && share < 1) ||
        it->verdict.far_below || advised(it, RL_ADVICE_USE_WHOLE_LINES))
        return;
    changed.bytes[RL_DRAM].value -= changed.allocated_bytes[RL_DRAM].value;
    changed.allocated_bytes[RL_DRAM].value = 0;
    changed.written_bytes[RL_L2] = (RlCount){0};
    advise(it, RL_ADVICE_AVOID_WRITE_ALLOCATE, saving_as(it, &changed),
           "update the data in place, or write it with streaming (non-temporal) stores",
           "%s of its DRAM traffic fetches lines only to overwrite them",
           rl_units_percent(share).text);
}

/* The most data that the scope can have touched: all the program had, or what a cache held. */
static double largest_footprint(const Case *it)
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
static bool reuses_what_it_fetches(const Case *it, RlLevel level)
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
static void check_blocking(Case *it)
{
    const RlScope *scope = it->scope;
    RlLevel level = it->verdict.level;
    double fetched = fetched_bytes(scope, level);
    double passes = fetched * MAX(1, scope->threads) /
                    fmax((double)scope->calls.value, MAX(1, scope->threads)) /
                    largest_footprint(it);
    Needs changed = it->needs;

    if (!(passes >= 1.5) || !reuses_what_it_fetches(it, level))
        return;
    for (int deeper = level; deeper < RL_LEVEL_COUNT; deeper++)
        changed.levels[deeper] /= passes;
    advise(it, RL_ADVICE_BLOCK, saving_with(it, changed),
           "block (tile) the loops, so that data is used again while it is still in cache",
           "it fetches the same data from %s at least %s times a call", rl_level_labels[level],
           rl_units_number(passes).text);
}

static bool is_bound_below_l1(const Case *it)
{
    return it->verdict.bound == RL_BOUND_MEMORY && it->verdict.level > RL_L1;
}

static void check_memory_latency(Case *it, double saving)
{
    const RlMachine *machine = it->run->machine;
    RlLevel level = it->verdict.level;
    double line_bytes = machine->caches[RL_L1].line_bytes ? machine->caches[RL_L1].line_bytes : 64;
    double ns_per_line = it->scope->seconds.value * MAX(1, it->scope->threads) * 1e9 /
                         (fetched_bytes(it->scope, level) / line_bytes);

    /* Lines that come much faster than one at a time already overlap; so slowly, they are not
     * what it waits for. */
    if ((advised(it, RL_ADVICE_USE_WHOLE_LINES) && ns_per_line < machine->latency_ns[level] / 2) ||
        ns_per_line > 5 * machine->latency_ns[level])
        return;
    advise(it, RL_ADVICE_HIDE_LATENCY, saving,
           "if each address depends on the last load, walk several chains at once; otherwise "
           "prefetch, or put the data in the order of use",
           "it reaches only %s of its %s ceiling, and of the others less",
           rl_units_percent(it->verdict.share).text, rl_level_labels[level]);
}

static void check_latency(Case *it)
{
    double saving = 1 - it->verdict.share / unstalled_share;

    if (!it->verdict.far_below)
        return;
    if (!RL_KNOWN(it->scope->bytes[RL_L1]))
        advise(it, RL_ADVICE_HIDE_LATENCY, NAN,
               "look for scalar code, chains of dependent operations and scattered loads; the "
               "instrument engine tells them apart",
               "it reaches only %s of its nearest roof", rl_units_percent(it->verdict.share).text);
    else if (is_bound_below_l1(it) && !(it->verdict.compute.share >= least_arithmetic_share))
        check_memory_latency(it, saving);
    else if (it->verdict.compute.share >= least_arithmetic_share / 2)
        advise(it, RL_ADVICE_HIDE_LATENCY, saving,
               "if each operation waits for the last, split sums and recurrences into several "
               "independent ones; otherwise look for branches, calls and integer work",
               "it reaches only %s of its nearest ceiling",
               rl_units_percent(it->verdict.share).text);
}

/* Threads */

/* Sharing the work out gains no more than the ceilings of that many threads allow, nor more than
 * the time for which they were idle: a thread that is not in this scope may be busy in another. */
static double saving_on(const Case *it, double working, int threads)
{
    double at_ceiling =
        longest(needs_of(rl_judge_ceilings(it->judge, threads), it->scope, it->verdict.precision));

    double idle =
        RL_VALUE(it->run->program->seconds) - RL_VALUE(it->run->program->thread_seconds) / threads;
    double seconds = it->scope->seconds.value;

    return fmin(1 - fmax(working / threads, at_ceiling / seconds), idle / seconds);
}

static void check_threads(Case *it)
{
    const RlScope *program = it->run->program;
    int available = rl_ceilings_threads(rl_judge_ceilings(it->judge, 0));
    double working = RL_VALUE(it->scope->thread_seconds) / it->scope->seconds.value;
    double started = (RL_VALUE(program->thread_seconds) + RL_VALUE(program->waiting_seconds)) /
                     RL_VALUE(program->seconds);

    if (isnan(working))
        working = it->scope->threads;
    if (isnan(it->verdict.share) || working == 0 || available < 2 ||
        (it->verdict.far_below && !(it->verdict.compute.share >= least_arithmetic_share / 2)))
        return;

    int team = (int)fmin(available, fmax(ceil(working - 0.1), round(started)));
    if (working >= 1.1 && working < 0.85 * team)
        advise(it, RL_ADVICE_BALANCE, saving_on(it, working, team),
               "share the work out evenly, for instance with schedule(dynamic) or smaller tasks",
               "on average only %s of %d threads work while it runs", rl_units_number(working).text,
               team);
    else if (working <= 0.55 * available)
        advise(it, RL_ADVICE_USE_THREADS, saving_on(it, fmax(1, working), available),
               "run it on more cores, for instance with '#pragma omp parallel for'",
               "it uses %d of this machine's %d threads", MAX(1, it->scope->threads), available);
}

static void check_ranks(Case *it)
{
    double imbalance = rl_run_imbalance(it->run);

    if (!isnan(imbalance))
        advise(it, RL_ADVICE_BALANCE, 1 - 1 / imbalance, "give each rank the same amount of work",
               "the busiest of %u ranks works %s times as long as the average one",
               it->run->ranks->len, rl_units_number(imbalance).text);
}

static void check_roof(Case *it)
{
    if (!(it->verdict.share >= at_roof_share) || it->verdict.above_roof)
        return;
    if (it->verdict.bound == RL_BOUND_MEMORY)
        advise(it, RL_ADVICE_AT_ROOF, 0,
               "to go faster, move fewer bytes for each FLOP; faster arithmetic will not help",
               "it reaches %s of its %s ceiling", rl_units_percent(it->verdict.share).text,
               rl_level_labels[it->verdict.level]);
    else
        advise(it, RL_ADVICE_AT_ROOF, 0,
               "to go faster, do fewer FLOPs or use a lower precision; tuning will gain little",
               "it reaches %s of the ceiling for its instructions",
               rl_units_percent(it->verdict.share).text);
}

static bool is_time_too_vague(RlSeconds time)
{
    bool sampled = time.origin == RL_ORIGIN_SAMPLED || time.origin == RL_ORIGIN_ESTIMATED;

    return (sampled && time.value < least_sampled_seconds) || time.uncertainty > time.value / 2;
}

static Case open_case(RlJudge *judge, const RlScope *scope)
{
    return (Case){.judge = judge,
                  .run = rl_judge_run(judge),
                  .ceilings = rl_judge_ceilings(judge, scope->threads),
                  .scope = scope,
                  .verdict = rl_judge_scope(judge, scope),
                  .advice = g_ptr_array_new_with_free_func(free_advice)};
}

static void examine(Case *it)
{
    if (it->verdict.system_share >= 0.3 && it->scope->system_seconds.value >= least_sampled_seconds)
        advise(it, RL_ADVICE_CUT_SYSTEM_TIME, it->verdict.system_share,
               "allocate memory once and use it again, ask for huge pages, or make fewer and "
               "larger system calls",
               "%s of its time goes on page faults and system calls",
               rl_units_percent(it->verdict.system_share).text);
    if (it->verdict.bound != RL_BOUND_COMPUTE && it->verdict.bound != RL_BOUND_MEMORY)
        return;

    it->needs = needs_of(it->ceilings, it->scope, it->verdict.precision);
    check_instructions(it);
    if (is_bound_below_l1(it)) {
        check_whole_lines(it);
        check_write_allocate(it);
        check_blocking(it);
    }
    check_latency(it);

    bool tuned = it->advice->len == (guint)advised(it, RL_ADVICE_AVOID_WRITE_ALLOCATE);
    check_threads(it);
    if (tuned && !advised(it, RL_ADVICE_BALANCE))
        check_roof(it);
}

/* A gain that cannot be told goes after those that can, and before none at all. */
static double order_of(const RlAdvice *advice)
{
    return advice->kind == RL_ADVICE_AT_ROOF ? -1 : fmax(0, advice->gain_seconds);
}

static int compare_gains(const void *left, const void *right)
{
    double a = order_of(*(RlAdvice *const *)left), b = order_of(*(RlAdvice *const *)right);

    return (a < b) - (a > b);
}

GPtrArray *rl_advice_for_scope(RlJudge *judge, const RlScope *scope)
{
    Case it = open_case(judge, scope);

    if (!is_time_too_vague(scope->seconds))
        examine(&it);
    if (scope == it.run->program)
        check_ranks(&it);
    g_ptr_array_sort(it.advice, compare_gains);
    return it.advice;
}

GPtrArray *rl_advice_for_scopes(RlJudge *judge, const GPtrArray *scopes)
{
    Case whole = open_case(judge, rl_judge_run(judge)->program);

    if (!g_ptr_array_find((GPtrArray *)scopes, whole.scope, NULL))
        check_ranks(&whole);
    for (guint i = 0; i < scopes->len; i++) {
        g_autoptr(GPtrArray) own = rl_advice_for_scope(judge, scopes->pdata[i]);

        while (own->len > 0) {
            RlAdvice *advice = g_ptr_array_steal_index(own, 0);

            if (advice->kind != RL_ADVICE_AT_ROOF && advice->gain_share < least_program_gain)
                free_advice(advice);
            else
                g_ptr_array_add(whole.advice, advice);
        }
    }
    g_ptr_array_sort(whole.advice, compare_gains);
    return whole.advice;
}

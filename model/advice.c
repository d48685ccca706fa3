#include "model/advice.h"

#include "model/advice/case.h"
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

static const double least_program_gain = 0.01;
static const double least_sampled_seconds = 0.005;
static const double at_roof_share = 0.8;

static void check_roof(RlCase *it)
{
    if (!(it->verdict.share >= at_roof_share) || it->verdict.above_roof)
        return;
    if (it->verdict.bound == RL_BOUND_MEMORY)
        rl_case_advise(
            it, RL_ADVICE_AT_ROOF, 0,
            "to go faster, move fewer bytes for each FLOP; faster arithmetic will not help",
            "it reaches %s of its %s ceiling", rl_units_percent(it->verdict.share).text,
            rl_level_labels[it->verdict.level]);
    else
        rl_case_advise(
            it, RL_ADVICE_AT_ROOF, 0,
            "to go faster, do fewer FLOPs or use a lower precision; tuning will gain little",
            "it reaches %s of the ceiling for its instructions",
            rl_units_percent(it->verdict.share).text);
}

static bool is_time_too_vague(RlSeconds time)
{
    bool sampled = time.origin == RL_ORIGIN_SAMPLED || time.origin == RL_ORIGIN_ESTIMATED;

    return (sampled && time.value < least_sampled_seconds) || time.uncertainty > time.value / 2;
}

static RlCase open_case(RlJudge *judge, const RlScope *scope)
{
    return (RlCase){.judge = judge,
                    .run = rl_judge_run(judge),
                    .ceilings = rl_judge_ceilings(judge, scope->threads),
                    .scope = scope,
                    .verdict = rl_judge_scope(judge, scope),
                    .advice = g_ptr_array_new_with_free_func(rl_advice_free)};
}

static void examine(RlCase *it)
{
    if (it->verdict.system_share >= 0.3 && it->scope->system_seconds.value >= least_sampled_seconds)
        rl_case_advise(
            it, RL_ADVICE_CUT_SYSTEM_TIME, it->verdict.system_share,
            "allocate memory once and use it again, ask for huge pages, or make fewer and "
            "larger system calls",
            "%s of its time goes on page faults and system calls",
            rl_units_percent(it->verdict.system_share).text);
    if (it->verdict.bound != RL_BOUND_COMPUTE && it->verdict.bound != RL_BOUND_MEMORY)
        return;

    it->needs = rl_needs_of(it->ceilings, it->scope, it->verdict.precision);
    rl_check_instructions(it);
    rl_check_traffic(it);
    rl_check_latency(it);

    bool tuned = it->advice->len == (guint)rl_case_advised(it, RL_ADVICE_AVOID_WRITE_ALLOCATE);
    rl_check_threads(it);
    if (tuned && !rl_case_advised(it, RL_ADVICE_BALANCE))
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
    RlCase it = open_case(judge, scope);

    if (!is_time_too_vague(scope->seconds))
        examine(&it);
    if (scope == it.run->program)
        rl_check_ranks(&it);
    g_ptr_array_sort(it.advice, compare_gains);
    return it.advice;
}

GPtrArray *rl_advice_for_scopes(RlJudge *judge, const GPtrArray *scopes)
{
    RlCase whole = open_case(judge, rl_judge_run(judge)->program);

    if (!g_ptr_array_find((GPtrArray *)scopes, whole.scope, NULL))
        rl_check_ranks(&whole);
    for (guint i = 0; i < scopes->len; i++) {
        g_autoptr(GPtrArray) own = rl_advice_for_scope(judge, scopes->pdata[i]);

        while (own->len > 0) {
            RlAdvice *advice = g_ptr_array_steal_index(own, 0);

            if (advice->kind != RL_ADVICE_AT_ROOF && advice->gain_share < least_program_gain)
                rl_advice_free(advice);
            else
                g_ptr_array_add(whole.advice, advice);
        }
    }
    g_ptr_array_sort(whole.advice, compare_gains);
    return whole.advice;
}

#include "model/ranking.h"

#include <string.h>

/* Shares of the program. */
static const double least_time_share = 0.02;
static const double least_flop_share = 0.05;
/* Loops replace what holds them only if they leave little of its time unexplained. */
static const double least_loop_coverage = 0.7;

double rl_ranking_time_share(const RlRun *run, const RlScope *scope)
{
    double whole = run->program ? RL_VALUE(run->program->seconds) : NAN;

    return whole > 0 && RL_KNOWN(scope->seconds) ? fmin(1, scope->seconds.value / whole) : NAN;
}

static double working_seconds(const RlScope *scope)
{
    return fmax(0, fmin(RL_VALUE(scope->seconds), RL_VALUE(scope->thread_seconds)));
}

static double weight(const RlScope *scope)
{
    return scope->kind == RL_SCOPE_REGION ? scope->seconds.value : working_seconds(scope);
}

#define LARGER_FIRST(a, b) (((a) < (b)) - ((a) > (b)))

static int compare_importance(const void *left, const void *right)
{
    const RlScope *a = *(RlScope *const *)left, *b = *(RlScope *const *)right;
    int order = LARGER_FIRST(weight(a), weight(b));

    if (order == 0)
        order = LARGER_FIRST(a->flops.value, b->flops.value);
    for (int level = 0; level < RL_LEVEL_COUNT && order == 0; level++)
        order = LARGER_FIRST(a->bytes[level].value, b->bytes[level].value);
    return order ? order : strcmp(a->name, b->name);
}

void rl_ranking_sort(GPtrArray *scopes)
{
    g_ptr_array_sort(scopes, compare_importance);
}

static bool takes_time(const RlRun *run, const RlScope *scope)
{
    return weight(scope) > 0 && weight(scope) >= least_time_share * weight(run->program);
}

static bool does_flops(const RlRun *run, const RlScope *scope)
{
    return scope->flops.value > 0 &&
           (double)scope->flops.value >= least_flop_share * (double)run->program->flops.value;
}

static bool is_directly_in(const RlRun *run, const RlScope *loop, const RlScope *holder)
{
    if (loop->parent >= 0)
        return run->loops->pdata[loop->parent] == holder;
    return holder->kind == RL_SCOPE_FUNCTION && g_strcmp0(loop->function, holder->name) == 0 &&
           (!loop->module || g_strcmp0(loop->module, holder->module) == 0);
}

/* A loop without source means little to the reader. Loops that threads take in turns each seem to
 * have fewer threads than are at work, and would be held to the wrong roofs. */
static bool can_stand_for(const RlScope *loop, const RlScope *holder)
{
    return loop->file && loop->threads == holder->threads;
}

/* Adds `holder`, or the several loops that its time is split between. */
static void add_split(GPtrArray *hot, const RlRun *run, const GPtrArray *hot_loops, RlScope *holder)
{
    guint first = hot->len;
    double covered = 0;

    for (guint i = 0; i < hot_loops->len; i++) {
        if (is_directly_in(run, hot_loops->pdata[i], holder) &&
            can_stand_for(hot_loops->pdata[i], holder))
            add_split(hot, run, hot_loops, hot_loops->pdata[i]);
    }
    for (guint i = first; i < hot->len; i++)
        covered += weight(hot->pdata[i]);
    if (hot->len - first < 2 || covered < least_loop_coverage * weight(holder)) {
        g_ptr_array_set_size(hot, (int)first);
        g_ptr_array_add(hot, holder);
    }
}

static void keep_first(GPtrArray *scopes, guint count)
{
    rl_ranking_sort(scopes);
    g_ptr_array_set_size(scopes, (int)MIN(scopes->len, count));
}

static GPtrArray *hot_code(const RlRun *run, guint limit)
{
    enum { MOST_HOT_LOOPS = 256 };
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    GPtrArray *hot = g_ptr_array_new();
    RlScope *most_flops = NULL;

    for (guint i = 0; i < run->loops->len; i++) {
        if (takes_time(run, run->loops->pdata[i]))
            g_ptr_array_add(loops, run->loops->pdata[i]);
    }
    keep_first(loops, MOST_HOT_LOOPS);
    for (guint i = 0; i < run->functions->len; i++) {
        RlScope *function = run->functions->pdata[i];

        if (takes_time(run, function) || does_flops(run, function))
            add_split(hot, run, loops, function);
    }
    for (guint i = 0; i < hot->len; i++) {
        RlScope *scope = hot->pdata[i];

        if (does_flops(run, scope) && (!most_flops || scope->flops.value > most_flops->flops.value))
            most_flops = scope;
    }
    keep_first(hot, limit);
    /* In a brief run, start-up code can crowd out the only arithmetic. */
    if (most_flops && limit > 1 && !g_ptr_array_find(hot, most_flops, NULL))
        hot->pdata[limit - 1] = most_flops;
    return hot;
}

GPtrArray *rl_ranking_hot(const RlRun *run, guint limit)
{
    GPtrArray *hot = g_ptr_array_new();

    g_ptr_array_extend(hot, run->regions, NULL, NULL);
    keep_first(hot, limit);
    g_ptr_array_extend_and_steal(hot, hot_code(run, limit - hot->len));
    if (hot->len == 0 && limit > 0)
        g_ptr_array_add(hot, run->program);
    return hot;
}

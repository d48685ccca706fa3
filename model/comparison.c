#include "model/comparison.h"

#include <string.h>

#include "model/machine_roofs.h"
#include "model/matching.h"
#include "model/ranking.h"

static bool is_our_own(RlOrigin origin)
{
    return origin != RL_ORIGIN_UNKNOWN && origin != RL_ORIGIN_HARDWARE &&
           origin != RL_ORIGIN_IMPORTED;
}

/* A file that names no origins loads as imported, and then only its engine tells. */
static bool same_origin(const RlComparison *runs, RlOrigin before, RlOrigin after)
{
    bool same_engine = runs->before->engine == runs->after->engine;

    if (before == after)
        return before != RL_ORIGIN_UNKNOWN && (before != RL_ORIGIN_IMPORTED || same_engine);
    return same_engine && is_our_own(before) && is_our_own(after) &&
           (before == RL_ORIGIN_ESTIMATED || after == RL_ORIGIN_ESTIMATED);
}

static RlChange change_of(double before, double after, double uncertainty, bool comparable)
{
    return (RlChange){before, after, before == after ? 1 : after / before,
                      isnan(before) || isnan(after) ? NAN : uncertainty, comparable};
}

static RlChange count_change(const RlComparison *runs, RlCount before, RlCount after)
{
    return change_of(RL_VALUE(before), RL_VALUE(after),
                     hypot(before.uncertainty, after.uncertainty),
                     same_origin(runs, before.origin, after.origin));
}

/* Whether clocked, sampled or apportioned, each of our own times stands for the same thing. */
static RlChange time_change(const RlComparison *runs, RlSeconds before, RlSeconds after)
{
    return change_of(RL_VALUE(before), RL_VALUE(after),
                     hypot(before.uncertainty, after.uncertainty),
                     same_origin(runs, before.origin, after.origin) ||
                         (is_our_own(before.origin) && is_our_own(after.origin)));
}

static RlChange quotient(RlChange above, RlChange below, double scale)
{
    double after = above.after / below.after * scale;

    return change_of(above.before / below.before * scale, after,
                     hypot(above.uncertainty * scale, after * below.uncertainty) / below.after,
                     above.same_origin && below.same_origin);
}

static bool same_caches(const RlMachine *before, const RlMachine *after)
{
    for (int level = 0; before && after && level < RL_DRAM; level++) {
        if (before->caches[level].bytes != after->caches[level].bytes)
            return false;
    }
    return true;
}

static RlScopePair pair_of(const RlComparison *runs, const RlScope *before, const RlScope *after)
{
    static const RlScope absent;
    const RlScope *old = before ? before : &absent, *new = after ? after : &absent;
    RlScopePair pair = {before, after, time_change(runs, old->seconds, new->seconds),
                        count_change(runs, old->flops, new->flops)};

    pair.gflops = quotient(pair.flops, pair.seconds, 1e-9);
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        pair.bytes[level] = count_change(runs, old->bytes[level], new->bytes[level]);
        if (old->bytes[level].origin == RL_ORIGIN_SIMULATED &&
            !same_caches(runs->before->machine, runs->after->machine))
            pair.bytes[level].same_origin = false;
        pair.intensity[level] = quotient(pair.flops, pair.bytes[level], 1);
    }
    return pair;
}

const RlScope *rl_scope_pair_latest(const RlScopePair *pair)
{
    return pair->after ? pair->after : pair->before;
}

static double larger(RlChange change)
{
    return fmax(0, fmax(change.before, change.after));
}

static int compare_pairs(const void *left, const void *right)
{
    const RlScopePair *a = left, *b = right;

    if (larger(a->seconds) != larger(b->seconds))
        return larger(a->seconds) > larger(b->seconds) ? -1 : 1;
    return (larger(a->flops) < larger(b->flops)) - (larger(a->flops) > larger(b->flops));
}

static GArray *pair_up(const RlComparison *runs, GHashTable *matches, RlScopeKind kind)
{
    const GPtrArray *before = rl_run_scopes(runs->before, kind);
    const GPtrArray *after = rl_run_scopes(runs->after, kind);
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    GArray *pairs = g_array_sized_new(FALSE, FALSE, sizeof(RlScopePair), before->len);

    for (guint i = 0; i < before->len; i++) {
        RlScope *counterpart = g_hash_table_lookup(matches, before->pdata[i]);
        RlScopePair pair = pair_of(runs, before->pdata[i], counterpart);

        g_hash_table_add(matched, counterpart);
        g_array_append_val(pairs, pair);
    }
    for (guint i = 0; i < after->len; i++) {
        if (!g_hash_table_contains(matched, after->pdata[i])) {
            RlScopePair pair = pair_of(runs, NULL, after->pdata[i]);

            g_array_append_val(pairs, pair);
        }
    }
    g_array_sort(pairs, compare_pairs);
    return pairs;
}

static const char *machine_name(const RlRun *run)
{
    if (!run->machine)
        return "none";
    return run->machine->name ? run->machine->name : "unnamed";
}

/* Two probes of one machine agree to a few percent. */
static bool same_machine(const RlMachine *before, const RlMachine *after)
{
    if (!before || !after)
        return before == after;
    if (before->hardware && after->hardware)
        return strcmp(before->hardware, after->hardware) == 0;

    g_autoptr(RlRoofs) old = rl_machine_roofs(before, 0);
    g_autoptr(RlRoofs) new = rl_machine_roofs(after, 0);
    const RlComputeRoof *old_peak = rl_roofs_compute(old, RL_FP64, RL_ANY_WIDTH, NULL);
    const RlComputeRoof *new_peak = rl_roofs_compute(new, RL_FP64, RL_ANY_WIDTH, NULL);

    return g_strcmp0(before->name, after->name) == 0 &&
           (!old_peak || !new_peak || fabs(old_peak->gflops / new_peak->gflops - 1) < 0.1);
}

static void note_differences(RlComparison *comparison)
{
    const RlRun *before = comparison->before, *after = comparison->after;
    GPtrArray *notes = comparison->notes;

    if (!same_machine(before->machine, after->machine))
        rl_run_say(notes, "the runs are from different machines: %s, then %s", machine_name(before),
                   machine_name(after));
    if (before->engine != after->engine)
        rl_run_say(notes, "the runs are from different engines: %s, then %s",
                   rl_engine_names[before->engine], rl_engine_names[after->engine]);
    if (before->nodes != after->nodes)
        rl_run_say(notes, "the number of nodes went from %d to %d", before->nodes, after->nodes);
    if (before->program->threads && after->program->threads &&
        before->program->threads != after->program->threads)
        rl_run_say(notes, "the number of working threads went from %d to %d",
                   before->program->threads, after->program->threads);
    if (before->command[0] && after->command[0] &&
        !g_strv_equal((const char *const *)before->command + 1,
                      (const char *const *)after->command + 1))
        rl_run_say(notes, "the commands have different arguments");
    if (before->exit_status != after->exit_status &&
        MIN(before->exit_status, after->exit_status) >= 0)
        rl_run_say(notes, "the exit status went from %d to %d", before->exit_status,
                   after->exit_status);
    if (before->partial || after->partial)
        rl_run_say(notes, "the %s run is partial: some of its work is missing",
                   after->partial ? "new" : "old");
}

RlComparison *rl_comparison_new(const RlRun *before, const RlRun *after)
{
    g_autoptr(GHashTable) matches = rl_match_scopes(before, after);
    RlComparison *comparison = g_new(RlComparison, 1);

    *comparison = (RlComparison){before, after, .notes = g_ptr_array_new_with_free_func(g_free)};
    comparison->program = pair_of(comparison, before->program, after->program);
    comparison->regions = pair_up(comparison, matches, RL_SCOPE_REGION);
    comparison->functions = pair_up(comparison, matches, RL_SCOPE_FUNCTION);
    comparison->loops = pair_up(comparison, matches, RL_SCOPE_LOOP);
    note_differences(comparison);
    return comparison;
}

void rl_comparison_free(RlComparison *comparison)
{
    if (!comparison)
        return;
    g_array_unref(comparison->regions);
    g_array_unref(comparison->functions);
    g_array_unref(comparison->loops);
    g_ptr_array_unref(comparison->notes);
    g_free(comparison);
}

static int compare_hot_pairs(const void *left, const void *right)
{
    const RlScopePair *a = *(RlScopePair *const *)left, *b = *(RlScopePair *const *)right;
    int order = (rl_scope_pair_latest(b)->kind == RL_SCOPE_REGION) -
                (rl_scope_pair_latest(a)->kind == RL_SCOPE_REGION);

    return order ? order : compare_pairs(a, b);
}

GPtrArray *rl_comparison_hot(const RlComparison *comparison, guint limit)
{
    const GArray *lists[] = {comparison->regions, comparison->functions, comparison->loops};
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) scopes = rl_ranking_hot(comparison->before, limit);
    GPtrArray *hot = g_ptr_array_new();

    g_ptr_array_extend_and_steal(scopes, rl_ranking_hot(comparison->after, limit));
    for (guint i = 0; i < scopes->len; i++)
        g_hash_table_add(chosen, scopes->pdata[i]);
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            RlScopePair *pair = &g_array_index(lists[list], RlScopePair, i);

            if (g_hash_table_contains(chosen, pair->before) ||
                g_hash_table_contains(chosen, pair->after))
                g_ptr_array_add(hot, pair);
        }
    }
    if (hot->len == 0)
        g_ptr_array_add(hot, (void *)&comparison->program);
    g_ptr_array_sort(hot, compare_hot_pairs);
    g_ptr_array_set_size(hot, (int)MIN(hot->len, limit));
    return hot;
}

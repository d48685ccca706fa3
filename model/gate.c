#include "model/gate.h"

/* What the scheduler, or the placing of pages, changes between two runs of the same program. */
static const double noise_seconds = 0.001;
static const double noise_bytes = 1 << 20;

typedef struct {
    const RlComparison *comparison;
    double limit;
    GArray *regressions;
    int judged;
} Check;

static bool judge(Check *check, RlRegression figure, RlOrigin before, RlOrigin after, double noise,
                  GError **error)
{
    RlChange change = figure.change;

    if (isnan(change.before) || isnan(change.after))
        return true;
    if (!change.same_origin)
        return rl_fail(
            error, RL_ERROR_INPUT,
            "cannot gate on the %s of '%.60s': the figures are of different origin, %s "
            "(engine %s) and then %s (engine %s)%s\n  fix: measure both runs in the same "
            "way, on the same machine",
            figure.figure, figure.scope->name, rl_origin_names[before],
            rl_engine_names[check->comparison->before->engine], rl_origin_names[after],
            rl_engine_names[check->comparison->after->engine],
            before == after && before == RL_ORIGIN_SIMULATED ? ", with other caches" : "");
    check->judged++;
    if (after == RL_ORIGIN_IMPORTED)
        noise = 0;
    /* The last factor keeps a rise of exactly the limit from failing by rounding. */
    if (change.after - fmax(change.uncertainty, noise) >
        change.before * (1 + check->limit) * (1 + 1e-14))
        g_array_append_val(check->regressions, figure);
    return true;
}

static bool judge_pair(Check *check, RlGate gate, const RlScopePair *pair, GError **error)
{
    const RlScope *before = pair->before, *after = pair->after;

    if (!before || !after)
        return true;
    if (gate == RL_GATE_TIME)
        return judge(check, (RlRegression){after, "time", pair->seconds}, before->seconds.origin,
                     after->seconds.origin, noise_seconds, error);

    bool judged = judge(check, (RlRegression){after, "FLOPs", pair->flops}, before->flops.origin,
                        after->flops.origin, 0, error);
    for (int level = 0; judged && level < RL_LEVEL_COUNT; level++)
        judged =
            judge(check, (RlRegression){after, rl_level_bytes_labels[level], pair->bytes[level]},
                  before->bytes[level].origin, after->bytes[level].origin,
                  level == RL_L1 ? 0 : noise_bytes, error);
    return judged;
}

static bool check_runs(const RlRun *before, const RlRun *after, GError **error)
{
    if (before->partial || after->partial)
        return rl_fail(error, RL_ERROR_INPUT,
                       "cannot gate: the %s run is partial, so some of its work is missing\n  fix: "
                       "measure it again, to its end",
                       after->partial ? "new" : "old");
    if (before->exit_status != after->exit_status &&
        MIN(before->exit_status, after->exit_status) >= 0)
        return rl_fail(error, RL_ERROR_INPUT,
                       "cannot gate: the old run exited with status %d and the new one with %d, so "
                       "they did not do the same job\n  fix: make both succeed",
                       before->exit_status, after->exit_status);
    return true;
}

GArray *rl_gate_check(const RlComparison *comparison, RlGate gate, double limit, GError **error)
{
    g_autoptr(GArray) regressions = g_array_new(FALSE, FALSE, sizeof(RlRegression));
    Check check = {comparison, limit, regressions};

    if (!check_runs(comparison->before, comparison->after, error))
        return NULL;
    for (guint i = 0; i < comparison->regions->len; i++) {
        if (!judge_pair(&check, gate, &g_array_index(comparison->regions, RlScopePair, i), error))
            return NULL;
    }
    /* An imported program is only the sum of its regions, and grows with each one that is added. */
    if (!(comparison->after->engine == RL_ENGINE_IMPORT && check.judged > 0) &&
        !judge_pair(&check, gate, &comparison->program, error))
        return NULL;
    if (check.judged == 0) {
        rl_fail(error, RL_ERROR_INPUT, "cannot gate: %s known in both runs\n  fix: %s",
                gate == RL_GATE_TIME ? "no time is" : "neither FLOPs nor bytes are",
                gate == RL_GATE_TIME ? "measure without --exact-traffic, or gate on FLOPs and bytes"
                                     : "measure with '--engine instrument'");
        return NULL;
    }
    return g_steal_pointer(&regressions);
}

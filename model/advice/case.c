#include "model/advice/case.h"

RlNeeds rl_needs_of(const RlCeilings *ceilings, const RlScope *scope, RlPrecision precision)
{
    RlNeeds needs = {fmax(0, rl_ceilings_compute_seconds(ceilings, scope, precision))};

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        needs.levels[level] = fmax(0, RL_VALUE(scope->bytes[level]) * 1e-9 /
                                          rl_ceilings_bandwidth(ceilings, scope, level));
    return needs;
}

double rl_needs_longest(RlNeeds needs)
{
    double seconds = needs.compute;

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        seconds = fmax(seconds, needs.levels[level]);
    return seconds;
}

double rl_case_saving_with(const RlCase *it, RlNeeds changed)
{
    return 1 - rl_needs_longest(changed) / rl_needs_longest(it->needs);
}

double rl_case_saving_as(const RlCase *it, const RlScope *changed)
{
    return rl_case_saving_with(it, rl_needs_of(it->ceilings, changed, it->verdict.precision));
}

void rl_advice_free(void *data)
{
    RlAdvice *advice = data;

    g_free(advice->evidence);
    g_free(advice->action);
    g_free(advice);
}

void rl_case_advise(RlCase *it, RlAdviceKind kind, double saving, const char *action,
                    const char *evidence, ...)
{
    if (saving < RL_LEAST_SAVING && kind != RL_ADVICE_AT_ROOF)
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

bool rl_case_advised(const RlCase *it, RlAdviceKind kind)
{
    for (guint i = 0; i < it->advice->len; i++) {
        if (((RlAdvice *)it->advice->pdata[i])->kind == kind)
            return true;
    }
    return false;
}

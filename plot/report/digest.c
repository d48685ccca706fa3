#include "plot/report/digest.h"

#include "model/units.h"
#include "plot/names.h"

static const RlScope *find_lead(const RlDigest *digest)
{
    const RlRun *run = digest->run;

    if (digest->by_default && RL_VALUE(run->program->flops) == 0)
        return run->program;
    for (guint i = 0; i < digest->shown->len; i++) {
        const RlScope *scope = digest->shown->pdata[i];

        if (scope->flops.value > 0 || !digest->by_default)
            return scope;
    }
    return run->program;
}

RlDigest *rl_digest_new(const RlRun *run, const RlSelection *selection)
{
    RlDigest *digest = g_new(RlDigest, 1);
    RlSelection chosen = selection ? *selection : (RlSelection){0};

    *digest = (RlDigest){.run = run,
                         .judge = rl_judge_new(run),
                         .shown = rl_selection_apply(&chosen, run, NULL),
                         .by_default = rl_selection_is_default(&chosen)};
    digest->aliases = rl_name_aliases(digest->shown);
    digest->lead = find_lead(digest);
    digest->advice = rl_advice_for_scopes(digest->judge, digest->shown);
    return digest;
}

void rl_digest_free(RlDigest *digest)
{
    if (!digest)
        return;
    g_ptr_array_unref(digest->advice);
    g_ptr_array_unref(digest->shown);
    g_hash_table_unref(digest->aliases);
    rl_judge_free(digest->judge);
    g_free(digest);
}

char *rl_digest_phrase(const RlDigest *digest, const RlScope *scope)
{
    RlVerdict verdict = rl_judge_scope(digest->judge, scope);

    if (RL_VALUE(scope->flops) == 0 && scope->kind == RL_SCOPE_PROGRAM) {
        bool all_seen = !digest->run->partial && digest->run->unmeasured->len == 0;

        return g_strdup_printf(
            "has no FLOPs: none were executed%s\n"
            "if you expected some, the compiler may have folded or removed the work",
            all_seen ? "" : " in the part that was measured");
    }

    g_autofree char *phrase = rl_verdict_phrase(&verdict, scope);
    if (RL_VALUE(scope->flops) == 0 && scope->kind == RL_SCOPE_REGION)
        return g_strconcat(phrase, "; the compiler may have folded or removed the work", NULL);
    return g_steal_pointer(&phrase);
}

char *rl_digest_gain(const RlAdvice *advice)
{
    if (!(advice->gain_seconds > 0))
        return NULL;
    if (isnan(advice->gain_share))
        return g_strdup_printf("may save up to %s", rl_units_seconds(advice->gain_seconds).text);
    return g_strdup_printf("may save up to %s, %s of the program",
                           rl_units_seconds(advice->gain_seconds).text,
                           rl_units_percent(advice->gain_share).text);
}

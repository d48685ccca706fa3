#include "plot/selection.h"

#include <string.h>

#include "model/ranking.h"

/* Scopes that the user marked or named are all wanted, so more of them are shown unasked. */
enum { MOST_MARKED = 12, MOST_NAMED = 24 };

/* A C++ function also answers to its name without arguments; strchr finds the final 0 too. */
static bool matches(const RlScope *scope, char **patterns)
{
    for (char **pattern = patterns; *pattern; pattern++) {
        size_t length = strlen(*pattern);

        if (strncmp(scope->name, *pattern, length) == 0 && strchr("(<", scope->name[length]))
            return true;
        if (strpbrk(*pattern, "*?") && g_pattern_match_simple(*pattern, scope->name))
            return true;
    }
    return false;
}

static void gather(const RlSelection *selection, RlScope *scope, GPtrArray *chosen)
{
    if (selection->patterns && !matches(scope, selection->patterns))
        return;
    g_ptr_array_add(chosen, selection->inclusive && scope->inclusive ? scope->inclusive : scope);
}

static unsigned kinds_of(const RlSelection *selection, const RlRun *run)
{
    unsigned named = 1U << RL_SCOPE_REGION | 1U << RL_SCOPE_FUNCTION;

    if (selection->kinds)
        return selection->kinds;
    if (selection->patterns)
        return named | 1U << RL_SCOPE_LOOP;
    return run->regions->len || run->functions->len ? named : 1U << RL_SCOPE_PROGRAM;
}

bool rl_selection_is_default(const RlSelection *selection)
{
    return !selection->kinds && !selection->patterns && !selection->top && !selection->inclusive;
}

GPtrArray *rl_selection_apply(const RlSelection *selection, const RlRun *run, guint *left_out)
{
    guint limit = CLAMP(run->regions->len, RL_RANKING_DEFAULT_LIMIT, MOST_MARKED);
    guint candidates = run->regions->len;
    GPtrArray *chosen;

    if (!rl_selection_is_default(selection)) {
        unsigned kinds = kinds_of(selection, run);

        chosen = g_ptr_array_new();
        if (kinds & 1U << RL_SCOPE_PROGRAM)
            g_ptr_array_add(chosen, run->program);
        for (int kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++)
            for (guint i = 0; kinds & 1U << kind && i < rl_run_scopes(run, kind)->len; i++)
                gather(selection, rl_run_scopes(run, kind)->pdata[i], chosen);
        rl_ranking_sort(chosen);
        candidates = chosen->len;
        if (selection->top || selection->patterns)
            limit = selection->top ? selection->top : MOST_NAMED;
        g_ptr_array_set_size(chosen, (int)MIN(limit, chosen->len));
    } else {
        chosen = rl_ranking_hot(run, limit);
    }
    if (left_out)
        *left_out = candidates > limit ? candidates - limit : 0;
    return chosen;
}

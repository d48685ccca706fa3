#include "model/run.h"

const char *const rl_engine_names[RL_ENGINE_COUNT] = {"instrument", "counters", "both", "import"};

static GPtrArray *new_scope_list(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rl_scope_free);
}

RlRun *rl_run_new(RlEngine engine, char *const *command)
{
    RlRun *run = g_new0(RlRun, 1);
    guint words = command ? g_strv_length((GStrv)command) : 0;

    run->command = g_new0(char *, words + 1);
    for (guint i = 0; i < words; i++)
        run->command[i] = g_utf8_make_valid(command[i], -1);
    run->engine = engine;
    run->nodes = 1;
    run->exit_status = -1;
    run->regions = new_scope_list();
    run->functions = new_scope_list();
    run->loops = new_scope_list();
    run->ranks = g_array_new(FALSE, TRUE, sizeof(RlRank));
    run->unmeasured = g_ptr_array_new_with_free_func(g_free);
    run->warnings = g_ptr_array_new_with_free_func(g_free);
    run->notes = g_ptr_array_new_with_free_func(g_free);
    return run;
}

void rl_run_free(RlRun *run)
{
    if (!run)
        return;
    g_strfreev(run->command);
    rl_machine_free(run->machine);
    rl_scope_free(run->program);
    g_ptr_array_unref(run->regions);
    g_ptr_array_unref(run->functions);
    g_ptr_array_unref(run->loops);
    g_array_unref(run->ranks);
    g_ptr_array_unref(run->unmeasured);
    g_ptr_array_unref(run->warnings);
    g_ptr_array_unref(run->notes);
    g_free(run);
}

void rl_run_say(GPtrArray *list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *text = g_utf8_make_valid(raw, -1);
    if (!g_ptr_array_find_with_equal_func(list, text, g_str_equal, NULL))
        g_ptr_array_add(list, g_steal_pointer(&text));
}

GPtrArray *rl_run_scopes(const RlRun *run, RlScopeKind kind)
{
    g_assert(kind != RL_SCOPE_PROGRAM);
    if (kind == RL_SCOPE_REGION)
        return run->regions;
    return kind == RL_SCOPE_FUNCTION ? run->functions : run->loops;
}

double rl_rank_working_seconds(const RlRank *rank)
{
    return RL_VALUE(rank->seconds) - fmax(0, RL_VALUE(rank->waiting_seconds));
}

double rl_run_imbalance(const RlRun *run)
{
    double most = 0, sum = 0;

    for (guint i = 0; i < run->ranks->len; i++) {
        const RlRank *rank = &g_array_index(run->ranks, RlRank, i);

        most = fmax(most, rl_rank_working_seconds(rank));
        sum += rank->complete ? rl_rank_working_seconds(rank) : NAN;
    }
    return run->ranks->len > 1 && sum > 0 ? most * run->ranks->len / sum : NAN;
}

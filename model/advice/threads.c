/* Advice on threads and ranks. */
#include "model/advice/case.h"
#include "model/units.h"

/* Sharing the work out gains no more than the ceilings of that many threads allow, nor more than
 * the time for which they were idle: a thread that is not in this scope may be busy in another. */
static double saving_on(const RlCase *it, double working, int threads)
{
    double at_ceiling = rl_needs_longest(
        rl_needs_of(rl_judge_ceilings(it->judge, threads), it->scope, it->verdict.precision));

    double idle =
        RL_VALUE(it->run->program->seconds) - RL_VALUE(it->run->program->thread_seconds) / threads;
    double seconds = it->scope->seconds.value;

    return fmin(1 - fmax(working / threads, at_ceiling / seconds), idle / seconds);
}

void rl_check_threads(RlCase *it)
{
    const RlScope *program = it->run->program;
    int available = rl_ceilings_threads(rl_judge_ceilings(it->judge, 0));
    double working = RL_VALUE(it->scope->thread_seconds) / it->scope->seconds.value;
    double started = (RL_VALUE(program->thread_seconds) + RL_VALUE(program->waiting_seconds)) /
                     RL_VALUE(program->seconds);

    if (isnan(working))
        working = it->scope->threads;
    if (isnan(it->verdict.share) || working == 0 || available < 2 ||
        (it->verdict.far_below && !(it->verdict.compute.share >= RL_LEAST_ARITHMETIC_SHARE / 2)))
        return;

    int team = (int)fmin(available, fmax(ceil(working - 0.1), round(started)));
    if (working >= 1.1 && working < 0.85 * team)
        rl_case_advise(
            it, RL_ADVICE_BALANCE, saving_on(it, working, team),
            "share the work out evenly, for instance with schedule(dynamic) or smaller tasks",
            "on average only %s of %d threads work while it runs", rl_units_number(working).text,
            team);
    else if (working <= 0.55 * available)
        rl_case_advise(it, RL_ADVICE_USE_THREADS, saving_on(it, fmax(1, working), available),
                       "run it on more cores, for instance with '#pragma omp parallel for'",
                       "it uses %d of this machine's %d threads", MAX(1, it->scope->threads),
                       available);
}

void rl_check_ranks(RlCase *it)
{
    double imbalance = rl_run_imbalance(it->run);

    if (!isnan(imbalance))
        rl_case_advise(it, RL_ADVICE_BALANCE, 1 - 1 / imbalance,
                       "give each rank the same amount of work",
                       "the busiest of %u ranks works %s times as long as the average one",
                       it->run->ranks->len, rl_units_number(imbalance).text);
}

#include "measure/instrument/collector/waiting.h"

#include "measure/ranks/library.h"

/* Timers and statistics do a little arithmetic too. */
static const double least_arithmetic_share = 0.05;
static const double least_polling_share = 0.9;

typedef struct {
    GHashTable *outlines;
    GPtrArray *found;      /* outlines that wait; each one's calls are followed once */
    double *polling_calls; /* by the numbers of the outlines */
} Search;

static bool computes(const RlOutline *outline)
{
    double arithmetic = 0, all = 0;

    for (guint i = 0; i < outline->sites->len; i++) {
        const RlSite *site = outline->sites->pdata[i];

        all += site->executions;
        arithmetic += rl_does_arithmetic(site->does) ? site->executions : 0;
    }
    return arithmetic > least_arithmetic_share * all;
}

static void follow_call(Search *search, const RlCodeFile *file, uint64_t address, double count)
{
    RlOutline *callee = rl_outline_at(search->outlines, file, address);

    if (!callee || callee->waits ||
        !rl_mpi_may_poll_with(rl_module_path(file->module), callee->function->name))
        return;
    search->polling_calls[callee->number] += count;
    if (search->polling_calls[callee->number] >= least_polling_share * callee->calls) {
        callee->waits = true;
        g_ptr_array_add(search->found, callee);
    }
}

static void follow_calls(Search *search, const RlOutline *caller)
{
    for (guint i = 0; i < caller->sites->len; i++) {
        const RlSite *site = caller->sites->pdata[i];
        const RlCallee *callees = site->extras ? site->extras->callees : NULL;
        double seen = 0;

        if (site->does->flow == RL_FLOW_CALL || site->does->flow == RL_FLOW_JUMP)
            follow_call(search, caller->file, site->address + site->target_distance,
                        site->executions);
        for (const RlCallee *callee = callees; callee; callee = callee->next)
            seen += callee->seen;
        for (const RlCallee *callee = callees; callee; callee = callee->next)
            follow_call(search, callee->file, callee->address,
                        site->executions * (callee->seen / seen));
    }
}

void rl_waiting_find_in_mpi(GHashTable *outlines, const GPtrArray *list)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autofree double *polling_calls = g_new0(double, list->len);
    Search search = {outlines, found, polling_calls};

    for (guint i = 0; i < list->len; i++) {
        RlOutline *outline = list->pdata[i];

        if (rl_mpi_coordinates(rl_module_path(outline->file->module), outline->function->name) &&
            !computes(outline)) {
            outline->waits = true;
            g_ptr_array_add(found, outline);
        }
    }
    for (guint next = 0; next < found->len; next++)
        follow_calls(&search, found->pdata[next]);
}

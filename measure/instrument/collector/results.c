/* Turns all that was collected into the run's scopes. */
#include <math.h>

#include "measure/instrument/collector/inclusive.h"
#include "measure/instrument/collector/outline.h"
#include "measure/instrument/collector/ranks.h"
#include "measure/instrument/collector/region_accounts.h"
#include "measure/instrument/collector/stints.h"
#include "measure/instrument/collector/timeline.h"
#include "measure/symbols/scopes.h"

typedef struct {
    RlCollection *collection;
    RlRun *run;
    GHashTable *outlines;
    RlAccount program;
    RlRegionAccounts *regions;
    GPtrArray *found; /* what find_accounts found last */
} Results;

/* Lists every account that an instruction of `outline` belongs to. */
static void find_accounts(Results *results, RlOutline *outline, int loop, uint32_t context)
{
    g_ptr_array_set_size(results->found, 0);
    g_ptr_array_add(results->found, &results->program);
    rl_region_accounts_find(results->regions, context, results->found);
    if (!outline)
        return;
    g_ptr_array_add(results->found, &outline->account);
    for (; loop >= 0; loop = outline->forest->loops[loop].parent)
        g_ptr_array_add(results->found, &outline->loop_accounts[loop]);
}

static RlOutline *outline_of(const Results *results, const RlSite *site)
{
    return site ? rl_outline_at(results->outlines, site->routine->file, site->address) : NULL;
}

static void find_accounts_of_moment(Results *results, const RlMoment *moment)
{
    RlOutline *outline = outline_of(results, moment->site);

    find_accounts(results, outline, outline ? rl_outline_loop_of(outline, moment->site) : -1,
                  moment->context);
}

static void open_accounts(RlRun *run, RlOutline *outline)
{
    RlModule *module = outline->file->module;
    RlScope *function = rl_function_scope_new(module, outline->function, outline->with_source);
    int first_loop = run->loops->len;

    function->calls = outline->calls > 0 ? rl_counted(outline->calls)
                                         : (RlCount){.note = "it was entered in the middle"};
    outline->account = rl_account_of(function);
    g_ptr_array_add(run->functions, function);

    outline->loop_accounts = g_new(RlAccount, outline->forest->count);
    for (int index = 0; index < outline->forest->count; index++) {
        const RlLoop *loop = &outline->forest->loops[index];
        RlScope *scope = rl_loop_scope_new(module, outline->function, loop);

        scope->parent = loop->parent < 0 ? -1 : first_loop + loop->parent;
        scope->calls = rl_counted(loop->entries);
        scope->iterations = rl_counted(loop->iterations);
        outline->loop_accounts[index] = rl_account_of(scope);
        g_ptr_array_add(run->loops, scope);
    }
}

static void warn_of_doubtful(RlRun *run, const RlOutline *outline, const RlInstruction *does)
{
    if (does->unclassified)
        rl_run_say(run->warnings,
                   "%s ran floating-point instructions that roofline does not know, so its FLOPs "
                   "are too low",
                   outline->function->name);
    if (does->upper_bound)
        rl_run_say(
            run->warnings,
            "%s used matrix tiles, which are counted as full, so its figures are upper bounds",
            outline->function->name);
}

static void book_work(Results *results, RlOutline *outline, int loop, const RlSite *site,
                      const RlCell *cell)
{
    RlWork work = {site->does, cell->executions, cell->units};

    work.untraced_share = rl_traffic_of_cell(site, cell, &work.traffic);
    find_accounts(results, outline, loop, cell->context);
    for (guint i = 0; i < results->found->len; i++)
        rl_account_add_work(results->found->pdata[i], &work);
}

static void book_function(Results *results, RlOutline *outline)
{
    for (guint i = 0; i < outline->sites->len; i++) {
        const RlSite *site = outline->sites->pdata[i];
        const RlSiteExtras *extras = site->extras;
        RlCell only = {.executions = site->executions, .units = extras ? extras->units : 0};
        int loop = outline->loop_of_site[i];

        warn_of_doubtful(results->run, outline, site->does);
        if (!rl_does_arithmetic(site->does) &&
            (rl_outline_waits_in(outline, loop) || !rl_touches_memory(site->does)))
            continue;
        for (const RlCell *cell = extras && extras->cells ? extras->cells : &only; cell;
             cell = cell->next)
            book_work(results, outline, loop, site, cell);
    }
}

/* Memory that is touched for the first time comes from DRAM, and windows mostly miss that instant.
 * Page faults give it away. Returns the lines that the function's traffic lacks for each page. */
static RlTraffic missing_first_touches(const RlSegment *segment, const RlOutline *outline,
                                       double pages)
{
    const RlAccount *account = &outline->account;
    double line_bytes = 1U << segment->hierarchy.line_shift;
    double cached_stores = account->stored_bytes - account->streamed_bytes;
    double fills = fmin(pages * RL_PAGE_BYTES / line_bytes,
                        (account->loaded_bytes + cached_stores) / line_bytes);
    double write_backs = fmin(fills, cached_stores / line_bytes);
    RlTraffic missing = {0};

    for (uint32_t depth = 0; depth < segment->hierarchy.levels; depth++) {
        missing.fills[depth] = fmax(0, fills - account->traffic.fills[depth]) / pages;
        missing.write_backs[depth] =
            fmax(0, write_backs - account->traffic.write_backs[depth]) / pages;
        missing.doubt[depth] = (missing.fills[depth] + missing.write_backs[depth]) / 2;
    }
    return missing;
}

static void book_first_touches(Results *results)
{
    const GArray *moments = results->collection->moments;
    g_autoptr(GHashTable) missing = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    for (guint i = 0; i < moments->len; i++) {
        const RlMoment *moment = &g_array_index(moments, RlMoment, i);
        RlOutline *outline = moment->new_pages > 0 ? outline_of(results, moment->site) : NULL;

        if (outline)
            outline->new_pages += moment->new_pages;
    }
    for (guint i = 0; i < moments->len; i++) {
        const RlMoment *moment = &g_array_index(moments, RlMoment, i);
        RlOutline *outline = moment->new_pages > 0 ? outline_of(results, moment->site) : NULL;
        RlTraffic lines = {0};

        if (!outline)
            continue;
        if (!g_hash_table_contains(missing, outline)) {
            RlTraffic each =
                missing_first_touches(&results->collection->segment, outline, outline->new_pages);

            g_hash_table_insert(missing, outline, g_memdup2(&each, sizeof each));
        }
        rl_traffic_add(&lines, g_hash_table_lookup(missing, outline), moment->new_pages);
        find_accounts_of_moment(results, moment);
        for (guint j = 0; j < results->found->len; j++)
            rl_account_add_fresh_lines(results->found->pdata[j], &lines);
    }
}

static bool is_waiting(const RlSite *site, void *data)
{
    const RlOutline *outline = outline_of(data, site);

    return outline && rl_outline_waits_in(outline, rl_outline_loop_of(outline, site));
}

static void book_time(Results *results)
{
    GArray *moments = results->collection->moments;
    g_autoptr(GArray) natives = rl_timeline_build(moments, is_waiting, results);

    for (guint i = 0; i < moments->len; i++) {
        rl_region_accounts_time(results->regions, &g_array_index(moments, RlMoment, i),
                                &g_array_index(natives, RlNativeMoment, i));
        rl_ranks_add_moment(results->collection->ranks, g_array_index(moments, RlMoment, i).thread,
                            &g_array_index(natives, RlNativeMoment, i));
        find_accounts_of_moment(results, &g_array_index(moments, RlMoment, i));
        for (guint j = 0; j < results->found->len; j++)
            rl_account_add_moment(results->found->pdata[j],
                                  &g_array_index(natives, RlNativeMoment, i));
    }
}

void rl_results_fill(RlCollection *collection, double clock_ghz, RlRun *run)
{
    const RlSegment *segment = &collection->segment;
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GHashTable) outlines = rl_outlines_build(collection->atlas, list);
    g_autofree char *name = g_path_get_basename(run->command[0]);
    Results results = {collection, run, outlines, .found = found};

    run->program = rl_scope_new(RL_SCOPE_PROGRAM, name);
    results.program = rl_account_of(run->program);
    results.regions = rl_region_accounts_open(collection, run);
    rl_stints_finish(rl_atlas_routines(collection->atlas), clock_ghz);
    for (guint i = 0; i < list->len; i++) {
        open_accounts(run, list->pdata[i]);
        book_function(&results, list->pdata[i]);
    }
    if (!segment->exact)
        book_first_touches(&results);
    book_time(&results);
    rl_ranks_fill(collection->ranks, segment, run);

    rl_account_close(&results.program, &results.program, segment);
    for (guint i = 0; i < list->len; i++) {
        const RlOutline *outline = list->pdata[i];

        rl_account_close(&outline->account, &results.program, segment);
        for (int loop = 0; loop < outline->forest->count; loop++)
            rl_account_close(&outline->loop_accounts[loop], &results.program, segment);
    }
    rl_region_accounts_close(results.regions, &results.program);
    rl_inclusive_fill(outlines, list, &results.program, segment);
}

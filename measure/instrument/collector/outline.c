#include "measure/instrument/collector/outline.h"

#include "measure/instrument/collector/waiting.h"

enum { MOST_HELPERS = 3, FUNCTIONS_WORTH_A_THREAD = 1000 };
enum { MAX_SPIN_LOOP_INSTRUCTIONS = 40, ARITHMETIC_WORTH_LINES = 10000000 };

/* Reading a system library's debug information can take 50 ms, so cold code there goes without. */
static const double time_worth_lines_ns = 30e6;

static void free_outline(void *data)
{
    RlOutline *outline = data;

    g_ptr_array_unref(outline->sites);
    rl_loop_forest_free(outline->forest);
    g_free(outline->loop_of_site);
    g_free(outline->loop_waits);
    g_free(outline->loop_accounts);
    g_free(outline);
}

static int by_address(const void *first, const void *second)
{
    const RlSite *a = *(RlSite *const *)first, *b = *(RlSite *const *)second;

    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->executions < b->executions) - (a->executions > b->executions);
}

/* A JIT writes its map as it goes, so only now is it whole. */
static void name_generated_code(RlCodeFile *file)
{
    g_autofree char *map_path = g_strdup_printf("/tmp/perf-%d.map", file->jit_pid);
    RlModule *named = rl_module_open_anonymous(rl_module_path(file->module), map_path);

    rl_module_free(file->module);
    file->module = named;
}

static void group_sites(RlCodeFile *file, GHashTable *outlines, GPtrArray *list)
{
    const RlPiece *piece = NULL;
    RlOutline *outline = NULL;

    if (file->jit_pid)
        name_generated_code(file);
    for (guint i = 0; i < file->sites->len; i++) {
        RlSite *site = file->sites->pdata[i];

        if (site->executions == 0 && !(site->extras && site->extras->units))
            continue;
        if (!piece || site->address < piece->start || site->address >= piece->end) {
            piece = rl_module_piece(file->module, site->address);
            outline = g_hash_table_lookup(outlines, piece->function);
        }
        if (!outline) {
            outline = g_new0(RlOutline, 1);
            *outline = (RlOutline){file, piece->function, g_ptr_array_new(), .number = list->len};
            g_hash_table_insert(outlines, (void *)piece->function, outline);
            g_ptr_array_add(list, outline);
        }
        g_ptr_array_add(outline->sites, site);
    }
}

/* A forward branch was taken whenever the next instruction was not reached from it. Going by
 * address, all other ways to that instruction are known by then. */
static void deduce_taken(RlStep *steps, int count)
{
    g_autofree int64_t *jumped_to = g_new0(int64_t, count);

    for (int pass = 0; pass < 2; pass++) {
        for (RlStep *step = steps; step < steps + count; step++) {
            int next = step - steps + 1;
            bool forward = step->flow == RL_FLOW_BRANCH && step->target > step->address;

            if ((step->flow != RL_FLOW_BRANCH && step->flow != RL_FLOW_JUMP) || forward != pass)
                continue;
            if (forward && next < count && steps[next].address == step->address + step->length)
                step->taken = CLAMP(step->executions - steps[next].executions + jumped_to[next], 0,
                                    step->executions);
            int target = rl_steps_index(steps, count, step->target);
            if (target >= 0)
                jumped_to[target] += step->taken;
        }
    }
}

static bool deserves_lines(const RlOutline *outline)
{
    const char *path = rl_module_path(outline->file->module);
    const GArray *stints = ((const RlSite *)outline->sites->pdata[0])->routine->stints;
    int64_t arithmetic = 0;
    double time_ns = 0;

    if (!g_str_has_prefix(path, "/usr/lib") && !g_str_has_prefix(path, "/lib"))
        return true;
    for (guint i = 0; stints && i < stints->len; i++)
        time_ns += g_array_index(stints, RlStint, i).user_ns;
    for (guint i = 0; i < outline->sites->len; i++) {
        const RlSite *site = outline->sites->pdata[i];

        arithmetic += rl_does_arithmetic(site->does) ? site->executions : 0;
    }
    return time_ns > time_worth_lines_ns || arithmetic > ARITHMETIC_WORTH_LINES;
}

static void find_loops(RlOutline *outline)
{
    guint site_count = outline->sites->len;
    g_autofree RlStep *steps = g_new(RlStep, site_count);
    int count = 0;

    outline->loop_of_site = g_new(int, site_count);
    for (guint i = 0; i < site_count; i++) {
        const RlSite *site = outline->sites->pdata[i];

        if (count == 0 || steps[count - 1].address != site->address)
            steps[count++] = (RlStep){site->address, site->address + site->target_distance,
                                      site->does->length, site->does->flow};
        steps[count - 1].executions += site->executions;
        steps[count - 1].taken +=
            MAX(0, site->executions - (site->extras ? site->extras->falls : 0));
        outline->loop_of_site[i] = count - 1;
        outline->calls += site->address == outline->function->entry ? site->executions : 0;
    }
    deduce_taken(steps, count);
    /* A loop can start at the function's first instruction. */
    for (const RlStep *step = steps; step < steps + count; step++) {
        if ((step->flow == RL_FLOW_BRANCH || step->flow == RL_FLOW_JUMP) &&
            step->target == outline->function->entry)
            outline->calls -= step->taken;
    }
    outline->with_source = deserves_lines(outline);
    outline->forest =
        rl_loops_find(outline->file->module, steps, count,
                      RL_LOOPS_COUNTED | (outline->with_source ? RL_LOOPS_WITH_SOURCE : 0));
    for (guint i = 0; i < site_count; i++)
        outline->loop_of_site[i] = outline->forest->innermost[outline->loop_of_site[i]];
}

static bool yields(const RlFunction *function)
{
    return g_str_has_prefix(function->name, "sched_yield") ||
           g_str_has_prefix(function->name, "__sched_yield");
}

static bool is_waiting_sign(const RlOutline *outline, const RlSite *site)
{
    return site->does->spin_hint ||
           (site->does->flow == RL_FLOW_CALL &&
            yields(rl_module_piece(outline->file->module, site->address + site->target_distance)
                       ->function));
}

/* A spin loop is a short one that pauses or yields, and computes nothing. */
static void find_waiting(RlOutline *outline)
{
    int loops = outline->forest->count;
    g_autofree int *sizes = g_new0(int, loops);

    outline->waits = yields(outline->function);
    outline->loop_waits = g_new0(bool, loops);
    for (guint i = 0; loops && i < outline->sites->len; i++) {
        const RlSite *site = outline->sites->pdata[i];
        int loop = outline->loop_of_site[i];

        if (loop < 0)
            continue;
        sizes[loop] += rl_does_arithmetic(site->does) ? MAX_SPIN_LOOP_INSTRUCTIONS : 1;
        /* Not so for one that pauses now and then, as when it takes a lock. */
        outline->loop_waits[loop] |=
            site->executions >= outline->forest->loops[loop].iterations / 2 &&
            is_waiting_sign(outline, site);
    }
    for (int loop = 0; loop < loops; loop++)
        outline->loop_waits[loop] &= sizes[loop] < MAX_SPIN_LOOP_INSTRUCTIONS;
}

typedef struct {
    const GPtrArray *list;
    _Atomic guint next;
} Workload;

/* A module serves one thread at a time, so each takes a whole file's functions. */
static void *shape_outlines(void *data)
{
    Workload *workload = data;
    RlOutline **outlines = (RlOutline **)workload->list->pdata;

    for (guint first = workload->next, end; first < workload->list->len; first = workload->next) {
        for (end = first;
             end < workload->list->len && outlines[end]->file == outlines[first]->file;)
            end++;
        if (!atomic_compare_exchange_strong(&workload->next, &first, end))
            continue;
        for (; first < end; first++) {
            g_ptr_array_sort(outlines[first]->sites, by_address);
            find_loops(outlines[first]);
            find_waiting(outlines[first]);
        }
    }
    return NULL;
}

GHashTable *rl_outlines_build(RlAtlas *atlas, GPtrArray *list)
{
    GHashTable *outlines = g_hash_table_new_full(NULL, NULL, NULL, free_outline);
    GPtrArray *files = rl_atlas_files(atlas);

    for (guint i = 0; i < files->len; i++)
        group_sites(files->pdata[i], outlines, list);
    Workload workload = {list};
    GThread *helpers[MOST_HELPERS];
    guint helper_count =
        MIN(MIN(g_get_num_processors() - 1, list->len / FUNCTIONS_WORTH_A_THREAD), MOST_HELPERS);
    for (guint i = 0; i < helper_count; i++)
        helpers[i] = g_thread_new("loops", shape_outlines, &workload);
    shape_outlines(&workload);
    while (helper_count)
        g_thread_join(helpers[--helper_count]);
    rl_waiting_find_in_mpi(outlines, list);
    return outlines;
}

RlOutline *rl_outline_at(GHashTable *outlines, const RlCodeFile *file, uint64_t address)
{
    return g_hash_table_lookup(outlines, rl_module_piece(file->module, address)->function);
}

int rl_outline_loop_of(const RlOutline *outline, const RlSite *site)
{
    guint low = 0, high = outline->sites->len - 1;

    while (low < high) {
        guint middle = (low + high) / 2;

        if (((const RlSite *)outline->sites->pdata[middle])->address < site->address)
            low = middle + 1;
        else
            high = middle;
    }
    return outline->loop_of_site[low];
}

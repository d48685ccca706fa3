#include "measure/counters/attribution.h"

#include <string.h>

#include "measure/counters/neighbourhood.h"
#include "measure/symbols/scopes.h"

/* Below this share of every counter's samples, a function gets no loops and no source line. */
#define LEAST_HOT_SHARE 0.005

/* The samples of the program, a function or a loop, with those of the loops inside it. */
typedef struct Account Account;
struct Account {
    Account *outer;
    RlScope *scope; /* owned by the run */
    GArray *mix;    /* RlMixShare */
    RlMiscount miscounts;

    double thread_ns, wall_ns; /* over the profile's moments */
    RlMoment last;

    RlWeight weights[];
};

typedef struct {
    const RlSite *site;
    uint64_t address;
} Hit;

typedef struct {
    RlModule *module;
    const RlFunction *function;
    GPtrArray *pieces; /* those that were hit */
    GArray *hits;
} SampledFunction;

typedef struct {
    const RlWhole *whole;
    RlRun *run;
    GHashTable *modules;  /* by a site's path, or by its pid */
    GPtrArray *functions; /* SampledFunction, in the order of their first samples */
    GPtrArray *accounts;  /* the program's is first */
    Account **innermost;  /* for each site; NULL where it lies in no known code */
} Attribution;

static void free_function(void *data)
{
    SampledFunction *sampled = data;

    g_ptr_array_unref(sampled->pieces);
    g_array_unref(sampled->hits);
    g_free(sampled);
}

static void free_account(void *account)
{
    g_array_unref(((Account *)account)->mix);
    g_free(account);
}

static Account *open_account(Attribution *attribution, RlScope *scope, Account *outer)
{
    Account *account =
        g_malloc0(sizeof *account + attribution->whole->profile->counters * sizeof(RlWeight));

    account->outer = outer;
    account->scope = scope;
    account->mix = g_array_new(FALSE, FALSE, sizeof(RlMixShare));
    g_ptr_array_add(attribution->accounts, account);
    return account;
}

static RlModule *open_module(const RlSite *site, RlRun *run)
{
    g_autoptr(GError) error = NULL;
    RlModule *module;

    if (!site->path) {
        g_autofree char *map = g_strdup_printf("/tmp/perf-%u.map", site->pid);

        return rl_module_open_anonymous("[generated code]", map);
    }
    if (strcmp(site->path, "[vdso]") == 0)
        return rl_module_open_anonymous(site->path, NULL);
    module = rl_module_open(site->path, &error);
    if (module)
        return module;
    rl_run_say(run->notes, "The functions of %s have no names: %.*s.", site->path,
               (int)strcspn(error->message, "\n"), error->message);
    return rl_module_open_anonymous(site->path, NULL);
}

static void group_sites_by_function(Attribution *attribution)
{
    const GPtrArray *sites = attribution->whole->profile->sites;
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < sites->len; i++) {
        Hit hit = {.site = sites->pdata[i]};
        g_autofree char *key =
            hit.site->path ? g_strdup(hit.site->path) : g_strdup_printf("%u", hit.site->pid);
        RlModule *module = g_hash_table_lookup(attribution->modules, key);

        if (!module) {
            module = open_module(hit.site, attribution->run);
            g_hash_table_insert(attribution->modules, g_steal_pointer(&key), module);
        }
        if (!rl_module_address(module, hit.site->offset, &hit.address))
            continue;

        const RlPiece *piece = rl_module_piece(module, hit.address);
        SampledFunction *sampled = g_hash_table_lookup(by_function, piece->function);
        if (!sampled) {
            sampled = g_new(SampledFunction, 1);
            *sampled = (SampledFunction){module, piece->function, g_ptr_array_new(),
                                         g_array_new(FALSE, FALSE, sizeof(Hit))};
            g_hash_table_insert(by_function, (void *)piece->function, sampled);
            g_ptr_array_add(attribution->functions, sampled);
        }
        if (!g_ptr_array_find(sampled->pieces, piece, NULL))
            g_ptr_array_add(sampled->pieces, (void *)piece);
        g_array_append_val(sampled->hits, hit);
    }
}

static bool is_hot(const RlProfile *profile, const SampledFunction *sampled)
{
    for (int counter = 0; counter < profile->counters; counter++) {
        RlWeight sum = {0};

        for (guint i = 0; i < sampled->hits->len; i++)
            rl_weight_add(&sum, g_array_index(sampled->hits, Hit, i).site->weights[counter]);
        if (sum.samples >= 3 && sum.weight >= LEAST_HOT_SHARE * profile->totals[counter].weight)
            return true;
    }
    return false;
}

static int compare_pieces(const void *left, const void *right)
{
    uint64_t a = (*(const RlPiece *const *)left)->start,
             b = (*(const RlPiece *const *)right)->start;

    return (a > b) - (a < b);
}

static GArray *read_steps(const SampledFunction *sampled)
{
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(RlStep));

    g_ptr_array_sort(sampled->pieces, compare_pieces);
    for (guint i = 0; i < sampled->pieces->len; i++) {
        g_autoptr(GArray) more = rl_steps_read(sampled->module, sampled->pieces->pdata[i]);

        g_array_append_vals(steps, more->data, more->len);
    }
    return steps;
}

/* A function's loops get their scopes when a sample first falls in them. */
typedef struct {
    const SampledFunction *sampled;
    Account *function;
    const RlLoopForest *forest;
    Account **accounts;
    int *places; /* in the run */
} Loops;

static Account *account_of_loop(Attribution *attribution, Loops *loops, int index)
{
    if (index < 0)
        return loops->function;
    if (!loops->accounts[index]) {
        const RlLoop *loop = &loops->forest->loops[index];
        Account *outer = account_of_loop(attribution, loops, loop->parent);
        RlScope *scope = rl_loop_scope_new(loops->sampled->module, loops->sampled->function, loop);

        scope->parent = loop->parent < 0 ? -1 : loops->places[loop->parent];
        loops->places[index] = (int)attribution->run->loops->len;
        g_ptr_array_add(attribution->run->loops, scope);
        loops->accounts[index] = open_account(attribution, scope, outer);
    }
    return loops->accounts[index];
}

static GArray *mix_of_site(const RlWhole *whole, const RlSite *site, const RlListing *code,
                           int step)
{
    GArray *mix = g_array_new(FALSE, FALSE, sizeof(RlMixShare));

    for (guint f = 0; step >= 0 && f < whole->plan->formulas->len; f++) {
        const RlFormula *formula = rl_pmu_plan_formula(whole->plan, f);
        double flops = 0;

        for (guint i = 0; formula->quantity <= RL_QUANTITY_FLOPS && i < formula->terms->len; i++) {
            RlTerm term = g_array_index(formula->terms, RlTerm, i);

            if (term.event < whole->profile->counters && site->weights[term.event].samples > 0)
                flops +=
                    term.weight * rl_share_events(whole, term.event, site->weights[term.event]);
        }
        if (flops > 0)
            rl_listing_spread_flops(code, step, formula, flops, mix);
    }
    return mix;
}

static void credit(const RlWhole *whole, const RlSite *site, const RlListing *code, int step,
                   Account *account)
{
    g_autoptr(GArray) mix = mix_of_site(whole, site, code, step);
    RlMiscount miscounts = step >= 0 ? rl_listing_miscounts(code, step) : 0;

    for (; account; account = account->outer) {
        for (int counter = 0; counter < whole->profile->counters; counter++)
            rl_weight_add(&account->weights[counter], site->weights[counter]);
        for (guint i = 0; i < mix->len; i++)
            rl_mix_shares_add(account->mix, g_array_index(mix, RlMixShare, i));
        account->miscounts |= miscounts;
    }
}

static void attribute_function(Attribution *attribution, const SampledFunction *sampled)
{
    bool hot = is_hot(attribution->whole->profile, sampled);
    RlScope *scope = rl_function_scope_new(sampled->module, sampled->function, hot);
    g_autoptr(GArray) steps = read_steps(sampled);
    g_auto(RlListing) code = rl_listing_decode(sampled->module, steps);
    g_autoptr(RlLoopForest) forest =
        hot && code.count
            ? rl_loops_find(sampled->module, code.steps, code.count, RL_LOOPS_WITH_SOURCE)
            : NULL;
    g_autofree Account **accounts = g_new0(Account *, forest ? forest->count + 1 : 1);
    g_autofree int *places = g_new0(int, forest ? forest->count + 1 : 1);
    Loops loops = {sampled, open_account(attribution, scope, attribution->accounts->pdata[0]),
                   forest, accounts, places};

    g_ptr_array_add(attribution->run->functions, scope);
    for (guint i = 0; i < sampled->hits->len; i++) {
        Hit hit = g_array_index(sampled->hits, Hit, i);
        int step = code.count ? rl_steps_index(code.steps, code.count, hit.address) : -1;
        Account *account = account_of_loop(attribution, &loops,
                                           forest && step >= 0 ? forest->innermost[step] : -1);

        attribution->innermost[hit.site->index] = account;
        credit(attribution->whole, hit.site, &code, step, account);
    }
}

/* A clock sample stands for the period before it. Wall time is the union of those periods. */
static void measure_overlap(const Attribution *attribution)
{
    const GArray *moments = attribution->whole->profile->moments;
    double period_ns = (double)rl_clock_periods_ns[RL_CLOCK_COUNTER];

    for (guint i = 0; i < moments->len; i++) {
        RlMoment moment = g_array_index(moments, RlMoment, i);

        for (Account *account = attribution->innermost[moment.site]; account;
             account = account->outer) {
            double gap_ns = (double)(moment.time_ns - account->last.time_ns);
            bool may_overlap = account->thread_ns > 0 && moment.thread != account->last.thread;

            account->thread_ns += period_ns;
            account->wall_ns += may_overlap ? MIN(gap_ns, period_ns) : period_ns;
            account->last = moment;
        }
    }
}

static void set_wall_time(const Account *account)
{
    RlScope *scope = account->scope;

    /* A brief scope may be missing from a long run's moments; then that around it stands in. */
    while (account->thread_ns == 0 && account->outer)
        account = account->outer;
    double ratio = account->thread_ns > 0 ? account->wall_ns / account->thread_ns : 1;

    scope->seconds = scope->thread_seconds;
    scope->seconds.value *= ratio;
    scope->seconds.uncertainty *= ratio;
    rl_scope_derive_threads(scope);
}

static void tell_miscounts(const Account *account, RlRun *run)
{
    static const struct {
        RlMiscount kind;
        const char *note, *warning;
    } miscounts[] = {
        {RL_MISCOUNT_MASKED, "an upper bound: the hardware counts all lanes of masked instructions",
         "samples fell on masked instructions, of which the hardware counts all lanes, so some "
         "FLOP counts are too high"},
        {RL_MISCOUNT_X87, "a lower bound: the hardware does not count x87 arithmetic",
         "samples fell on x87 arithmetic, which the hardware does not count, so some FLOP counts "
         "are too low"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(miscounts); i++) {
        if (!(account->miscounts & miscounts[i].kind) || !RL_KNOWN(account->scope->flops))
            continue;
        account->scope->flops.note = miscounts[i].note;
        if (!account->outer)
            rl_run_say(run->warnings, "%s\n  fix: '--engine instrument' counts them exactly",
                       miscounts[i].warning);
    }
}

void rl_attribute(const RlWhole *whole, RlRun *run)
{
    g_autoptr(GHashTable) modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rl_module_free);
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(free_function);
    g_autoptr(GPtrArray) accounts = g_ptr_array_new_with_free_func(free_account);
    g_autofree Account **innermost = g_new0(Account *, whole->profile->sites->len + 1);
    Attribution attribution = {whole, run, modules, functions, accounts, innermost};

    open_account(&attribution, run->program, NULL);
    group_sites_by_function(&attribution);
    for (guint i = 0; i < functions->len; i++)
        attribute_function(&attribution, functions->pdata[i]);
    measure_overlap(&attribution);

    for (guint i = 0; i < accounts->len; i++) {
        const Account *account = accounts->pdata[i];

        if (account->outer) {
            rl_share_fill_scope(whole, account->weights, account->scope);
            set_wall_time(account);
        }
        rl_mix_shares_apply(account->mix, account->scope);
        tell_miscounts(account, run);
    }
}

#include "measure/instrument/collector/region_accounts.h"

#include <math.h>

#include "measure/marker_warnings.h"

enum { MAX_PATH = 1024 };

/* What a pair of markers costs, and how far off a region is once that is taken off. `./dev bench
 * regions` checks both. */
static const double pair_ns = 100, pair_doubt_ns = 25;
/* With no sample to go by: the share of time that may be counting code, and what tracing leaves. */
static const double unsampled_doubt = 0.2, unsampled_traced_share = 0.5;

/* A new sheet and newly translated code cost page faults and cache misses that we cannot time. */
static const double first_entry_doubt_ns = 6000;

/* A region, or a region without those inside it. */
typedef struct {
    RlAccount account;
    /* Of the threads that entered it themselves: by their markers, and by their samples. */
    RlContextTime marked;
    double sampled_ns, square_sum_ns2;
} Part;

typedef struct {
    Part whole, self;
} Region;

typedef struct {
    Part *part;
    bool own; /* not on behalf of another thread */
} Member;

struct RlRegionAccounts {
    const RlCollection *collection;
    const RlRegionTable *table;
    RlRun *run;
    Region *regions[RL_REGION_NAME_SLOTS];
    GArray *members[RL_CONTEXT_SLOTS];
};

static char *text_of(const RlRegionTable *table, uint32_t name)
{
    uint32_t offset = (table->names[name].text - 1) % RL_REGION_TEXT_BYTES;

    return g_strndup(table->text + offset,
                     MIN(RL_MAX_REGION_NAME_BYTES, RL_REGION_TEXT_BYTES - offset));
}

static Region *region_named(RlRegionAccounts *regions, uint32_t name)
{
    if (!regions->regions[name]) {
        g_autofree char *text = text_of(regions->table, name);
        Region *region = regions->regions[name] = g_new0(Region, 1);
        RlScope *scope = rl_scope_new(RL_SCOPE_REGION, text);

        scope->self = rl_scope_new(RL_SCOPE_REGION, text);
        scope->calls = rl_counted(regions->table->names[name].other_entries & INT64_MAX >> 8);
        region->whole.account = rl_account_of(scope);
        region->self.account = rl_account_of(scope->self);
        g_ptr_array_add(regions->run->regions, scope);
    }
    return regions->regions[name];
}

static bool has_member(const GArray *members, const Part *part)
{
    for (guint i = 0; i < members->len; i++) {
        if (g_array_index(members, Member, i).part == part)
            return true;
    }
    return false;
}

static const GArray *members_of(RlRegionAccounts *regions, uint32_t context)
{
    const RlRegionTable *table = regions->table;
    bool own = true;

    if (regions->members[context])
        return regions->members[context];
    GArray *members = regions->members[context] = g_array_new(FALSE, FALSE, sizeof(Member));
    for (int steps = 0; context && steps < MAX_PATH;
         steps++, context = rl_context_parent(table, context)) {
        uint32_t name = rl_context_name(table, context);

        own &= name != RL_BORROWED;
        if (name >= RL_REGION_NAME_SLOTS || (table->names[name].flags & RL_REGION_INCOMPLETE) ||
            (!own && (table->names[name].flags & RL_REGION_PER_THREAD)))
            continue;
        Region *region = region_named(regions, name);
        if (members->len == 0)
            g_array_append_val(members, ((Member){&region->self, own}));
        if (!has_member(members, &region->whole))
            g_array_append_val(members, ((Member){&region->whole, own}));
    }
    return members;
}

static void add_marked_time(RlRegionAccounts *regions, uint32_t context, const RlContextTime *time)
{
    const GArray *members = members_of(regions, context);
    uint32_t name = rl_context_name(regions->table, context);
    bool is_listed = name < RL_REGION_NAME_SLOTS && regions->regions[name];

    for (guint i = 0; i < members->len; i++) {
        const Member *member = &g_array_index(members, Member, i);

        if (member->own)
            rl_context_time_add(&member->part->marked, time);
        if (member->own && i == 1 && is_listed)
            member->part->account.scope->calls.value += time->entries;
    }
}

static void warn_of_markers(const RlRegionTable *table, RlRun *run)
{
    for (uint32_t name = 1; name < RL_REGION_NAME_SLOTS && table->name_count; name++) {
        uint32_t flags = table->names[name].flags;
        g_autofree char *text = flags ? text_of(table, name) : NULL;

        if ((flags & RL_REGION_STRAY_END) && !(flags & RL_REGION_INCOMPLETE))
            rl_warn_of_stray_end(run, text);
        if (flags & RL_REGION_MISSING_END)
            rl_warn_of_missing_end(run, text);
    }
    if (table->overflowed)
        rl_warn_of_region_limits(run);
}

static int by_first_entry(const void *first, const void *second, void *data)
{
    const RlContextTime *times = data;
    uint64_t a = times[*(const uint32_t *)first].first_cycle,
             b = times[*(const uint32_t *)second].first_cycle;

    return (a > b) - (a < b);
}

RlRegionAccounts *rl_region_accounts_open(const RlCollection *collection, RlRun *run)
{
    RlRegionAccounts *regions = g_new0(RlRegionAccounts, 1);
    g_autoptr(GArray) used = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    regions->collection = collection;
    regions->table = &collection->segment.session->regions;
    regions->run = run;
    for (uint32_t context = 1; context < RL_CONTEXT_SLOTS && regions->table->context_count;
         context++) {
        if (collection->context_times[context].first_cycle)
            g_array_append_val(used, context);
    }
    g_array_sort_with_data(used, by_first_entry, (void *)collection->context_times);
    for (guint i = 0; i < used->len; i++)
        add_marked_time(regions, g_array_index(used, uint32_t, i),
                        &collection->context_times[g_array_index(used, uint32_t, i)]);
    warn_of_markers(regions->table, run);
    return regions;
}

void rl_region_accounts_find(RlRegionAccounts *regions, uint32_t context, GPtrArray *found)
{
    const GArray *members = context ? members_of(regions, context) : NULL;

    for (guint i = 0; members && i < members->len; i++)
        g_ptr_array_add(found, &g_array_index(members, Member, i).part->account);
}

void rl_region_accounts_time(RlRegionAccounts *regions, const RlMoment *moment,
                             const RlNativeMoment *native)
{
    const GArray *members = moment->context ? members_of(regions, moment->context) : NULL;
    double ours_ns = moment->wall_ns - moment->overhead_ns - (native->end_ns - native->start_ns);

    for (guint i = 0; members && i < members->len; i++) {
        const Member *member = &g_array_index(members, Member, i);

        if (member->own) {
            member->part->sampled_ns += moment->wall_ns - moment->overhead_ns;
            member->part->square_sum_ns2 += ours_ns * ours_ns;
        }
    }
}

static void close_part(Part *part, const RlCollection *collection, const RlAccount *program)
{
    RlAccount *account = &part->account;
    double ns_per_cycle = rl_segment_ns_per_cycle(&collection->segment);
    double counted_ns = fmax(0, part->marked.counted_cycles * ns_per_cycle);
    double traced_ns = fmax(0, part->marked.traced_cycles * ns_per_cycle);
    double span_ns = (part->marked.last_cycle - part->marked.first_cycle) * ns_per_cycle;

    if (part->sampled_ns > 0 && account->wall_ns > 0) {
        rl_account_scale_time(account, (counted_ns + traced_ns) / part->sampled_ns);
        /* The samples doubt all our time in full, and the markers' part of it is better known. */
        account->doubt_ns = fmax(0, account->doubt_ns - pair_ns * part->marked.entries);
        /* Only our own share of the time is left to chance. */
        account->square_sum_ns2 =
            part->square_sum_ns2 * pow((counted_ns + traced_ns) / part->sampled_ns, 2);
    } else {
        rl_account_scale_time(account, 0);
        account->wall_ns = account->working_ns = counted_ns + unsampled_traced_share * traced_ns;
        account->doubt_ns = unsampled_doubt * counted_ns + unsampled_traced_share * traced_ns;
    }
    account->wall_ns = fmin(account->wall_ns, fmin(span_ns, program->wall_ns));
    account->working_ns = fmin(account->working_ns, program->working_ns);
    account->doubt_ns += first_entry_doubt_ns + pair_doubt_ns * part->marked.entries;
    account->clocked = true;
    rl_account_close(account, program, &collection->segment);
}

void rl_region_accounts_close(RlRegionAccounts *regions, const RlAccount *program)
{
    for (uint32_t name = 0; name < RL_REGION_NAME_SLOTS; name++) {
        Region *region = regions->regions[name];

        if (!region)
            continue;
        close_part(&region->whole, regions->collection, program);
        close_part(&region->self, regions->collection, program);
        region->self.account.scope->calls = region->whole.account.scope->calls;
        g_free(region);
    }
    for (uint32_t context = 0; context < RL_CONTEXT_SLOTS; context++) {
        if (regions->members[context])
            g_array_unref(regions->members[context]);
    }
    g_free(regions);
}

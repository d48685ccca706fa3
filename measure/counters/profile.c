#include "measure/counters/profile.h"

#include <string.h>

/* Thinning keeps whole stretches of 2^27 ns, so that overlap between threads stays visible. */
enum { STRETCH_BITS = 27 };

typedef struct {
    uint64_t start, end, offset;
    const char *path;
} Mapping;

typedef struct {
    GArray *mappings; /* sorted, and not overlapping */
    int threads;
} Process;

static void free_process(void *process)
{
    g_array_unref(((Process *)process)->mappings);
    g_free(process);
}

static guint hash_site(const void *key)
{
    const RlSite *site = key;

    return g_direct_hash(site->path) ^ site->pid ^ (guint)(site->offset * 2654435761U);
}

static gboolean same_site(const void *left, const void *right)
{
    const RlSite *a = left, *b = right;

    return a->path == b->path && a->pid == b->pid && a->offset == b->offset;
}

RlProfile *rl_profile_new(int counters, guint most_moments)
{
    RlProfile *profile = g_new(RlProfile, 1);

    *profile = (RlProfile){.counters = counters,
                           .totals = g_new0(RlWeight, counters),
                           .kernel_weights = g_new0(double, counters),
                           .refusals = g_new0(const char *, counters),
                           .sites = g_ptr_array_new_with_free_func(g_free),
                           .moments = g_array_new(FALSE, FALSE, sizeof(RlMoment)),
                           .site_index = g_hash_table_new(hash_site, same_site),
                           .processes = g_hash_table_new_full(NULL, NULL, NULL, free_process),
                           .most_moments = most_moments};
    return profile;
}

void rl_profile_free(RlProfile *profile)
{
    if (!profile)
        return;
    g_hash_table_unref(profile->processes);
    g_hash_table_unref(profile->site_index);
    g_array_unref(profile->moments);
    g_ptr_array_unref(profile->sites);
    g_free(profile->refusals);
    g_free(profile->kernel_weights);
    g_free(profile->totals);
    g_free(profile);
}

/* Without `mappings`, it has none. */
static Process *start_process(RlProfile *profile, uint32_t pid, GArray *mappings)
{
    Process *process = g_new(Process, 1);

    process->mappings =
        mappings ? g_array_copy(mappings) : g_array_new(FALSE, FALSE, sizeof(Mapping));
    process->threads = 1;
    g_hash_table_insert(profile->processes, GUINT_TO_POINTER(pid), process);
    return process;
}

static Process *find_process(RlProfile *profile, uint32_t pid)
{
    return g_hash_table_lookup(profile->processes, GUINT_TO_POINTER(pid));
}

static guint first_ending_after(const GArray *mappings, uint64_t address)
{
    guint low = 0, high = mappings->len;

    while (low < high) {
        guint middle = (low + high) / 2;

        if (g_array_index(mappings, Mapping, middle).end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Unmapping is not reported, so a new mapping cuts its range out of the old ones. */
static void add_mapping(GArray *mappings, Mapping added)
{
    guint at = first_ending_after(mappings, added.start);

    while (at < mappings->len && g_array_index(mappings, Mapping, at).start < added.end) {
        Mapping old = g_array_index(mappings, Mapping, at);
        Mapping below = {old.start, added.start, old.offset, old.path};
        Mapping above = {added.end, old.end, old.offset + (added.end - old.start), old.path};

        g_array_remove_index(mappings, at);
        if (below.start < below.end)
            g_array_insert_vals(mappings, at++, &below, 1);
        if (above.start < above.end)
            g_array_insert_val(mappings, at, above);
    }
    g_array_insert_val(mappings, at, added);
}

static RlSite *find_site(RlProfile *profile, const RlRecord *sample)
{
    const Process *process = find_process(profile, sample->pid);
    guint at = process ? first_ending_after(process->mappings, sample->address) : 0;
    RlSite key = {.pid = sample->pid, .offset = sample->address, .index = profile->sites->len};

    if (process && at < process->mappings->len) {
        const Mapping *mapping = &g_array_index(process->mappings, Mapping, at);

        if (mapping->start <= sample->address && mapping->path) {
            key.path = mapping->path;
            key.pid = 0;
            key.offset = mapping->offset + (sample->address - mapping->start);
        }
    }
    RlSite *site = g_hash_table_lookup(profile->site_index, &key);
    if (!site) {
        site = g_malloc0(sizeof *site + profile->counters * sizeof *site->weights);
        *site = key;
        g_ptr_array_add(profile->sites, site);
        g_hash_table_add(profile->site_index, site);
    }
    return site;
}

static bool is_kept(const RlProfile *profile, RlMoment moment)
{
    return ((moment.time_ns >> STRETCH_BITS) & ((UINT64_C(1) << profile->thinning) - 1)) == 0;
}

static void add_moment(RlProfile *profile, RlMoment moment)
{
    GArray *moments = profile->moments;
    guint kept = 0;

    if (is_kept(profile, moment))
        g_array_append_val(moments, moment);
    if (moments->len <= profile->most_moments)
        return;
    profile->thinning++;
    for (guint i = 0; i < moments->len; i++)
        if (is_kept(profile, g_array_index(moments, RlMoment, i)))
            g_array_index(moments, RlMoment, kept++) = g_array_index(moments, RlMoment, i);
    g_array_set_size(moments, kept);
}

static void add_sample(RlProfile *profile, const RlRecord *sample)
{
    double events = (double)sample->weight;
    RlWeight weight = {1, events, events * events};

    rl_weight_add(&profile->totals[sample->counter], weight);
    if (!sample->in_user_mode) {
        profile->kernel_weights[sample->counter] += events;
        return;
    }
    RlSite *site = find_site(profile, sample);
    rl_weight_add(&site->weights[sample->counter], weight);
    if (sample->counter == 0)
        add_moment(profile, (RlMoment){sample->time_ns, site->index, sample->thread});
}

static bool names_a_file(const char *path)
{
    return strcmp(path, "[vdso]") == 0 ||
           (path[0] == '/' && path[1] != '/' && !g_str_has_prefix(path, "/memfd:") &&
            !g_str_has_prefix(path, "/dev/zero") && !g_str_has_prefix(path, "/anon_hugepage"));
}

void rl_profile_add(RlProfile *profile, const RlRecord *record)
{
    Process *process = record->kind == RL_RECORD_SAMPLE ? NULL : find_process(profile, record->pid);

    switch (record->kind) {
    case RL_RECORD_SAMPLE:
        add_sample(profile, record);
        break;
    case RL_RECORD_MAP:
        add_mapping((process ? process : start_process(profile, record->pid, NULL))->mappings,
                    (Mapping){record->address, record->address + record->length, record->offset,
                              names_a_file(record->path) ? record->path : NULL});
        break;
    case RL_RECORD_START:
        if (record->pid != record->parent_pid) {
            const Process *parent = find_process(profile, record->parent_pid);

            start_process(profile, record->pid, parent ? parent->mappings : NULL);
        } else if (process) {
            process->threads++;
        }
        break;
    case RL_RECORD_EXEC:
        start_process(profile, record->pid, NULL);
        break;
    case RL_RECORD_EXIT:
        if (process && --process->threads == 0)
            g_hash_table_remove(profile->processes, GUINT_TO_POINTER(record->pid));
        break;
    }
}

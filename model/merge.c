#include "model/merge.h"

#include <string.h>

/* Each rank can word the same warning with its own figures. */
enum { MOST_MESSAGES = 32, NOT_PLACED = -1 };

typedef struct Entry {
    RlScope *scope;
    int index;  /* in its list */
    guint part; /* the last that added to it */
    /* The L1 bytes of the ranks that have no figure at a level. */
    double untraced_bytes[RL_LEVEL_COUNT];
    struct Entry *inclusive, *self;
    struct Entry *twin; /* another scope of one rank that nothing tells from this one */
} Entry;

struct RlMerger {
    RlRun *sum;
    guint parts;
    Entry *program;
    GHashTable *entries; /* a set */
};

/* ---- Figures ---- */

/* Ranks share their errors, since one model and one calibration serve them all. */
static RlCount add_counts(RlCount a, RlCount b)
{
    if (!RL_KNOWN(a) || !RL_KNOWN(b))
        return RL_KNOWN(a) ? b : a;
    if (b.value > INT64_MAX - a.value)
        return (RlCount){.note = "the sum is too large to hold"};
    return (RlCount){MAX(a.origin, b.origin), a.value + b.value, a.uncertainty + b.uncertainty,
                     a.note ? a.note : b.note};
}

/* A rank in which no sample found a scope adds no time, as it would among the threads of one. */
static RlSeconds add_times(RlSeconds a, RlSeconds b)
{
    if (!RL_KNOWN(a) || !RL_KNOWN(b))
        return RL_KNOWN(b) ? b : a;
    return (RlSeconds){MAX(a.origin, b.origin), a.value + b.value, a.uncertainty + b.uncertainty,
                       a.note ? a.note : b.note};
}

static RlSeconds longer(RlSeconds a, RlSeconds b)
{
    return RL_KNOWN(b) && !(RL_VALUE(a) >= b.value) ? b : a;
}

static double untraced_bytes_of(const RlScope *scope, RlLevel level)
{
    return RL_KNOWN(scope->bytes[level]) ? 0 : RL_VALUE(scope->bytes[RL_L1]);
}

static void add_level(Entry *entry, const RlScope *part, RlLevel level)
{
    RlScope *sum = entry->scope;

    entry->untraced_bytes[level] += untraced_bytes_of(part, level);
    if (!RL_KNOWN(part->bytes[level]))
        return;
    bool first = !RL_KNOWN(sum->bytes[level]);
#define ADD(field) sum->field = first ? part->field : add_counts(sum->field, part->field)
    ADD(bytes[level]);
    ADD(written_bytes[level]);
    ADD(allocated_bytes[level]);
#undef ADD
}

/* As within one rank, traffic that was not traced widens the uncertainty while it is the lesser
 * part, and otherwise leaves the figure unknown. */
static void close_level(const Entry *entry, RlLevel level)
{
    RlScope *sum = entry->scope;
    double untraced = entry->untraced_bytes[level];

    if (untraced == 0 || !RL_KNOWN(sum->bytes[level]))
        return;
    if (untraced <= RL_VALUE(sum->bytes[RL_L1]) / 2)
        sum->bytes[level].uncertainty += untraced;
    else
        sum->bytes[level] = sum->written_bytes[level] = sum->allocated_bytes[level] =
            (RlCount){.note = "too few of its ranks have this figure"};
}

static void add_flops(RlScope *sum, const RlScope *part)
{
    RlScope before = *sum;
    RlCount flops = add_counts(sum->flops, part->flops);

    if (sum->mix && part->mix && RL_KNOWN(flops)) {
        for (guint i = 0; i < part->mix->len; i++)
            rl_scope_add_mix(sum, g_array_index(part->mix, RlMixEntry, i));
    } else {
        g_clear_pointer(&sum->mix, g_array_unref);
    }
    sum->flops = flops;
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        sum->flops_by_precision[precision] =
            add_counts(before.flops_by_precision[precision], part->flops_by_precision[precision]);
    for (int op = 0; op < RL_OP_COUNT; op++)
        sum->flops_by_op[op] = add_counts(before.flops_by_op[op], part->flops_by_op[op]);
}

static void add_events(GArray *sums, const GArray *events)
{
    for (guint i = 0; sums && i < sums->len; i++) {
        RlEventCount *sum = &g_array_index(sums, RlEventCount, i);
        RlCount term = {.note = "not every rank counted it"};

        for (guint j = 0; events && j < events->len; j++) {
            if (g_array_index(events, RlEventCount, j).name == sum->name)
                term = g_array_index(events, RlEventCount, j).count;
        }
        sum->count = add_counts(sum->count, term);
    }
}

static void add_figures(Entry *entry, const RlScope *part)
{
    RlScope *sum = entry->scope;

    sum->seconds = longer(sum->seconds, part->seconds);
    sum->thread_seconds = add_times(sum->thread_seconds, part->thread_seconds);
    sum->system_seconds = add_times(sum->system_seconds, part->system_seconds);
    sum->waiting_seconds = add_times(sum->waiting_seconds, part->waiting_seconds);
    sum->calls = add_counts(sum->calls, part->calls);
    sum->iterations = add_counts(sum->iterations, part->iterations);
    sum->accesses = add_counts(sum->accesses, part->accesses);
    add_flops(sum, part);
    for (RlLevel level = RL_L1; level < RL_LEVEL_COUNT; level++)
        add_level(entry, part, level);
    add_events(sum->events, part->events);
    rl_scope_derive_threads(sum);
}

/* ---- Scopes ---- */

static Entry *entry_new(RlScope *scope)
{
    Entry *entry = g_new0(Entry, 1);

    entry->scope = scope;
    for (RlLevel level = RL_L1; level < RL_LEVEL_COUNT; level++)
        entry->untraced_bytes[level] = untraced_bytes_of(scope, level);
    entry->inclusive = scope->inclusive ? entry_new(scope->inclusive) : NULL;
    entry->self = scope->self ? entry_new(scope->self) : NULL;
    return entry;
}

static void free_entry(void *data)
{
    for (Entry *entry = data, *twin; entry; entry = twin) {
        twin = entry->twin;
        free_entry(entry->inclusive);
        free_entry(entry->self);
        g_free(entry);
    }
}

static void close_entry(const Entry *entry)
{
    for (; entry; entry = entry->twin) {
        for (RlLevel level = RL_L1; level < RL_LEVEL_COUNT; level++)
            close_level(entry, level);
        close_entry(entry->inclusive);
        close_entry(entry->self);
    }
}

static void take_source(RlScope *sum, RlScope *part)
{
    g_free(sum->name);
    g_free(sum->inlined_from);
    sum->name = g_steal_pointer(&part->name);
    sum->inlined_from = g_steal_pointer(&part->inlined_from);
    sum->file = g_steal_pointer(&part->file);
    sum->line = part->line;
}

/* May take pieces of `part`. */
static void add_scope(Entry *entry, RlScope *part)
{
    RlScope *sum = entry->scope;

    /* A rank has no inclusive figures for a function whose callees did next to nothing. */
    if (entry->inclusive) {
        add_figures(entry->inclusive, part->inclusive ? part->inclusive : part);
    } else if (part->inclusive) {
        sum->inclusive = g_steal_pointer(&part->inclusive);
        entry->inclusive = entry_new(sum->inclusive);
        add_figures(entry->inclusive, sum);
    }
    if (entry->self && part->self) {
        add_figures(entry->self, part->self);
    } else {
        g_clear_pointer(&entry->self, free_entry);
        g_clear_pointer(&sum->self, rl_scope_free);
    }
    add_figures(entry, part);
    /* Only the ranks in which a library's code was hot have read its source lines. */
    if (sum->address && !sum->file && part->file)
        take_source(sum, part);
}

static guint hash_entry(const void *data)
{
    const RlScope *scope = ((const Entry *)data)->scope;

    return (scope->address ? g_int64_hash(&scope->address) : g_str_hash(scope->name)) + scope->kind;
}

static gboolean same_scope(const void *first, const void *second)
{
    const RlScope *a = ((const Entry *)first)->scope, *b = ((const Entry *)second)->scope;

    if (a->kind != b->kind || a->address != b->address || a->parent != b->parent ||
        g_strcmp0(a->module, b->module) != 0)
        return false;
    return a->kind == RL_SCOPE_LOOP && a->address ? g_strcmp0(a->function, b->function) == 0
                                                  : strcmp(a->name, b->name) == 0;
}

/* Adds one of a part's scopes, after the loops around it, and notes in `places` where it went. */
static int place_scope(RlMerger *merger, GPtrArray *scopes, int index, int *places)
{
    if (places[index] != NOT_PLACED)
        return places[index];

    RlScope *scope = scopes->pdata[index];
    GPtrArray *sums = rl_run_scopes(merger->sum, scope->kind);

    if (scope->kind == RL_SCOPE_LOOP && scope->parent >= 0)
        scope->parent = place_scope(merger, scopes, scope->parent, places);
    Entry *first = g_hash_table_lookup(merger->entries, &(Entry){scope}), **link = &first;
    while (*link && (*link)->part == merger->parts)
        link = &(*link)->twin;
    if (*link) {
        add_scope(*link, scope);
    } else {
        *link = entry_new(g_steal_pointer(&scopes->pdata[index]));
        (*link)->index = (int)sums->len;
        g_ptr_array_add(sums, scope);
        if (link == &first)
            g_hash_table_add(merger->entries, first);
    }
    (*link)->part = merger->parts;
    return places[index] = (*link)->index;
}

static void add_scopes(RlMerger *merger, GPtrArray *scopes)
{
    g_autofree int *places = g_new(int, scopes->len);

    for (guint i = 0; i < scopes->len; i++)
        places[i] = NOT_PLACED;
    for (guint i = 0; i < scopes->len; i++)
        place_scope(merger, scopes, (int)i, places);
}

/* ---- Runs ---- */

RlMerger *rl_merger_new(void)
{
    RlMerger *merger = g_new0(RlMerger, 1);

    merger->entries = g_hash_table_new_full(hash_entry, same_scope, free_entry, NULL);
    return merger;
}

void rl_merger_free(RlMerger *merger)
{
    if (!merger)
        return;
    g_hash_table_unref(merger->entries);
    free_entry(merger->program);
    rl_run_free(merger->sum);
    g_free(merger);
}

static bool differ_only_in_figures(const char *a, const char *b)
{
    const char *const digits = "0123456789.";

    for (;; a++, b++) {
        a += strspn(a, digits);
        b += strspn(b, digits);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static void add_messages(GPtrArray *sums, const GPtrArray *messages)
{
    for (guint i = 0; i < messages->len && sums->len < MOST_MESSAGES + messages->len; i++) {
        bool known = false;

        for (guint j = 0; j < sums->len && !known; j++)
            known = differ_only_in_figures(sums->pdata[j], messages->pdata[i]);
        if (!known)
            g_ptr_array_add(sums, g_strdup(messages->pdata[i]));
    }
}

static void start_sum(RlMerger *merger, RlRun *part)
{
    RlRun *sum = merger->sum = rl_run_new(part->engine, part->command);

    sum->machine = g_steal_pointer(&part->machine);
    sum->program = g_steal_pointer(&part->program);
    sum->resident_bytes = part->resident_bytes;
    merger->program = entry_new(sum->program);
}

static void add_to_sum(RlMerger *merger, RlRun *part)
{
    RlRun *sum = merger->sum;

    add_scope(merger->program, part->program);
    sum->resident_bytes = add_counts(sum->resident_bytes, part->resident_bytes);
    if (sum->engine != part->engine)
        sum->engine = RL_ENGINE_BOTH;
    if (sum->machine && part->machine &&
        g_strcmp0(sum->machine->hardware, part->machine->hardware) != 0)
        rl_run_say(sum->warnings, "the nodes are not all alike, and the roofs are those of the "
                                  "first\n  fix: run the job on one kind of node");
}

void rl_merger_add(RlMerger *merger, RlRun *part)
{
    if (merger->parts++ == 0)
        start_sum(merger, part);
    else
        add_to_sum(merger, part);

    RlRun *sum = merger->sum;
    sum->partial |= part->partial;
    sum->elapsed = longer(sum->elapsed, part->elapsed);
    if (sum->exit_status <= 0)
        sum->exit_status = MAX(sum->exit_status, part->exit_status);
    for (RlScopeKind kind = RL_SCOPE_REGION; kind <= RL_SCOPE_LOOP; kind++)
        add_scopes(merger, rl_run_scopes(part, kind));
    g_array_append_vals(sum->ranks, part->ranks->data, part->ranks->len);
    add_messages(sum->unmeasured, part->unmeasured);
    add_messages(sum->warnings, part->warnings);
    add_messages(sum->notes, part->notes);
    rl_run_free(part);
}

RlRun *rl_merger_finish(RlMerger *merger)
{
    GHashTableIter each;
    void *entry;

    close_entry(merger->program);
    for (g_hash_table_iter_init(&each, merger->entries);
         g_hash_table_iter_next(&each, &entry, NULL);)
        close_entry(entry);
    if (merger->sum)
        rl_run_complete_ranks(merger->sum, 0);
    return g_steal_pointer(&merger->sum);
}

static int by_number(const void *first, const void *second)
{
    const RlRank *a = first, *b = second;

    return (a->rank > b->rank) - (a->rank < b->rank);
}

void rl_run_complete_ranks(RlRun *run, int size)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    g_autofree bool *listed = g_new0(bool, size);

    for (guint i = 0; i < run->ranks->len; i++) {
        const RlRank *rank = &g_array_index(run->ranks, RlRank, i);

        if (rank->rank < size)
            listed[rank->rank] = true;
        if (rank->host)
            g_hash_table_add(hosts, (void *)rank->host);
    }
    for (int number = 0; number < size; number++) {
        if (!listed[number])
            g_array_append_val(run->ranks, ((RlRank){.rank = number}));
    }
    g_array_sort(run->ranks, by_number);
    run->nodes = MAX(1, (int)g_hash_table_size(hosts));
}

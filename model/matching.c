#include "model/matching.h"

#include <string.h>

#include "model/ranking.h"

/* Aligning two functions' loops takes a table of this many cells at most. */
enum { MOST_ALIGNMENT_CELLS = 1 << 22 };

typedef struct {
    GHashTable *pairs;
    GHashTable *taken; /* scopes of the later run */
} Matches;

typedef char *(*KeyOf)(const RlScope *scope);

static void pair(Matches *matches, RlScope *before, RlScope *after)
{
    g_hash_table_insert(matches->pairs, before, after);
    g_hash_table_add(matches->taken, after);
}

static const char *base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;

    return slash ? slash + 1 : path ? path : "";
}

static char *by_place(const RlScope *scope)
{
    return g_strjoin("\n", scope->name, base_name(scope->module), base_name(scope->file), NULL);
}

static char *by_module(const RlScope *scope)
{
    return g_strjoin("\n", scope->name, base_name(scope->module), NULL);
}

static char *by_name(const RlScope *scope)
{
    return g_strdup(scope->name);
}

/* Compilers mark their copies of a function with suffixes, and rustc adds a hash. */
static char *by_source_name(const RlScope *scope)
{
    static const char *const suffixes[] = {" [clone ", " (.",         ".constprop", ".isra",
                                           ".part.",   ".cold",       ".lto_",      ".llvm.",
                                           ".__uniq",  ".specialized"};
    char *name = g_strdup(scope->name), *hash = g_strrstr(name, "::h");

    if (hash && strlen(hash + 3) == 16 && strspn(hash + 3, "0123456789abcdef") == 16)
        *hash = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);

        if (suffix)
            *suffix = '\0';
    }
    return name;
}

/* Without template arguments, parameters and a return type, which change with the precision. */
static char *by_bare_name(const RlScope *scope)
{
    g_autofree char *name = by_source_name(scope);
    GString *bare = g_string_new(NULL);
    bool had_parameters = false;
    int depth = 0;

    for (const char *at = name; *at; at++) {
        had_parameters |= depth == 0 && *at == '(' && bare->len > 0;
        if (*at == '<' || *at == '(')
            depth++;
        else if (depth > 0)
            depth -= *at == '>' || *at == ')';
        else if (*at == ' ' && !had_parameters && strchr(at, '('))
            g_string_truncate(bare, 0);
        else
            g_string_append_c(bare, *at);
    }
    return g_string_free(bare, FALSE);
}

/* Arrays of the scopes that `skip` does not hold, by key, in their order. */
static GHashTable *group(const GPtrArray *scopes, KeyOf key_of, GHashTable *skip)
{
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);

    for (guint i = 0; i < scopes->len; i++) {
        if (g_hash_table_contains(skip, scopes->pdata[i]))
            continue;
        g_autofree char *key = key_of(scopes->pdata[i]);
        GPtrArray *members = g_hash_table_lookup(groups, key);

        if (!members)
            g_hash_table_insert(groups, g_steal_pointer(&key), members = g_ptr_array_new());
        g_ptr_array_add(members, scopes->pdata[i]);
    }
    return groups;
}

/* Namesakes pair up by importance, unless the key is too loose to trust for more than one. */
static void match_by(Matches *matches, const GPtrArray *before, const GPtrArray *after,
                     KeyOf key_of, bool only_unique)
{
    g_autoptr(GHashTable) earlier = group(before, key_of, matches->pairs);
    g_autoptr(GHashTable) later = group(after, key_of, matches->taken);
    GHashTableIter each;
    void *key, *value;

    for (g_hash_table_iter_init(&each, earlier); g_hash_table_iter_next(&each, &key, &value);) {
        GPtrArray *old = value, *new = g_hash_table_lookup(later, key);

        if (!new || (only_unique && (old->len > 1 || new->len > 1)))
            continue;
        rl_ranking_sort(old);
        rl_ranking_sort(new);
        for (guint i = 0; i < MIN(old->len, new->len); i++)
            pair(matches, old->pdata[i], new->pdata[i]);
    }
}

/* Loops */

typedef struct {
    RlScope *scope;
    int depth;
} Loop;

static char *holder_name(const RlScope *loop)
{
    const char *place = g_strrstr(loop->name, " (");

    if (loop->function || !place)
        return g_strdup(loop->function ? loop->function : loop->name);
    return g_strndup(loop->name, place - loop->name);
}

static int compare_places(const void *left, const void *right)
{
    const RlScope *a = ((const Loop *)left)->scope, *b = ((const Loop *)right)->scope;
    int order = strcmp(base_name(a->file), base_name(b->file));

    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static GArray *in_source_order(const RlRun *run, const GPtrArray *scopes)
{
    GArray *loops = g_array_sized_new(FALSE, FALSE, sizeof(Loop), scopes->len);

    for (guint i = 0; i < scopes->len; i++) {
        Loop loop = {scopes->pdata[i]};

        for (const RlScope *at = loop.scope; at->parent >= 0; at = run->loops->pdata[at->parent])
            loop.depth++;
        g_array_append_val(loops, loop);
    }
    g_array_sort(loops, compare_places);
    return loops;
}

static bool same_count(RlCount a, RlCount b)
{
    return a.value > 0 && a.value == b.value;
}

/* The work counts for more than the line, which an edit above may have given to another loop. */
static int likeness(Loop before, Loop after)
{
    const RlScope *a = before.scope, *b = after.scope;
    int score = 2 * (before.depth == after.depth) + 4 * same_count(a->flops, b->flops) +
                2 * same_count(a->bytes[RL_L1], b->bytes[RL_L1]) + (strcmp(a->name, b->name) == 0);

    if (score == 0 ||
        ((a->flops.value > 0) != (b->flops.value > 0) && strcmp(a->name, b->name) != 0))
        return 0;
    return score + same_count(a->calls, b->calls) +
           (g_strcmp0(a->inlined_from, b->inlined_from) == 0);
}

/* The most alike pairs that keep the loops' order, as a diff does for lines. */
static void align(Matches *matches, const GArray *before, const GArray *after)
{
    const Loop *old = (const Loop *)before->data, *new = (const Loop *)after->data;
    size_t columns = after->len + 1;
    g_autofree int *best = g_new0(int, (before->len + 1) * columns);

    for (size_t i = before->len; i-- > 0;) {
        for (size_t j = after->len; j-- > 0;) {
            int *cell = &best[i * columns + j];
            int paired = likeness(old[i], new[j]) + cell[columns + 1];

            *cell = MAX(paired, MAX(cell[1], cell[columns]));
        }
    }
    for (size_t i = 0, j = 0; i < before->len && j < after->len;) {
        const int *cell = &best[i * columns + j];
        int score = likeness(old[i], new[j]);

        if (score > 0 && *cell == score + cell[columns + 1])
            pair(matches, old[i++].scope, new[j++].scope);
        else if (*cell == cell[columns])
            i++;
        else
            j++;
    }
}

static void match_loops(Matches *matches, const RlRun *before, const RlRun *after)
{
    g_autoptr(GHashTable) earlier = group(before->loops, holder_name, matches->pairs);
    g_autoptr(GHashTable) later = group(after->loops, holder_name, matches->taken);
    g_autoptr(GHashTable) new_names = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    void *name, *value;

    for (guint i = 0; i < before->functions->len; i++) {
        RlScope *function = before->functions->pdata[i];
        RlScope *counterpart = g_hash_table_lookup(matches->pairs, function);

        if (counterpart && !g_hash_table_contains(later, function->name) &&
            !g_hash_table_contains(earlier, counterpart->name))
            g_hash_table_insert(new_names, function->name, counterpart->name);
    }
    for (g_hash_table_iter_init(&each, earlier); g_hash_table_iter_next(&each, &name, &value);) {
        const char *new_name = g_hash_table_lookup(new_names, name);
        GPtrArray *old = value, *new = g_hash_table_lookup(later, new_name ? new_name : name);

        if (!new)
            continue;
        if ((size_t)old->len * new->len > MOST_ALIGNMENT_CELLS) {
            match_by(matches, old, new, by_name, false);
        } else {
            g_autoptr(GArray) old_loops = in_source_order(before, old);
            g_autoptr(GArray) new_loops = in_source_order(after, new);

            align(matches, old_loops, new_loops);
        }
        g_hash_table_remove(later, new_name ? new_name : name);
    }
}

GHashTable *rl_match_scopes(const RlRun *before, const RlRun *after)
{
    static const KeyOf strictest_first[] = {by_place, by_module, by_name, by_source_name,
                                            by_bare_name};
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    Matches matches = {g_hash_table_new(NULL, NULL), taken};

    match_by(&matches, before->regions, after->regions, by_name, false);
    for (size_t i = 0; i < G_N_ELEMENTS(strictest_first); i++)
        match_by(&matches, before->functions, after->functions, strictest_first[i],
                 strictest_first[i] == by_bare_name);
    match_loops(&matches, before, after);
    return matches.pairs;
}

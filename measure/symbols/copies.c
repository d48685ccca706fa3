/* Copies of a loop run the same statements, so their instructions carry the same source positions.
 * Single positions stray into other loops, so it takes a majority to join two cycles. */
#include "measure/symbols/copies.h"

/* Cycles that a macro expands to can all share a position. Joining each to a few joins them all. */
enum { NEIGHBOURS = 16 };

/* A position that occurs in a cycle; or two cycles, in `key`, that share a position. */
typedef struct {
    uint64_t key;
    int cycle;
} Use;

static int compare_uses(const void *left, const void *right)
{
    const Use *a = left, *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->cycle - b->cycle;
}

int rl_copies_leader(const RlCopies *copies, int cycle)
{
    int *towards = copies->towards_leader;

    while (cycle >= 0 && towards[cycle] != cycle)
        cycle = towards[cycle] = towards[towards[cycle]];
    return cycle;
}

int rl_copies_parent(const RlCopies *copies, int leader)
{
    return rl_copies_leader(copies, rl_cycle(copies->graph, leader)->parent);
}

/* Of leaders. A loop encloses itself, and -1 encloses all. */
static bool encloses(const RlCopies *copies, int outer, int inner)
{
    while (inner >= 0 && inner != outer)
        inner = rl_copies_parent(copies, inner);
    return inner == outer;
}

static int depth_of(const RlCopies *copies, int leader)
{
    return leader < 0 ? 0 : 1 + depth_of(copies, rl_copies_parent(copies, leader));
}

/* The deeper one leads: a copy that was peeled out of an outer loop belongs inside it. */
static void join(RlCopies *copies, int one, int other)
{
    int a = rl_copies_leader(copies, one), b = rl_copies_leader(copies, other);

    if (encloses(copies, a, b) || encloses(copies, b, a))
        return;
    int deeper = depth_of(copies, a) - depth_of(copies, b);
    if (deeper == 0)
        join(copies, rl_copies_parent(copies, a), rl_copies_parent(copies, b));
    copies->towards_leader[deeper >= 0 ? b : a] = deeper >= 0 ? a : b;
}

/* Each position once for each innermost cycle that has it, sorted. What a cycle shares with one
 * inside it is a peeled part of that one. */
static GArray *list_uses(const RlCopies *copies, const RlPositions *positions, bool by_column)
{
    GArray *uses = g_array_new(false, false, sizeof(Use));
    guint kept = 0;

    for (int i = 0; i < copies->graph->step_count; i++) {
        const RlPosition *position = &positions->of_step[i];
        Use use = {by_column ? position->column_key : position->line_key, copies->of_step[i]};

        if (use.key && use.cycle >= 0)
            g_array_append_val(uses, use);
    }
    g_array_sort(uses, compare_uses);

    /* The cycles inside a cycle follow it directly. */
    Use *all = (Use *)uses->data;
    for (guint i = 0; i < uses->len; i++)
        if (i + 1 == uses->len || all[i].key != all[i + 1].key ||
            !encloses(copies, all[i].cycle, all[i + 1].cycle))
            all[kept++] = all[i];
    return g_array_set_size(uses, kept);
}

static void join_alike(RlCopies *copies, const GArray *uses)
{
    const Use *all = (const Use *)uses->data;
    g_autofree int *position_count = g_new0(int, copies->graph->cycles->len);
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(Use));

    for (guint i = 0; i < uses->len; i++) {
        position_count[all[i].cycle]++;
        for (guint k = i + 1; k < MIN(uses->len, i + NEIGHBOURS) && all[k].key == all[i].key; k++)
            g_array_append_val(pairs, ((Use){all[i].cycle, all[k].cycle}));
    }
    g_array_sort(pairs, compare_uses);

    for (guint i = 0, shared = 0; i < pairs->len; i++) {
        const Use *pair = &g_array_index(pairs, Use, i);

        shared = i && compare_uses(pair, pair - 1) == 0 ? shared + 1 : 1;
        if (2 * (int)shared > MIN(position_count[pair->key], position_count[pair->cycle]))
            join(copies, pair->key, pair->cycle);
    }
}

/* Remainders and peeled iterations are often straight code. It goes to the loop whose positions it
 * has, unless several loops have them. */
static void absorb_straight_code(RlCopies *copies, const GArray *uses, const RlPositions *positions)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (guint i = 0, end; i < uses->len; i = end) {
        Use *first = &g_array_index(uses, Use, i);
        int owner = rl_copies_leader(copies, first->cycle);
        bool disputed = false;

        for (end = i + 1; end < uses->len && first[end - i].key == first->key; end++) {
            int other = rl_copies_leader(copies, first[end - i].cycle);

            if (encloses(copies, owner, other))
                owner = other;
            disputed |= !encloses(copies, other, owner);
        }
        if (!disputed)
            g_hash_table_insert(owners, &first->key, GINT_TO_POINTER(owner));
    }
    for (int i = 0; i < copies->graph->step_count; i++) {
        void *owner;

        if (g_hash_table_lookup_extended(owners, &positions->of_step[i].column_key, NULL, &owner) &&
            encloses(copies, rl_copies_leader(copies, copies->of_step[i]), GPOINTER_TO_INT(owner)))
            copies->of_step[i] = GPOINTER_TO_INT(owner);
    }
}

RlCopies *rl_copies_find(const RlFlowGraph *graph, const RlPositions *positions)
{
    RlCopies *copies = g_new(RlCopies, 1);

    *copies = (RlCopies){graph, g_new0(int, graph->cycles->len), g_new0(int, graph->step_count)};
    for (guint i = 0; i < graph->cycles->len; i++)
        copies->towards_leader[i] = i;
    for (const RlBlock *block = graph->blocks; block < graph->blocks + graph->block_count; block++)
        for (int i = 0; i < block->step_count; i++)
            copies->of_step[block->first_step + i] = block->cycle;

    if (positions) {
        /* Copies differ in their columns, but columns tell a loop's condition from its start. */
        g_autoptr(GArray) lines = list_uses(copies, positions, false);
        g_autoptr(GArray) columns = list_uses(copies, positions, true);

        join_alike(copies, lines);
        absorb_straight_code(copies, columns, positions);
    }
    return copies;
}

void rl_copies_free(RlCopies *copies)
{
    g_free(copies->of_step);
    g_free(copies->towards_leader);
    g_free(copies);
}

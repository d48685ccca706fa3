#include "measure/instrument/collector/inclusive.h"

#include <math.h>

/* Callees matter if they have this share of the program's FLOPs or time. */
static const double notable_share = 0.001;

enum { NONE = -1, SEVERAL = -2 };

typedef struct {
    int from, to;
    double count;
    bool indirect, starts_thread;
} Call;

typedef struct {
    const RlOutline *outline;
    guint first_call, end_call;
    int visit, low; /* Tarjan's; 0 before its visit */
    int group;      /* the function that stands for all that it recurses with; -1 until known */
    bool on_main_threads;

    /* Of the group. */
    double incoming;
    int entry;  /* its member that is called from outside, or NONE or SEVERAL */
    int caller; /* the group that calls it, likewise */
    RlAccount total;
    bool apportioned, has_callees;
} Node;

typedef struct {
    GHashTable *outlines;
    Node *nodes;
    int node_count;
    GArray *calls;
    GArray *order; /* of all nodes, with callees' groups before their callers' */
} Graph;

static Call *call_at(const Graph *graph, guint index)
{
    return &g_array_index(graph->calls, Call, index);
}

static void add_call(Graph *graph, Call call, const RlCodeFile *file, uint64_t address)
{
    const RlPiece *piece = rl_module_piece(file->module, address);
    const RlOutline *callee = g_hash_table_lookup(graph->outlines, piece->function);

    /* An OpenMP body is already a part of the function that holds it. */
    if (!callee || callee->number == call.from || piece->kind == RL_PIECE_OUTLINED ||
        call.count <= 0)
        return;
    call.to = callee->number;
    g_array_append_val(graph->calls, call);
}

static void add_indirect_calls(Graph *graph, const RlOutline *outline, const RlSite *site)
{
    double seen = 0;

    /* The linker's jump to a function that it has just bound is counted at that function's stub. */
    if (outline->file->is_linker && site->does->flow == RL_FLOW_JUMP_INDIRECT)
        return;
    for (const RlCallee *callee = site->extras->callees; callee; callee = callee->next)
        seen += callee->seen;
    for (const RlCallee *callee = site->extras->callees; callee; callee = callee->next)
        add_call(graph,
                 (Call){outline->number, 0, site->executions * (callee->seen / seen), true,
                        callee->starts_thread},
                 callee->file, callee->address);
}

static void find_calls(Graph *graph, const RlOutline *outline)
{
    for (guint i = 0; i < outline->sites->len; i++) {
        const RlSite *site = outline->sites->pdata[i];

        if (site->does->flow == RL_FLOW_CALL || site->does->flow == RL_FLOW_JUMP)
            add_call(graph, (Call){outline->number, 0, site->executions}, outline->file,
                     site->address + site->target_distance);
        else if (site->extras && site->extras->callees)
            add_indirect_calls(graph, outline, site);
    }
}

/* A pool's workers run what the main thread hands them, so their share of a function that it also
 * calls goes to its callers. */
static void drop_workers_calls(Graph *graph)
{
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(int));

    for (int index = 0; index < graph->node_count; index++)
        graph->nodes[index].on_main_threads = true;
    for (guint i = 0; i < graph->calls->len; i++)
        graph->nodes[call_at(graph, i)->to].on_main_threads = false;
    for (int index = 0; index < graph->node_count; index++) {
        if (graph->nodes[index].on_main_threads)
            g_array_append_val(waiting, index);
    }
    for (guint next = 0; next < waiting->len; next++) {
        const Node *node = &graph->nodes[g_array_index(waiting, int, next)];

        for (const Call *call = call_at(graph, node->first_call);
             call < call_at(graph, node->end_call); call++) {
            if (!call->starts_thread && !graph->nodes[call->to].on_main_threads) {
                graph->nodes[call->to].on_main_threads = true;
                g_array_append_val(waiting, call->to);
            }
        }
    }
    for (Call *call = call_at(graph, 0); call < call_at(graph, graph->calls->len); call++) {
        if (call->indirect && !graph->nodes[call->from].on_main_threads &&
            graph->nodes[call->to].on_main_threads) {
            call->count = 0;
            graph->nodes[call->to].apportioned = true;
        }
    }
}

/* Tarjan's search for groups of functions that call each other, without recursion of its own. */
static void find_groups_from(Graph *graph, int root, int *visits, int *path, guint *next_calls,
                             int *open)
{
    int depth = 0, open_count = 0;

    for (path[0] = root; depth >= 0;) {
        Node *node = &graph->nodes[path[depth]];

        if (!node->visit) {
            node->visit = node->low = ++*visits;
            next_calls[depth] = node->first_call;
            open[open_count++] = path[depth];
        }
        if (next_calls[depth] < node->end_call) {
            const Call *call = call_at(graph, next_calls[depth]);
            const Node *callee = &graph->nodes[call->to];

            if (call->count > 0 && !callee->visit) {
                path[++depth] = call->to;
                continue;
            }
            if (call->count > 0 && callee->group < 0)
                node->low = MIN(node->low, callee->low);
            next_calls[depth]++;
            continue;
        }
        while (node->low == node->visit && node->group < 0) {
            graph->nodes[open[--open_count]].group = path[depth];
            g_array_append_val(graph->order, open[open_count]);
        }
        depth--;
    }
}

static int only_one(int so_far, int another)
{
    return so_far == NONE || so_far == another ? another : SEVERAL;
}

static void find_groups(Graph *graph)
{
    g_autofree int *path = g_new0(int, graph->node_count), *open = g_new0(int, graph->node_count);
    g_autofree guint *next_calls = g_new0(guint, graph->node_count);
    int visits = 0;

    for (int root = 0; root < graph->node_count; root++) {
        if (!graph->nodes[root].visit)
            find_groups_from(graph, root, &visits, path, next_calls, open);
    }
    for (const Call *call = call_at(graph, 0); call < call_at(graph, graph->calls->len); call++) {
        Node *group = &graph->nodes[graph->nodes[call->to].group];

        if (call->count > 0 && graph->nodes[call->from].group != graph->nodes[call->to].group) {
            group->incoming += call->count;
            group->entry = only_one(group->entry, call->to);
            group->caller = only_one(group->caller, graph->nodes[call->from].group);
        }
    }
}

static bool is_notable(const RlAccount *account, const RlAccount *program, double share)
{
    return share * account->scope->flops.value > notable_share * program->scope->flops.value ||
           share * (account->working_ns + account->waiting_ns) >
               notable_share * program->working_ns;
}

static void add_up(Graph *graph, const RlAccount *program)
{
    for (guint i = 0; i < graph->order->len; i++) {
        const Node *node = &graph->nodes[g_array_index(graph->order, int, i)];
        Node *group = &graph->nodes[node->group];

        if (!group->total.scope)
            group->total = rl_account_of(rl_scope_new(RL_SCOPE_FUNCTION, ""));
        rl_account_add_share(&group->total, &node->outline->account, 1);
        group->has_callees |= node != group;
        for (const Call *call = call_at(graph, node->first_call);
             call < call_at(graph, node->end_call); call++) {
            const Node *callee = &graph->nodes[graph->nodes[call->to].group];

            if (callee == group || call->count == 0)
                continue;
            double share = call->count / callee->incoming;
            rl_account_add_share(&group->total, &callee->total, share);
            group->has_callees |= is_notable(&callee->total, program, share);
            group->apportioned |= callee->apportioned || callee->caller != node->group;
        }
    }
}

static void mark_estimated(RlScope *scope)
{
    static const char note[] = "callees with several callers are shared by their numbers of calls";
    RlCount *counts[] = {&scope->flops,   scope->flops_by_precision, scope->flops_by_op,
                         scope->bytes,    scope->written_bytes,      scope->allocated_bytes,
                         &scope->accesses};
    const int sizes[] = {
        1, RL_PRECISION_COUNT, RL_OP_COUNT, RL_LEVEL_COUNT, RL_LEVEL_COUNT, RL_LEVEL_COUNT, 1};
    RlSeconds *times[] = {&scope->seconds, &scope->thread_seconds, &scope->system_seconds,
                          &scope->waiting_seconds};

    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        for (RlCount *count = counts[i]; count < counts[i] + sizes[i]; count++) {
            if (RL_KNOWN(*count))
                *count = (RlCount){RL_ORIGIN_ESTIMATED, count->value, count->uncertainty, note};
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        if (RL_KNOWN(*times[i]))
            *times[i] =
                (RlSeconds){RL_ORIGIN_ESTIMATED, times[i]->value, times[i]->uncertainty, note};
    }
}

/* Inside a recursion, only a function through which all of it is entered has a total. */
static void publish(Graph *graph, int index, const RlAccount *program, const RlSegment *segment)
{
    Node *group = &graph->nodes[index];
    g_autoptr(RlScope) total = group->total.scope;

    if (!total || !group->has_callees || group->entry == SEVERAL)
        return;
    RlScope *owner = graph->nodes[group->entry < 0 ? index : group->entry].outline->account.scope;
    group->total.wall_ns = fmin(group->total.wall_ns, program->wall_ns);
    rl_account_close(&group->total, program, segment);
    if (group->apportioned)
        mark_estimated(total);
    g_free(total->name);
    total->name = g_strdup(owner->name);
    owner->inclusive = g_steal_pointer(&total);
}

void rl_inclusive_fill(GHashTable *outlines, const GPtrArray *list, const RlAccount *program,
                       const RlSegment *segment)
{
    g_autofree Node *nodes = g_new0(Node, list->len);
    g_autoptr(GArray) calls = g_array_sized_new(FALSE, FALSE, sizeof(Call), 1);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(int));
    Graph graph = {outlines, nodes, list->len, calls, order};

    for (guint i = 0; i < list->len; i++) {
        nodes[i] = (Node){list->pdata[i], calls->len, .group = -1, .entry = NONE, .caller = NONE};
        find_calls(&graph, list->pdata[i]);
        nodes[i].end_call = calls->len;
    }
    drop_workers_calls(&graph);
    find_groups(&graph);
    add_up(&graph, program);
    for (guint i = 0; i < list->len; i++)
        publish(&graph, i, program, segment);
}

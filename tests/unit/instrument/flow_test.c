#include "tests/unit/testing.h"

#include "measure/instrument/collector/flow.h"

enum { BLOCKS = 12, EDGES = 3 * BLOCKS, ARCS = BLOCKS + EDGES, MAX_STOPS = 64 };

/* A fragment in which each block has a way in from outside and two ways on. Arc i has counter
 * i + 1 if it has any; the blocks' arcs come first. */
typedef struct {
    RlFragment *fragment;
    uint64_t truth[ARCS], counters[ARCS + 1];
    RlStop stops[MAX_STOPS];
    uint32_t stop_count;
} Graph;

static RlEdgeRecord *edges_of(const Graph *graph)
{
    return (RlEdgeRecord *)rl_fragment_edges(graph->fragment);
}

static void make_edges(Graph *graph, GRand *random)
{
    graph->fragment = g_malloc0(sizeof(RlFragment) + BLOCKS * sizeof(RlLedgerBlock) +
                                EDGES * sizeof(RlEdgeRecord));
    *graph->fragment =
        (RlFragment){.tier = RL_TIER_HOT, .block_count = BLOCKS, .edge_count = EDGES};
    for (int block = 0; block < BLOCKS; block++) {
        RlEdgeRecord *edges = &edges_of(graph)[3 * block];

        edges[0] = (RlEdgeRecord){RL_OUTSIDE, block};
        edges[1] = (RlEdgeRecord){block, block + 1 < BLOCKS ? block + 1 : RL_OUTSIDE};
        edges[2] = (RlEdgeRecord){block, g_rand_int_range(random, 0, 5)
                                             ? g_rand_int_range(random, 0, BLOCKS)
                                             : RL_OUTSIDE};
    }
}

static int root_of(const int *parents, int node)
{
    while (parents[node] != node)
        node = parents[node];
    return node;
}

/* Gives a counter to every arc outside a random spanning tree. */
static void place_counters(Graph *graph, GRand *random)
{
    int parents[1 + 2 * BLOCKS], first = g_rand_int_range(random, 0, ARCS);

    for (size_t node = 0; node < G_N_ELEMENTS(parents); node++)
        parents[node] = node;
    for (int i = 0; i < ARCS; i++) {
        int arc = (first + i * 7) % ARCS, from = 1 + 2 * arc, to = 2 + 2 * arc;
        RlEdgeRecord *edge = arc < BLOCKS ? NULL : &edges_of(graph)[arc - BLOCKS];

        if (edge) {
            from = edge->from == RL_OUTSIDE ? 0 : 2 + 2 * edge->from;
            to = edge->to == RL_OUTSIDE ? 0 : 1 + 2 * edge->to;
        }
        if (root_of(parents, from) != root_of(parents, to))
            parents[root_of(parents, from)] = root_of(parents, to);
        else if (edge)
            edge->counter = arc + 1;
        else
            graph->fragment->blocks[arc].counter = arc + 1;
    }
}

static void pass(Graph *graph, int arc)
{
    bool counted =
        arc < BLOCKS ? graph->fragment->blocks[arc].counter : edges_of(graph)[arc - BLOCKS].counter;

    graph->truth[arc]++;
    graph->counters[arc + 1] += counted;
}

static bool stops_here(Graph *graph, GRand *random, int block, bool counted)
{
    if (graph->stop_count == MAX_STOPS || g_rand_int_range(random, 0, 100))
        return false;
    graph->stops[graph->stop_count++] = (RlStop){block, 0, counted};
    return true;
}

static void walk(Graph *graph, GRand *random)
{
    for (int edge = 3 * g_rand_int_range(random, 0, BLOCKS);;) {
        int block = edges_of(graph)[edge].to;

        pass(graph, BLOCKS + edge);
        if (block == RL_OUTSIDE || stops_here(graph, random, block, false))
            return;
        pass(graph, block);
        if (stops_here(graph, random, block, true))
            return;
        edge = 3 * block + g_rand_int_range(random, 1, 3);
    }
}

static void counters_off_a_spanning_tree_give_every_count(void **state)
{
    static RlFlowCounts counts;

    (void)state;
    for (guint32 seed = 0; seed < 300; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Graph graph = {0};

        make_edges(&graph, random);
        place_counters(&graph, random);
        for (int i = 0; i < 200; i++)
            walk(&graph, random);

        assert_true(rl_flow_solve(graph.fragment, graph.counters, graph.stops, graph.stop_count,
                                  1ULL << 50, &counts));
        assert_memory_equal(counts.blocks, graph.truth, BLOCKS * sizeof *graph.truth);
        assert_memory_equal(counts.edges, graph.truth + BLOCKS, EDGES * sizeof *graph.truth);
        g_free(graph.fragment);
    }
}

static void a_counter_that_was_overwritten_is_noticed_and_gives_no_negative_count(void **state)
{
    static RlFlowCounts counts;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Graph graph = {0};

    (void)state;
    make_edges(&graph, random);
    place_counters(&graph, random);
    for (int arc = 0; arc < ARCS; arc++)
        graph.counters[arc + 1] = UINT64_MAX;

    assert_false(
        rl_flow_solve(graph.fragment, graph.counters, graph.stops, 0, 1ULL << 50, &counts));
    for (int block = 0; block < BLOCKS; block++)
        assert_int_equal(counts.blocks[block], 0);
    g_free(graph.fragment);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_off_a_spanning_tree_give_every_count),
        cmocka_unit_test(a_counter_that_was_overwritten_is_noticed_and_gives_no_negative_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <unistd.h>

#include "measure/ranks/job.h"
#include "measure/ranks/parts.h"
#include "model/merge.h"
#include "tests/unit/testing.h"

static RlScope *scope_of(RlScopeKind kind, int64_t address, int64_t flops, double seconds)
{
    RlScope *scope = rl_scope_new(kind, "f");

    scope->address = address;
    scope->seconds = scope->thread_seconds = (RlSeconds){RL_ORIGIN_SAMPLED, seconds};
    scope->bytes[RL_L1] = rl_counted(8 * flops);
    rl_scope_start_mix(scope, RL_ORIGIN_COUNTED);
    rl_scope_add_mix(scope, (RlMixEntry){RL_FP64, RL_OP_ADD, 0, flops, flops});
    return scope;
}

static RlRun *rank_of(int number, int64_t flops, double seconds)
{
    RlRun *run = rl_run_new(RL_ENGINE_INSTRUMENT, (char *[]){"app", NULL});
    RlRank rank = {number, g_intern_string(number < 20 ? "a" : "b"), true};

    run->program = scope_of(RL_SCOPE_PROGRAM, 0, flops, seconds);
    g_array_append_val(run->ranks, rank);
    return run;
}

static RlRun *merged(RlRun *first, RlRun *second)
{
    g_autoptr(RlMerger) merger = rl_merger_new();

    rl_merger_add(merger, first);
    rl_merger_add(merger, second);
    return rl_merger_finish(merger);
}

static void counts_are_summed_and_time_is_the_slowest_ranks(void **state)
{
    (void)state;
    g_autoptr(RlRun) run = merged(rank_of(0, 100, 3), rank_of(1, 900, 4));

    assert_int_equal(run->program->flops.value, 1000);
    assert_int_equal(run->program->flops_by_op[RL_OP_ADD].value, 1000);
    assert_int_equal(g_array_index(run->program->mix, RlMixEntry, 0).flops, 1000);
    assert_true(run->program->seconds.value == 4 && run->program->thread_seconds.value == 7);
    assert_int_equal(run->program->threads, 2);
}

static void traffic_is_known_only_if_most_of_the_work_was_traced(void **state)
{
    (void)state;
    for (int traced = 0; traced < 2; traced++) {
        RlRun *ranks[] = {rank_of(0, 100, 1), rank_of(1, 900, 1)};

        ranks[traced]->program->bytes[RL_DRAM] = (RlCount){RL_ORIGIN_SIMULATED, 640};
        g_autoptr(RlRun) run = merged(ranks[0], ranks[1]);
        assert_int_equal(RL_KNOWN(run->program->bytes[RL_DRAM]), traced);
        assert_true(run->program->bytes[RL_DRAM].uncertainty == traced * 800);
    }
}

static void loops_of_one_name_match_by_address_and_keep_their_nesting(void **state)
{
    (void)state;
    RlRun *first = rank_of(0, 1, 1), *second = rank_of(1, 1, 1);
    RlScope *inner = scope_of(RL_SCOPE_LOOP, 0x30, 5, 1);

    g_ptr_array_add(first->loops, scope_of(RL_SCOPE_LOOP, 0x10, 100, 1));
    g_ptr_array_add(first->loops, scope_of(RL_SCOPE_LOOP, 0x20, 20, 1));
    inner->parent = 1;
    g_ptr_array_add(second->loops, inner);
    g_ptr_array_add(second->loops, scope_of(RL_SCOPE_LOOP, 0x20, 7, 1));
    g_autoptr(RlRun) run = merged(first, second);
    RlScope **loops = (RlScope **)run->loops->pdata;

    assert_int_equal(run->loops->len, 3);
    assert_int_equal(loops[0]->flops.value, 100);
    assert_int_equal(loops[1]->flops.value, 27);
    assert_int_equal(loops[2]->parent, 1);
}

static void a_rank_without_callees_adds_its_own_figures_to_the_inclusive(void **state)
{
    (void)state;
    for (int caller = 0; caller < 2; caller++) {
        RlRun *ranks[] = {rank_of(0, 1, 1), rank_of(1, 1, 1)};
        RlScope *calling = scope_of(RL_SCOPE_FUNCTION, 0x10, 1, 1);

        calling->inclusive = scope_of(RL_SCOPE_FUNCTION, 0, 50, 1);
        g_ptr_array_add(ranks[caller]->functions, calling);
        g_ptr_array_add(ranks[!caller]->functions, scope_of(RL_SCOPE_FUNCTION, 0x10, 2, 1));
        g_autoptr(RlRun) run = merged(ranks[0], ranks[1]);
        assert_int_equal(((RlScope *)run->functions->pdata[0])->inclusive->flops.value, 52);
    }
}

static void folded_groups_hold_each_rank_once(void **state)
{
    enum { SIZE = 300, MISSING = 290, STRIDE = 7 };
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *parts = rl_parts_path(folder);
    g_autofree char *largest_group = g_build_filename(parts, "0+256.json", NULL);

    (void)state;
    assert_true(rl_parts_create(parts, SIZE));
    for (int turn = 0; turn < SIZE; turn++) {
        int rank = turn * STRIDE % SIZE;
        g_autoptr(RlRun) part = rank_of(rank, rank, 1);

        assert_true(rank == MISSING || rl_parts_save(parts, rank, part, NULL));
        rl_parts_fold(parts, rank, SIZE);
    }
    g_autoptr(RlRun) run = rl_parts_merge(parts, NULL);

    assert_int_equal(access(largest_group, F_OK), 0);
    assert_int_equal(run->program->flops.value, SIZE * (SIZE - 1) / 2 - MISSING);
    assert_true(run->partial && run->nodes == 2 && run->ranks->len == SIZE);
    assert_false(g_array_index(run->ranks, RlRank, MISSING).complete);
    rl_parts_remove(parts);
    assert_int_equal(rmdir(folder), 0);
}

static void the_ranks_of_a_slurm_node_share_its_caches(void **state)
{
    (void)state;
    RlJob job = rl_job_in((char *[]){"SLURM_PROCID=17", "SLURM_NTASKS=20", "SLURM_STEP_ID=0",
                                     "SLURM_STEP_TASKS_PER_NODE=8(x2),4", "SLURM_NODEID=2", NULL});
    RlCache caches[RL_DRAM] = {[RL_L2] = {512, .shared_by_cpus = 2, .instances = 8},
                               [RL_L3] = {4096, .shared_by_cpus = 8, .instances = 2}};

    assert_true(job.rank == 17 && job.size == 20 && job.local_size == 4);
    assert_true(rl_job_share_caches(&job, caches));
    assert_int_equal(caches[RL_L2].bytes, 512);
    assert_int_equal(caches[RL_L3].bytes, 2048);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_summed_and_time_is_the_slowest_ranks),
        cmocka_unit_test(traffic_is_known_only_if_most_of_the_work_was_traced),
        cmocka_unit_test(loops_of_one_name_match_by_address_and_keep_their_nesting),
        cmocka_unit_test(a_rank_without_callees_adds_its_own_figures_to_the_inclusive),
        cmocka_unit_test(folded_groups_hold_each_rank_once),
        cmocka_unit_test(the_ranks_of_a_slurm_node_share_its_caches),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* This program is the launcher, and starts itself as a pinned rank. */
#include "tests/unit/testing.h"

#include <stdio.h>
#include <stdlib.h>

#include "probe/job.h"
#include "probe/topology.h"

static char *self;

/* Takes `cpus`. */
static char *list_of(hwloc_cpuset_t cpus)
{
    char *text = NULL;

    hwloc_bitmap_list_asprintf(&text, cpus);
    hwloc_bitmap_free(cpus);
    return text;
}

static int be_a_rank(void)
{
    g_autofree char *job = list_of(rl_job_cpus("TEST_RANK"));
    g_autofree char *own = list_of(rl_topology_affinity(0));

    printf("job %s, own %s", job, own);
    return 0;
}

static void assert_rank_finds(const char *wrapper, int cpu, const char *job)
{
    g_autofree char *command =
        g_strdup_printf("env TEST_RANK=0 taskset -c %d %s '%s' rank", cpu, wrapper, self);
    g_autofree char *expected = g_strdup_printf("job %s, own %d", job, cpu);
    g_autofree char *output = NULL;

    assert_true(g_spawn_command_line_sync(command, &output, NULL, NULL, NULL));
    assert_string_equal(output, expected);
}

static void a_pinned_rank_finds_its_launchers_cpus_and_no_others(void **state G_GNUC_UNUSED)
{
    hwloc_cpuset_t cpus = rl_topology_affinity(0);
    int last = hwloc_bitmap_last(cpus);
    g_autofree char *all = list_of(hwloc_bitmap_dup(cpus));

    assert_rank_finds("", last, all);
    assert_rank_finds("sh -c '\"$0\" \"$@\"; true'", last, all);

    hwloc_bitmap_only(cpus, last);
    rl_topology_bind(cpus);

    g_autofree char *one = list_of(cpus);

    assert_rank_finds("", last, one);
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pinned_rank_finds_its_launchers_cpus_and_no_others),
    };

    self = words[0];
    return count > 1 ? be_a_rank() : cmocka_run_group_tests(tests, NULL, NULL);
}

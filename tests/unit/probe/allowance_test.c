#include "tests/unit/testing.h"

#include <math.h>

#include "probe/allowance.h"
#include "tests/unit/probe/scratch.h"

static void without_limits_there_is_the_available_memory(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) root = scratch_new();

    scratch_file(root, "proc/meminfo", "MemTotal: 4000 kB\nMemAvailable:    3000 kB\n");
    scratch_file(root, "proc/self/cgroup", "0::/user\n");
    scratch_file(root, "sys/fs/cgroup/user/cpu.max", "max 100000\n");
    scratch_file(root, "sys/fs/cgroup/user/memory.max", "max\n");

    RlAllowance allowance = rl_allowance_read(root);

    assert_true(isinf(allowance.cpu_quota));
    assert_int_equal(allowance.memory_bytes, 3000 * 1024);
    assert_int_equal(rl_allowance_usable_cpus(allowance, 64), 64);
}

static void the_tightest_ancestor_of_a_version_2_group_counts(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) root = scratch_new();

    scratch_file(root, "proc/self/cgroup", "0::/pod/job\n");
    scratch_file(root, "sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    scratch_file(root, "sys/fs/cgroup/pod/job/cpu.max", "400000 100000\n");
    scratch_file(root, "sys/fs/cgroup/pod/memory.max", "9000000\n");
    scratch_file(root, "sys/fs/cgroup/pod/job/memory.high", "5000000\n");
    scratch_file(root, "sys/fs/cgroup/pod/job/memory.stat", "anon 1000000\nfile 3900000\n");

    RlAllowance allowance = rl_allowance_read(root);

    assert_close(allowance.cpu_quota, 2.5, 0);
    assert_int_equal(rl_allowance_usable_cpus(allowance, 64), 3);
    assert_int_equal(allowance.memory_bytes, 4000000);
}

static void a_container_sees_its_version_1_group_at_the_top(void **state G_GNUC_UNUSED)
{
    g_autoptr(Scratch) root = scratch_new();

    scratch_file(root, "proc/self/cgroup",
                 "5:memory:/docker/ab\n4:cpu,cpuacct:/docker/ab\n1:name=systemd:/\n");
    scratch_file(root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    scratch_file(root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    scratch_file(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "8000000\n");
    scratch_file(root, "sys/fs/cgroup/memory/memory.stat",
                 "rss 1\nactive_anon 7\ntotal_rss 2000000\n");

    RlAllowance allowance = rl_allowance_read(root);

    assert_close(allowance.cpu_quota, 0.5, 0);
    assert_int_equal(rl_allowance_usable_cpus(allowance, 64), 1);
    assert_int_equal(allowance.memory_bytes, 6000000);

    scratch_file(root, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(rl_allowance_read(root).cpu_quota));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_limits_there_is_the_available_memory),
        cmocka_unit_test(the_tightest_ancestor_of_a_version_2_group_counts),
        cmocka_unit_test(a_container_sees_its_version_1_group_at_the_top),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/testing.h"

#include <math.h>

#include "probe/noise.h"

static double noise(RlUsage after, int threads, int cpus, double quota)
{
    return rl_noise_share((RlUsage){0}, after, threads, cpus, quota);
}

static void a_team_that_has_the_machine_to_itself_is_quiet(void **state G_GNUC_UNUSED)
{
    assert_close(noise((RlUsage){2, .own_seconds = 4, .busy_seconds = 4}, 2, 8, INFINITY), 0, 0);
}

static void time_that_the_team_did_not_get_is_noise(void **state G_GNUC_UNUSED)
{
    assert_close(noise((RlUsage){2, .own_seconds = 3}, 2, 8, INFINITY), 0.25, 0);
}

static void stolen_time_is_noise_even_where_it_is_charged_to_us(void **state G_GNUC_UNUSED)
{
    assert_close(noise((RlUsage){1, .own_seconds = 2, .busy_seconds = 1.5, .stolen_seconds = 0.5},
                       2, 2, INFINITY),
                 0.25, 0);
}

static void a_neighbour_on_an_idle_cpu_is_noise(void **state G_GNUC_UNUSED)
{
    assert_close(noise((RlUsage){1, .own_seconds = 1, .busy_seconds = 2}, 1, 2, INFINITY), 0.5, 0);
}

static void
neither_a_quota_nor_the_others_that_it_makes_room_for_are_noise(void **state G_GNUC_UNUSED)
{
    assert_close(noise((RlUsage){1, .own_seconds = 1.5, .busy_seconds = 60}, 2, 64, 1.5), 0, 0);
    assert_close(noise((RlUsage){1, .own_seconds = 0.75, .busy_seconds = 60}, 2, 64, 1.5), 0.5, 0);
}

static void only_the_watched_cpus_are_summed(void **state G_GNUC_UNUSED)
{
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    RlUsage usage = {0};

    hwloc_bitmap_list_sscanf(cpus, "0,10");
    rl_usage_add_statistics(&usage,
                            "cpu  9999 0 0 0 0 0 0 9999 0 0\n"
                            "cpu0 100 20 30 5000 600 4 6 50 77 0\n"
                            "cpu1 9999 0 0 0 0 0 0 9999 0 0\n"
                            "cpu10 40 0 0 5000 0 0 0 25 0 0\n"
                            "intr 1 2 3\n",
                            cpus);
    hwloc_bitmap_free(cpus);
    assert_close(usage.busy_seconds, 2, 1e-9);
    assert_close(usage.stolen_seconds, 0.75, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_team_that_has_the_machine_to_itself_is_quiet),
        cmocka_unit_test(time_that_the_team_did_not_get_is_noise),
        cmocka_unit_test(stolen_time_is_noise_even_where_it_is_charged_to_us),
        cmocka_unit_test(a_neighbour_on_an_idle_cpu_is_noise),
        cmocka_unit_test(neither_a_quota_nor_the_others_that_it_makes_room_for_are_noise),
        cmocka_unit_test(only_the_watched_cpus_are_summed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

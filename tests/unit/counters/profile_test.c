#include "measure/counters/profile.h"
#include "tests/unit/testing.h"

static void map(RlProfile *profile, uint32_t pid, uint64_t start, uint64_t length, const char *path)
{
    rl_profile_add(profile, &(RlRecord){.kind = RL_RECORD_MAP,
                                        .pid = pid,
                                        .address = start,
                                        .length = length,
                                        .offset = 0x100,
                                        .path = g_intern_string(path)});
}

/* Each call must hit a new site. A NULL path means that no file is mapped there. */
static void assert_lands(RlProfile *profile, uint32_t pid, uint64_t address, const char *path,
                         uint64_t offset)
{
    guint index = profile->sites->len;

    rl_profile_add(profile,
                   &(RlRecord){.pid = pid, .address = address, .weight = 1, .in_user_mode = true});
    assert_int_equal(profile->sites->len, index + 1);
    const RlSite *site = profile->sites->pdata[index];
    assert_ptr_equal(site->path, g_intern_string(path));
    assert_int_equal(site->offset, offset);
}

static void new_mapping_hides_only_what_it_covers(void **state)
{
    g_autoptr(RlProfile) profile = rl_profile_new(1, 100);

    (void)state;
    map(profile, 1, 0x1000, 0x3000, "/old");
    map(profile, 1, 0x2000, 0x1000, "/new");
    map(profile, 1, 0x8000, 0x1000, "//anon");
    assert_lands(profile, 1, 0x1fff, "/old", 0x10ff);
    assert_lands(profile, 1, 0x2000, "/new", 0x100);
    assert_lands(profile, 1, 0x3004, "/old", 0x2104);
    assert_lands(profile, 1, 0x4000, NULL, 0x4000);
    assert_lands(profile, 1, 0x8010, NULL, 0x8010);
}

static void fork_copies_mappings_and_exec_drops_them(void **state)
{
    g_autoptr(RlProfile) profile = rl_profile_new(1, 100);

    (void)state;
    map(profile, 1, 0x1000, 0x1000, "/parent");
    rl_profile_add(profile, &(RlRecord){.kind = RL_RECORD_START, .pid = 2, .parent_pid = 1});
    assert_lands(profile, 2, 0x1001, "/parent", 0x101);
    rl_profile_add(profile, &(RlRecord){.kind = RL_RECORD_EXEC, .pid = 2});
    assert_lands(profile, 2, 0x1002, NULL, 0x1002);
    assert_lands(profile, 1, 0x1003, "/parent", 0x103);
}

static void process_lasts_until_its_last_thread_ends(void **state)
{
    g_autoptr(RlProfile) profile = rl_profile_new(1, 100);

    (void)state;
    map(profile, 1, 0x1000, 0x1000, "/app");
    rl_profile_add(profile, &(RlRecord){.kind = RL_RECORD_START, .pid = 1, .parent_pid = 1});
    rl_profile_add(profile, &(RlRecord){.kind = RL_RECORD_EXIT, .pid = 1});
    assert_lands(profile, 1, 0x1001, "/app", 0x101);
    rl_profile_add(profile, &(RlRecord){.kind = RL_RECORD_EXIT, .pid = 1});
    assert_int_equal(g_hash_table_size(profile->processes), 0);
}

static void long_run_keeps_every_weight_in_bounded_memory(void **state)
{
    g_autoptr(RlProfile) profile = rl_profile_new(1, 1000);

    (void)state;
    for (uint64_t i = 0; i < 300000; i++)
        rl_profile_add(profile,
                       &(RlRecord){.time_ns = i * 2000000, .weight = 3, .in_user_mode = true});

    assert_close(((RlSite *)profile->sites->pdata[0])->weights[0].weight, 900000, 0);
    assert_in_range(profile->moments->len, 400, 1000);
    RlMoment last = g_array_index(profile->moments, RlMoment, profile->moments->len - 1);
    assert_true(last.time_ns > UINT64_C(500000000000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_mapping_hides_only_what_it_covers),
        cmocka_unit_test(fork_copies_mappings_and_exec_drops_them),
        cmocka_unit_test(process_lasts_until_its_last_thread_ends),
        cmocka_unit_test(long_run_keeps_every_weight_in_bounded_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

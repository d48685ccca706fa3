#include "tests/unit/testing.h"

#include <math.h>

#include "probe/levels.h"

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)

/* A sweep of an EPYC with 32 KiB, 512 KiB and 32 MiB, on a busy host. */
static const RlSweepPoint zen_3[] = {
    {4 * KIB, 203, 1.2},   {8 * KIB, 205, 1.2},  {16 * KIB, 206, 1.2},   {24 * KIB, 206, 1.2},
    {32 * KIB, 200, 1.4},  {48 * KIB, 103, 3.7}, {64 * KIB, 102, 3.7},   {128 * KIB, 103, 3.7},
    {256 * KIB, 103, 3.7}, {384 * KIB, 95, 5.5}, {512 * KIB, 81, 7.6},   {768 * KIB, 58, 10.7},
    {1 * MIB, 51, 12.9},   {2 * MIB, 50, 15.5},  {4 * MIB, 49, 16.1},    {8 * MIB, 47, 17.0},
    {12 * MIB, 47, 21.2},  {16 * MIB, 55, 23.5}, {24 * MIB, 46, 31.1},   {32 * MIB, 40, 44.7},
    {48 * MIB, 33, 73.3},  {64 * MIB, 34, 87.6}, {128 * MIB, 26, 129.3}, {256 * MIB, 24, 170.7},
};

static GArray *real_sweep(void)
{
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(RlSweepPoint)), zen_3,
                               G_N_ELEMENTS(zen_3));
}

/* Each level is three times slower than the one before. `sizes` ends at 0. */
static GArray *ideal_sweep(const int64_t *sizes)
{
    GArray *sweep = g_array_new(FALSE, FALSE, sizeof(RlSweepPoint));
    double slowness = 1;

    for (int64_t bytes = 4 * KIB; bytes <= 256 * MIB; bytes *= 2) {
        if (*sizes && bytes > *sizes) {
            sizes++;
            slowness *= 3;
        }
        g_array_append_vals(sweep, &(RlSweepPoint){bytes, 100, slowness}, 1);
    }
    return sweep;
}

static void true_sizes_are_confirmed(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) sweep = real_sweep();
    RlCache caches[] = {{32 * KIB}, {512 * KIB}, {32 * MIB}};

    rl_levels_find(sweep, caches);
    assert_int_equal(caches[RL_L1].measured_bytes, 32 * KIB);
    assert_int_equal(caches[RL_L2].measured_bytes, 512 * KIB);
    assert_in_range(caches[RL_L3].measured_bytes, 24 * MIB, 32 * MIB);
    assert_int_equal(caches[RL_L3].bytes, 32 * MIB);
}

static void sizes_that_a_hypervisor_made_up_are_corrected(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) sweep = real_sweep();
    RlCache caches[] = {{64 * KIB}, {4 * MIB}, {384 * MIB}};

    rl_levels_find(sweep, caches);
    assert_int_equal(caches[RL_L1].bytes, 32 * KIB);
    assert_int_equal(caches[RL_L2].bytes, 512 * KIB);
    assert_in_range(caches[RL_L3].bytes, 24 * MIB, 32 * MIB);
}

static void one_disturbed_point_moves_nothing(void **state G_GNUC_UNUSED)
{
    static const int within_plateaus[] = {0, 1, 2, 3, 6, 7, 8, 13, 14, 15};

    for (size_t i = 0; i < G_N_ELEMENTS(within_plateaus); i++) {
        g_autoptr(GArray) sweep = real_sweep();
        RlCache caches[] = {{32 * KIB}, {512 * KIB}, {32 * MIB}};

        g_array_index(sweep, RlSweepPoint, within_plateaus[i]).gb_per_s /= 1000;
        rl_levels_find(sweep, caches);
        assert_int_equal(caches[RL_L1].measured_bytes, 32 * KIB);
        assert_int_equal(caches[RL_L2].measured_bytes, 512 * KIB);
        assert_int_equal(caches[RL_L3].bytes, 32 * MIB);
    }
}

static void unreported_caches_are_found_and_counted(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) sweep = ideal_sweep((int64_t[]){128 * KIB, 16 * MIB, 0});
    RlCache caches[RL_DRAM] = {0};

    rl_levels_find(sweep, caches);
    assert_int_equal(caches[RL_L1].bytes, 128 * KIB);
    assert_int_equal(caches[RL_L2].bytes, 16 * MIB);
    assert_int_equal(caches[RL_L3].bytes, 0);
}

static void a_sweep_without_clear_steps_corrects_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) sweep = ideal_sweep((int64_t[]){32 * KIB, 0});
    RlCache caches[] = {{48 * KIB}, {MIB}, {32 * MIB}};

    for (guint length = sweep->len; length > 0; length /= 2) {
        rl_levels_find(g_array_set_size(sweep, length), caches);
        assert_int_equal(caches[RL_L2].bytes, MIB);
        assert_int_equal(caches[RL_L2].measured_bytes, 0);
    }
}

static void latency_is_that_of_the_nearest_smaller_set(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) sweep = real_sweep();

    assert_close(rl_levels_latency_ns(sweep, 3 * MIB), 15.5, 0);
    assert_true(isnan(rl_levels_latency_ns(sweep, KIB)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_sizes_are_confirmed),
        cmocka_unit_test(sizes_that_a_hypervisor_made_up_are_corrected),
        cmocka_unit_test(one_disturbed_point_moves_nothing),
        cmocka_unit_test(unreported_caches_are_found_and_counted),
        cmocka_unit_test(a_sweep_without_clear_steps_corrects_nothing),
        cmocka_unit_test(latency_is_that_of_the_nearest_smaller_set),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

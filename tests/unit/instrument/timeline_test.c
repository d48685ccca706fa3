#include "tests/unit/testing.h"

#include "measure/instrument/collector/timeline.h"

static RlRoutine routine;
static RlSite working = {.routine = &routine}, spinning = {.routine = &routine};

static bool is_spinning(const RlSite *site, void *data)
{
    (void)data;
    return site == &spinning;
}

/* The moments must be in order of their starts. */
static GArray *natives_of(const RlMoment *moments, guint count)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(RlMoment));

    g_array_append_vals(all, moments, count);
    return rl_timeline_build(all, is_spinning, NULL);
}

static double length_of(const GArray *natives, guint index)
{
    const RlNativeMoment *native = &g_array_index(natives, RlNativeMoment, index);

    return native->end_ns - native->start_ns;
}

static void overhead_is_taken_off_and_sleep_is_not(void **state)
{
    const RlMoment moments[] = {
        {&working, 0, .wall_ns = 1000, .user_ns = 600, .overhead_ns = 400},
        {&working, 1000, .wall_ns = 5000, .system_ns = 100, .waiting_ns = 4900},
    };
    g_autoptr(GArray) natives = natives_of(moments, G_N_ELEMENTS(moments));

    (void)state;
    assert_close(length_of(natives, 0), 600, 1e-6);
    assert_close(length_of(natives, 1), 5000, 1e-6);
}

static void a_wait_for_a_slowed_thread_shortens_with_it(void **state)
{
    const RlMoment moments[] = {
        {&working, 0, .wall_ns = 1000, .user_ns = 250, .overhead_ns = 750},
        {&working, 0, .wall_ns = 1000, .waiting_ns = 1000, .thread = 1},
        {&spinning, 0, .wall_ns = 1000, .user_ns = 1000, .thread = 2},
    };
    g_autoptr(GArray) natives = natives_of(moments, G_N_ELEMENTS(moments));

    (void)state;
    for (guint i = 0; i < natives->len; i++) {
        assert_close(length_of(natives, i), 250, 1e-6);
        assert_close(g_array_index(natives, RlNativeMoment, i).working_ns, i ? 0 : 250, 1e-6);
        assert_close(g_array_index(natives, RlNativeMoment, i).waiting_ns, i ? 250 : 0, 1e-6);
    }
}

static void two_threads_that_share_a_processor_keep_their_wall_time(void **state)
{
    const RlMoment moments[] = {
        {&working, 0, .wall_ns = 1000, .user_ns = 500},
        {&working, 0, .wall_ns = 1000, .user_ns = 500, .thread = 1},
    };
    g_autoptr(GArray) natives = natives_of(moments, G_N_ELEMENTS(moments));

    (void)state;
    assert_close(length_of(natives, 0), 1000, 1e-6);
    assert_close(g_array_index(natives, RlNativeMoment, 1).working_ns, 500, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overhead_is_taken_off_and_sleep_is_not),
        cmocka_unit_test(a_wait_for_a_slowed_thread_shortens_with_it),
        cmocka_unit_test(two_threads_that_share_a_processor_keep_their_wall_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Regions on a scripted machine with memory controllers, through the marker's own socket. */
#include "include/roofline.h"
#include "measure/markers.h"
#include "tests/unit/counters/scripted_pmu.h"

enum { IMC = 20, LONG_ENOUGH_MICROSECONDS = 5000, MODEL_BYTES = 7 };

static void read_lines(uint64_t lines)
{
    scripted_do(&(Work){SCRIPTED_SECOND_NS, {{IMC, 1, lines}}});
}

static void controllers_replace_the_cache_model_in_a_region(void **state)
{
    (void)state;
    scripted_x86("GenuineIntel", 6, 0x9e);
    scripted_pmu("uncore_imc", IMC,
                 (const char *[]){"cpumask", "0", "format/event", "config:0-7", "events/data_reads",
                                  "event=0x01", "events/data_writes", "event=0x02", NULL});
    g_autoptr(RlCounters) counters = scripted_trusted_counters(NULL);
    g_autoptr(RlRun) run = rl_run_new(RL_ENGINE_INSTRUMENT, (char *[]){"app", NULL});
    const char *listener = rl_counters_listen(counters, false, run);

    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    read_lines(1);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(roofline_send_(listener, RL_MARKER_BEGINS, "solve"), RL_MARKER_TAKEN);
        read_lines(500);
        g_usleep(LONG_ENOUGH_MICROSECONDS);
        assert_int_equal(roofline_send_(listener, RL_MARKER_ENDS, "solve"), RL_MARKER_TAKEN);
        read_lines(10);
    }
    rl_counters_stop(counters);

    RlScope *heard = rl_scope_new(RL_SCOPE_REGION, "solve");
    RlScope *unheard = rl_scope_new(RL_SCOPE_REGION, "other");
    heard->bytes[RL_DRAM] = unheard->bytes[RL_DRAM] = (RlCount){RL_ORIGIN_SIMULATED, MODEL_BYTES};
    g_ptr_array_add(run->regions, heard);
    g_ptr_array_add(run->regions, unheard);
    run->program = rl_scope_new(RL_SCOPE_PROGRAM, "app");
    rl_counters_merge(counters, run);

    assert_int_equal(run->program->bytes[RL_DRAM].value, 64 * 1021);
    assert_int_equal(heard->bytes[RL_DRAM].value, 64 * 1000);
    assert_int_equal(heard->bytes[RL_DRAM].origin, RL_ORIGIN_HARDWARE);
    assert_int_equal(unheard->bytes[RL_DRAM].value, MODEL_BYTES);
}

static void markers_stay_quick_where_counters_add_nothing_to_the_instrument_engine(void **state)
{
    (void)state;
    scripted_x86("GenuineIntel", 6, 0x9e);
    g_autoptr(RlCounters) counters = scripted_trusted_counters(NULL);

    assert_null(rl_counters_listen(counters, false, NULL));
    assert_non_null(rl_counters_listen(counters, true, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scripted_test(controllers_replace_the_cache_model_in_a_region),
        scripted_test(markers_stay_quick_where_counters_add_nothing_to_the_instrument_engine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

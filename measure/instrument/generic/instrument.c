/* For an architecture that has no back end. No instrument can be made, so none is ever used. */
#include "measure/instrument/instrument.h"

bool rl_instrument_available(GError **error)
{
    rl_fail(error, RL_ERROR_UNSUPPORTED,
            "the instrument engine needs an x86-64 or AArch64 processor\n"
            "  fix: use '--engine counters' if 'roofline doctor' finds any");
    return false;
}

RlInstrument *rl_instrument_new(const RlInstrumentOptions *options, GError **error)
{
    (void)options;
    rl_instrument_available(error);
    return NULL;
}

void rl_instrument_free(RlInstrument *instrument)
{
    g_assert(!instrument);
}

RlLaunch *rl_instrument_hold(RlInstrument *instrument, const char *path, char *const *argv,
                             bool *runs_natively, GError **error)
{
    (void)instrument, (void)path, (void)argv;
    *runs_natively = true;
    rl_instrument_available(error);
    return NULL;
}

void rl_instrument_start(RlInstrument *instrument)
{
    (void)instrument;
    g_assert_not_reached();
}

pid_t rl_instrument_fork(RlInstrument *instrument)
{
    (void)instrument;
    g_assert_not_reached();
}

void rl_instrument_fill_so_far(RlInstrument *instrument, RlRun *run)
{
    (void)instrument, (void)run;
    g_assert_not_reached();
}

void rl_instrument_finish(RlInstrument *instrument, const RlOutcome *outcome, RlRun *run)
{
    (void)instrument, (void)outcome, (void)run;
    g_assert_not_reached();
}

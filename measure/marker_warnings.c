#include "measure/marker_warnings.h"

#include "measure/markers.h"

void rl_warn_of_stray_end(RlRun *run, const char *name)
{
    rl_run_say(run->warnings,
               "region '%s' was ended where it was not open; that end was ignored\n"
               "  fix: begin and end it in the same thread, with the same name",
               name);
}

void rl_warn_of_missing_end(RlRun *run, const char *name)
{
    rl_run_say(run->warnings,
               "region '%s' was never ended, so it also holds what ran after it\n"
               "  fix: end it on every path, with the same name",
               name);
}

void rl_warn_of_region_limits(RlRun *run)
{
    rl_run_say(run->warnings,
               "some regions were left out: the limits are %d names of up to %d bytes, "
               "%d ways to nest them, and %d open at once\n  fix: use fewer names",
               RL_MAX_REGION_NAMES, RL_MAX_REGION_NAME_BYTES, RL_MAX_CONTEXTS, RL_MAX_OPEN_REGIONS);
}

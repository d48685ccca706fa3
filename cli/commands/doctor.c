#include <stdio.h>

#include "cli/command.h"
#include "cli/self_check.h"
#include "measure/counters/diagnosis.h"
#include "measure/instrument/instrument.h"
#include "model/text.h"

static bool add_instrument(GString *text)
{
    g_autoptr(GError) error = NULL;

    if (!rl_instrument_available(&error)) {
        g_string_append_printf(text, "instrument: does not work here\n  %s\n", error->message);
        return false;
    }
    g_string_append(text, "instrument: works\n");
    rl_diagnosis_add_row(text, "FLOPs", "yes", "exact, by precision, operation and vector width");
    rl_diagnosis_add_row(text, "L1 bytes", "yes", "exact");
    rl_diagnosis_add_row(text, "L2, L3, DRAM bytes", "yes", "simulated");
    rl_diagnosis_add_row(text, "functions and loops", "yes", "counted, with sampled time");
    return true;
}

static int execute(int count, char **words, GError **error)
{
    g_autoptr(GArray) checks = g_array_new(FALSE, TRUE, sizeof(RlCounterCheck));

    if (count > 0) {
        rl_fail(error, RL_ERROR_USAGE,
                "doctor takes no argument, and got '%s'\n  fix: leave it out", words[0]);
        return RL_EXIT_ERROR;
    }
    g_autoptr(RlCounters) counters = rl_counters_new(NULL, error);
    if (!counters || !rl_self_check_counters(counters, checks, error))
        return RL_EXIT_ERROR;

    g_autoptr(GString) text = g_string_new(NULL);
    bool instrument = add_instrument(text);
    bool hardware = rl_diagnosis_add_counters(g_string_append_c(text, '\n'), counters, checks);
    g_autofree char *printable = rl_text_printable(text->str, true);

    printf("%s\n'roofline run' %s.\n", printable,
           instrument && hardware ? "uses both engines"
           : instrument           ? "uses the instrument engine"
           : hardware             ? "uses the counters engine"
                                  : "cannot measure here");
    return 0;
}

const RlCommand rl_command_doctor = {
    .name = "doctor",
    .arguments = "",
    .summary = "Show what each engine can measure here, why not the rest, and the fix",
    .examples = "  roofline doctor\n"
                "  ROOFLINE_RECIPES=my-cpu.ini roofline doctor    check a recipe of your own\n",
    .execute = execute,
};

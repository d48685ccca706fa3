#include "measure/counters/cross_check.h"

#include <math.h>

#include "measure/counters/formula.h"
#include "model/units.h"

/* What the loader and our runtime may do before and beside the program. */
#define STRAY_FLOPS 10000
#define STRAY_BYTES 64e6
/* Prefetchers and the kernel move lines that the cache model leaves out. */
#define DRAM_TOLERANCE 0.25

static void check_flops(RlCount hardware, const RlScope *program, RlRun *run)
{
    double counted = (double)program->flops.value, least = counted, most = counted;

    /* The hardware counts masked-off lanes, never x87, and min and max only on some CPUs. */
    for (guint i = 0; program->mix && i < program->mix->len; i++) {
        RlMixEntry entry = g_array_index(program->mix, RlMixEntry, i);

        if (entry.precision == RL_FP80 || entry.op == RL_OP_OTHER)
            least -= (double)entry.flops;
        most += (double)(entry.unmasked_flops - entry.flops);
    }
    double slack =
        rl_quantities[RL_QUANTITY_FLOPS].tolerance * most + hardware.uncertainty + STRAY_FLOPS;
    RlNumberText seen = rl_units_prefixed((double)hardware.value, "FLOP");

    if ((double)hardware.value >= least - slack && (double)hardware.value <= most + slack)
        rl_run_say(run->notes, "The hardware counted %s, which agrees with the count in software.",
                   seen.text);
    else
        rl_run_say(run->warnings,
                   "the engines disagree: the hardware counted %s, and the instrument engine %s, "
                   "which is what is shown\n  fix: %s",
                   seen.text, rl_units_prefixed(counted, "FLOP").text,
                   run->unmeasured->len ? "the hardware also saw the programs listed as unmeasured"
                                        : "run 'roofline doctor' to check the counters again");
}

static void check_dram(RlCount hardware, RlCount simulated, RlRun *run)
{
    double slack = DRAM_TOLERANCE * (double)hardware.value + hardware.uncertainty +
                   simulated.uncertainty + STRAY_BYTES;

    if (fabs((double)hardware.value - (double)simulated.value) > slack)
        rl_run_say(run->warnings,
                   "the engines disagree: the memory controllers moved %s, which is shown for the "
                   "program, and the cache model %s, on which functions and loops rest\n"
                   "  fix: stop other work on this machine; the kernel's copies and unused "
                   "prefetches also count only in hardware",
                   rl_units_prefixed((double)hardware.value, "B").text,
                   rl_units_prefixed((double)simulated.value, "B").text);
}

void rl_cross_check(const RlScope *hardware, bool uncore, RlRun *run)
{
    const RlScope *program = run->program;

    if (RL_KNOWN(hardware->flops) && RL_KNOWN(program->flops))
        check_flops(hardware->flops, program, run);
    for (RlLevel level = RL_L2; level <= RL_DRAM; level++) {
        RlCount bytes = hardware->bytes[level];

        if (!RL_KNOWN(bytes) || !RL_KNOWN(program->bytes[level]))
            continue;
        if (level == RL_DRAM && uncore)
            check_dram(bytes, program->bytes[level], run);
        rl_run_say(run->notes,
                   "At %s the cache model moved %s, and the hardware %s%s, the instrument engine's "
                   "own traffic included.",
                   rl_level_labels[level],
                   rl_units_prefixed((double)program->bytes[level].value, "B").text,
                   bytes.origin == RL_ORIGIN_ESTIMATED ? "at least " : "",
                   rl_units_prefixed((double)bytes.value, "B").text);
    }
}

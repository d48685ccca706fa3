#include "measure/instrument/collector/stints.h"

#include <math.h>

enum { MIN_SAMPLES_TO_JUDGE = 3, MIN_SAMPLES_FOR_SPEED = 3 };

enum {
    LEAST_SHAPELY_INSTRUCTIONS = 200000,
    SHEETS_OF_A_BRIEF_PHASE = 3,
    BRIEF_PHASES_TO_POOL = 4,
    ODD_SHEETS_WHEN_POOLED = 6,
};

static const double shape_factor = 2;
/* The log of the change in speed that starts a phase, over and above sampling noise. */
static const double phase_threshold = 0.3;
/* A function with this share of the time should be traced for at least this long in each phase. */
static const double busy_share = 0.15, least_traced_ns = 0.7e6;
/* For traced code with nothing to compare it with. Measured shares lie between 0.1 and 1. */
static const double usual_traced_share = 0.4;
/* Added instructions overlap with the program's, so their cost in isolation is an upper bound. */
static const double max_added_share = 0.45;

static bool changes_speed(const RlRoutine *routine, double sheet_user_ns)
{
    const RlStint *fresh = &routine->fresh;

    if (routine->spins || fresh->samples < MIN_SAMPLES_TO_JUDGE ||
        routine->phase_user_ns < fresh->user_ns / 2)
        return false;
    double noise =
        sqrt((1 - fresh->user_ns / sheet_user_ns) / fresh->samples) + 0.5 / fresh->samples;
    return fabs(log(fresh->user_ns / rl_stints_counting_ns(routine))) >
           phase_threshold + 2.5 * noise;
}

/* The same loops on data of another size are left more often or less, whatever their speed. */
static bool changes_shape(const RlRoutine *routine)
{
    const RlStint *fresh = &routine->fresh;

    if (routine->spins || fresh->instructions < LEAST_SHAPELY_INSTRUCTIONS ||
        routine->shape_instructions < LEAST_SHAPELY_INSTRUCTIONS)
        return false;
    double scale = fresh->instructions / routine->shape_instructions;
    return fresh->loop_exits > shape_factor * (routine->shape_loop_exits + 1) * scale + 4 ||
           routine->shape_loop_exits * scale > shape_factor * fresh->loop_exits + 4;
}

/* A function that keeps changing, as in a multigrid cycle, is better pooled as one phase. */
static bool starts_phase(RlRoutine *routine, uint32_t period, double sheet_user_ns)
{
    bool odd = changes_shape(routine) ||
               (!rl_period_is_traced(period) && changes_speed(routine, sheet_user_ns));
    bool restless = routine->brief_phases >= BRIEF_PHASES_TO_POOL;

    routine->odd_sheets = odd ? routine->odd_sheets + 1 : 0;
    if (routine->odd_sheets < (restless ? ODD_SHEETS_WHEN_POOLED : 1)) {
        routine->phase_sheets++;
        return false;
    }
    routine->brief_phases =
        routine->phase_sheets < SHEETS_OF_A_BRIEF_PHASE ? routine->brief_phases + 1 : 0;
    routine->phase_sheets = routine->odd_sheets = 0;
    return true;
}

const RlStint *rl_stints_find(const RlRoutine *routine, uint32_t period, uint32_t phase)
{
    for (guint i = routine->stints ? routine->stints->len : 0; i-- > 0;) {
        const RlStint *stint = &g_array_index(routine->stints, RlStint, i);

        if (stint->period == period && stint->phase == phase)
            return stint;
        if (stint->phase < phase)
            break;
    }
    return NULL;
}

bool rl_stints_add(RlRoutine *routine, uint32_t period, double sheet_user_ns, bool telling)
{
    const RlStint *fresh = &routine->fresh;

    if (starts_phase(routine, period, sheet_user_ns)) {
        routine->shape_instructions = routine->shape_loop_exits = 0;
        routine->phase++;
        routine->phase_instructions = routine->phase_user_ns = routine->phase_traced_ns = 0;
    }
    routine->shape_instructions += fresh->instructions;
    routine->shape_loop_exits += fresh->loop_exits;
    routine->phase_traced_ns += rl_period_is_traced(period) && telling ? fresh->user_ns : 0;
    if (!rl_period_is_traced(period)) {
        routine->phase_instructions += fresh->instructions;
        routine->phase_user_ns += fresh->user_ns;
    }
    if (!routine->stints && !fresh->samples)
        return false;
    if (!routine->stints)
        routine->stints = g_array_new(FALSE, FALSE, sizeof(RlStint));

    RlStint *stint = (RlStint *)rl_stints_find(routine, period, routine->phase);
    if (!stint) {
        g_array_append_val(routine->stints, ((RlStint){.period = period, .phase = routine->phase}));
        stint = &g_array_index(routine->stints, RlStint, routine->stints->len - 1);
    }
    stint->instructions += fresh->instructions;
    stint->user_ns += fresh->user_ns;
    stint->added_cycles += fresh->added_cycles;
    stint->samples += fresh->samples;
    return !rl_period_is_traced(period) && !routine->spins &&
           fresh->user_ns > busy_share * sheet_user_ns &&
           routine->phase_user_ns > least_traced_ns && routine->phase_traced_ns < least_traced_ns;
}

double rl_stints_counting_ns(const RlRoutine *routine)
{
    if (routine->phase_user_ns == 0 || routine->phase_instructions == 0)
        return NAN;
    return routine->fresh.instructions * routine->phase_user_ns / routine->phase_instructions;
}

/* The counting stints of phases `first` to `last`, as one. */
static RlStint pool_counting(const GArray *stints, guint around, uint32_t first, uint32_t last)
{
    RlStint pool = {0};
    guint i = around;

    while (i > 0 && g_array_index(stints, RlStint, i - 1).phase >= first)
        i--;
    for (; i < stints->len && g_array_index(stints, RlStint, i).phase <= last; i++) {
        const RlStint *stint = &g_array_index(stints, RlStint, i);

        if (rl_period_is_traced(stint->period))
            continue;
        pool.instructions += stint->instructions;
        pool.user_ns += stint->user_ns;
        pool.added_cycles += stint->added_cycles;
        pool.samples += stint->samples;
    }
    return pool;
}

static double added_share(const RlStint *pool, double clock_ghz)
{
    return pool->user_ns > 0 ? fmin(max_added_share, pool->added_cycles / clock_ghz / pool->user_ns)
                             : 0;
}

/* Leaves the share NAN for a traced stint with too little counting to compare with. */
static void finish_stint(GArray *stints, guint index, double clock_ghz)
{
    RlStint *stint = &g_array_index(stints, RlStint, index);
    bool traced = rl_period_is_traced(stint->period);
    /* A window just before a change of speed may belong to either side. */
    bool ends_phase = traced && index + 1 < stints->len && stint[1].phase != stint->phase;
    RlStint pool = pool_counting(stints, index, stint->phase, stint->phase + ends_phase);
    double added = added_share(&pool, clock_ghz);

    stint->native_share = 1 - added;
    stint->doubt = added;
    if (!traced)
        return;
    if (pool.samples < MIN_SAMPLES_FOR_SPEED || pool.instructions == 0 || stint->user_ns == 0) {
        stint->native_share = NAN;
        return;
    }
    double counting_share =
        fmin(1, stint->instructions * pool.user_ns / pool.instructions / stint->user_ns);
    stint->native_share *= counting_share;
    stint->doubt = counting_share * (stint->doubt + 1.0 / pool.samples + (ends_phase ? 0.5 : 0.05));
}

void rl_stints_finish(GPtrArray *routines, double clock_ghz)
{
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    double traced_ns = 0, native_ns = 0;

    for (guint i = 0; i < routines->len; i++) {
        GArray *stints = ((RlRoutine *)routines->pdata[i])->stints;

        for (guint index = 0; stints && index < stints->len; index++) {
            RlStint *stint = &g_array_index(stints, RlStint, index);

            finish_stint(stints, index, clock_ghz);
            if (isnan(stint->native_share)) {
                g_ptr_array_add(unknown, stint);
            } else if (rl_period_is_traced(stint->period)) {
                traced_ns += stint->user_ns;
                native_ns += stint->user_ns * stint->native_share;
            }
        }
    }
    for (guint i = 0; i < unknown->len; i++) {
        RlStint *stint = unknown->pdata[i];

        stint->native_share = traced_ns > 0 ? native_ns / traced_ns : usual_traced_share;
        stint->doubt = fmaxf(stint->native_share, 1 - stint->native_share);
    }
}

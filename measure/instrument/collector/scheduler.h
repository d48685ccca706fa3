/* scheduler.h: when the program counts, and when it traces.
 *
 * Tracing is paid for from an allowance that grows with the run. A window opens when busy code
 * lacks one, or when the allowance covers another. It stays open until the lines in use have long
 * stopped growing, or the allowance is spent. Counting is cut into epochs, as short as we can
 * afford to read, so that a change of speed is placed closely. */
#pragma once

#include "measure/instrument/collector/traffic.h"

typedef struct {
    RlSegment *segment;
    RlSchedule schedule;
    uint64_t epoch_start_ns, window_end_ns;
    GArray *outcomes; /* RlWindowOutcome, by window less one */
    GArray *periods;  /* uint32_t: the first epoch of each */

    double reading_ns;          /* that the collector has spent on sheets in this epoch */
    double spent_ns, traced_ns; /* by windows: the time that they added, and that they lasted */
    double cost_share;          /* of a window's time, what is overhead */
    double last_window_ns, needed_ns;
    bool wanted;         /* by busy code that has had no telling window */
    int unasked_windows; /* in a row */
    bool cut_short;      /* the last window ended before it could tell */
    bool on_loan;        /* the open window is for such code */

    /* Of the newest window. */
    uint64_t lines_at_growth, accesses_at_growth, accesses;
    double working_ns; /* for how long accesses were coming in */
    uint64_t watched_ns;
    double resident_bytes;
    double measured_ns, measured_native_ns;

    double set_demand[64];
} RlScheduler;

void rl_scheduler_start(RlScheduler *scheduler, RlSegment *segment);
void rl_scheduler_clear(RlScheduler *scheduler);

/* Publishes a new schedule if one is due. Returns when it next wants to be called. */
uint64_t rl_scheduler_step(RlScheduler *scheduler, uint64_t now_ns, double resident_bytes);

/* Periods number the stretches of counting and the windows in turn; windows are the odd ones. */
uint32_t rl_scheduler_period(const RlScheduler *scheduler, RlSchedule schedule);
RlWindowOutcome rl_scheduler_outcome(RlScheduler *scheduler, uint16_t window);

double rl_scheduler_traced_share(const RlScheduler *scheduler);

/* What reading the sheets has shown. `traced_ns` would have been `counting_ns` outside a window. */
void rl_scheduler_note_slowdown(RlScheduler *scheduler, double traced_ns, double system_ns,
                                double counting_ns);
void rl_scheduler_want_sets(RlScheduler *scheduler, uint64_t sets, double executions,
                            bool urgently);

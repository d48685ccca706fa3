/* harvest.h: one sheet while it is being read, and the steps that read it. */
#pragma once

#include "measure/instrument/collector/collection.h"

/* Far beyond any thread: a count that says more has been overwritten. Steps are cycles, or
 * executions of one place. */
enum { RL_MOST_STEPS_PER_NS = 64, RL_MOST_UNITS_PER_NS = 4096 };

/* A change to one site's counts. These wait until it is known which phase the sheet belongs to. */
typedef struct {
    RlSite *site;
    int64_t executions, units;
    const RlTraceRow *row;
} RlChange;

typedef struct {
    RlCollection *collection;
    const RlLedger *ledger;
    RlSheet *sheet;
    RlSchedule schedule;
    uint32_t context, period, row_count;
    uint64_t age_ns; /* of the run */
    GArray *changes;
    GPtrArray *routines; /* that ran */
    double user_ns, system_ns, overhead_ns, new_pages;
} RlHarvest;

/* What the routine did in this sheet. */
RlStint *rl_harvest_stint(RlHarvest *harvest, RlRoutine *routine);

/* Works out each site's executions. Those that bear on traffic or regions become `changes`. */
void rl_harvest_counts(RlHarvest *harvest);
/* Adds those to their cells, with the traffic that a window saw. */
void rl_harvest_changes(RlHarvest *harvest);

/* ranks.h: the MPI ranks among the measured processes, and each one's share of the work. */
#pragma once

#include "measure/instrument/collector/account.h"

RlRanks *rl_ranks_new(void);
void rl_ranks_free(RlRanks *ranks);

/* Notes whose sheet comes next. False if it is a launcher's, whose work is not the program's. */
bool rl_ranks_begin_sheet(RlRanks *ranks, const RlSegment *segment, const RlSheet *sheet);
/* Adds to that sheet's rank. */
void rl_ranks_add_work(RlRanks *ranks, const RlInstruction *does, int64_t executions,
                       int64_t units);

/* In the order of their starts. */
void rl_ranks_add_moment(RlRanks *ranks, uint32_t thread, const RlNativeMoment *moment);

/* Sets the run's ranks and nodes, and warns of ranks that ran elsewhere. */
void rl_ranks_fill(const RlRanks *ranks, const RlSegment *segment, RlRun *run);

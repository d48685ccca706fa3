/* regions.h: what the counters counted while each region was open.
 *
 * The counters cover the whole process tree, so a region gets all that happened while any thread
 * was in it. That is what one around a parallel loop should get. Other marking threads that ran
 * outside it meanwhile make its figures uncertain, by their share of the processor time. */
#pragma once

#include "measure/counters/counting.h"
#include "measure/counters/listener.h"

typedef struct RlCountedRegions RlCountedRegions;

RlCountedRegions *rl_counted_regions_new(const RlCounting *counting);
void rl_counted_regions_free(RlCountedRegions *regions);

/* An RlMarkerHandler. Declines a name whose markers cost the program too much. */
RlMarkerAnswer rl_counted_regions_mark(const RlMarker *marker, void *regions);
/* After the last marker: what is still open lasts until now. */
void rl_counted_regions_stop(RlCountedRegions *regions);

/* Adds the regions, and the warnings about their markers, to a run that has none. */
void rl_counted_regions_fill(const RlCountedRegions *regions, const RlCounters *counters,
                             RlRun *run);
/* Adds DRAM bytes and named events to the regions that the instrument engine found. */
void rl_counted_regions_merge(const RlCountedRegions *regions, const RlCounters *counters,
                              RlRun *run);

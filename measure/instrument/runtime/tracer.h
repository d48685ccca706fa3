/* tracer.h: passes a thread's sampled accesses to the cache model, and its findings to the sheet.
 *
 * A stride of a power of two uses only some sets, and so may miss the sampled one or hit nothing
 * else. To find such sites, each tick lets one buffer's worth of all accesses through, and a scout
 * (a whole first level) notes in which sets each site misses. */
#pragma once

#include "measure/instrument/runtime/cache_model.h"
#include "measure/instrument/runtime/probe.h"

typedef struct RlThread RlThread;

typedef struct {
    uint16_t window;   /* that the private levels hold lines of */
    uint32_t scouting; /* how many more probes pass whatever their set */
    uint32_t line_shift, newest_lines_mask;
    uint64_t set_mask, sampled_set;
    RlCacheModel model;
    RlCacheLevel scout;
    uint64_t *private_lines;
    RlTraceRow spare_row; /* takes what nobody needs */
} RlTracer;

/* For a thread that has just changed to another sheet. */
void rl_tracer_use_sheet(RlThread *thread);

/* These do nothing to a thread that is not tracing. */
void rl_tracer_drain(RlThread *thread);
/* Also tells the collector how far the window has come. */
void rl_tracer_flush(RlThread *thread);
void rl_tracer_tick(RlThread *thread);
/* For a probe whose addresses depend on masks, vectors or repeats. */
void rl_tracer_probe(RlThread *thread, const RlProbe *probe);

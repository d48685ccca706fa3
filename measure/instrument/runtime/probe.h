/* probe.h: the points in traced code where addresses go to the cache model.
 *
 * Accesses a short, constant distance apart share one probe, so an unrolled loop or a run of stack
 * slots costs one test. The test passes when the probe's span touches a sampled line. */
#pragma once

#include "measure/instrument/runtime/code_cache.h"
#include "measure/instrument/runtime/operation.h"

enum { RL_TRACE_BUFFER_BYTES = 1 << 15, RL_MAX_PROBE_MEMBERS = 16 };

typedef struct {
    uint32_t counter; /* names the instruction */
    uint16_t offset, bytes;
    bool writes, non_temporal;
} RlProbeMember;

/* Kept for as long as the code is. */
typedef struct {
    RlMemoryUse use; /* the lowest address, in terms of the registers at the probe */
    uint16_t span;
    uint8_t units, mask_register, lanes, lane_bytes;
    uint8_t member_count;
    RlProbeMember members[];
} RlProbe;

/* What translated code appends to a thread's buffer for a plain probe. */
typedef struct {
    uint64_t address;
    uint32_t probe, unused;
} RlTraceRecord;

typedef struct {
    uint32_t index;
    int before; /* the operation that it precedes */
    bool tests; /* false if it always passes */
    uint32_t line_bytes, newest_lines_mask;
    uint32_t reach; /* the span and a line, less one */
} RlPlacedProbe;

extern uint64_t *rl_probe_memory;

static inline const RlProbe *rl_probe(uint32_t index)
{
    return (const RlProbe *)&rl_probe_memory[index];
}

bool rl_probes_start(uint64_t slot_bytes);
bool rl_probes_have_room(void);

/* Makes the probes of one block, in order. `counters` has one for each operation that accesses
 * memory. `placed` has room for two for each operation. Returns how many. */
int rl_probes_place(const RlOperation *operations, int count, const uint32_t *counters,
                    const RlHierarchy *hierarchy, RlPlacedProbe *placed);

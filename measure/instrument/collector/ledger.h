/* ledger.h: our checked copy of one image's log: what its blocks and counters mean.
 * A forked image's ledger continues its parent's, which it keeps alive. */
#pragma once

#include "measure/instrument/collector/atlas.h"

typedef struct {
    RlSite **sites;
    uint32_t counter; /* 0 if its count has to be deduced */
    uint16_t site_count, step;
} RlLedgerBlock;

typedef struct {
    RlSite *site;
    uint32_t counter;
    uint16_t block;
    uint8_t kind; /* RlExtraKind */
} RlLedgerExtra;

typedef struct {
    uint32_t first_block, first_counter, counter_count;
    uint16_t tier, block_count, edge_count, extra_count;
    RlLedgerBlock blocks[]; /* then the extras, then the edges */
} RlFragment;

static inline const RlLedgerExtra *rl_fragment_extras(const RlFragment *fragment)
{
    return (const RlLedgerExtra *)(fragment->blocks + fragment->block_count);
}

static inline const RlEdgeRecord *rl_fragment_edges(const RlFragment *fragment)
{
    return (const RlEdgeRecord *)(rl_fragment_extras(fragment) + fragment->extra_count);
}

/* Where a fragment's counters and blocks end, and what lets a brief visit to it be noted without a
 * look at the fragment itself. Large programs have a hundred thousand of these. */
typedef struct {
    uint32_t end_counter, end_block;
    RlFragment *fragment;
    RlRoutine *routine;
    uint32_t logged_until;
    uint16_t plain_sites; /* of one cold block that needs only its count; else 0 */
    int64_t deferred;     /* executions that its sites have yet to be given */
} RlLedgerRow;

/* A mapping. Adding `bias` to a run-time address in it gives the file's address. */
typedef struct {
    uint64_t start, end, bias;
    RlCodeFile *file;
    uint64_t logged_at;
} RlCodeRange;

typedef struct RlLedger RlLedger;

/* `parent` may be NULL. If not, this inherits what the first `inherited_bytes` of its log said. */
RlLedger *rl_ledger_new(RlAtlas *atlas, RlLedger *parent, uint64_t inherited_bytes);
void rl_ledger_unref(RlLedger *ledger);

/* Reads what is new in the log. False if that is damaged; the ledger then stays as it was. */
bool rl_ledger_read(RlLedger *ledger, const RlImage *image, uint64_t slot_bytes);

/* RlLedgerRows, in order. */
GArray *rl_ledger_rows(const RlLedger *ledger);
/* One more than the highest counter. */
uint32_t rl_ledger_counter_count(const RlLedger *ledger);

/* The index of the first fragment, from `index` on, that has this counter or this block or comes
 * after either. */
uint32_t rl_ledger_skip(const RlLedger *ledger, uint32_t index, uint32_t counter, uint32_t block);

/* Each is NULL if there is no such thing. */
/* The instruction at or before `offset` in a block. */
RlSite *rl_ledger_site(const RlLedger *ledger, uint32_t block, uint32_t offset);
RlCodeFile *rl_ledger_locate(const RlLedger *ledger, uint64_t run_time_address, uint64_t *address);
/* Its `file` is NULL if there is none. */
RlCodeRange rl_ledger_last_mapping(const RlLedger *ledger);

#include "measure/instrument/collector/ledger.h"

/* Decoding is quicker where it may look past an instruction's end. */
enum { READ_AHEAD_BYTES = 16 };

struct RlLedger {
    int references;
    RlAtlas *atlas;
    RlLedger *parent;
    uint64_t read_bytes;
    uint32_t block_count, counter_count;
    GArray *rows;
    guint inherited_fragments, inherited_mappings;
    GArray *mappings;
};

static RlLedgerRow *row_at(const RlLedger *ledger, guint index)
{
    return &g_array_index(ledger->rows, RlLedgerRow, index);
}

static void inherit(RlLedger *ledger, RlLedger *parent, uint64_t bytes)
{
    guint fragments = parent->rows->len, mappings = parent->mappings->len;

    while (fragments > parent->inherited_fragments &&
           row_at(parent, fragments - 1)->logged_until > bytes)
        fragments--;
    while (mappings > parent->inherited_mappings &&
           g_array_index(parent->mappings, RlCodeRange, mappings - 1).logged_at >= bytes)
        mappings--;

    ledger->parent = parent;
    parent->references++;
    ledger->inherited_fragments = fragments;
    ledger->inherited_mappings = mappings;
    g_array_append_vals(ledger->mappings, parent->mappings->data, mappings);
    g_array_append_vals(ledger->rows, parent->rows->data, fragments);
    for (guint index = 0; index < fragments; index++) {
        row_at(ledger, index)->deferred = 0;
        ledger->block_count = row_at(ledger, index)->end_block;
        ledger->counter_count = row_at(ledger, index)->end_counter;
    }
}

RlLedger *rl_ledger_new(RlAtlas *atlas, RlLedger *parent, uint64_t inherited_bytes)
{
    RlLedger *ledger = g_new(RlLedger, 1);

    *ledger = (RlLedger){.references = 1,
                         .atlas = atlas,
                         .counter_count = 1,
                         .rows = g_array_new(FALSE, FALSE, sizeof(RlLedgerRow)),
                         .mappings = g_array_new(FALSE, FALSE, sizeof(RlCodeRange))};
    if (parent)
        inherit(ledger, parent, inherited_bytes);
    return ledger;
}

void rl_ledger_unref(RlLedger *ledger)
{
    while (ledger && --ledger->references == 0) {
        RlLedger *parent = ledger->parent;

        for (guint i = ledger->inherited_fragments; i < ledger->rows->len; i++)
            g_free(row_at(ledger, i)->fragment);
        g_array_unref(ledger->rows);
        g_array_unref(ledger->mappings);
        g_free(ledger);
        ledger = parent;
    }
}

static bool read_mapping(RlLedger *ledger, const RlMappingRecord *record, int pid)
{
    if (record->record.bytes <= sizeof *record || record->end <= record->start)
        return false;

    g_autofree char *path = g_strndup(record->path, record->record.bytes - sizeof *record);
    RlCodeRange mapping = {record->start, record->end, .logged_at = ledger->read_bytes};
    mapping.file = rl_atlas_file(ledger->atlas, record, path, pid, &mapping.bias);
    g_array_append_val(ledger->mappings, mapping);
    return true;
}

static RlSite *site_at(const RlLedgerBlock *block, uint32_t offset)
{
    int index = block->site_count - 1;

    while (index > 0 && block->sites[index]->address - block->sites[0]->address > offset)
        index--;
    return block->sites[index];
}

static bool owns_counter(const RlFragment *fragment, uint32_t counter)
{
    return counter - fragment->first_counter < fragment->counter_count;
}

/* The parts of a fragment's record, once they are known to lie within it. */
typedef struct {
    const RlBlockRecord *blocks;
    const RlEdgeRecord *edges;
    const RlExtraRecord *extras;
    const uint8_t *code, *end;
} Parts;

/* Fills `sites` with those of all blocks, and `counts` with how many each has. */
static bool find_sites(RlLedger *ledger, const RlFragmentRecord *record, Parts parts,
                       GPtrArray *sites, uint16_t *counts)
{
    const RlCodeRange *mapping = &g_array_index(ledger->mappings, RlCodeRange, record->mapping);

    for (int index = 0; index < record->blocks; index++) {
        const RlBlockRecord *block = &parts.blocks[index];

        if (block->length == 0 || block->length > parts.end - parts.code)
            return false;
        counts[index] = 0;
        for (size_t offset = 0; offset < block->length; counts[index]++) {
            RlSite *site = rl_atlas_site(
                ledger->atlas, mapping->file, block->address + mapping->bias + offset,
                parts.code + offset, parts.end + READ_AHEAD_BYTES - parts.code - offset);
            if (!site || offset + site->does->length > block->length)
                return false;
            g_ptr_array_add(sites, site);
            offset += site->does->length;
        }
        parts.code += block->length;
    }
    return true;
}

static bool fill_fragment(RlFragment *fragment, Parts parts, RlSite **sites, const uint16_t *counts)
{
    RlLedgerExtra *extras = (RlLedgerExtra *)rl_fragment_extras(fragment);
    RlEdgeRecord *edges = (RlEdgeRecord *)rl_fragment_edges(fragment);

    for (int index = 0; index < fragment->block_count; sites += counts[index++]) {
        RlBlockRecord block = parts.blocks[index];

        if ((block.counter || fragment->tier != RL_TIER_HOT) &&
            !owns_counter(fragment, block.counter))
            return false;
        fragment->blocks[index] = (RlLedgerBlock){sites, block.counter, counts[index], block.step};
    }
    for (int index = 0; index < fragment->extra_count; index++) {
        RlExtraRecord extra = parts.extras[index];

        if (extra.block >= fragment->block_count || !owns_counter(fragment, extra.counter))
            return false;
        extras[index] = (RlLedgerExtra){site_at(&fragment->blocks[extra.block], extra.offset),
                                        extra.counter, extra.block, extra.kind};
    }
    for (int index = 0; index < fragment->edge_count; index++) {
        RlEdgeRecord edge = edges[index] = parts.edges[index];

        if ((edge.from != RL_OUTSIDE && edge.from >= fragment->block_count) ||
            (edge.to != RL_OUTSIDE && edge.to >= fragment->block_count) ||
            (edge.falls && edge.from == RL_OUTSIDE) ||
            (edge.counter && !owns_counter(fragment, edge.counter)))
            return false;
    }
    return true;
}

static bool is_plain(const RlFragment *fragment)
{
    const RlLedgerBlock *block = fragment->blocks;

    for (int at = 0; at < block->site_count; at++) {
        if (rl_does_arithmetic(block->sites[at]->does))
            return false;
    }
    return fragment->tier == RL_TIER_COLD && !fragment->edge_count && !fragment->extra_count &&
           block->counter == fragment->first_counter;
}

static bool read_fragment(RlLedger *ledger, const RlFragmentRecord *record, uint64_t slot_bytes,
                          GPtrArray *sites)
{
    if (record->record.bytes < sizeof *record || record->mapping >= ledger->mappings->len ||
        record->blocks == 0 || record->blocks > RL_MAX_FRAGMENT_BLOCKS ||
        record->tier > RL_TIER_TRACED || record->edges > 3 * record->blocks ||
        (record->tier != RL_TIER_HOT && record->blocks != 1) ||
        sizeof(RlSheet) + ((uint64_t)ledger->counter_count + record->counters) * 8 > slot_bytes ||
        sizeof *record + record->blocks * sizeof(RlBlockRecord) +
                record->edges * sizeof(RlEdgeRecord) + record->extras * sizeof(RlExtraRecord) >
            record->record.bytes)
        return false;

    Parts parts = {.blocks = (const RlBlockRecord *)(record + 1),
                   .end = (const uint8_t *)record + record->record.bytes};
    parts.edges = (const RlEdgeRecord *)(parts.blocks + record->blocks);
    parts.extras = (const RlExtraRecord *)(parts.edges + record->edges);
    parts.code = (const uint8_t *)(parts.extras + record->extras);
    uint16_t counts[RL_MAX_FRAGMENT_BLOCKS] = {0};
    g_ptr_array_set_size(sites, 0);
    if (!find_sites(ledger, record, parts, sites, counts))
        return false;

    size_t sites_at = sizeof(RlFragment) + record->blocks * sizeof(RlLedgerBlock) +
                      record->extras * sizeof(RlLedgerExtra) + record->edges * sizeof(RlEdgeRecord);
    g_autofree RlFragment *fragment = g_malloc(sites_at + sites->len * sizeof(RlSite *));
    *fragment =
        (RlFragment){ledger->block_count, ledger->counter_count, record->counters, record->tier,
                     record->blocks,      record->edges,         record->extras};
    if (!fill_fragment(
            fragment, parts,
            memcpy((char *)fragment + sites_at, sites->pdata, sites->len * sizeof(RlSite *)),
            counts))
        return false;

    ledger->block_count += record->blocks;
    ledger->counter_count += record->counters;
    RlLedgerRow row = {ledger->counter_count,
                       ledger->block_count,
                       fragment,
                       fragment->blocks[0].sites[0]->routine,
                       ledger->read_bytes + record->record.bytes,
                       is_plain(fragment) ? sites->len : 0};
    g_array_append_val(ledger->rows, row);
    fragment = NULL;
    return true;
}

bool rl_ledger_read(RlLedger *ledger, const RlImage *image, uint64_t slot_bytes)
{
    uint64_t end = image->log_bytes;

    if (end == ledger->read_bytes)
        return true;
    if (end < ledger->read_bytes || end > slot_bytes - sizeof *image || end % 8)
        return false;

    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_autofree RlRecord *record = g_malloc(RL_MAX_RECORD_BYTES + READ_AHEAD_BYTES);
    while (ledger->read_bytes < end) {
        const RlRecord *shared = (const RlRecord *)((const char *)image->log + ledger->read_bytes);
        RlRecord head = *shared;

        if (head.bytes < sizeof head || head.bytes % 8 ||
            head.bytes > MIN(end - ledger->read_bytes, RL_MAX_RECORD_BYTES))
            return false;
        /* A copy, so that it cannot change between the checks and the use. */
        memcpy(record, shared, head.bytes);
        memset((char *)record + head.bytes, 0, READ_AHEAD_BYTES);
        *record = head;
        if (!(head.kind == RL_RECORD_MAPPING
                  ? read_mapping(ledger, (const RlMappingRecord *)record, image->pid)
                  : head.kind == RL_RECORD_FRAGMENT &&
                        read_fragment(ledger, (const RlFragmentRecord *)record, slot_bytes, sites)))
            return false;
        ledger->read_bytes += head.bytes;
    }
    return true;
}

GArray *rl_ledger_rows(const RlLedger *ledger)
{
    return ledger->rows;
}

uint32_t rl_ledger_counter_count(const RlLedger *ledger)
{
    return ledger->counter_count;
}

static bool ends_before(const RlLedger *ledger, uint32_t index, uint32_t counter, uint32_t block)
{
    return index < ledger->rows->len && row_at(ledger, index)->end_counter <= counter &&
           row_at(ledger, index)->end_block <= block;
}

uint32_t rl_ledger_skip(const RlLedger *ledger, uint32_t index, uint32_t counter, uint32_t block)
{
    /* Most often it is near, so the steps grow before they shrink. */
    uint32_t step = 1;

    for (; ends_before(ledger, index + step - 1, counter, block); step *= 2)
        index += step;
    while ((step /= 2)) {
        if (ends_before(ledger, index + step - 1, counter, block))
            index += step;
    }
    return index;
}

RlSite *rl_ledger_site(const RlLedger *ledger, uint32_t block, uint32_t offset)
{
    if (block >= ledger->block_count)
        return NULL;

    const RlFragment *fragment =
        row_at(ledger, rl_ledger_skip(ledger, 0, UINT32_MAX, block))->fragment;
    return site_at(&fragment->blocks[block - fragment->first_block], offset);
}

RlCodeFile *rl_ledger_locate(const RlLedger *ledger, uint64_t run_time_address, uint64_t *address)
{
    for (guint i = ledger->mappings->len; i-- > 0;) {
        const RlCodeRange *mapping = &g_array_index(ledger->mappings, RlCodeRange, i);

        if (run_time_address >= mapping->start && run_time_address < mapping->end) {
            *address = run_time_address + mapping->bias;
            return mapping->file;
        }
    }
    return NULL;
}

RlCodeRange rl_ledger_last_mapping(const RlLedger *ledger)
{
    const GArray *mappings = ledger->mappings;

    return mappings->len ? g_array_index(mappings, RlCodeRange, mappings->len - 1)
                         : (RlCodeRange){0};
}

#include "measure/instrument/runtime/code_cache.h"

#include <sys/mman.h>

#include "measure/instrument/runtime/back_end.h"

enum {
    FIRST_INDEX_SIZE = 1 << 13,
    /* More than the largest fragment takes. */
    SPARE_ITEMS = 1 << 15,
    SPARE_CODE_BYTES = 1 << 20,
    SMALL_TABLE_BYTES = 1 << 19,
};

RlCodeCache rl_code;

static struct {
    uint32_t items, points, counters;
} capacity;

/* Entries by address and mode, with open addressing. */
typedef struct {
    uint32_t entry, key; /* the key's low bits spare a look at most other entries */
} Place;
static Place *entry_index;
static uint32_t index_size;

/* Page faults are much of a large program's start, and huge pages are wasted on a small one's. */
static void prefer_huge_pages(const void *memory, size_t bytes)
{
    if (memory)
        RL_SYSTEM(SYS_madvise, (const char *)memory + SMALL_TABLE_BYTES, bytes - SMALL_TABLE_BYTES,
                  MADV_HUGEPAGE);
}

static void *reserve_table(size_t bytes)
{
    void *table = rl_reserve(bytes);

    prefer_huge_pages(table, bytes);
    return table;
}

bool rl_code_start(uint64_t slot_bytes)
{
    capacity.items = slot_bytes / 32;
    capacity.points = slot_bytes / 8;
    capacity.counters = (slot_bytes - sizeof(RlSheet)) / sizeof(uint64_t);

    uint32_t end = RL_ROUND_UP(capacity.items * RL_STUB_BYTES, RL_PAGE_BYTES);
    for (int kind = 0; kind < RL_STREAM_COUNT; kind++) {
        RlStream *stream = &rl_code.streams[kind];

        stream->start = stream->cursor = end;
        stream->end = end += 2 * slot_bytes;
        stream->points = reserve_table(capacity.points * sizeof(RlPoint));
        if (!stream->points)
            return false;
    }
    rl_code.entries = reserve_table(capacity.items * sizeof(RlEntry));
    rl_code.links = rl_reserve(capacity.items * sizeof(RlLink));
    rl_code.blocks = reserve_table(capacity.items * sizeof(RlBlock));
    rl_code.first_extras = rl_reserve(capacity.items * sizeof(uint32_t));
    rl_code.observers = rl_reserve(capacity.counters * sizeof(RlObserver));
    index_size = FIRST_INDEX_SIZE;
    entry_index = rl_reserve(index_size * sizeof *entry_index);
    rl_code.entry_count = rl_code.link_count = rl_code.counter_count = 1;

    /* Last, so that the libraries, which are mapped next, lie within reach of it. */
    rl_code.code = rl_reserve(end);
    for (int kind = 0; kind < RL_STREAM_COUNT && rl_code.code; kind++)
        prefer_huge_pages(rl_code.code + rl_code.streams[kind].start, 2 * slot_bytes);
    return rl_code.entries && rl_code.links && rl_code.blocks && rl_code.first_extras &&
           rl_code.observers && entry_index && rl_code.code &&
           RL_SYSTEM(SYS_mprotect, rl_code.code, end, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

bool rl_code_has_room(void)
{
    for (int kind = 0; kind < RL_STREAM_COUNT; kind++) {
        const RlStream *stream = &rl_code.streams[kind];

        if (stream->cursor + SPARE_CODE_BYTES > stream->end ||
            stream->point_count + 4 * SPARE_ITEMS > capacity.points)
            return false;
    }
    uint32_t most = RL_MAX(rl_code.entry_count, RL_MAX(rl_code.link_count, rl_code.block_count));
    return most + SPARE_ITEMS < capacity.items &&
           rl_code.counter_count + SPARE_ITEMS < capacity.counters;
}

static uint32_t key_of(uint64_t address, bool traced)
{
    return (uint32_t)address * 2 + traced;
}

static Place *index_place(uint64_t address, bool traced)
{
    /* Neighbouring addresses stay neighbours, which spares cache misses. */
    uint32_t index = ((address >> 7) * 2 + traced) * 0x9e3779b97f4a7c15ULL >> 32;

    for (index += address >> 3 & 15;; index++) {
        Place *place = &entry_index[index & (index_size - 1)];

        if (!place->entry || (place->key == key_of(address, traced) &&
                              rl_code.entries[place->entry].address == address))
            return place;
    }
}

static void grow_index(void)
{
    Place *larger = rl_reserve(4 * sizeof *larger * index_size);

    if (!larger)
        rl_die("out of memory for translated code\n  fix: raise 'ulimit -v'");
    RL_SYSTEM(SYS_munmap, entry_index, index_size * sizeof *entry_index);
    entry_index = larger;
    index_size *= 4;
    for (uint32_t i = 1; i < rl_code.entry_count; i++) {
        const RlEntry *entry = &rl_code.entries[i];

        *index_place(entry->address, entry->traced) =
            (Place){i, key_of(entry->address, entry->traced)};
    }
}

static uint32_t stub_of(uint32_t entry)
{
    return entry * RL_STUB_BYTES;
}

uint32_t rl_code_entry(uint64_t address, bool traced, bool create)
{
    Place *place = index_place(address, traced);

    if (place->entry || !create)
        return place->entry;

    uint32_t entry = rl_code.entry_count++;
    *place = (Place){entry, key_of(address, traced)};
    rl_code.entries[entry] = (RlEntry){.address = address,
                                       .code = stub_of(entry),
                                       .block = RL_NO_BLOCK,
                                       .hot_block = RL_NO_BLOCK,
                                       .traced = traced};
    rl_back_end_write_stub(stub_of(entry), entry);
    if (rl_code.entry_count > index_size / 2)
        grow_index();
    return entry;
}

bool rl_code_is_translated(const RlEntry *entry)
{
    return entry->code >= rl_code.streams[RL_STREAM_MAIN].start;
}

void rl_code_link(uint32_t site, uint32_t entry, uint32_t from_block)
{
    RlEntry *target = &rl_code.entries[entry];

    rl_code.links[rl_code.link_count] = (RlLink){site, target->first_link, from_block};
    target->first_link = rl_code.link_count++;
    rl_back_end_patch(site, target->code);
}

void rl_code_redirect(uint32_t entry, uint32_t code)
{
    RlEntry *target = &rl_code.entries[entry];

    target->code = code;
    for (uint32_t link = target->first_link; link; link = rl_code.links[link].next)
        rl_back_end_patch(rl_code.links[link].site, code);
}

void rl_code_set_landing(uint32_t entry, uint32_t landing)
{
    RlEntry *target = &rl_code.entries[entry];

    target->landing = landing;
    atomic_store_explicit(&rl_code.quick[target->traced][target->address % RL_QUICK_ENTRIES],
                          landing ? (uint64_t)rl_code.code + landing : rl_back_end_miss_address(),
                          memory_order_release);
}

void rl_code_demote(uint32_t hot_block)
{
    uint32_t first = hot_block - rl_code.blocks[hot_block].fragment_index;

    for (uint32_t block = first; block < first + rl_code.blocks[first].fragment_blocks; block++) {
        uint32_t index = rl_code.blocks[block].entry;
        RlEntry *entry = &rl_code.entries[index];

        entry->hot_block = RL_NO_BLOCK;
        rl_code_redirect(index, rl_code.blocks[entry->block].code);
        if (entry->landing != entry->linked_landing)
            rl_code_set_landing(index, entry->linked_landing);
    }
}

void rl_code_discard_entry(uint32_t index)
{
    RlEntry *entry = &rl_code.entries[index];

    if (entry->hot_block != RL_NO_BLOCK)
        rl_code_demote(entry->hot_block);
    entry->block = RL_NO_BLOCK;
    rl_code_redirect(index, stub_of(index));
}

void rl_code_discard(uint64_t start, uint64_t end)
{
    for (uint32_t index = 1; index < rl_code.entry_count; index++) {
        const RlEntry *entry = &rl_code.entries[index];

        if (entry->address < end && entry->address + UINT16_MAX > start &&
            entry->block != RL_NO_BLOCK && rl_block_end(&rl_code.blocks[entry->block]) > start)
            rl_code_discard_entry(index);
    }
}

bool rl_code_contains(uint64_t address)
{
    uint64_t offset = address - (uint64_t)rl_code.code;

    return offset >= rl_code.streams[RL_STREAM_MAIN].start &&
           offset < rl_code.streams[RL_STREAM_SIDE].end;
}

RlPoint rl_code_point(uint64_t address)
{
    uint32_t code = address - (uint64_t)rl_code.code;
    const RlStream *stream = &rl_code.streams[code >= rl_code.streams[RL_STREAM_SIDE].start];
    uint32_t low = 0, high = stream->point_count;

    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;

        if (stream->points[middle].code <= code)
            low = middle;
        else
            high = middle;
    }
    RlPoint point = stream->points[low];
    if (point.marks & RL_MARK_LINEAR)
        point.offset += code - point.code;
    return point;
}

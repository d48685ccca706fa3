#include <errno.h>
#include <signal.h>

#include "measure/instrument/collector/collection.h"
#include "measure/instrument/collector/ranks.h"
#include "measure/instrument/collector/symbol_regions.h"

bool rl_collection_open(RlCollection *collection, const RlInstrumentOptions *options,
                        GError **error)
{
    collection->region_symbols = options->region_symbols;
    collection->matched_symbols = g_hash_table_new(NULL, NULL);
    collection->atlas = rl_atlas_new();
    collection->ranks = rl_ranks_new();
    collection->moments = g_array_new(FALSE, FALSE, sizeof(RlMoment));
    return rl_segment_create(&collection->segment, options, error);
}

void rl_collection_close(RlCollection *collection)
{
    for (size_t slot = 0; slot < RL_MAX_SLOTS; slot++)
        rl_ledger_unref(collection->ledgers[slot]);
    g_clear_pointer(&collection->moments, g_array_unref);
    g_clear_pointer(&collection->matched_symbols, g_hash_table_unref);
    rl_scheduler_clear(&collection->scheduler);
    rl_ranks_free(collection->ranks);
    rl_atlas_free(collection->atlas);
    rl_segment_destroy(&collection->segment);
}

static RlImage *image_in(RlCollection *collection, uint32_t slot)
{
    return rl_segment_slot(&collection->segment, slot);
}

static void read_log(RlCollection *collection, uint32_t slot)
{
    RlImage *image = image_in(collection, slot);
    uint32_t question = image->hooks_asked;

    collection->damaged |=
        !rl_ledger_read(collection->ledgers[slot], image, collection->segment.slot_bytes);
    if (question != image->hooks_answered)
        rl_symbol_regions_answer(collection, collection->ledgers[slot], image, question);
}

/* Returns NULL if the slot holds no image. */
static RlLedger *ledger_of(RlCollection *collection, uint32_t slot, int depth)
{
    if (slot >= collection->segment.slot_count || depth > RL_MAX_SLOTS ||
        collection->segment.session->slot_states[slot] != RL_SLOT_IMAGE)
        return NULL;
    if (!collection->ledgers[slot]) {
        const RlImage *image = image_in(collection, slot);
        RlLedger *parent = ledger_of(collection, image->forked_from, depth + 1);

        if (!collection->ledgers[slot])
            collection->ledgers[slot] =
                rl_ledger_new(collection->atlas, parent, image->inherited_log_bytes);
    }
    read_log(collection, slot);
    return collection->ledgers[slot];
}

static void take_sheet(RlCollection *collection, uint32_t slot, bool release)
{
    RlSheet *sheet = rl_segment_slot(&collection->segment, slot);
    const RlLedger *ledger = ledger_of(collection, sheet->image, 0);

    collection->damaged |= !ledger;
    if (ledger)
        rl_harvest(collection, ledger, sheet, release);
    if (release && ledger)
        collection->segment.session->slot_states[slot] = RL_SLOT_FREE;
    else if (release)
        rl_segment_discard_slot(&collection->segment, slot);
}

static int by_epoch(const void *first, const void *second, void *data)
{
    const RlSheet *a = rl_segment_slot(data, *(const uint32_t *)first);
    const RlSheet *b = rl_segment_slot(data, *(const uint32_t *)second);

    return (a->schedule.epoch > b->schedule.epoch) - (a->schedule.epoch < b->schedule.epoch);
}

/* A process that is killed, or that becomes a program that runs natively, cannot do that itself. */
static void end_images_of_the_dead(RlCollection *collection)
{
    for (uint32_t slot = 0; slot < rl_segment_slots_used(&collection->segment); slot++) {
        RlImage *image = image_in(collection, slot);

        if (collection->segment.session->slot_states[slot] == RL_SLOT_IMAGE &&
            image->state != RL_IMAGE_ENDED && image->has_collectors_numbers && image->pid > 0 &&
            kill(image->pid, 0) != 0 && errno == ESRCH)
            collection->killed +=
                atomic_exchange(&image->state, RL_IMAGE_ENDED) == RL_IMAGE_RUNNING;
    }
}

int rl_running_images(RlCollection *collection)
{
    int running = 0;

    end_images_of_the_dead(collection);
    for (uint32_t slot = 0; slot < rl_segment_slots_used(&collection->segment); slot++)
        running += collection->segment.session->slot_states[slot] == RL_SLOT_IMAGE &&
                   image_in(collection, slot)->state == RL_IMAGE_RUNNING;
    return running;
}

void rl_collect(RlCollection *collection, bool last)
{
    RlSegment *segment = &collection->segment;
    _Atomic uint8_t *states = segment->session->slot_states;
    g_autoptr(GArray) sheets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    bool ended[RL_MAX_SLOTS] = {0};
    double resident_bytes = 0;

    if (!last)
        end_images_of_the_dead(collection);
    /* Ends are noted first: whatever an image forked or sealed, it did so before it ended. */
    for (uint32_t slot = 0; slot < rl_segment_slots_used(segment); slot++)
        ended[slot] =
            states[slot] == RL_SLOT_IMAGE && image_in(collection, slot)->state == RL_IMAGE_ENDED;
    for (uint32_t slot = 0; slot < rl_segment_slots_used(segment); slot++) {
        const RlSheet *sheet = rl_segment_slot(segment, slot);
        uint8_t state = states[slot];

        if (ledger_of(collection, slot, 0)) {
            resident_bytes += image_in(collection, slot)->resident_bytes;
        } else if (state == RL_SLOT_SEALED_SHEET ||
                   (state == RL_SLOT_OPEN_SHEET && (last || ended[sheet->image % RL_MAX_SLOTS]))) {
            g_array_append_val(sheets, slot);
        }
    }
    collection->resident_bytes = MAX(collection->resident_bytes, resident_bytes);
    collection->resident_bytes_now = resident_bytes;

    g_array_sort_with_data(sheets, by_epoch, segment);
    uint64_t start_ns = rl_now_ns();
    for (guint i = 0; i < sheets->len; i++)
        take_sheet(collection, g_array_index(sheets, uint32_t, i), !last);
    collection->scheduler.reading_ns += rl_now_ns() - start_ns;
    for (uint32_t slot = 0; slot < rl_segment_slots_used(segment); slot++) {
        if ((ended[slot] || last) && collection->ledgers[slot])
            rl_harvest_deferred(collection->ledgers[slot]);
        if (ended[slot] && !last) {
            g_clear_pointer(&collection->ledgers[slot], rl_ledger_unref);
            rl_segment_discard_slot(segment, slot);
        }
    }
}

void rl_collect_sleepers(RlCollection *collection)
{
    RlSegment *segment = &collection->segment;
    bool damaged = collection->damaged, inconsistent = collection->inconsistent;

    for (uint32_t slot = 0; slot < rl_segment_slots_used(segment); slot++) {
        const RlSheet *sheet = rl_segment_slot(segment, slot);

        if (segment->session->slot_states[slot] == RL_SLOT_OPEN_SHEET &&
            sheet->schedule.epoch + 1 < collection->scheduler.schedule.epoch)
            take_sheet(collection, slot, false);
    }
    /* A thread that wakes meanwhile is no sign of stray writes. */
    collection->damaged = damaged;
    collection->inconsistent = inconsistent;
}

#include "measure/instrument/region_table.h"

#include <string.h>

static uint32_t overflow(RlRegionTable *table)
{
    if (!table->overflowed)
        table->overflowed = true;
    return 0;
}

static uint32_t store_text(RlRegionTable *table, const char *text, uint32_t length)
{
    if (table->name_count >= RL_MAX_REGION_NAMES ||
        table->text_bytes >= RL_REGION_TEXT_BYTES / 2 - length)
        return 0;
    uint32_t offset = atomic_fetch_add(&table->text_bytes, length + 1);
    memcpy(table->text + offset, text, length);
    table->name_count++;
    return offset + 1;
}

/* The program may have overwritten `place`. */
static bool is_stored_at(const RlRegionTable *table, uint32_t place, const char *text,
                         uint32_t length)
{
    return place < RL_REGION_TEXT_BYTES - length &&
           strncmp(table->text + place - 1, text, length + 1) == 0;
}

uint32_t rl_region_name(RlRegionTable *table, const char *text)
{
    uint32_t hash = 0, length = 0, stored = 0;

    for (; text[length] && length <= RL_MAX_REGION_NAME_BYTES; length++)
        hash = hash * 33 + (uint8_t)text[length];
    if (length > RL_MAX_REGION_NAME_BYTES)
        return overflow(table);

    for (uint32_t tried = 0, place = hash * 0x9e3779b1U >> 16; tried < RL_REGION_NAME_SLOTS;
         tried++, place++) {
        uint32_t slot = place % RL_REGION_NAME_SLOTS, found = table->names[slot].text;

        if (slot == 0)
            continue;
        if (!found && !stored && !(stored = store_text(table, text, length)))
            break;
        if ((!found && atomic_compare_exchange_strong(&table->names[slot].text, &found, stored)) ||
            is_stored_at(table, found, text, length))
            return slot;
    }
    return overflow(table);
}

uint32_t rl_region_context(RlRegionTable *table, uint32_t parent, uint32_t name)
{
    uint32_t key = parent << 16 | name;

    for (uint32_t tried = 0, place = key * 0x9e3779b1U >> 16; tried < RL_CONTEXT_SLOTS;
         tried++, place++) {
        uint32_t slot = place % RL_CONTEXT_SLOTS, found = table->contexts[slot];

        if (slot == 0)
            continue;
        if (!found && table->context_count >= RL_MAX_CONTEXTS)
            break;
        if (!found && atomic_compare_exchange_strong(&table->contexts[slot], &found, key)) {
            table->context_count++;
            return slot;
        }
        if (found == key)
            return slot;
    }
    return overflow(table);
}

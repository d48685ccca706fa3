#include "measure/symbols/spans.h"

#include <stdbool.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static RlSpan *span_at(GArray *spans, guint index)
{
    return (RlSpan *)(spans->data + (size_t)index * g_array_get_element_size(spans));
}

typedef struct {
    uint64_t start;
    size_t offset; /* of its element */
} Key;

static void sort_by_digit(const Key *from, Key *to, size_t count, int shift)
{
    size_t places[DIGITS + 1] = {0};

    for (size_t i = 0; i < count; i++)
        places[(from[i].start >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: with a comparison sort, this was most of the time to name a short run's code. */
void rl_spans_sort(GArray *spans)
{
    size_t count = spans->len, size = g_array_get_element_size(spans);
    uint64_t varying_bits = 0;
    bool sorted = true;

    for (size_t i = 1; i < count; i++) {
        uint64_t before = span_at(spans, i - 1)->start, start = span_at(spans, i)->start;

        varying_bits |= before ^ start;
        sorted &= before <= start;
    }
    if (sorted)
        return;

    g_autofree char *unsorted = g_memdup2(spans->data, count * size);
    g_autofree Key *both = g_new0(Key, 2 * count);
    Key *keys = both, *spare = both + count;
    for (size_t i = 0; i < count; i++)
        keys[i] = (Key){span_at(spans, i)->start, i * size};
    for (int shift = 0; shift < 64 && varying_bits >> shift; shift += DIGIT_BITS) {
        Key *result = spare;

        sort_by_digit(keys, result, count, shift);
        spare = keys;
        keys = result;
    }
    for (size_t i = 0; i < count; i++)
        memcpy(spans->data + i * size, unsorted + keys[i].offset, size);
}

static guint count_started(GArray *spans, uint64_t address)
{
    guint low = 0, high = spans->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (span_at(spans, middle)->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *rl_spans_before(GArray *spans, uint64_t address)
{
    guint started = count_started(spans, address);

    return started ? span_at(spans, started - 1) : NULL;
}

void *rl_spans_find(GArray *spans, uint64_t address, RlSpan *bounds)
{
    guint started = count_started(spans, address);
    RlSpan *before = started ? span_at(spans, started - 1) : NULL;
    bool inside = before && address < before->end;

    if (bounds && before)
        bounds->start = MAX(bounds->start, inside ? before->start : before->end);
    if (bounds && inside)
        bounds->end = MIN(bounds->end, before->end);
    if (bounds && started < spans->len)
        bounds->end = MIN(bounds->end, span_at(spans, started)->start);
    return inside ? before : NULL;
}

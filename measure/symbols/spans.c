#include "measure/symbols/spans.h"

#include <stdbool.h>

static int compare_starts(const void *left, const void *right)
{
    const RlSpan *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

void rl_spans_sort(GArray *spans)
{
    g_array_sort(spans, compare_starts);
}

static RlSpan *span_at(GArray *spans, guint index)
{
    return (RlSpan *)(spans->data + (size_t)index * g_array_get_element_size(spans));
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

/* spans.h: sorted, disjoint address ranges. An empty one holds nothing, and still bounds others. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;
} RlSpan;

/* The elements of these arrays may be of any type that begins with an RlSpan. */
void rl_spans_sort(GArray *spans);

/* The last element that starts at or before `address`, or NULL. */
void *rl_spans_before(GArray *spans, uint64_t address);

/* The element that holds `address`, or NULL. Unless `bounds` is NULL, shrinks it to that element,
 * or else to the gap around `address`. */
void *rl_spans_find(GArray *spans, uint64_t address, RlSpan *bounds);

/* encoding.h: from an event's name to the type and config fields of a perf_event_attr.
 * Nothing here opens an event. One thread at a time. */
#pragma once

#include "measure/counters/obstacle.h"

/* Through libpfm4. Also sets exclude_user and exclude_kernel: as the name's modifiers say, and
 * without any, to count both. Returns NULL, or libpfm4's reason for refusing. */
const char *rl_encode_name(const char *name, struct perf_event_attr *attr);

/* "event=0x07,umask=0x38", by the PMU's format/ folder. False if a term is unknown or too large. */
bool rl_encode_terms(const RlPmu *pmu, const char *terms, struct perf_event_attr *attr);

/* A PAPI event as RlTerms over the libpfm4 names that this appends to `natives`, which frees them.
 * NULL, with the reason, if PAPI lacks it on this CPU or it is not a weighted sum. */
GArray *rl_encode_papi(const char *name, GPtrArray *natives, const char **why_not);

/* Frees what the libraries hold, if they were used. */
void rl_encode_release(void);

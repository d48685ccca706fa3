/* profile.h: samples, summed by the instruction that they fell on. It follows each process's
 * mappings through fork and exec, so its calls must come in the order of time. Its memory grows
 * with the code that ran, not with the length of the run. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The samples of one counter, each weighing as many events as it stands for. */
typedef struct {
    double samples, weight, squared_weight;
} RlWeight;

typedef struct {
    const char *path; /* of the mapped file, or "[vdso]"; NULL where there is none */
    uint32_t pid;     /* where there is no path; 0 otherwise */
    uint64_t offset;  /* in the file; without one, the address */
    uint32_t index;   /* in the profile */
    RlWeight weights[];
} RlSite;

typedef struct {
    uint64_t time_ns;
    uint32_t site, thread;
} RlMoment;

typedef struct {
    int counters;           /* the length of `totals` and of each site's weights */
    RlWeight *totals;       /* those in the kernel too, which have no site */
    double *kernel_weights; /* of `totals` */
    const char **refusals;  /* for each counter, why it was not sampled everywhere; or NULL */
    GPtrArray *sites;       /* RlSite */
    GArray *moments; /* RlMoment of counter 0's samples; a long run keeps evenly spread stretches */
    uint64_t lost_records, throttlings;

    /* Private. */
    GHashTable *site_index, *processes;
    guint most_moments;
    int thinning;
} RlProfile;

RlProfile *rl_profile_new(int counters, guint most_moments);
void rl_profile_free(RlProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlProfile, rl_profile_free)

typedef enum {
    RL_RECORD_SAMPLE,
    RL_RECORD_MAP,
    RL_RECORD_START, /* of a thread or process */
    RL_RECORD_EXEC,
    RL_RECORD_EXIT
} RlRecordKind;

typedef struct {
    RlRecordKind kind;
    uint64_t time_ns;
    uint32_t pid, thread, parent_pid;
    uint64_t address;

    int counter; /* of a sample */
    uint64_t weight;
    bool in_user_mode;

    uint64_t length, offset; /* of a mapping */
    const char *path;        /* interned */
} RlRecord;

void rl_profile_add(RlProfile *profile, const RlRecord *record);

static inline void rl_weight_add(RlWeight *sum, RlWeight more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
    sum->squared_weight += more.squared_weight;
}

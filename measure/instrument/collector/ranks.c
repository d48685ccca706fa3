#include "measure/instrument/collector/ranks.h"

#include <unistd.h>

#include "model/merge.h"

enum { INHERITED = -1 };

/* The time during which any of a rank's threads was in some state. */
typedef struct {
    double ns, until_ns;
} Cover;

typedef struct {
    const char *host;
    int64_t flops;
    Cover alive, busy;
    double working_ns, doubt_ns;
} Rank;

struct RlRanks {
    RlJobPlace own; /* roofline's, which all that it starts inherits */
    int size;       /* of the largest job that was started */
    bool launched;
    GHashTable *by_number, *by_thread;
    Rank *current;
};

RlRanks *rl_ranks_new(void)
{
    RlRanks *ranks = g_new0(RlRanks, 1);

    ranks->own = rl_job_place_in(environ);
    ranks->by_number = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    ranks->by_thread = g_hash_table_new(NULL, NULL);
    return ranks;
}

void rl_ranks_free(RlRanks *ranks)
{
    if (!ranks)
        return;
    g_hash_table_unref(ranks->by_number);
    g_hash_table_unref(ranks->by_thread);
    g_free(ranks);
}

/* If roofline is one of several ranks, all that it measures is that rank. Otherwise the place that
 * a process merely inherited counts only if no launcher is run. */
static RlJobPlace place_of(const RlRanks *ranks, const RlMember *member)
{
    RlJobPlace place = member->place;

    if (ranks->own.size > 1)
        return ranks->own;
    if (place.rank < 0 || place.rank >= place.size || place.size > RL_MAX_RANKS)
        return (RlJobPlace){0};
    if (memcmp(&place, &ranks->own, sizeof place) == 0)
        place.rank = INHERITED;
    return place;
}

bool rl_ranks_begin_sheet(RlRanks *ranks, const RlSegment *segment, const RlSheet *sheet)
{
    const RlImage *image = rl_segment_slot(segment, sheet->image % segment->slot_count);
    const RlMember *member = &image->member;
    RlJobPlace place = place_of(ranks, member);

    ranks->current = NULL;
    if (member->launches) {
        ranks->launched = true;
        return false;
    }
    if (!place.size)
        return true;
    if (place.rank != INHERITED)
        ranks->size = MAX(ranks->size, place.size);
    ranks->current = g_hash_table_lookup(ranks->by_number, GINT_TO_POINTER(place.rank));
    if (!ranks->current) {
        g_autofree char *host = g_strndup(member->host, sizeof member->host);
        g_autofree char *valid = g_utf8_make_valid(host, -1);

        ranks->current = g_new(Rank, 1);
        *ranks->current = (Rank){.host = g_intern_string(valid)};
        g_hash_table_insert(ranks->by_number, GINT_TO_POINTER(place.rank), ranks->current);
    }
    g_hash_table_insert(ranks->by_thread, GUINT_TO_POINTER(sheet->thread), ranks->current);
    return true;
}

void rl_ranks_add_work(RlRanks *ranks, const RlInstruction *does, int64_t executions, int64_t units)
{
    for (size_t i = 0; ranks->current && i < G_N_ELEMENTS(does->arithmetic); i++)
        ranks->current->flops += rl_amount_of(does->arithmetic[i].flops, executions, units);
}

static void extend(Cover *cover, double start_ns, double end_ns)
{
    cover->ns += fmax(0, end_ns - fmax(start_ns, cover->until_ns));
    cover->until_ns = fmax(cover->until_ns, end_ns);
}

void rl_ranks_add_moment(RlRanks *ranks, uint32_t thread, const RlNativeMoment *moment)
{
    Rank *rank = g_hash_table_lookup(ranks->by_thread, GUINT_TO_POINTER(thread));

    if (!rank)
        return;
    extend(&rank->alive, moment->start_ns, moment->end_ns);
    extend(&rank->busy, moment->start_ns, moment->end_ns - moment->waiting_ns);
    rank->working_ns += moment->working_ns;
    rank->doubt_ns += moment->doubt_ns;
}

/* MPI's helper threads sleep throughout, so a rank waits only while all its threads do. */
static RlRank figures_of(const Rank *rank, int number, const RlSegment *segment)
{
    RlRank figures = {number, rank->host, true, .flops = rl_counted(rank->flops)};
    double doubt = rank->doubt_ns / fmax(1, rank->working_ns) * rank->busy.ns / 1e9;

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        figures.bytes[level].note = "only 'mpirun roofline run' counts each rank's bytes";
    if (segment->exact || rank->alive.ns <= 0) {
        figures.seconds.note = figures.waiting_seconds.note =
            segment->exact ? "--exact-traffic distorts time" : "it ran too briefly to be sampled";
        return figures;
    }
    figures.seconds = (RlSeconds){RL_ORIGIN_SAMPLED, rank->alive.ns / 1e9, doubt};
    figures.waiting_seconds =
        (RlSeconds){RL_ORIGIN_SAMPLED, fmax(0, rank->alive.ns - rank->busy.ns) / 1e9, doubt};
    return figures;
}

static void mark_unended(const RlRanks *ranks, const RlSegment *segment, GArray *list)
{
    for (uint32_t slot = 0; slot < rl_segment_slots_used(segment); slot++) {
        const RlImage *image = rl_segment_slot(segment, slot);

        if (segment->session->slot_states[slot] != RL_SLOT_IMAGE ||
            image->state != RL_IMAGE_RUNNING || image->member.launches)
            continue;
        RlJobPlace place = place_of(ranks, &image->member);
        for (guint i = 0; place.size && i < list->len; i++)
            g_array_index(list, RlRank, i).complete &=
                g_array_index(list, RlRank, i).rank != place.rank;
    }
}

void rl_ranks_fill(const RlRanks *ranks, const RlSegment *segment, RlRun *run)
{
    const char *const fix = "\n  fix: put the launcher first, as in 'mpirun -n 4 roofline run -- "
                            "./app' or 'srun roofline run -- ./app'";
    GHashTableIter each;
    void *number, *rank;

    for (g_hash_table_iter_init(&each, ranks->by_number);
         g_hash_table_iter_next(&each, &number, &rank);) {
        RlRank figures = figures_of(rank, MAX(0, GPOINTER_TO_INT(number)), segment);

        if (GPOINTER_TO_INT(number) != INHERITED || (!ranks->launched && !ranks->size))
            g_array_append_val(run->ranks, figures);
    }
    mark_unended(ranks, segment, run->ranks);
    if (ranks->own.size > 1)
        return;

    int seen = (int)run->ranks->len;
    rl_run_complete_ranks(run, ranks->size);
    if (ranks->launched)
        rl_run_say(run->notes, "The launcher's own work is left out.");
    if (ranks->launched && !seen)
        rl_run_say(run->warnings,
                   "no rank was measured: the launcher started none, or only on other nodes or "
                   "through a daemon%s",
                   fix);
    else if (seen < ranks->size)
        rl_run_say(run->warnings,
                   "only %d of %d ranks were measured: the others ran on other nodes, or never "
                   "started%s",
                   seen, ranks->size, fix);
    run->partial |= seen < ranks->size || (ranks->launched && !seen);
}

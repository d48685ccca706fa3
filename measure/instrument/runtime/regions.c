#include "measure/instrument/runtime/regions.h"

#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/thread.h"
#include "measure/markers.h"

#define ROOFLINE_SYSTEM_ RL_SYSTEM
#define ROOFLINE_INTERRUPTED_(result) ((result) == -EINTR)
#include "include/roofline.h"

/* A worker that has not answered by now is not running, and will see its signal before it does. */
enum { ANSWER_WAIT_CYCLES = 150000 };

static RlRegionTable *table(void)
{
    return &rl_session->regions;
}

static const RlThread *leader_of(const RlThread *thread)
{
    const RlThread *leader = thread->regions.leader;

    return leader && leader->number == thread->regions.leader_number ? leader : NULL;
}

uint32_t rl_regions_context(const RlThread *thread)
{
    const RlRegionState *regions = &thread->regions;

    return regions->open_count ? regions->open[regions->open_count - 1].context : regions->base;
}

/* Past the limit on contexts, a region counts as the one around it. */
static uint32_t extend(uint32_t context, uint32_t name)
{
    uint32_t longer = rl_region_context(table(), context, name);

    return longer ? longer : context;
}

static void renumber_from(RlRegionState *regions, uint32_t index)
{
    for (; index < regions->open_count; index++)
        regions->open[index].context = extend(
            index ? regions->open[index - 1].context : regions->base, regions->open[index].name);
}

static bool follows(const RlThread *other, const RlThread *thread)
{
    return other->activity == RL_THREAD_ACTIVE && leader_of(other) == thread;
}

/* The workers must be in the new context before this thread can hand them any work. */
static void lend_context(RlThread *thread)
{
    RlRegionState *regions = &thread->regions;
    uint32_t lent = regions->base;

    for (uint32_t i = 0; i < regions->open_count; i++) {
        if (!(table()->names[regions->open[i].name].flags & RL_REGION_PER_THREAD))
            lent = extend(lent, regions->open[i].name);
    }
    if (lent == regions->lent)
        return;
    regions->lent = lent;
    for (RlThread *other = rl_threads; other; other = other->next) {
        /* One that has not seen to its last news yet cannot go on without seeing these. */
        if (follows(other, thread) &&
            (other->regions.awaited = !atomic_exchange(&other->attention, true)))
            rl_signals_poke(other);
    }
    uint64_t start = rl_cycles();
    for (const RlThread *other = rl_threads; other; other = other->next) {
        while (follows(other, thread) && other->regions.awaited &&
               other->regions.followed != lent && rl_cycles() - start < ANSWER_WAIT_CYCLES)
            ;
    }
}

static void change_context(RlThread *thread)
{
    rl_sheets_switch(thread);
    if (thread->regions.has_followers)
        lend_context(thread);
}

static void take_leaders_context(RlThread *thread)
{
    RlRegionState *regions = &thread->regions;
    const RlThread *leader = leader_of(thread);
    uint32_t lent = leader ? leader->regions.lent : 0;

    regions->base = lent ? rl_region_context(table(), lent, RL_BORROWED) : 0;
    renumber_from(regions, 0);
    regions->followed = lent;
}

void rl_regions_inherit(RlThread *thread, RlThread *creator)
{
    thread->regions =
        (RlRegionState){.leader = creator, .leader_number = creator ? creator->number : 0};
    if (creator && !creator->regions.has_followers) {
        creator->regions.has_followers = true;
        lend_context(creator);
    }
}

void rl_regions_start(RlThread *thread)
{
    RlRegionState *regions = &thread->regions;

    /* A forked child has no other threads, and need not end what its parent began. */
    if (regions->leader && regions->leader->activity == RL_THREAD_UNUSED)
        regions->leader = NULL;
    else
        take_leaders_context(thread);
    regions->has_followers = false;
    for (uint32_t i = 0; i < regions->open_count; i++)
        regions->open[i].must_be_ended = false;
}

void rl_regions_finish(RlThread *thread)
{
    for (uint32_t i = 0; i < thread->regions.open_count; i++) {
        if (thread->regions.open[i].must_be_ended)
            table()->names[thread->regions.open[i].name].flags |= RL_REGION_MISSING_END;
    }
}

bool rl_regions_lag_leader(const RlThread *thread)
{
    const RlThread *leader = leader_of(thread);

    return leader && leader->regions.lent != thread->regions.followed;
}

void rl_regions_follow_leader(RlThread *thread)
{
    rl_thread_settle(thread);
    take_leaders_context(thread);
    change_context(thread);
}

static int find_open(const RlRegionState *regions, uint32_t name)
{
    int index = regions->open_count - 1;

    while (index >= 0 && regions->open[index].name != name)
        index--;
    return index;
}

static bool has_entered(const RlThread *thread, uint32_t name)
{
    return thread->regions.entered[name / 64] >> name % 64 & 1;
}

static void note_first_entry(RlThread *thread, uint32_t name)
{
    thread->regions.entered[name / 64] |= 1ULL << name % 64;
    for (const RlThread *other = rl_threads; other; other = other->next) {
        if (has_entered(other, name) && (leader_of(thread) == other || leader_of(other) == thread))
            table()->names[name].flags |= RL_REGION_PER_THREAD;
    }
}

bool rl_regions_are_told(uint32_t name)
{
    return table()->listener[0] && !(table()->names[name].flags & RL_REGION_DECLINED);
}

static void tell_listener(RlMarkerKind kind, uint32_t name)
{
    if (rl_regions_are_told(name) &&
        roofline_send_(table()->listener, kind, rl_region_text(table(), name)) != RL_MARKER_TAKEN)
        table()->names[name].flags |= RL_REGION_DECLINED;
}

static void move_open(RlRegionState *regions, uint32_t from, uint32_t to)
{
    RlOpenRegion moved = regions->open[from];

    for (uint32_t i = from; i != to; i += from < to ? 1 : -1)
        regions->open[i] = regions->open[from < to ? i + 1 : i - 1];
    regions->open[to] = moved;
    renumber_from(regions, RL_MIN(from, to));
}

static void enter_again(RlThread *thread, uint32_t index)
{
    RlRegionState *regions = &thread->regions;
    RlReentry reentry = {regions->open[index].name, index, ++regions->open[index].depth};

    if (index + 1 < regions->open_count && regions->reentry_count < RL_MAX_REENTRIES) {
        regions->reentries[regions->reentry_count++] = reentry;
        move_open(regions, index, regions->open_count - 1);
        change_context(thread);
    }
    if (rl_context_name(table(), thread->sheet->context) == reentry.name)
        thread->sheet->region_entries++;
    else
        table()->names[reentry.name].other_entries++;
}

static void leave_once(RlThread *thread, uint32_t index)
{
    RlRegionState *regions = &thread->regions;
    const RlReentry *last =
        regions->reentry_count ? &regions->reentries[regions->reentry_count - 1] : NULL;
    uint32_t depth = regions->open[index].depth--;

    if (last && last->name == regions->open[index].name && last->depth == depth) {
        regions->reentry_count--;
        move_open(regions, index, RL_MIN(last->from, index));
        change_context(thread);
    }
}

void rl_regions_begin(RlThread *thread, uint32_t name, bool must_be_ended)
{
    RlRegionState *regions = &thread->regions;
    int index = find_open(regions, name);

    if (!name)
        return;
    if (index >= 0) {
        enter_again(thread, index);
        return;
    }
    uint32_t context = regions->open_count < RL_MAX_OPEN_REGIONS
                           ? rl_region_context(table(), rl_regions_context(thread), name)
                           : 0;
    if (!context) {
        table()->overflowed = true;
        table()->names[name].flags |= RL_REGION_INCOMPLETE;
        return;
    }
    if (!has_entered(thread, name))
        note_first_entry(thread, name);
    regions->open[regions->open_count++] = (RlOpenRegion){name, context, must_be_ended, 1};
    change_context(thread);
    thread->sheet->region_entries++;
    tell_listener(RL_MARKER_BEGINS, name);
}

void rl_regions_end(RlThread *thread, uint32_t name)
{
    RlRegionState *regions = &thread->regions;
    int index = find_open(regions, name);

    if (index < 0) {
        if (name && !(table()->names[name].flags & RL_REGION_STRAY_END))
            table()->names[name].flags |= RL_REGION_STRAY_END;
        return;
    }
    if (regions->open[index].depth > 1) {
        leave_once(thread, index);
        return;
    }
    tell_listener(RL_MARKER_ENDS, name);
    regions->open_count--;
    for (uint32_t i = index; i < regions->open_count; i++)
        regions->open[i] = regions->open[i + 1];
    if (!regions->open_count)
        regions->reentry_count = 0;
    renumber_from(regions, index);
    change_context(thread);
}

void rl_regions_mark(RlThread *thread, bool begins, const char *text)
{
    if (text && begins)
        rl_regions_begin(thread, rl_region_name(table(), text), true);
    else if (text)
        rl_regions_end(thread, rl_region_name(table(), text));
}

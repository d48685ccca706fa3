#include "measure/instrument/runtime/probe.h"

#include "measure/instrument/runtime/plan.h"

enum { MAX_SPAN = 512, MAX_WIDE_SPAN = 1024, SPARE_WORDS = 1 << 14 };

uint64_t *rl_probe_memory;
static uint32_t used_words, capacity_words;

/* A probe while it is gathering members. Its address is in terms of the registers at `before`. */
typedef struct {
    RlMemoryUse use;
    const RlOperation *operation;
    int before;
    bool open;
    int64_t drift; /* how far its registers have moved the address since `before` */
    int64_t low, high;
    int member_count;
    RlProbeMember members[RL_MAX_PROBE_MEMBERS];
    int64_t displacements[RL_MAX_PROBE_MEMBERS];
} Group;

static Group groups[2 * RL_MAX_BLOCK_OPERATIONS];

bool rl_probes_start(uint64_t slot_bytes)
{
    capacity_words = slot_bytes / sizeof(uint64_t);
    rl_probe_memory = rl_reserve(slot_bytes);
    return rl_probe_memory != NULL;
}

bool rl_probes_have_room(void)
{
    return used_words + SPARE_WORDS < capacity_words;
}

/* How far an operation moves an address. False if not by a constant. */
static bool movement(const RlOperation *operation, const RlMemoryUse *use, int64_t *distance)
{
    const int8_t registers[] = {use->base, use->index};

    *distance = 0;
    for (int i = 0; i < 2; i++) {
        if (registers[i] == RL_NO_REGISTER || !(operation->registers_written >> registers[i] & 1))
            continue;
        if (operation->stepped_register != registers[i] || operation->step_bits != 64)
            return false;
        *distance += (int64_t)operation->step * (i ? use->scale : 1);
    }
    return true;
}

static bool can_join(const Group *group, const RlMemoryUse *use)
{
    int64_t start = use->displacement + group->drift;

    return group->open && group->member_count < RL_MAX_PROBE_MEMBERS &&
           use->shape == RL_USE_PLAIN && group->use.base == use->base &&
           group->use.index == use->index && group->use.scale == use->scale &&
           group->use.index_bytes == use->index_bytes &&
           RL_MAX(group->high, start + use->bytes) - RL_MIN(group->low, start) <=
               (use->bytes > 16 ? MAX_WIDE_SPAN : MAX_SPAN);
}

static void join(Group *group, const RlOperation *operation, const RlMemoryUse *use,
                 uint32_t counter)
{
    int64_t start = use->displacement + group->drift;
    int lanes =
        use->shape == RL_USE_MASKED || use->shape == RL_USE_COMPRESSED ? operation->does.lanes : 1;

    group->low = group->member_count ? RL_MIN(group->low, start) : start;
    group->high = RL_MAX(group->member_count ? group->high : start, start + use->bytes * lanes);
    group->displacements[group->member_count] = start;
    group->members[group->member_count++] =
        (RlProbeMember){.counter = counter,
                        .bytes = use->bytes,
                        .writes = use->writes,
                        .non_temporal = use->writes && operation->does.non_temporal};
}

/* A test overwrites the flags, so it moves up to where none is live, if the address allows. */
static void hoist(Group *group, const RlOperation *operations, int earliest)
{
    int64_t drift = 0, distance;

    for (int at = group->before; operations[at].flags_live; at--) {
        if (at == earliest || !movement(&operations[at - 1], &group->use, &distance))
            return;
        drift += distance;
        if (!operations[at - 1].flags_live) {
            group->before = at - 1;
            group->drift = drift;
        }
    }
}

static int gather_groups(const RlOperation *operations, int count, const uint32_t *counters,
                         bool keep_order)
{
    int group_count = 0;

    for (int at = 0; at < count; at++) {
        const RlOperation *operation = &operations[at];

        for (const RlMemoryUse *use = operation->uses; use < operation->uses + operation->use_count;
             use++) {
            int chosen = keep_order ? group_count : 0;

            while (chosen < group_count && !can_join(&groups[chosen], use))
                chosen++;
            Group *group = &groups[chosen];
            if (chosen == group_count) {
                /* A repeat's extent is known only once it has run. */
                group->before = at + (use->shape == RL_USE_REPEATED);
                group->use = *use;
                group->operation = operation;
                group->open = use->shape == RL_USE_PLAIN;
                group->drift = group->member_count = 0;
                if (group->open)
                    hoist(group, operations,
                          keep_order && group_count ? RL_MIN(at, group[-1].before) : 0);
                group_count++;
            }
            join(group, operation, use, counters[at]);
        }
        for (Group *group = groups; group < groups + group_count; group++) {
            int64_t distance = 0;

            group->open = group->open && movement(operation, &group->use, &distance);
            group->drift += distance;
        }
    }
    return group_count;
}

static uint32_t store_probe(const Group *group)
{
    uint32_t index = used_words;
    RlProbe *probe = (RlProbe *)&rl_probe_memory[index];
    const RlInstruction *does = &group->operation->does;

    *probe = (RlProbe){.use = group->use,
                       .span = group->high - group->low,
                       .units = does->units,
                       .mask_register = does->mask_register,
                       .lanes = does->lanes,
                       .lane_bytes = does->lane_bytes,
                       .member_count = group->member_count};
    probe->use.displacement = group->low;
    for (int i = 0; i < group->member_count; i++) {
        probe->members[i] = group->members[i];
        probe->members[i].offset = group->displacements[i] - group->low;
    }
    used_words += (sizeof *probe + group->member_count * sizeof(RlProbeMember) + 7) / 8;
    return index;
}

int rl_probes_place(const RlOperation *operations, int count, const uint32_t *counters,
                    const RlHierarchy *hierarchy, RlPlacedProbe *placed)
{
    bool exact = hierarchy->sampling_shift == 0;
    int group_count = gather_groups(operations, count, counters, exact);

    for (int i = 0; i < group_count; i++) {
        const Group *group = &groups[i];
        int place = i;

        for (; place > 0 && placed[place - 1].before > group->before; place--)
            placed[place] = placed[place - 1];
        placed[place] = (RlPlacedProbe){
            .index = store_probe(group),
            .before = group->before,
            .line_bytes = 1U << hierarchy->line_shift,
            .newest_lines_mask = rl_newest_lines_mask(hierarchy),
            .tests = !exact && group->use.shape <= RL_USE_COMPRESSED,
            .reach = group->high - group->low + (1U << hierarchy->line_shift) - 1,
        };
    }
    return group_count;
}

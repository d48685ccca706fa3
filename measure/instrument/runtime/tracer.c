#include "measure/instrument/runtime/tracer.h"

#include <string.h>

#include "measure/instrument/runtime/cpu.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/scratch.h"
#include "measure/instrument/runtime/thread.h"

enum { BURST_PROBES = RL_TRACE_BUFFER_BYTES / sizeof(RlTraceRecord) };

static size_t line_count(const RlCacheShape *shape)
{
    return (size_t)shape->sets * shape->ways;
}

static void find_shared_levels(RlTracer *tracer)
{
    const RlHierarchy *hierarchy = &rl_session->hierarchy;
    unsigned cpu = 0;

    RL_SYSTEM(SYS_getcpu, &cpu);
    for (uint32_t depth = 0; depth < hierarchy->levels; depth++) {
        const RlCacheShape *shape = &hierarchy->caches[depth];

        if (shape->shared_instances)
            tracer->model.levels[depth].lines =
                (uint64_t *)((char *)rl_session + shape->shared_offset) +
                shape->instance_of_cpu[cpu % RL_MAX_CPUS] * line_count(shape);
    }
}

static void start_window(RlTracer *tracer, RlSchedule schedule)
{
    const RlHierarchy *hierarchy = &rl_session->hierarchy;
    size_t scout_lines = (size_t)hierarchy->first_level_sets * hierarchy->caches[0].ways;
    size_t lines = scout_lines;

    for (uint32_t depth = 0; depth < hierarchy->levels; depth++)
        lines +=
            hierarchy->caches[depth].shared_instances ? 0 : line_count(&hierarchy->caches[depth]);
    if (!tracer->private_lines && !(tracer->private_lines = rl_reserve(lines * sizeof(uint64_t))))
        rl_die("out of memory for the cache model\n  fix: raise 'ulimit -v'");
    memset(tracer->private_lines, 0, lines * sizeof(uint64_t));

    uint64_t *next = tracer->private_lines + scout_lines;
    tracer->scout = (RlCacheLevel){tracer->private_lines, hierarchy->first_level_sets,
                                   hierarchy->caches[0].ways};
    tracer->model = (RlCacheModel){.level_count = hierarchy->levels,
                                   .sampling_shift = hierarchy->sampling_shift,
                                   .owner = (uint64_t)(rl_image->pid % 8191 + 1) << 50};
    for (uint32_t depth = 0; depth < hierarchy->levels; depth++) {
        const RlCacheShape *shape = &hierarchy->caches[depth];

        tracer->model.levels[depth] = (RlCacheLevel){next, shape->sets, shape->ways};
        next += shape->shared_instances ? 0 : line_count(shape);
    }
    find_shared_levels(tracer);
    tracer->window = schedule.window;
    tracer->line_shift = hierarchy->line_shift;
    tracer->newest_lines_mask = rl_newest_lines_mask(hierarchy);
    tracer->set_mask = (1U << hierarchy->sampling_shift) - 1;
    tracer->sampled_set = schedule.sampled_set;
    tracer->scouting = tracer->set_mask ? BURST_PROBES : 0;
}

static void set_filter(RlThread *thread)
{
    const RlTracer *tracer = &thread->tracer;

    RL_SCRATCH(thread->sheet, RL_SCRATCH_TRACE_SET) = tracer->sampled_set << tracer->line_shift;
    RL_SCRATCH(thread->sheet, RL_SCRATCH_TRACE_MASK) =
        tracer->scouting ? 0 : ((tracer->set_mask + 1) << tracer->line_shift) - 1;
}

void rl_tracer_use_sheet(RlThread *thread)
{
    RlSchedule schedule = thread->sheet->schedule;

    if (!schedule.window)
        return;
    if (thread->tracer.window != schedule.window)
        start_window(&thread->tracer, schedule);
    RL_SCRATCH(thread->sheet, RL_SCRATCH_TRACE_CURSOR) = (uint64_t)rl_thread_trace_buffer(thread);
    set_filter(thread);
    if (!thread->tracer.set_mask)
        memset(thread->sheet->newest_lines, 0, sizeof thread->sheet->newest_lines);
}

static inline RlTraceRow *row_of(RlThread *thread, uint32_t counter)
{
    RlSheet *sheet = thread->sheet;
    uint64_t *place = &sheet->counters[counter];

    if (!*place) {
        if (sheet->row_count == RL_SHEET_ROWS)
            return &thread->tracer.spare_row;
        sheet->rows[sheet->row_count].counter = counter;
        *place = ++sheet->row_count;
    }
    return &sheet->rows[(*place - 1) % RL_SHEET_ROWS];
}

static void forget_newest(RlThread *thread, uint64_t line)
{
    uint64_t *newest =
        &thread->sheet
             ->newest_lines[(line << thread->tracer.line_shift & thread->tracer.newest_lines_mask) /
                            8];

    newest[0] = newest[1] = 0;
}

static void simulate(RlThread *thread, const RlProbeMember *member, uint64_t address,
                     uint64_t bytes)
{
    RlTracer *tracer = &thread->tracer;
    uint64_t first = address >> tracer->line_shift,
             last = (address + bytes - 1) >> tracer->line_shift;

    for (uint64_t line = first + ((tracer->sampled_set - first) & tracer->set_mask); line <= last;
         line += tracer->set_mask + 1) {
        if (tracer->set_mask && (line == first || last > first + 1)) {
            row_of(thread, member->counter)->seen++;
            tracer->model.accesses++;
        }
        if (!tracer->set_mask)
            forget_newest(thread, line);
        if (member->non_temporal)
            rl_cache_evict(&tracer->model, line);
        else if (!rl_cache_is_at_hand(&tracer->model, line, member->writes))
            rl_cache_access(&tracer->model, line, member->writes, row_of(thread, member->counter));
    }
}

static void scout(RlThread *thread, const RlProbeMember *member, uint64_t address)
{
    RlTracer *tracer = &thread->tracer;
    uint64_t line = address >> tracer->line_shift;

    RlTraceRow *row = row_of(thread, member->counter);

    row->scouted++;
    if (!member->non_temporal && rl_cache_scout(&tracer->scout, line)) {

        row->scouted_misses++;
        row->scouted_sets |= 1ULL << (line & tracer->set_mask);
    }
}

static void spend_scouting(RlThread *thread, uint32_t probes)
{
    RlTracer *tracer = &thread->tracer;

    if (!tracer->scouting)
        return;
    tracer->scouting -= RL_MIN(probes, tracer->scouting);
    set_filter(thread);
}

static void report_progress(RlCacheModel *model)
{
    if (model->first_lines)
        rl_session->first_lines += model->first_lines;
    if (model->replaced_lines)
        rl_session->replaced_lines += model->replaced_lines;
    rl_session->traced_accesses += model->accesses;
    model->accesses = model->first_lines = model->replaced_lines = 0;
}

/* With every set simulated, each probe is one access. */
static void replay_all(RlThread *thread, const RlTraceRecord *record, const RlTraceRecord *end)
{
    RlCacheModel *model = &thread->tracer.model;
    const uint32_t line_shift = thread->tracer.line_shift;

    for (; record < end; record++) {
        const RlProbeMember *member = rl_probe(record->probe)->members;
        uint64_t line = record->address >> line_shift;

        do {
            if (member->non_temporal)
                rl_cache_evict(model, line);
            else if (!rl_cache_is_at_hand(model, line, member->writes))
                rl_cache_access(model, line, member->writes, row_of(thread, member->counter));
        } while (++line <= (record->address + member->bytes - 1) >> line_shift);
    }
}

static void replay_sampled(RlThread *thread, const RlTraceRecord *record, const RlTraceRecord *end)
{
    for (; record < end; record++) {
        const RlProbe *probe = rl_probe(record->probe);

        for (const RlProbeMember *member = probe->members;
             member < probe->members + probe->member_count; member++) {
            if (thread->tracer.scouting)
                scout(thread, member, record->address + member->offset);
            simulate(thread, member, record->address + member->offset, member->bytes);
        }
    }
}

void rl_tracer_drain(RlThread *thread)
{
    if (!rl_thread_is_tracing(thread))
        return;

    const RlTraceRecord *start = rl_thread_trace_buffer(thread);
    uint64_t *cursor = &RL_SCRATCH(thread->sheet, RL_SCRATCH_TRACE_CURSOR);
    const RlTraceRecord *end = (const RlTraceRecord *)*cursor;

    if (end == start)
        return;
    (thread->tracer.set_mask ? replay_sampled : replay_all)(thread, start, end);
    *cursor = (uint64_t)start;
    spend_scouting(thread, end - start);
}

void rl_tracer_flush(RlThread *thread)
{
    rl_tracer_drain(thread);
    /* A thread that slept through the end of its window must not speak for the next. */
    if (rl_thread_is_tracing(thread) && thread->tracer.window == rl_session->newest_window)
        report_progress(&thread->tracer.model);
}

void rl_tracer_tick(RlThread *thread)
{
    RlTracer *tracer = &thread->tracer;

    rl_tracer_flush(thread);
    find_shared_levels(tracer);
    if (!tracer->set_mask)
        return;
    memset(tracer->scout.lines, 0, sizeof(uint64_t) * tracer->scout.sets * tracer->scout.ways);
    tracer->scouting = BURST_PROBES;
    set_filter(thread);
}

static uint64_t register_value(const RlThread *thread, int number)
{
    return number == RL_NO_REGISTER ? 0 : thread->registers.general[number];
}

/* Each lane is an access of its own, since the collector weighs what was seen against the units. */
static void simulate_lane(RlThread *thread, const RlProbe *probe, uint64_t address)
{
    if (thread->tracer.scouting)
        scout(thread, probe->members, address);
    simulate(thread, probe->members, address, probe->use.bytes);
}

static void simulate_gather(RlThread *thread, const RlProbe *probe, uint64_t base)
{
    const RlMemoryUse *use = &probe->use;
    int64_t indices[RL_MAX_GATHER_LANES];

    rl_cpu_read_indices(probe, indices);
    for (uint64_t lanes = rl_cpu_active_lanes(probe); lanes; lanes &= lanes - 1)
        simulate_lane(thread, probe, base + indices[__builtin_ctzll(lanes)] * use->scale);
}

static void simulate_repeat(RlThread *thread, const RlProbe *probe, uint64_t end)
{
    uint64_t rounds = RL_SCRATCH(thread->sheet, RL_SCRATCH_REPEAT_START) -
                      thread->registers.general[RL_REPEAT_REGISTER];
    uint64_t bytes = rounds * probe->use.bytes;

    if (bytes)
        simulate(thread, probe->members,
                 rl_cpu_repeats_downwards(&thread->registers) ? end + probe->use.bytes
                                                              : end - bytes,
                 bytes);
}

void rl_tracer_probe(RlThread *thread, const RlProbe *probe)
{
    const RlMemoryUse *use = &probe->use;
    uint64_t base = register_value(thread, use->base) + use->displacement;
    uint64_t scaled =
        use->shape == RL_USE_GATHER ? 0 : register_value(thread, use->index) * use->scale;
    uint64_t lanes;

    rl_tracer_drain(thread);
    switch (use->shape) {
    case RL_USE_PLAIN:
        simulate(thread, probe->members, base + scaled, probe->span);
        break;
    case RL_USE_MASKED:
        for (lanes = rl_cpu_active_lanes(probe); lanes; lanes &= lanes - 1)
            simulate_lane(thread, probe, base + scaled + __builtin_ctzll(lanes) * use->bytes);
        break;
    case RL_USE_COMPRESSED:
        for (lanes = rl_cpu_active_lanes(probe); lanes; lanes &= lanes - 1, base += use->bytes)
            simulate_lane(thread, probe, base + scaled);
        break;
    case RL_USE_GATHER:
        simulate_gather(thread, probe, base);
        break;
    case RL_USE_REPEATED:
        simulate_repeat(thread, probe, base);
        break;
    default:
        for (int row = 0; row < 16; row++)
            simulate(thread, probe->members, base + row * scaled, use->bytes / 16);
    }
    spend_scouting(thread, 1);
}

/* The shared counts. A sound session is laid out as the runtime would leave it, the input says what
 * a faulty program then writes over it, and the collector must still make a result that loads. */
#include "measure/instrument/collector/gaps.h"
#include "measure/instrument/collector/ranks.h"
#include "tests/fuzz/fuzzing.h"

enum { PARENT, CHILD, COUNTED, TRACED, SLOTS };
enum { CODE = 0x1000, ROUNDS = 1000, COUNTERS = 8, SECOND_NS = 1000000000 };

typedef struct {
    uint8_t area, width, offset, shift;
    int32_t value;
} Scribble;

/* addpd (%rax), %xmm0; movupd %xmm0, (%rax); jne back */
static const uint8_t loop[] = {0x66, 0x0f, 0x58, 0x00, 0x66, 0x0f, 0x11, 0x00, 0x75, 0xf6};
/* rep movsb; call *%rax */
static const uint8_t tail[] = {0xf3, 0xa4, 0xff, 0xd0};

static void write_log(RlImage *image)
{
    struct {
        RlRecord record;
        uint64_t start, end, unused[3];
        char path[8];
    } mapping = {{RL_RECORD_MAPPING, sizeof mapping}, CODE, 2 * CODE};
    struct {
        RlFragmentRecord head;
        RlBlockRecord blocks[2];
        RlEdgeRecord edges[4];
        RlExtraRecord extra;
        uint8_t code[16];
    } hot = {{{RL_RECORD_FRAGMENT, sizeof hot}, 0, 3, RL_TIER_HOT, 2, 4, 1},
             {{CODE, 1, sizeof loop}, {CODE + sizeof loop, 2, sizeof tail}},
             {{RL_OUTSIDE, 0}, {0, 0, 1}, {0, 1, 0, true}, {1, RL_OUTSIDE}},
             {1, 0, 3, RL_EXTRA_UNITS}};
    struct {
        RlFragmentRecord head;
        RlBlockRecord block;
        RlExtraRecord extras[2];
        uint8_t code[16];
    } traced = {{{RL_RECORD_FRAGMENT, sizeof traced}, 0, 3, RL_TIER_TRACED, 1, 0, 2},
                {CODE, 4, sizeof loop},
                {{0, 0, 5, RL_EXTRA_ACCESS}, {0, 4, 6, RL_EXTRA_ACCESS}}};

    memcpy(mempcpy(hot.code, loop, sizeof loop), tail, sizeof tail);
    memcpy(traced.code, loop, sizeof loop);
    char *end = mempcpy(image->log, &mapping, sizeof mapping);
    end = mempcpy(mempcpy(end, &hot, sizeof hot), &traced, sizeof traced);
    image->log_bytes = end - (char *)image->log;
}

static void write_session(const RlSegment *segment)
{
    RlSession *session = segment->session;
    RlImage *parent = rl_segment_slot(segment, PARENT), *child = rl_segment_slot(segment, CHILD);
    uint32_t context =
        rl_region_context(&session->regions, 0, rl_region_name(&session->regions, "a"));

    write_log(parent);
    parent->forked_from = -1;
    child->inherited_log_bytes = parent->log_bytes;
    parent->state = child->state = RL_IMAGE_SETTLED;
    session->slots_used = SLOTS;
    session->slot_states[PARENT] = session->slot_states[CHILD] = RL_SLOT_IMAGE;
    session->slot_states[COUNTED] = RL_SLOT_SEALED_SHEET;
    session->slot_states[TRACED] = RL_SLOT_OPEN_SHEET;
    for (uint32_t slot = COUNTED; slot <= TRACED; slot++) {
        const uint64_t counters[2][COUNTERS] = {{0, ROUNDS, 1, 64}, {[4] = ROUNDS, 1, 2}};
        RlSheet *sheet = rl_segment_slot(segment, slot);
        bool traced = slot == TRACED;

        sheet->image = sheet->thread = traced ? CHILD : PARENT;
        sheet->context = traced ? 0 : context;
        sheet->schedule = (RlSchedule){traced, traced};
        sheet->region_entries = sheet->first_cycle = 1;
        sheet->last_cycle = sheet->region_cycles = 3000000;
        sheet->sample_count = sheet->target_count = 1;
        sheet->row_count = 2;
        sheet->samples[0] = (RlSample){2 * traced, 0, segment->start_ns, 1000000, 900000};
        sheet->targets[0] = (RlTarget){1, .target = CODE};
        sheet->rows[0] = (RlTraceRow){5, 16, {{{4}, {2}}}, .scouted_misses = 4, .scouted_sets = 1};
        sheet->rows[1] = (RlTraceRow){6, 16, {{{0, 4}}}};
        memcpy(sheet->counters, counters[traced], sizeof counters[traced]);
    }
}

static void scribble(const RlSegment *segment, Scribble how)
{
    RlSession *session = segment->session;
    RlRegionTable *table = &session->regions;
    RlImage *image = rl_segment_slot(segment, how.area & 1 ? CHILD : PARENT);
    RlSheet *sheet = rl_segment_slot(segment, how.area & 1 ? TRACED : COUNTED);
    static uint32_t name, context;

    if (!name) {
        name = rl_region_name(table, "a");
        context = rl_region_context(table, 0, name);
    }
    const struct {
        void *start;
        size_t bytes;
    } areas[] = {
        {image, offsetof(RlImage, hooks)},
        {&image->log_bytes, 256},
        {&sheet->image, offsetof(RlSheet, samples) - offsetof(RlSheet, image)},
        {sheet->samples, 2 * sizeof(RlSample)},
        {sheet->stops, 2 * sizeof(RlStop)},
        {sheet->targets, 2 * sizeof(RlTarget)},
        {sheet->rows, 2 * sizeof(RlTraceRow)},
        {sheet->counters, COUNTERS * sizeof(uint64_t)},
        {&session->schedule, 80},
        {&session->slots_used, 12},
        {table, offsetof(RlRegionTable, names)},
        {&table->names[name], sizeof(RlRegionName)},
        {&table->contexts[context], sizeof(uint32_t)},
        {table->text, 8},
    };
    size_t area = how.area / 2 % G_N_ELEMENTS(areas), bytes = 1U << how.width % 4;
    uint64_t value = (uint64_t)(int64_t)how.value << how.shift % 64;

    memcpy((char *)areas[area].start + how.offset % areas[area].bytes / bytes * bytes, &value,
           bytes);
}

static void collect_scribbled(RlCollection *collection, const uint8_t *data, size_t size)
{
    RlSegment *segment = &collection->segment;

    write_session(segment);
    for (Scribble how; size >= sizeof how; size -= sizeof how, data += sizeof how)
        scribble(segment, *(Scribble *)memcpy(&how, data, sizeof how));
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        RlImage *image = rl_segment_slot(segment, slot);

        /* No other process is to be asked after, and a million ranks are allowed but slow. */
        image->pid = getpid();
        if (image->member.place.size <= RL_MAX_RANKS)
            image->member.place.size %= 64;
    }

    rl_collect(collection, false);
    rl_scheduler_step(&collection->scheduler, rl_now_ns(), collection->resident_bytes_now);
    /* The collector adds names too, for --region. */
    rl_region_name(&segment->session->regions, "a");
    rl_region_name(&segment->session->regions, "function");
    rl_collect(collection, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const RlInstrumentOptions options = {
        .caches = {{.bytes = 32 << 10}, {.bytes = 512 << 10}, {.bytes = 8 << 20}}};
    g_autofree RlCollection *collection = g_new0(RlCollection, 1);
    g_autoptr(RlRun) run = rl_run_new(RL_ENGINE_INSTRUMENT, (char *[]){"program", NULL});

    if (!rl_collection_open(collection, &options, NULL))
        g_error("cannot create the session");
    collection->segment.start_ns = rl_now_ns() - SECOND_NS;
    collection->segment.start_cycle = rl_cycles() - SECOND_NS;
    rl_scheduler_start(&collection->scheduler, &collection->segment);
    collect_scribbled(collection, data, size);
    rl_results_fill(collection, 3, run);
    rl_gaps_report(collection, 0, &(RlOutcome){0}, run);
    fuzz_save_run(run);
    /* No processor does this much in a few seconds. */
    g_assert_cmpint(run->program->flops.value, <, 1LL << 46);
    if (size < sizeof(Scribble)) {
        g_assert_false(run->partial);
        g_assert_cmpint(run->program->flops.value, ==, 2 * 2 * ROUNDS);
    }
    rl_collection_close(collection);
    return 0;
}

#include "tests/unit/counters/scripted_pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1024, RING_BYTES = 256 * 1024, MILLISECOND_NS = 1000000 };

typedef struct {
    struct perf_event_attr attr;
    ino_t inode; /* tells whether the descriptor is still this event's */
    pid_t pid;
    int cpu, leader, group_size;
    bool enabled;
    uint64_t count, enabled_ns, running_ns;
} Event;

Script script;
static Event events[MOST_DESCRIPTORS];
static RlSystem real_system;
static bool hybrid;

static ino_t inode_of(int descriptor)
{
    struct stat status;

    return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

static bool is_open(int descriptor)
{
    return events[descriptor].inode && events[descriptor].inode == inode_of(descriptor);
}

static int refuse(int number)
{
    errno = number;
    return -1;
}

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int group)
{
    if (script.refusal)
        return refuse(script.refusal);
    if (script.paranoid > (pid == -1 ? 0 : attr->exclude_kernel ? 2 : 1))
        return refuse(EACCES);
    if (pid == -1 && (attr->exclude_kernel || attr->exclude_hv || attr->sample_period))
        return refuse(EINVAL);
    if (group >= 0 && (events[group].group_size == script.counters ||
                       events[group].attr.inherit != attr->inherit))
        return refuse(EINVAL);

    int descriptor = memfd_create("event", MFD_CLOEXEC);
    assert_in_range(descriptor, 0, MOST_DESCRIPTORS - 1);
    assert_int_equal(ftruncate(descriptor, getpagesize() + RING_BYTES), 0);
    events[descriptor] = (Event){.attr = *attr,
                                 .inode = inode_of(descriptor),
                                 .pid = pid,
                                 .cpu = cpu,
                                 .leader = group >= 0 ? group : descriptor,
                                 .enabled = !attr->disabled || attr->enable_on_exec};
    events[events[descriptor].leader].group_size++;
    return descriptor;
}

static double presence_share(const Event *event)
{
    uint32_t pmu =
        event->attr.type == PERF_TYPE_HARDWARE ? event->attr.config >> 32 : event->attr.type;

    if (!hybrid || (pmu != PERF_TYPE_RAW && pmu != SCRIPTED_ATOM_TYPE))
        return 1;
    return pmu == SCRIPTED_ATOM_TYPE ? script.efficient_share : 1 - script.efficient_share;
}

static void advance(Event *event, uint64_t ns, uint64_t count)
{
    const Event *leader = &events[event->leader];
    bool takes_turns = event->pid == SCRIPTED_CHILD && !event->attr.pinned &&
                       event->attr.type != PERF_TYPE_SOFTWARE;
    long double share = leader->group_size > script.free_counters ? 0
                        : takes_turns                             ? script.running_share
                                                                  : 1;
    if (!leader->enabled)
        return;
    if (event->pid == -1)
        count += script.idle_per_ms * ns / MILLISECOND_NS;
    event->enabled_ns += ns;
    event->running_ns += llroundl(ns * share * presence_share(event));
    event->count += (uint64_t)(count * share);
}

static ssize_t read_event(int descriptor, void *buffer, size_t bytes)
{
    Event *event = &events[descriptor];
    uint64_t *values = buffer;

    if (script.reads_fail)
        return 0;
    /* The time between two reads is idle. */
    if (event->pid == -1)
        advance(event, MILLISECOND_NS, 0);
    *values++ = event->count;
    if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        *values++ = event->enabled_ns;
    *values++ = event->running_ns;
    assert_int_equal((char *)values - (char *)buffer, bytes);
    return (ssize_t)bytes;
}

static int control_event(int descriptor, unsigned long request, long argument)
{
    Event *event = &events[descriptor];

    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = descriptor;
    if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
        event->enabled = request == PERF_EVENT_IOC_ENABLE;
    /* Only the trial of a group reads without the time enabled, and it does so at once. */
    if (request == PERF_EVENT_IOC_ENABLE &&
        !(event->attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED))
        event->running_ns += event->group_size <= script.free_counters;
    return 0;
}

void scripted_do(const Work *work)
{
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        Event *event = &events[descriptor];
        bool is_clock = event->attr.type == PERF_TYPE_SOFTWARE &&
                        event->attr.config == PERF_COUNT_SW_TASK_CLOCK;
        uint64_t count = is_clock ? work->ns : 0;

        if (!is_open(descriptor))
            continue;
        for (const Amount *amount = work->amounts; amount < work->amounts + SCRIPTED_MOST_AMOUNTS;
             amount++)
            if (amount->type == event->attr.type && amount->config == event->attr.config)
                count += amount->count;
        advance(event, work->ns, count);
    }
}

int scripted_open_count(uint32_t type)
{
    int count = 0;

    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        count += is_open(descriptor) && events[descriptor].attr.type == type &&
                 !events[descriptor].attr.sample_type;
    return count;
}

static int find_sampling_event(uint32_t type, uint64_t config, uint64_t period)
{
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        const struct perf_event_attr *attr = &events[descriptor].attr;

        if (is_open(descriptor) && attr->sample_type && attr->type == type &&
            attr->config == config && (attr->freq || attr->sample_period == period))
            return descriptor;
    }
    fail_msg("event %u:%#" PRIx64 " is not sampled", type, config);
    return -1;
}

static void write_record(uint32_t type, const void *body, size_t bytes)
{
    int ring = find_sampling_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK,
                                   rl_clock_periods_ns[RL_CLOCK_COUNTER]);
    struct perf_event_mmap_page *page =
        mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0);
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER, sizeof header + bytes};
    char *at = (char *)page + getpagesize() + page->data_head;

    assert_true(page->data_head + header.size <= RING_BYTES);
    memcpy(at, &header, sizeof header);
    memcpy(at + sizeof header, body, bytes);
    __atomic_store_n(&page->data_head, page->data_head + header.size, __ATOMIC_RELEASE);
    munmap(page, getpagesize() + RING_BYTES);
}

void scripted_record(uint32_t type, const uint64_t *body, size_t words)
{
    g_autofree uint64_t *with_trailer = g_new0(uint64_t, words + 3);

    memcpy(with_trailer, body, words * sizeof *body);
    write_record(type, with_trailer, (words + 3) * sizeof *body);
}

void scripted_map_self(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *maps = NULL;

    assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        uint64_t body[4 + PATH_MAX / 8] = {SCRIPTED_CHILD};
        char *at = *line;

        if (!g_str_has_suffix(*line, self) || !strstr(*line, " r-xp "))
            continue;
        body[1] = g_ascii_strtoull(at, &at, 16);
        body[2] = g_ascii_strtoull(at + 1, &at, 16) - body[1];
        body[3] = g_ascii_strtoull(at + strlen(" r-xp "), NULL, 16);
        g_strlcpy((char *)&body[4], self, PATH_MAX);
        scripted_record(PERF_RECORD_MMAP, body, 4 + strlen(self) / 8 + 1);
    }
}

void scripted_sample(uint32_t type, uint64_t config, const void *address, uint64_t period,
                     uint32_t thread, uint64_t time_ns)
{
    int descriptor = find_sampling_event(type, config, period);
    uint64_t body[] = {descriptor, (uintptr_t)address, SCRIPTED_CHILD | (uint64_t)thread << 32,
                       time_ns, period};
    bool has_period = events[descriptor].attr.sample_type & PERF_SAMPLE_PERIOD;

    write_record(PERF_RECORD_SAMPLE, body, sizeof body - (has_period ? 0 : sizeof period));
}

const char *scripted_file(const char *path, const char *text)
{
    const char *whole = rl_interned("%s/%s", rl_system.root, path);
    g_autofree char *folder = g_path_get_dirname(whole);

    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(
        g_file_set_contents_full(whole, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    return whole;
}

void scripted_paranoid(int level)
{
    script.paranoid = level;
    scripted_file("proc/sys/kernel/perf_event_paranoid", rl_interned("%d\n", level));
}

void scripted_pmu(const char *name, int type, const char *const *files)
{
    scripted_file(rl_interned(RL_DEVICES "/%s/type", name), rl_interned("%d\n", type));
    for (; files && *files; files += 2)
        scripted_file(rl_interned(RL_DEVICES "/%s/%s", name, files[0]),
                      rl_interned("%s\n", files[1]));
}

static void write_cpuinfo(const char *vendor, int family, int model)
{
    scripted_file("proc/cpuinfo",
                  rl_interned("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\n"
                              "model name\t: Made up\nstepping\t: 4\n\nprocessor\t: 1\n",
                              vendor, family, model));
}

void scripted_x86(const char *vendor, int family, int model)
{
    write_cpuinfo(vendor, family, model);
    scripted_pmu("cpu", PERF_TYPE_RAW, NULL);
}

void scripted_hybrid(void)
{
    hybrid = true;
    write_cpuinfo("GenuineIntel", 6, 0x97);
    scripted_pmu("cpu_core", PERF_TYPE_RAW, (const char *[]){"cpus", "0", NULL});
    scripted_pmu("cpu_atom", SCRIPTED_ATOM_TYPE, (const char *[]){"cpus", "1", NULL});
}

void scripted_arm(int implementer, int part, int sve_bytes)
{
    scripted_file("sys/devices/system/cpu/cpu0/regs/identification/midr_el1",
                  rl_interned("0x00000000%02x1f%03x1\n", implementer, part));
    scripted_pmu("armv8_pmuv3_0", 8, (const char *[]){"cpus", "0-1", NULL});
    if (sve_bytes)
        scripted_file("proc/sys/abi/sve_default_vector_length", rl_interned("%d\n", sve_bytes));
}

int scripted_begin(void **state)
{
    g_autofree char *root = g_dir_make_tmp("roofline-pmu-XXXXXX", NULL);

    (void)state;
    real_system = rl_system;
    rl_system = (RlSystem){g_intern_string(root), open_event, read_event, control_event};
    script = (Script){.counters = 8, .free_counters = 8, .running_share = 1};
    hybrid = false;
    memset(events, 0, sizeof events);
    g_setenv("XDG_CONFIG_HOME", root, TRUE);
    g_unsetenv("ROOFLINE_RECIPES");
    scripted_paranoid(0);
    scripted_pmu("software", PERF_TYPE_SOFTWARE, NULL);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int scripted_end(void **state)
{
    int left_open = 0, removed = nftw(rl_system.root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    (void)state;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        left_open += is_open(descriptor);
    rl_system = real_system;
    return removed != 0 || left_open > 0 ? -1 : 0;
}

RlCounters *scripted_trusted_counters(char *const *event_names)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) checks = g_array_new(FALSE, FALSE, sizeof(RlCounterCheck));
    RlCounters *counters = rl_counters_new(event_names, &error);

    for (RlQuantity quantity = 0; counters && quantity < RL_QUANTITY_COUNT; quantity++) {
        RlCounterCheck check = {rl_counters_plan(counters)->quantities[quantity].key,
                                rl_quantities[quantity].name, 0, true};

        g_array_append_val(checks, check);
    }
    if (!counters || !rl_counters_trust(counters, checks, &error))
        fail_msg("%s", error->message);
    return counters;
}

RlRun *scripted_finish(RlCounters *counters, double seconds)
{
    RlRun *run = rl_run_new(RL_ENGINE_COUNTERS, (char *[]){"./app", NULL});

    rl_counters_stop(counters);
    rl_counters_fill(counters, &(RlOutcome){.seconds = seconds}, run);
    return run;
}

RlRun *scripted_run(const Work *work)
{
    g_autoptr(RlCounters) counters = scripted_trusted_counters(NULL);

    assert_true(rl_counters_attach(counters, SCRIPTED_CHILD, false, NULL));
    scripted_do(work);
    return scripted_finish(counters, (double)work->ns * 1e-9);
}

char *describe_formulas(const RlPmuPlan *plan)
{
    GString *text = g_string_new(NULL);

    for (guint f = 0; f < plan->formulas->len; f++) {
        const RlFormula *formula = rl_pmu_plan_formula(plan, f);

        g_string_append(text, formula->name);
        for (guint i = 0; i < formula->terms->len; i++) {
            RlTerm term = g_array_index(formula->terms, RlTerm, i);
            const struct perf_event_attr *attr = &rl_pmu_plan_counter(plan, term.event)->attr;

            assert_int_equal(attr->type, PERF_TYPE_RAW);
            assert_true(attr->exclude_kernel && !attr->exclude_user);
            g_string_append_printf(text, " %g*%" PRIx64, term.weight, (uint64_t)attr->config);
            if (attr->config1)
                g_string_append_printf(text, "/%" PRIx64, (uint64_t)attr->config1);
        }
        g_string_append_c(text, ';');
    }
    return g_string_free(text, FALSE);
}

void assert_said(const GPtrArray *lines, const char *part)
{
    g_autoptr(GString) all = g_string_new(NULL);

    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(all, "%s\n", (const char *)lines->pdata[i]);
    assert_contains(all->str, part);
}

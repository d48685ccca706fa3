#include "model/machine_json.h"

#include <math.h>
#include <string.h>

enum { MOST_FILE_BYTES = 16 << 20, MOST_ENTRIES = 4000, MOST_THREADS = 1 << 24 };
#define LEAST_RATE 1e-9
#define MOST_RATE 1e15
#define MOST_BYTES (INT64_C(1) << 50)

static const char *const unnamed = "unnamed machine";

/* For files that give an instruction set and no width. */
static const struct {
    const char *isa;
    int width_bits;
} isa_widths[] = {
    {"scalar", 0}, {"sse", 128},  {"sse2", 128},   {"neon", 128},
    {"avx", 256},  {"avx2", 256}, {"avx512", 512}, {"avx-512", 512},
};

static json_t *positive_real(double value)
{
    return rl_json_real_or_null(value > 0 ? value : NAN);
}

static json_t *compute_to_json(const void *entry)
{
    const RlComputeRoof *roof = entry;

    return json_pack(
        "{ss so so so so so so so so}", "precision", rl_precision_names[roof->precision], "isa",
        rl_json_string_or_null(roof->isa), "width_bits",
        roof->width_bits < 0 ? json_null() : json_integer(roof->width_bits), "op",
        rl_json_string_or_null(roof->op), "threads", rl_json_positive_or_null(roof->threads),
        "gflops", rl_json_real_or_null(roof->gflops), "spread", rl_json_real_or_null(roof->spread),
        "flops_per_cycle", positive_real(roof->flops_per_cycle), "fma_share",
        positive_real(roof->fma_share));
}

static json_t *bandwidth_to_json(const void *entry)
{
    const RlBandwidthRoof *roof = entry;

    return json_pack(
        "{ss so so so so so so so so so}", "level", rl_level_names[roof->level], "pattern",
        rl_json_string_or_null(roof->pattern), "threads", rl_json_positive_or_null(roof->threads),
        "gb_per_s", rl_json_real_or_null(roof->gb_per_s), "spread",
        rl_json_real_or_null(roof->spread), "write_share", rl_json_real_or_null(roof->write_share),
        "allocate_share", rl_json_real_or_null(roof->allocate_share), "bytes_per_cycle",
        positive_real(roof->bytes_per_cycle), "working_set_bytes",
        rl_json_positive_or_null(roof->working_set_bytes), "kernel",
        rl_json_string_or_null(roof->kernel));
}

static json_t *sweep_point_to_json(const void *entry)
{
    const RlSweepPoint *point = entry;

    return json_pack("{sI so so}", "bytes", (json_int_t)point->bytes, "gb_per_s",
                     rl_json_real_or_null(point->gb_per_s), "latency_ns",
                     rl_json_real_or_null(point->latency_ns));
}

static json_t *check_to_json(const void *entry)
{
    const RlCounterCheck *check = entry;

    return json_pack("{so so so sb}", "recipe", rl_json_string_or_null(check->recipe), "quantity",
                     rl_json_string_or_null(check->quantity), "error",
                     rl_json_real_or_null(check->error), "passed", check->passed);
}

static json_t *list_to_json(GArray *entries, json_t *(*convert)(const void *entry))
{
    json_t *list = json_array();

    for (size_t i = 0; i < entries->len; i++)
        json_array_append_new(list, convert(entries->data + i * g_array_get_element_size(entries)));
    return list;
}

static json_t *caches_to_json(const RlMachine *machine)
{
    json_t *list = json_array();

    for (int level = 0; level < RL_DRAM; level++) {
        const RlCache *cache = &machine->caches[level];

        if (cache->bytes == 0)
            continue;
        json_array_append_new(
            list, json_pack("{ss sI so so so so sb so so}", "level", rl_level_names[level], "bytes",
                            (json_int_t)cache->bytes, "line_bytes",
                            rl_json_positive_or_null(cache->line_bytes), "ways",
                            rl_json_positive_or_null(cache->ways), "shared_by_cpus",
                            rl_json_positive_or_null(cache->shared_by_cpus), "instances",
                            rl_json_positive_or_null(cache->instances), "victim", cache->victim,
                            "reported_bytes", rl_json_positive_or_null(cache->reported_bytes),
                            "measured_bytes", rl_json_positive_or_null(cache->measured_bytes)));
    }
    return list;
}

json_t *rl_machine_to_json(const RlMachine *machine)
{
    json_t *root = json_pack("{ss si}", "format", RL_MACHINE_FORMAT, "version", RL_FORMAT_VERSION);
    json_t *latencies = json_object();
    json_t *warnings = json_array();

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        json_object_set_new(latencies, rl_level_names[level],
                            rl_json_real_or_null(machine->latency_ns[level]));
    for (guint i = 0; i < machine->warnings->len; i++)
        json_array_append_new(warnings, rl_json_string_or_null(machine->warnings->pdata[i]));

    json_object_set_new(root, "name", rl_json_string_or_null(machine->name));
    json_object_set_new(root, "cpu", rl_json_string_or_null(machine->cpu));
    json_object_set_new(root, "theoretical", json_boolean(machine->theoretical));
    json_object_set_new(root, "source", rl_json_string_or_null(machine->source));
    json_object_set_new(root, "hardware", rl_json_string_or_null(machine->hardware));
    json_object_set_new(root, "probed_at", rl_json_string_or_null(machine->probed_at));
    json_object_set_new(root, "cpu_list", rl_json_string_or_null(machine->cpu_list));
    json_object_set_new(root, "cpus", rl_json_positive_or_null(machine->cpus));
    json_object_set_new(root, "usable_cpus", rl_json_positive_or_null(machine->usable_cpus));
    json_object_set_new(root, "cores", rl_json_positive_or_null(machine->cores));
    json_object_set_new(root, "packages", rl_json_positive_or_null(machine->packages));
    json_object_set_new(root, "numa_nodes", rl_json_positive_or_null(machine->numa_nodes));
    json_object_set_new(root, "memory_limit_bytes",
                        rl_json_positive_or_null(machine->memory_limit_bytes));
    json_object_set_new(root, "disturbed", json_boolean(machine->disturbed));
    json_object_set_new(root, "warnings", warnings);
    json_object_set_new(root, "clock_ghz", positive_real(machine->clock_ghz));
    json_object_set_new(root, "caches", caches_to_json(machine));
    json_object_set_new(root, "latency_ns", latencies);
    json_object_set_new(root, "compute", list_to_json(machine->compute, compute_to_json));
    json_object_set_new(root, "bandwidth", list_to_json(machine->bandwidth, bandwidth_to_json));
    json_object_set_new(root, "sweep", list_to_json(machine->sweep, sweep_point_to_json));
    json_object_set_new(root, "counter_checks",
                        list_to_json(machine->counter_checks, check_to_json));
    return root;
}

/* Interned and in lower case, so that "FMA" is "fma". */
static const char *read_word(RlJsonFields fields, const char *key, const char *absent)
{
    const char *text = rl_json_string(fields, key);
    g_autofree char *lower = g_ascii_strdown(text ? text : absent, -1);

    return g_intern_string(g_strstrip(lower));
}

static double read_or_zero(RlJsonFields fields, const char *key, double most)
{
    return fmax(0, rl_json_real(fields, key, 0, most));
}

static int read_width(RlJsonFields fields, const char *isa)
{
    const json_t *given = json_object_get(fields.object, "width_bits");

    if (given && !json_is_null(given))
        return rl_json_integer(fields, "width_bits", 0, UINT16_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(isa_widths); i++)
        if (strcmp(isa, isa_widths[i].isa) == 0)
            return isa_widths[i].width_bits;
    return RL_WIDTH_UNKNOWN;
}

static RlLevel read_level(RlJsonFields fields)
{
    rl_json_require(fields, "level");
    return rl_json_choice(fields, "level", rl_level_names, RL_LEVEL_COUNT);
}

static void read_compute(RlJsonFields fields, RlMachine *machine)
{
    RlComputeRoof roof = {0};

    rl_json_require(fields, "precision");
    rl_json_require(fields, "gflops");
    roof.precision = rl_json_choice(fields, "precision", rl_precision_names, RL_PRECISION_COUNT);
    roof.isa = read_word(fields, "isa", "any");
    roof.width_bits = read_width(fields, roof.isa);
    roof.op = read_word(fields, "op", "peak");
    roof.threads = rl_json_integer(fields, "threads", 1, MOST_THREADS);
    roof.gflops = rl_json_real(fields, "gflops", LEAST_RATE, MOST_RATE);
    roof.spread = rl_json_real(fields, "spread", 0, 1);
    roof.flops_per_cycle = read_or_zero(fields, "flops_per_cycle", MOST_RATE);
    roof.fma_share = read_or_zero(fields, "fma_share", 1);
    g_array_append_val(machine->compute, roof);
}

static void read_bandwidth(RlJsonFields fields, RlMachine *machine)
{
    RlBandwidthRoof roof = {.level = read_level(fields)};

    rl_json_require(fields, "gb_per_s");
    roof.pattern = read_word(fields, "pattern", "peak");
    roof.threads = rl_json_integer(fields, "threads", 1, MOST_THREADS);
    roof.gb_per_s = rl_json_real(fields, "gb_per_s", LEAST_RATE, MOST_RATE);
    roof.spread = rl_json_real(fields, "spread", 0, 1);
    roof.write_share = rl_json_real(fields, "write_share", 0, 1);
    roof.allocate_share = rl_json_real(fields, "allocate_share", 0, 1);
    roof.bytes_per_cycle = read_or_zero(fields, "bytes_per_cycle", MOST_RATE);
    roof.working_set_bytes = rl_json_integer(fields, "working_set_bytes", 1, MOST_BYTES);
    roof.kernel = g_intern_string(rl_json_string(fields, "kernel"));
    g_array_append_val(machine->bandwidth, roof);
}

static void read_cache(RlJsonFields fields, RlMachine *machine)
{
    RlLevel level = read_level(fields);

    if (level == RL_DRAM || machine->caches[level].bytes > 0) {
        rl_json_reject(fields, "level", "a cache level that is not listed yet");
        return;
    }

    RlCache *cache = &machine->caches[level];

    rl_json_require(fields, "bytes");
    cache->bytes = rl_json_integer(fields, "bytes", 1024, INT64_C(1) << 34);
    cache->line_bytes = rl_json_integer(fields, "line_bytes", 16, 1024);
    if (cache->line_bytes & (cache->line_bytes - 1))
        rl_json_reject(fields, "line_bytes", "a power of two");
    cache->ways = rl_json_integer(fields, "ways", 1, 1024);
    cache->shared_by_cpus = rl_json_integer(fields, "shared_by_cpus", 1, MOST_THREADS);
    cache->instances = rl_json_integer(fields, "instances", 1, MOST_THREADS);
    cache->victim = rl_json_boolean(fields, "victim");
    cache->reported_bytes = rl_json_integer(fields, "reported_bytes", 1, MOST_BYTES);
    cache->measured_bytes = rl_json_integer(fields, "measured_bytes", 1, MOST_BYTES);
}

static void read_sweep_point(RlJsonFields fields, RlMachine *machine)
{
    RlSweepPoint point;

    rl_json_require(fields, "bytes");
    rl_json_require(fields, "gb_per_s");
    point.bytes = rl_json_integer(fields, "bytes", 1, MOST_BYTES);
    point.gb_per_s = rl_json_real(fields, "gb_per_s", LEAST_RATE, MOST_RATE);
    point.latency_ns = rl_json_real(fields, "latency_ns", LEAST_RATE, MOST_RATE);
    g_array_append_val(machine->sweep, point);
}

static void read_check(RlJsonFields fields, RlMachine *machine)
{
    RlCounterCheck check = {0};

    rl_json_require(fields, "recipe");
    rl_json_require(fields, "quantity");
    check.recipe = g_intern_string(rl_json_string(fields, "recipe"));
    check.quantity = g_intern_string(rl_json_string(fields, "quantity"));
    check.error = rl_json_real(fields, "error", -INFINITY, INFINITY);
    check.passed = rl_json_boolean(fields, "passed");
    g_array_append_val(machine->counter_checks, check);
}

static void read_list(RlJsonFields fields, const char *key, RlMachine *machine,
                      void (*read_entry)(RlJsonFields fields, RlMachine *machine))
{
    const json_t *list = rl_json_array(fields, key);

    if (json_array_size(list) > MOST_ENTRIES)
        rl_json_reject(fields, key, "a list of at most 4000 entries");
    for (size_t i = 0; i < json_array_size(list) && !*fields.error; i++)
        read_entry(rl_json_fields(json_array_get(list, i), key, i, fields.error), machine);
}

static void read_conditions(RlJsonFields fields, RlMachine *machine)
{
    const json_t *warnings = rl_json_array(fields, "warnings");

    machine->hardware = g_strdup(rl_json_string(fields, "hardware"));
    machine->probed_at = g_strdup(rl_json_string(fields, "probed_at"));
    machine->cpu_list = g_strdup(rl_json_string(fields, "cpu_list"));
    machine->cpus = rl_json_integer(fields, "cpus", 1, MOST_THREADS);
    machine->usable_cpus = rl_json_integer(fields, "usable_cpus", 1, MOST_THREADS);
    machine->cores = rl_json_integer(fields, "cores", 1, MOST_THREADS);
    machine->packages = rl_json_integer(fields, "packages", 1, MOST_THREADS);
    machine->numa_nodes = rl_json_integer(fields, "numa_nodes", 1, MOST_THREADS);
    machine->memory_limit_bytes = rl_json_integer(fields, "memory_limit_bytes", 1, MOST_BYTES);
    machine->disturbed = rl_json_boolean(fields, "disturbed");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));

        if (warning)
            g_ptr_array_add(machine->warnings, g_strdup(warning));
        else
            rl_json_reject(fields, "warnings", "a list of texts");
    }
}

static void read_latencies(RlJsonFields fields, RlMachine *machine)
{
    const json_t *object = json_object_get(fields.object, "latency_ns");

    if (!object || json_is_null(object))
        return;

    RlJsonFields levels = rl_json_fields(object, "latency_ns", -1, fields.error);

    for (int level = 0; level < RL_LEVEL_COUNT; level++)
        machine->latency_ns[level] =
            rl_json_real(levels, rl_level_names[level], LEAST_RATE, MOST_RATE);
}

RlMachine *rl_machine_from_json(const json_t *root, GError **error)
{
    if (!rl_json_check_format(root, RL_MACHINE_FORMAT, error))
        return NULL;

    g_autoptr(RlMachine) machine = rl_machine_new();
    GError *cause = NULL;
    RlJsonFields fields = rl_json_fields(root, "machine", -1, &cause);
    const char *name = rl_json_string(fields, "name");

    machine->name = g_strdup(name && *name ? name : unnamed);
    machine->cpu = g_strdup(rl_json_string(fields, "cpu"));
    machine->theoretical = rl_json_boolean(fields, "theoretical");
    machine->source = g_strdup(rl_json_string(fields, "source"));
    machine->clock_ghz = rl_json_real(fields, "clock_ghz", 1e-6, 100);
    read_conditions(fields, machine);
    read_latencies(fields, machine);
    read_list(fields, "caches", machine, read_cache);
    read_list(fields, "compute", machine, read_compute);
    read_list(fields, "bandwidth", machine, read_bandwidth);
    read_list(fields, "sweep", machine, read_sweep_point);
    read_list(fields, "counter_checks", machine, read_check);
    if (cause) {
        g_propagate_error(error, cause);
        return NULL;
    }
    if (machine->compute->len + machine->bandwidth->len == 0) {
        rl_fail(error, RL_ERROR_INPUT,
                "it holds no roofs\n  fix: list them under \"compute\" and \"bandwidth\", or run "
                "'roofline probe' to measure them");
        return NULL;
    }
    return g_steal_pointer(&machine);
}

RlMachine *rl_machine_load(const char *path, GError **error)
{
    json_auto_t *root = rl_json_load(path, RL_MACHINE_FORMAT, MOST_FILE_BYTES, error);

    if (!root)
        return NULL;

    RlMachine *machine = rl_machine_from_json(root, error);

    if (!machine) {
        g_prefix_error(error, "cannot use '%s': ", path);
    } else if (strcmp(machine->name, unnamed) == 0) {
        g_free(machine->name);
        machine->name = g_filename_display_basename(path);
    }
    return machine;
}

bool rl_machine_save(const RlMachine *machine, const char *path, GError **error)
{
    json_auto_t *root = rl_machine_to_json(machine);

    return rl_json_save(root, path, JSON_INDENT(2) | JSON_REAL_PRECISION(15), error);
}

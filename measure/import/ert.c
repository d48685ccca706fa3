/* The Empirical Roofline Toolkit's roofline.json. Its roofs are [name, rate] pairs, and the names
 * are free text. */
#include <string.h>

#include "measure/import/importer.h"
#include "model/machine_json.h"

static bool recognises(const char *text)
{
    return text[strspn(text, " \t\n")] == '{' && strstr(text, "\"empirical\"");
}

static bool mentions(const char *name, const char *words)
{
    g_autofree char *pattern = g_strdup_printf("(?<![a-z0-9])(%s)(?![a-z0-9])", words);

    return g_regex_match_simple(pattern, name, G_REGEX_CASELESS, 0);
}

/* ERT keeps the split into processes and threads that gave the best rate. */
static json_t *thread_count(const json_t *section)
{
    const json_t *metadata = json_object_get(section, "metadata");
    double processes = json_number_value(json_object_get(metadata, "MPI_PROCS"));
    double threads = json_number_value(json_object_get(metadata, "OPENMP_THREADS"));

    return processes >= 1 || threads >= 1 ? json_real(fmax(1, processes) * fmax(1, threads))
                                          : json_null();
}

static json_t *compute_roof(const char *name, json_t *rate)
{
    RlPrecision precision = mentions(name, "FP32|SP|single") ? RL_FP32
                            : mentions(name, "FP16|HP|half") ? RL_FP16
                                                             : RL_FP64;

    return json_pack("{ss ss sO}", "precision", rl_precision_names[precision], "op",
                     mentions(name, "No.?FMA") ? "mul+add" : "peak", "gflops", rate);
}

static json_t *bandwidth_roof(const char *name, json_t *rate)
{
    static const char *const words[RL_LEVEL_COUNT] = {"L1", "L2", "L3",
                                                      "(MC)?DRAM|G?DDR\\d?|HBM\\w*|STREAM|memory"};

    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        if (mentions(name, words[level]))
            return json_pack("{ss ss sO}", "level", rl_level_names[level], "kernel", name,
                             "gb_per_s", rate);
    }
    return NULL;
}

static bool convert(const json_t *section, json_t *(*make_roof)(const char *, json_t *),
                    json_t *roofs, json_t *warnings, GError **error)
{
    const json_t *pairs = json_object_get(section, "data");

    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const char *name;
        json_t *rate, *roof;

        if (json_unpack(json_array_get(pairs, i), "[so]", &name, &rate) != 0 ||
            !(json_number_value(rate) > 0))
            return rl_fail(error, RL_ERROR_INPUT,
                           "entry %zu of a \"data\" list is not a name and a rate above 0\n  fix: "
                           "write it like [\"DRAM\", 83.0]",
                           i + 1);
        if ((roof = make_roof(name, rate))) {
            json_object_set_new(roof, "threads", thread_count(section));
            json_array_append_new(roofs, roof);
        } else {
            json_array_append_new(
                warnings, json_sprintf("ERT's roof '%s' names no level, and was left out\n  fix: "
                                       "put L1, L2, L3 or DRAM in its name",
                                       name));
        }
    }
    return true;
}

static const char *host_name(const json_t *root, const char *otherwise)
{
    const json_t *metadata = json_object_get(json_object_get(root, "empirical"), "metadata");
    const json_t *host = json_object_get(metadata, "HOSTNAME");
    const char *name = json_string_value(json_is_array(host) ? json_array_get(host, 0) : host);

    return name && *name ? name : otherwise;
}

static bool read_ert(RlSource *source, GError **error)
{
    bool data_sheet = source->options->data_sheet;
    const char *key = data_sheet ? "spec" : "empirical";
    json_error_t cause;
    json_auto_t *root = json_loads(source->text, 0, &cause);
    json_auto_t *compute = json_array(), *bandwidth = json_array(), *warnings = json_array();
    const json_t *roofs = json_object_get(root, key);

    if (!root)
        return rl_fail(error, RL_ERROR_INPUT,
                       "line %d is not valid JSON: %s\n  fix: copy ERT's roofline.json again",
                       cause.line, cause.text);
    if (!convert(json_object_get(roofs, "gflops"), compute_roof, compute, warnings, error) ||
        !convert(json_object_get(roofs, "gbytes"), bandwidth_roof, bandwidth, warnings, error))
        return false;
    if (json_array_size(compute) + json_array_size(bandwidth) == 0)
        return rl_fail(error, RL_ERROR_INPUT, "it holds no \"%s\" roofs\n  fix: %s", key,
                       data_sheet ? "leave --data-sheet out" : "let ERT run to its end");

    json_auto_t *machine = json_pack(
        "{ss si ss sb ss sO sO sO}", "format", RL_MACHINE_FORMAT, "version", RL_FORMAT_VERSION,
        "name", host_name(root, source->file_name), "theoretical", data_sheet, "source",
        data_sheet ? "data-sheet figures, from a file of the Empirical Roofline Toolkit"
                   : "measured by the Empirical Roofline Toolkit",
        "compute", compute, "bandwidth", bandwidth, "warnings", warnings);
    source->machine = rl_machine_from_json(machine, error);
    return source->machine != NULL;
}

const RlImporter rl_importer_ert = {"the roofs of the Empirical Roofline Toolkit", recognises,
                                    read_ert};

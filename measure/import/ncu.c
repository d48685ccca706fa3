/* Nsight Compute's --csv: a row for each metric of each launch or, with --page raw, a row for each
 * launch and a column for each metric. */
#include <string.h>

#include "measure/import/csv.h"
#include "measure/import/importer.h"
#include "measure/import/number.h"

typedef struct {
    RlNumber number;
    long double scale;
} Metric;

typedef enum { ID, KERNEL, CAPABILITY, METRIC, UNIT, VALUE, COLUMN_COUNT } Column;

static const char *const headings[COLUMN_COUNT] = {"ID",          "Kernel Name", "CC",
                                                   "Metric Name", "Metric Unit", "Metric Value"};

typedef struct {
    RlSource *source;
    int columns[COLUMN_COUNT];
    GPtrArray *names, *units; /* of the columns */
    RlDecimal mark;
    GHashTable *kernels; /* arrays of launches, by name */
    GPtrArray *order;    /* the same arrays, as they first appear */

    /* The launch being read. */
    char *id, *kernel;
    bool volta;
    GHashTable *metrics;
} Reader;

static int find_column(const RlCsv *csv, Column column)
{
    for (guint i = 0; i < csv->cells->len; i++) {
        if (g_ascii_strcasecmp(csv->cells->pdata[i], headings[column]) == 0)
            return (int)i;
    }
    return -1;
}

/* The separator of a header line, which a spreadsheet may have changed; 0 for any other line. */
static char header_separator(const char *line)
{
    for (const char *separator = ",;\t"; *separator && strcasestr(line, headings[KERNEL]);
         separator++) {
        g_auto(RlCsv) csv = {line, *separator, 1};

        if (rl_csv_next(&csv) && find_column(&csv, ID) >= 0 && find_column(&csv, KERNEL) >= 0)
            return *separator;
    }
    return 0;
}

static bool recognises(const char *text)
{
    const char *start = strcasestr(text, headings[KERNEL]);

    while (start && start > text && start[-1] != '\n')
        start--;

    g_autofree char *line = start ? g_strndup(start, strcspn(start, "\n")) : NULL;
    return line && header_separator(line);
}

/* Such as "Mbyte", "usecond", "cycle/nsecond", "Ghz" and "inst/cycle". */
static long double scale_of(const char *unit)
{
    const char *slash = strchr(unit, '/');

    if (slash) {
        g_autofree char *above = g_strndup(unit, slash - unit);

        return scale_of(above) / scale_of(slash + 1);
    }
    if (g_str_has_suffix(unit, "hz") || g_str_has_suffix(unit, "Hz")) {
        g_autofree char *prefix = g_strndup(unit, strlen(unit) - 2);

        return rl_unit_scale(RL_UNIT_FLOPS, prefix);
    }
    if (strcmp(unit, "inst") == 0 || strcmp(unit, "cycle") == 0)
        return 1;
    return fmaxl(rl_unit_scale(RL_UNIT_BYTES, unit), rl_unit_scale(RL_UNIT_SECONDS, unit));
}

/* A whole SM and its sub-partitions have the same totals, so "smsp__" is filed under "sm__". */
static void add_metric(Reader *reader, const char *name, const char *unit, const char *value)
{
    static const char *const wanted[] = {
        "__sass_thread_inst", "_bytes", "__cycles_elapsed", "_tensor", "_duration", "Duration"};
    size_t i = 0;

    while (i < G_N_ELEMENTS(wanted) && !strstr(name, wanted[i]))
        i++;
    if (i == G_N_ELEMENTS(wanted))
        return;

    Metric metric = {rl_number_scan(value), scale_of(unit)};
    if (*metric.number.rest)
        return;
    if (!reader->mark)
        reader->mark = rl_number_mark(metric.number);
    g_hash_table_insert(reader->metrics,
                        g_str_has_prefix(name, "smsp__") ? g_strconcat("sm", name + 4, NULL)
                                                         : g_strdup(name),
                        g_memdup2(&metric, sizeof metric));
}

static long double value_of(const Reader *reader, const char *name, const char *suffix)
{
    g_autofree char *key = g_strconcat(name, suffix, NULL);
    const Metric *metric = g_hash_table_lookup(reader->metrics, key);

    return metric
               ? rl_number_value(metric->number, reader->mark ? reader->mark : RL_DECIMAL_POINT) *
                     metric->scale
               : NAN;
}

static long double either(long double first, long double second)
{
    return isnan(first) ? second : first;
}

static long double launch_seconds(const Reader *reader)
{
    return either(
        value_of(reader, "sm__cycles_elapsed.avg", "") /
            value_of(reader, "sm__cycles_elapsed.avg", ".per_second"),
        either(value_of(reader, "gpu__time_duration.sum", ""), value_of(reader, "Duration", "")));
}

/* The roofline sections record rates in place of totals. */
static long double total_of(const Reader *reader, const char *name)
{
    long double total = value_of(reader, name, ".sum");

    if (!isnan(total))
        return total;
    return launch_seconds(reader) *
           either(value_of(reader, name, ".sum.per_second"),
                  value_of(reader, name, ".sum.per_cycle_elapsed") *
                      value_of(reader, "sm__cycles_elapsed.avg", ".per_second"));
}

/* Newer GPUs count tensor operations by the type of their inputs. On Volta, every tensor
 * instruction does 512. Returns whether there was tensor work that neither way accounts for. */
static bool count_tensor_flops(const Reader *reader, long double *flops)
{
    static const struct {
        const char *name;
        RlPrecision precision;
    } paths[] = {
        {"sm__ops_path_tensor_src_fp64", RL_FP64},
        {"sm__ops_path_tensor_src_tf32_dst_fp32", RL_FP32},
        {"sm__ops_path_tensor_src_bf16_dst_fp32", RL_BF16},
        {"sm__ops_path_tensor_src_fp16_dst_fp16", RL_FP16},
        {"sm__ops_path_tensor_src_fp16_dst_fp32", RL_FP16},
    };
    long double instructions = total_of(reader, "sm__inst_executed_pipe_tensor");
    bool counted = false;

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        long double operations = total_of(reader, paths[i].name);

        flops[paths[i].precision] += fmaxl(0, operations);
        counted |= operations > 0;
    }
    if (!counted && reader->volta && instructions > 0)
        flops[RL_FP16] = 512 * instructions;
    return !counted && !reader->volta && instructions > 0;
}

static void count_flops(const Reader *reader, RlScope *scope)
{
    static const char letters[] = {[RL_FP64] = 'd', [RL_FP32] = 'f', [RL_FP16] = 'h'};
    long double tensor[RL_PRECISION_COUNT] = {0}, by_op[RL_OP_FMA + 1] = {0}, total = NAN;
    bool tensor_unknown = count_tensor_flops(reader, tensor), all_precisions = true;

    for (int precision = 0; precision <= RL_BF16; precision++) {
        long double own[RL_OP_FMA + 1] = {0}, sum = 0;

        for (int op = 0; op <= RL_OP_FMA && precision < RL_BF16; op++) {
            g_autofree char *name = g_strdup_printf("sm__sass_thread_inst_executed_op_%c%s_pred_on",
                                                    letters[precision], rl_op_names[op]);

            own[op] = roundl(total_of(reader, name)) * (op == RL_OP_FMA ? 2 : 1);
            sum += own[op];
        }
        all_precisions &= !isnan(sum);
        if ((isnan(sum) || precision == RL_BF16) && tensor[precision] == 0)
            continue;
        for (int op = 0; op <= RL_OP_FMA && !isnan(sum); op++)
            by_op[op] += own[op];
        by_op[RL_OP_FMA] += roundl(tensor[precision]);
        sum = fmaxl(0, sum) + roundl(tensor[precision]);
        scope->flops_by_precision[precision] = rl_imported_count(sum);
        total = fmaxl(0, total) + sum;
    }

    /* No tensor instruction does fewer than 256 FLOPs. */
    if (tensor_unknown && !(256 * total_of(reader, "sm__inst_executed_pipe_tensor") < 10 * total)) {
        scope->flops.note = "nearly all of its work ran on tensor cores";
        rl_run_say(reader->source->run->warnings,
                   "the FLOPs of kernels that ran on tensor cores are not in the file\n  fix: have "
                   "ncu collect the sm__ops_path_tensor_src_* metrics");
        return;
    }
    scope->flops = rl_imported_count(total);
    for (int op = 0; op <= RL_OP_FMA && RL_KNOWN(scope->flops); op++)
        scope->flops_by_op[op] = rl_imported_count(by_op[op]);
    if (RL_KNOWN(scope->flops) && (tensor_unknown || !all_precisions))
        scope->flops.note = tensor_unknown ? "a lower bound: work on tensor cores is left out"
                                           : "a lower bound: not every precision was collected";
}

static void finish_launch(Reader *reader)
{
    g_autofree char *kernel = g_steal_pointer(&reader->kernel);

    g_clear_pointer(&reader->id, g_free);
    if (!kernel)
        return;

    g_autoptr(RlScope) scope = rl_scope_new(RL_SCOPE_REGION, kernel);
    long double written = total_of(reader, "dram__bytes_write");

    scope->seconds = rl_imported_seconds((double)launch_seconds(reader));
    scope->calls = rl_imported_count(1);
    scope->bytes[RL_L1] = rl_imported_count(total_of(reader, "l1tex__t_bytes"));
    scope->bytes[RL_L2] = rl_imported_count(total_of(reader, "lts__t_bytes"));
    scope->bytes[RL_DRAM] = rl_imported_count(
        either(total_of(reader, "dram__bytes"), total_of(reader, "dram__bytes_read") + written));
    scope->written_bytes[RL_DRAM] = rl_imported_count(written);
    count_flops(reader, scope);
    g_hash_table_remove_all(reader->metrics);
    if (!rl_scope_has_counts(scope) && !scope->flops.note)
        return;

    GPtrArray *launches = g_hash_table_lookup(reader->kernels, scope->name);
    if (!launches || reader->source->options->each_launch) {
        launches = g_ptr_array_new_with_free_func((GDestroyNotify)rl_scope_free);
        g_ptr_array_add(reader->order, launches);
        g_hash_table_insert(reader->kernels, scope->name, launches);
    }
    g_ptr_array_add(launches, g_steal_pointer(&scope));
}

static void keep_cells(GPtrArray *kept, const RlCsv *csv)
{
    g_ptr_array_set_size(kept, 0);
    for (guint i = 0; i < csv->cells->len; i++)
        g_ptr_array_add(kept, g_strdup(csv->cells->pdata[i]));
}

static void read_header(Reader *reader, const RlCsv *csv)
{
    finish_launch(reader);
    keep_cells(reader->names, csv);
    g_ptr_array_set_size(reader->units, 0);
    for (Column column = 0; column < COLUMN_COUNT; column++)
        reader->columns[column] = find_column(csv, column);
}

static void read_row(Reader *reader, const RlCsv *csv)
{
    const char *cells[COLUMN_COUNT];

    for (Column column = 0; column < COLUMN_COUNT; column++)
        cells[column] = rl_csv_cell(csv, reader->columns[column]);
    if (!*cells[ID] && reader->units->len == 0 && csv->cells->len == reader->names->len)
        keep_cells(reader->units, csv);
    if (!g_ascii_isdigit(*cells[ID]) || !*cells[KERNEL])
        return;
    if (g_strcmp0(reader->id, cells[ID]) != 0) {
        finish_launch(reader);
        reader->id = g_strdup(cells[ID]);
        reader->kernel = g_strdup(cells[KERNEL]);
        reader->volta = strcmp(cells[CAPABILITY], "7.0") == 0;
    }
    if (reader->columns[METRIC] >= 0)
        add_metric(reader, cells[METRIC], cells[UNIT], cells[VALUE]);
    for (guint i = 0; reader->columns[METRIC] < 0 && i < reader->units->len; i++)
        add_metric(reader, reader->names->pdata[i], reader->units->pdata[i],
                   rl_csv_cell(csv, (int)i));
}

/* Line by line, so that a stray quote in the program's own output harms nothing. */
static bool read_lines(Reader *reader, GError **error)
{
    g_auto(RlLines) lines = {.next = reader->source->text, .keep_space = true};
    char separator = ',';

    while (rl_lines_next(&lines)) {
        char of_header = header_separator(lines.line);

        if (of_header)
            separator = of_header;

        g_auto(RlCsv) csv = {lines.line, separator, 1};

        if (!rl_csv_next(&csv))
            continue;
        if (of_header)
            read_header(reader, &csv);
        else if (reader->names->len > 0 && csv.unclosed && csv.cells->len > 1 && *lines.line == '"')
            return rl_fail(error, RL_ERROR_INPUT,
                           "line %d is cut short\n  fix: copy the whole of ncu's output",
                           lines.number);
        else if (reader->names->len > 0)
            read_row(reader, &csv);
    }
    finish_launch(reader);
    return reader->order->len > 0 ||
           rl_fail(error, RL_ERROR_INPUT,
                   "it holds no metrics of FLOPs or bytes\n  fix: run 'ncu --csv --set roofline "
                   "--page raw', or collect dram__bytes.sum and the "
                   "sm__sass_thread_inst_executed_op_*_pred_on.sum metrics");
}

static bool read_ncu(RlSource *source, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) units = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) kernels = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) metrics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Reader reader = {.source = source,
                     .names = names,
                     .units = units,
                     .kernels = kernels,
                     .order = order,
                     .metrics = metrics,
                     .mark = source->options->decimal};
    bool read = read_lines(&reader, error);

    g_free(reader.id);
    g_free(reader.kernel);
    for (guint i = 0; read && i < order->len; i++) {
        GPtrArray *launches = order->pdata[i];
        RlScope *kernel = rl_scope_new(RL_SCOPE_REGION, ((RlScope *)launches->pdata[0])->name);

        rl_scope_sum(kernel, launches);
        read = rl_source_add(source, kernel, error);
    }
    return read;
}

const RlImporter rl_importer_ncu = {"the CSV output of Nsight Compute", recognises, read_ncu};

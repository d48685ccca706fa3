#include "measure/import/import.h"

#include <string.h>

#include "measure/import/importer.h"
#include "model/json_file.h"

enum { MOST_FILE_BYTES = 512 << 20 };

static const RlImporter *const tools[] = {&rl_importer_ert, &rl_importer_sde, &rl_importer_likwid,
                                          &rl_importer_ncu, &rl_importer_perf};

static void unify_line_ends(char *text)
{
    char *to = strchrnul(text, '\r');

    for (const char *from = to; *from; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
}

/* Output that was copied from a terminal or a web page brings colours and no-break spaces. */
static char *without_styling(const char *text)
{
    char *plain = g_malloc(strlen(text) + 1), *to = plain;

    while (*text) {
        if (text[0] == '\x1b' && text[1] == '[') {
            text += 2 + strspn(text + 2, "0123456789;");
            text += g_ascii_isalpha(*text);
        } else if (text[0] == '\xc2' && text[1] == '\xa0') {
            *to++ = ' ';
            text += 2;
        } else {
            *to++ = *text++;
        }
    }
    *to = '\0';
    return plain;
}

static char *decode(GString *bytes, const char *encoding, GError **error)
{
    gsize length = bytes->len;

    if (g_str_has_prefix(bytes->str, "\xff\xfe") || g_str_has_prefix(bytes->str, "\xfe\xff"))
        encoding = encoding ? encoding : "UTF-16";

    g_autofree char *text =
        encoding ? g_convert(bytes->str, (gssize)bytes->len, "UTF-8", encoding, NULL, &length, NULL)
                 : g_memdup2(bytes->str, bytes->len + 1);
    if (!text)
        rl_fail(error, RL_ERROR_INPUT,
                "it cannot be read as %s\n  fix: name its encoding with --encoding, as 'iconv "
                "-l' lists them",
                encoding);
    else if (length == 0)
        rl_fail(error, RL_ERROR_INPUT, "it is empty\n  fix: save or copy it again");
    else if (strlen(text) < length)
        rl_fail(error, RL_ERROR_INPUT,
                "it is not text: byte %zu is NUL\n  fix: save a spreadsheet as CSV, and export an "
                "Nsight Compute report with 'ncu --import FILE --csv'",
                strlen(text));
    else
        return g_steal_pointer(&text);
    return NULL;
}

/* Typed points come last, as the least distinctive, and keep their names exactly. */
static const RlImporter *recognise(RlSource *source, const char *plain, GError **error)
{
    const char *text = source->text;

    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        if (tools[i]->recognises(plain)) {
            source->text = plain;
            return tools[i];
        }
    }
    if (rl_importer_points.recognises(text))
        return &rl_importer_points;
    if (strstr(text, "\"" RL_RUN_FORMAT "\"") || strstr(text, "\"" RL_MACHINE_FORMAT "\""))
        rl_fail(error, RL_ERROR_INPUT,
                "it is one of roofline's own files\n  fix: give it to 'roofline plot' as it is");
    else
        rl_fail(error, RL_ERROR_INPUT,
                "its format is not one that roofline reads\n  fix: give the output of "
                "likwid-perfctr, perf stat, sde -mix or ncu --csv, ERT's roofline.json, or a CSV "
                "file with the columns name, flops, bytes and seconds");
    return NULL;
}

/* The second "main" becomes "main #2". */
static void number_namesakes(GPtrArray *regions)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < regions->len; i++) {
        RlScope *region = regions->pdata[i];
        char *name = region->name;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(seen, name)) + 1;

        region->name = count > 1 ? g_strdup_printf("%s #%d", name, count) : g_strdup(name);
        region->kind = RL_SCOPE_REGION;
        g_hash_table_insert(seen, name, GINT_TO_POINTER(count));
    }
}

static void make_program(RlSource *source)
{
    RlRun *run = source->run;
    RlScope *first = run->regions->pdata[0];

    if (run->regions->len == 1 && first->kind == RL_SCOPE_PROGRAM) {
        run->program = g_ptr_array_steal_index(run->regions, 0);
        return;
    }
    number_namesakes(run->regions);
    run->program = rl_scope_new(RL_SCOPE_PROGRAM, source->file_name);
    rl_scope_sum(run->program, run->regions);
    run->program->calls = (RlCount){0};
    if (run->regions->len > 1)
        rl_run_say(run->notes, "The program's figures are the sums of its %u regions.",
                   run->regions->len);
}

static bool apply_seconds(RlRun *run, double seconds, GError **error)
{
    if (RL_KNOWN(run->program->seconds) && run->program->seconds.origin != RL_ORIGIN_ESTIMATED)
        return rl_fail(error, RL_ERROR_USAGE, "it has its own times\n  fix: leave --seconds out");
    run->program->seconds = rl_imported_seconds(seconds);
    run->program->seconds.note = "given with --seconds";
    if (run->regions->len == 1)
        ((RlScope *)run->regions->pdata[0])->seconds = run->program->seconds;
    rl_scope_derive_threads(run->program);
    return true;
}

static void warn_of(RlRun *run, const char *what, RlCount figure)
{
    if (RL_KNOWN(figure) && figure.note)
        rl_run_say(run->warnings, "imported %s: %s", what, figure.note);
}

static void explain(RlCount *figure, const char *reason)
{
    if (!RL_KNOWN(*figure) && !figure->note)
        figure->note = reason;
}

static void finish_scope(RlScope *scope, RlSource *source)
{
    const char *absent = "not in the imported file";

    if (source->options->threads)
        scope->threads = source->options->threads;
    if (!RL_KNOWN(scope->seconds) && !scope->seconds.note)
        scope->seconds.note = absent;
    explain(&scope->flops, absent);
    warn_of(source->run, "FLOPs", scope->flops);
    for (int level = 0; level < RL_LEVEL_COUNT; level++) {
        explain(&scope->bytes[level], absent);
        warn_of(source->run, rl_level_bytes_labels[level], scope->bytes[level]);
    }
    for (int precision = 0; precision < RL_PRECISION_COUNT; precision++)
        explain(&scope->flops_by_precision[precision], absent);
    for (int op = 0; op < RL_OP_COUNT; op++)
        explain(&scope->flops_by_op[op], absent);
}

static bool read_source(RlSource *source, GError **error)
{
    g_autofree char *plain = without_styling(source->text);
    const RlImporter *format = recognise(source, plain, error);
    RlRun *run = source->run;

    if (!format)
        return false;
    rl_run_say(run->notes, "Imported from %s, read as %s.", source->file_name, format->title);
    if (!format->read(source, error))
        return false;
    if (source->machine)
        return true;

    make_program(source);
    if (source->options->seconds > 0 && !apply_seconds(run, source->options->seconds, error))
        return false;
    finish_scope(run->program, source);
    g_ptr_array_foreach(run->regions, (GFunc)finish_scope, source);
    g_ptr_array_foreach(run->functions, (GFunc)finish_scope, source);
    if (!RL_KNOWN(run->program->seconds) && run->regions->len <= 1)
        rl_run_say(run->warnings, "the file gives no time, so there is no rate\n  fix: time the "
                                  "program on its own, and import again with --seconds");
    return true;
}

bool rl_import(const char *path, const RlImportOptions *options, RlRun **run, RlMachine **machine,
               GError **error)
{
    g_autoptr(GString) bytes = rl_file_load(path, MOST_FILE_BYTES, error);

    if (!bytes)
        return false;

    g_autofree char *text = decode(bytes, options->encoding, error);
    g_autofree char *file_name = g_filename_display_basename(path);
    g_autoptr(RlRun) imported = rl_run_new(RL_ENGINE_IMPORT, (char *[]){file_name, NULL});
    RlSource source = {text, options, file_name, imported};

    if (text)
        unify_line_ends(text);
    if (!text || !read_source(&source, error)) {
        g_prefix_error(error, "cannot import '%s': ", path);
        return false;
    }
    if (source.machine)
        *machine = source.machine;
    else
        *run = g_steal_pointer(&imported);
    return true;
}

#include "model/json_file.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static GString *fail_to_read(const char *path, GError **error)
{
    rl_fail(error, RL_ERROR_INPUT, "cannot read '%s': %s\n  fix: %s", path, g_strerror(errno),
            errno == EACCES ? "ask its owner for access" : "give the path of an existing file");
    return NULL;
}

GString *rl_file_load(const char *path, size_t limit_bytes, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rbe");
    struct stat status;

    if (!file || fstat(fileno(file), &status) != 0)
        return fail_to_read(path, error);

    bool too_large = (size_t)status.st_size > limit_bytes;
    g_autoptr(GString) text = g_string_sized_new(too_large ? 0 : status.st_size);
    char block[65536];

    while (!too_large && !feof(file)) {
        size_t bytes = fread(block, 1, sizeof block, file);

        if (ferror(file))
            return fail_to_read(path, error);
        g_string_append_len(text, block, bytes);
        too_large = text->len > limit_bytes;
    }
    if (too_large) {
        rl_fail(error, RL_ERROR_INPUT,
                "'%s' is larger than the limit of %zu MiB\n  fix: check that it is the right file",
                path, limit_bytes >> 20);
        return NULL;
    }
    if (g_str_has_prefix(text->str, "\xef\xbb\xbf"))
        g_string_erase(text, 0, 3);
    return g_steal_pointer(&text);
}

static bool fail_to_write(const char *path, const char *cause, GError **error)
{
    return rl_fail(error, RL_ERROR_SYSTEM,
                   "cannot write '%s': %s\n  fix: name a file in a folder that exists, has room "
                   "and is yours to write to",
                   path, cause);
}

bool rl_file_save(const char *path, const void *data, size_t bytes, GError **error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;

    /* A rename would put a file in the place of /dev/null. */
    if (exists && !S_ISREG(status.st_mode)) {
        g_autoptr(FILE) file = fopen(path, "wbe");

        if (!file || fwrite(data, 1, bytes, file) != bytes || fflush(file) != 0)
            return fail_to_write(path, g_strerror(errno), error);
        return true;
    }

    g_autofree char *target = realpath(path, NULL);
    g_autoptr(GError) cause = NULL;

    if (!g_file_set_contents_full(target ? target : path, data, bytes,
                                  G_FILE_SET_CONTENTS_CONSISTENT |
                                      G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                  exists ? status.st_mode & 0777 : 0666, &cause)) {
        /* GLib's message opens with the name of its temporary file. */
        const char *reason = g_strrstr(cause->message, ": ");

        return fail_to_write(path, reason ? reason + 2 : cause->message, error);
    }
    return true;
}

static void explain_syntax(const char *path, const GString *text, const json_error_t *cause,
                           GError **error)
{
    enum json_error_code code = json_error_code(cause);

    if (text->len == 0)
        rl_fail(error, RL_ERROR_INPUT, "'%s' is empty\n  fix: write or copy it again", path);
    else if (code == json_error_invalid_utf8)
        rl_fail(error, RL_ERROR_INPUT,
                "'%s' is not UTF-8 text (line %d)\n  fix: save it as UTF-8, or check that it is "
                "the right file",
                path, cause->line);
    else if (code == json_error_premature_end_of_input)
        rl_fail(error, RL_ERROR_INPUT,
                "'%s' is truncated: it ends early, at line %d\n  fix: write or copy it again", path,
                cause->line);
    else
        rl_fail(error, RL_ERROR_INPUT,
                "'%s' is not valid JSON: line %d, column %d: %s\n  fix: correct that place, or "
                "check that it is the right file",
                path, cause->line, cause->column, cause->text);
}

json_t *rl_json_load(const char *path, const char *format, size_t limit_bytes, GError **error)
{
    g_autoptr(GString) text = rl_file_load(path, limit_bytes, error);
    json_error_t cause;

    if (!text)
        return NULL;

    json_auto_t *root = json_loadb(text->str, text->len, JSON_REJECT_DUPLICATES, &cause);

    if (!root) {
        explain_syntax(path, text, &cause, error);
        return NULL;
    }
    if (!json_is_object(root)) {
        rl_fail(error, RL_ERROR_INPUT,
                "'%s' holds a JSON list, not an object\n  fix: check that it is the right file",
                path);
        return NULL;
    }
    if (format && !rl_json_check_format(root, format, error)) {
        g_prefix_error(error, "cannot use '%s': ", path);
        return NULL;
    }
    return json_incref(root);
}

bool rl_json_check_format(const json_t *root, const char *format, GError **error)
{
    const char *found = json_string_value(json_object_get(root, "format"));
    double version = json_number_value(json_object_get(root, "version"));

    if (!found)
        return rl_fail(error, RL_ERROR_INPUT,
                       "it has no \"format\": \"%s\"\n  fix: add that to a file that you typed; "
                       "'roofline import' reads other tools' files",
                       format);
    if (strcmp(found, format) != 0)
        return rl_fail(error, RL_ERROR_INPUT,
                       "its format is '%.60s', not '%s'\n  fix: check that it is the right file",
                       found, format);
    if (version > RL_FORMAT_VERSION)
        return rl_fail(error, RL_ERROR_INPUT,
                       "its format version is %g, which is newer than the %d that this release "
                       "reads\n  fix: upgrade roofline",
                       version, RL_FORMAT_VERSION);
    if (version < 1)
        return rl_fail(
            error, RL_ERROR_INPUT,
            "it has no valid format version\n  fix: give it \"version\": %d, as a number",
            RL_FORMAT_VERSION);
    return true;
}

bool rl_json_save(const json_t *root, const char *path, size_t flags, GError **error)
{
    g_autofree char *text = json_dumps(root, flags);

    g_assert(text);

    size_t length = strlen(text);

    text[length] = '\n';
    return rl_file_save(path, text, length + 1, error);
}

json_t *rl_json_real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *rl_json_positive_or_null(int64_t value)
{
    return value > 0 ? json_integer(value) : json_null();
}

json_t *rl_json_string_or_null(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? json_string(valid) : json_null();
}

G_GNUC_PRINTF(2, 3) static void complain(RlJsonFields fields, const char *format, ...)
{
    va_list arguments;

    if (*fields.error)
        return;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *place = fields.index < 0
                                 ? g_strdup(fields.name)
                                 : g_strdup_printf("%s[%d]", fields.name, fields.index);

    rl_fail(fields.error, RL_ERROR_INPUT,
            "%s: %s\n  fix: correct that entry, or write the file again", place, cause);
}

static const json_t *field(RlJsonFields fields, const char *key)
{
    const json_t *value = json_object_get(fields.object, key);

    return json_is_null(value) ? NULL : value;
}

RlJsonFields rl_json_fields(const json_t *value, const char *name, int index, GError **error)
{
    RlJsonFields fields = {value, name, index, error};

    if (!json_is_object(value))
        complain(fields, "it must be an object");
    return fields;
}

void rl_json_require(RlJsonFields fields, const char *key)
{
    if (!field(fields, key))
        complain(fields, "'%s' is missing", key);
}

void rl_json_reject(RlJsonFields fields, const char *key, const char *expected)
{
    if (*fields.error)
        return;

    g_autofree char *seen =
        json_dumps(json_object_get(fields.object, key),
                   JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));

    complain(fields, "'%s' must be %s, not %.60s", key, expected, seen ? seen : "absent");
}

double rl_json_real(RlJsonFields fields, const char *key, double least, double most)
{
    const json_t *value = field(fields, key);
    double number = json_number_value(value);

    if (!value)
        return NAN;
    if (json_is_number(value) && number >= least && number <= most)
        return number;

    g_autofree char *expected = g_strdup_printf("a number from %g to %g", least, most);

    rl_json_reject(fields, key, expected);
    return NAN;
}

int64_t rl_json_integer(RlJsonFields fields, const char *key, int64_t least, int64_t most)
{
    const json_t *value = field(fields, key);
    double real = json_number_value(value);
    bool whole_real = json_is_real(value) && real == floor(real) && fabs(real) < 0x1p63;
    int64_t number = whole_real ? (int64_t)real : json_integer_value(value);

    if (!value)
        return 0;
    if ((whole_real || json_is_integer(value)) && number >= least && number <= most)
        return number;

    g_autofree char *expected =
        g_strdup_printf("a whole number from %" PRId64 " to %" PRId64, least, most);

    rl_json_reject(fields, key, expected);
    return 0;
}

bool rl_json_boolean(RlJsonFields fields, const char *key)
{
    const json_t *value = field(fields, key);

    if (value && !json_is_boolean(value))
        rl_json_reject(fields, key, "true or false");
    return json_is_true(value);
}

const char *rl_json_string(RlJsonFields fields, const char *key)
{
    const json_t *value = field(fields, key);

    if (value && !json_is_string(value))
        rl_json_reject(fields, key, "text in quotes");
    return json_string_value(value);
}

const json_t *rl_json_array(RlJsonFields fields, const char *key)
{
    const json_t *value = field(fields, key);

    if (value && !json_is_array(value))
        rl_json_reject(fields, key, "a list");
    return json_is_array(value) ? value : NULL;
}

int rl_json_choice(RlJsonFields fields, const char *key, const char *const *names, int count)
{
    const char *text = rl_json_string(fields, key);

    if (!text)
        return 0;
    for (int i = 0; i < count; i++)
        if (names[i] && g_ascii_strcasecmp(text, names[i]) == 0)
            return i;

    g_autoptr(GString) expected = g_string_new("one of");

    for (int i = 0; i < count; i++)
        if (names[i])
            g_string_append_printf(expected, " \"%s\"", names[i]);
    rl_json_reject(fields, key, expected->str);
    return 0;
}

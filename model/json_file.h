/* json_file.h: reading and writing our files. Every error names the file, the cause and a fix. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "model/error.h"

#define RL_MACHINE_FORMAT "roofline-machine"
#define RL_RUN_FORMAT "roofline-run"
enum { RL_FORMAT_VERSION = 1 };

/* The whole of a file or pipe, without a leading UTF-8 byte-order mark. The caller frees it. */
GString *rl_file_load(const char *path, size_t limit_bytes, GError **error);

/* Replaces a regular file in one step, through any symbolic link. Writes to a device or pipe. */
bool rl_file_save(const char *path, const void *data, size_t bytes, GError **error);

/* A JSON object. Unless `format` is NULL, it has passed rl_json_check_format. */
json_t *rl_json_load(const char *path, const char *format, size_t limit_bytes, GError **error);

/* Is this an object of that "format", in a "version" that we read? The error names no file. */
bool rl_json_check_format(const json_t *root, const char *format, GError **error);

/* `flags` are Jansson's, such as JSON_INDENT(2). */
bool rl_json_save(const json_t *root, const char *path, size_t flags, GError **error);

/* New values that are null where the argument is NAN or infinite, not positive, or NULL. */
json_t *rl_json_real_or_null(double value);
json_t *rl_json_positive_or_null(int64_t value);
json_t *rl_json_string_or_null(const char *text);

/* Reads the fields of one object. A field that is absent or null gives the value in brackets.
 * So does a wrong one, which also sets `*error` unless that is set already: read every field, then
 * look once. `error` must not be NULL. Messages begin with `name`, and `index` unless it is -1. */
typedef struct {
    const json_t *object;
    const char *name;
    int index;
    GError **error;
} RlJsonFields;

/* Fails unless `value` is an object. */
RlJsonFields rl_json_fields(const json_t *value, const char *name, int index, GError **error);
void rl_json_require(RlJsonFields fields, const char *key);
/* Fails with "'key' must be `expected`", and shows what it is. */
void rl_json_reject(RlJsonFields fields, const char *key, const char *expected);

double rl_json_real(RlJsonFields fields, const char *key, double least, double most); /* [NAN] */
int64_t rl_json_integer(RlJsonFields fields, const char *key, int64_t least,
                        int64_t most);                             /* [0] */
bool rl_json_boolean(RlJsonFields fields, const char *key);        /* [false] */
const char *rl_json_string(RlJsonFields fields, const char *key);  /* [NULL]; borrowed */
const json_t *rl_json_array(RlJsonFields fields, const char *key); /* [NULL]; borrowed */
/* The index of the field's text among `names`, in any letter case. [0] */
int rl_json_choice(RlJsonFields fields, const char *key, const char *const *names, int count);

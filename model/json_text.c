#include "model/json_text.h"

#include <math.h>
#include <string.h>

/* Returns where to write up to `length` bytes; `commit` then says where they ended. */
static char *reserve(GString *out, size_t length)
{
    size_t used = out->len;

    if (used + length >= out->allocated_len) {
        g_string_set_size(out, used + length);
        out->len = used;
    }
    return out->str + used;
}

static void commit(GString *out, char *end)
{
    *end = '\0';
    out->len = end - out->str;
}

static char *start_member(GString *out, const char *key, size_t value_length)
{
    size_t key_length = key ? strlen(key) : 0;
    char *at = reserve(out, key_length + value_length + sizeof ",\"\":");

    if (out->len && at[-1] != '{' && at[-1] != '[' && at[-1] != '\n')
        *at++ = ',';
    if (key) {
        *at++ = '"';
        at = mempcpy(at, key, key_length);
        at = mempcpy(at, "\":", 2);
    }
    return at;
}

void rl_json_put(GString *out, const char *key, const char *literal)
{
    size_t length = strlen(literal);

    commit(out, mempcpy(start_member(out, key, length), literal, length));
}

void rl_json_close(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

void rl_json_break_line(GString *out)
{
    rl_json_put(out, NULL, "\n");
}

void rl_json_put_text(GString *out, const char *key, const char *text)
{
    if (!text) {
        rl_json_put(out, key, "null");
        return;
    }
    g_autofree char *repaired =
        g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    const char *from = repaired ? repaired : text;
    char *at = start_member(out, key, strlen(from) * strlen("\\u0000") + 2);

    *at++ = '"';
    for (; *from; from++) {
        if ((guchar)*from < ' ') {
            at += g_snprintf(at, sizeof "\\u0000", *from == '\n' ? "\\n" : "\\u%04x", *from);
            continue;
        }
        if (*from == '"' || *from == '\\')
            *at++ = '\\';
        *at++ = *from;
    }
    *at++ = '"';
    commit(out, at);
}

void rl_json_put_integer(GString *out, const char *key, int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    char *at = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    *--at = '\0';
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    rl_json_put(out, key, at);
}

void rl_json_put_real(GString *out, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    if (!isfinite(value))
        rl_json_put(out, key, "null");
    else if (fabs(value) < 0x1p53 && value == (double)(int64_t)value)
        rl_json_put_integer(out, key, (int64_t)value);
    else
        rl_json_put(out, key, g_ascii_dtostr(text, sizeof text, value));
}

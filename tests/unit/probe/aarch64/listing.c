#include "tests/unit/probe/aarch64/listing.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/testing.h"

static GHashTable *by_word;

static void *key_at(const uint8_t *instruction)
{
    uint32_t word;

    memcpy(&word, instruction, sizeof word);
    return GUINT_TO_POINTER(word);
}

static Operand parse_operand(const char *text, int64_t address)
{
    Operand operand = {.text = g_intern_string(text)};
    char *end = NULL;

    if (text[0] == '#' || g_str_has_prefix(text, "0x")) {
        operand.kind = '#';
        operand.number = text[0] == '#' ? strtoll(text + 1, NULL, 0)
                                        : (int64_t)(strtoull(text, NULL, 0) - address);
    } else if (strcmp(text, "sp") == 0) {
        operand.kind = 'x';
        operand.number = 31;
    } else if (g_ascii_isdigit(text[1])) {
        operand.kind = operand.lane = text[0];
        operand.number = strtol(text + 1, &end, 10);
        if (*end == '.') {
            operand.lanes = (int)strtol(end + 1, &end, 10);
            operand.lane = *end;
        }
    }
    return operand;
}

/* `text` is like "ldr\tz0, [x1, #2, mul vl]". */
static void parse(Listed *listed, char *text, int64_t address)
{
    /* No kernel writes an address back. */
    assert_true(!strchr(text, '!') && !strstr(text, "],"));
    listed->mnemonic = g_intern_string(strsep(&text, "\t"));
    for (char *word; (word = strsep(&text, ",\t {}]")) && strcmp(word, "//") != 0;) {
        if (*word == '\0')
            continue;
        if (*word == '[')
            listed->base = listed->count;
        assert_in_range(listed->count, 0, G_N_ELEMENTS(listed->operands) - 1);
        listed->operands[listed->count++] = parse_operand(word + (*word == '['), address);
    }
}

static char *disassemble(const GByteArray *code)
{
    g_autofree char *path = NULL;
    char *text = NULL;

    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    assert_true(g_file_set_contents(path, (char *)code->data, code->len, NULL));

    char *command[] = {"aarch64-linux-gnu-objdump", "-Dz", "-bbinary", "-maarch64",
                       "--no-show-raw-insn",        path,  NULL};
    bool ran =
        g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &text, NULL, NULL, NULL);

    g_unlink(path);
    assert_true(ran);
    return text;
}

void listing_learn(const GByteArray *code)
{
    g_autoptr(GByteArray) fresh = g_byte_array_new();

    if (!by_word)
        by_word = g_hash_table_new(NULL, NULL);
    for (guint at = 0; at < code->len; at += 4) {
        if (!g_hash_table_contains(by_word, key_at(code->data + at))) {
            g_hash_table_insert(by_word, key_at(code->data + at), g_new0(Listed, 1));
            g_byte_array_append(fresh, code->data + at, 4);
        }
    }

    g_autofree char *text = fresh->len ? disassemble(fresh) : NULL;

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *end = NULL;
        int64_t address = strtoll(line, &end, 16);

        if (g_str_has_prefix(end, ":\t"))
            parse(g_hash_table_lookup(by_word, key_at(fresh->data + address)), end + 2, address);
    }
}

const Listed *listing_at(const uint8_t *instruction)
{
    const Listed *listed = g_hash_table_lookup(by_word, key_at(instruction));

    assert_true(listed && listed->mnemonic);
    return listed;
}

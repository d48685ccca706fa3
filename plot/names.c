#include "plot/names.h"

#include <string.h>

#include "model/text.h"

static int character_columns(const char *at)
{
    gunichar character = g_utf8_get_char(at);

    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int rl_name_columns(const char *text)
{
    int columns = 0;

    for (; *text; text = g_utf8_next_char(text))
        columns += character_columns(text);
    return columns;
}

static const char *matching_bracket(const char *open, char close)
{
    int depth = 0;

    for (const char *at = open; *at; at++) {
        depth += (*at == *open) - (*at == close);
        if (depth == 0)
            return at;
    }
    return NULL;
}

/* Empties the brackets that follow a word directly, which spares a loop's " (file:line)". */
static char *without_arguments(const char *name, char open, char close)
{
    GString *result = g_string_new(NULL);

    for (const char *at = name; *at; at++) {
        g_string_append_c(result, *at);
        if (*at != open || at == name || at[-1] == ' ')
            continue;

        const char *end = matching_bracket(at, close);
        if (!end)
            return g_string_free(g_string_append(result, at + 1), FALSE);
        if (end - at > 4) {
            g_string_append(result, "…");
            at = end - 1;
        }
    }
    return g_string_free(result, FALSE);
}

/* "libblas-r0.3.so.3+0x1f0" becomes "libblas…+0x1f0". */
static void drop_module_version(char *text)
{
    char *offset = g_strrstr(text, "+0x");
    char *start = offset;

    if (!offset)
        return;
    while (start > text && !strchr(" (", start[-1]))
        start--;

    char *version = strpbrk(start, ".-");
    if (version && version > start && offset - version > (ptrdiff_t)strlen("…"))
        memmove(mempcpy(version, "…", strlen("…")), offset, strlen(offset) + 1);
}

/* Keeps `head` columns of the start and `tail` columns of the end of a text that has more. */
static char *without_middle(const char *text, int head, int tail)
{
    const char *from = text;
    const char *to = text + strlen(text);

    while ((head -= character_columns(from)) >= 0)
        from = g_utf8_next_char(from);
    while ((tail -= character_columns(g_utf8_prev_char(to))) >= 0)
        to = g_utf8_prev_char(to);
    return g_strdup_printf("%.*s…%s", (int)(from - text), text, to);
}

char *rl_name_short(const char *name, int columns)
{
    static const char *const brackets[] = {"<>", "()"};
    g_autofree char *text = rl_text_printable(name, false);

    for (size_t i = 0; i < G_N_ELEMENTS(brackets) && rl_name_columns(text) > columns; i++) {
        g_autofree char *longer = text;

        text = without_arguments(longer, brackets[i][0], brackets[i][1]);
    }
    if (rl_name_columns(text) > columns)
        drop_module_version(text);
    if (rl_name_columns(text) <= columns)
        return g_steal_pointer(&text);
    return without_middle(text, (columns - 1) / 2, columns / 2);
}

GHashTable *rl_name_aliases(const GPtrArray *scopes)
{
    enum { USUAL_COLUMNS = 36 };
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *aliases = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    for (guint i = 0; i < scopes->len; i++) {
        RlScope *scope = scopes->pdata[i];
        g_autofree char *shown = rl_name_short(scope->name, USUAL_COLUMNS);
        char *key = g_strconcat(rl_scope_kind_names[scope->kind], shown, NULL);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;

        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
        if (count > 1)
            g_hash_table_insert(aliases, scope, g_strdup_printf("%s [%u]", scope->name, count));
    }
    return aliases;
}

const char *rl_name_of(GHashTable *aliases, const RlScope *scope)
{
    const char *alias = g_hash_table_lookup(aliases, scope);

    return alias ? alias : scope->name;
}

char *rl_name_place(const RlScope *scope)
{
    const char *path = scope->file ? scope->file : scope->module;

    if (!path)
        return NULL;

    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *file = rl_name_short(base, 40);
    return scope->file && scope->line > 0 ? g_strdup_printf("%s:%d", file, scope->line)
                                          : g_steal_pointer(&file);
}

char *rl_name_command(const RlRun *run, int columns)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (char **word = run->command; word && *word; word++) {
        bool plain = **word && !strpbrk(*word, " \t\n\"'`\\$&|;<>()*?[]{}#!");
        g_autofree char *quoted = plain ? g_strdup(*word) : g_shell_quote(*word);

        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }

    g_autofree char *text = rl_text_printable(line->len ? line->str : run->program->name, false);
    if (rl_name_columns(text) <= columns)
        return g_steal_pointer(&text);
    return without_middle(text, columns - 1, 0);
}

char *rl_name_count(int count, const char *noun)
{
    return g_strdup_printf("%d %s%s", count, noun, count == 1 ? "" : "s");
}

char *rl_name_size(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int step = bytes > 0 ? (int)(log2((double)bytes) / 10) : 0;

    return g_strdup_printf("%.4g %s", ldexp((double)bytes, -10 * step), units[step]);
}

char *rl_name_sentence(const char *message)
{
    g_autofree char *line = g_strndup(message, strcspn(message, "\n"));
    g_autofree char *text = rl_text_printable(line, false);

    text[0] = g_ascii_toupper(text[0]);
    return g_strconcat(text, g_str_has_suffix(text, ".") ? "" : ".", NULL);
}

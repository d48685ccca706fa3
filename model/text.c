#include "model/text.h"

#include <glib.h>

/* Separators, changes of direction, and the two characters that XML forbids. */
static bool disturbs_layout(gunichar character)
{
    return (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069) || character == 0xfffe ||
           character == 0xffff;
}

char *rl_text_printable(const char *text, bool keep_lines)
{
    const char *end = text;

    while (g_ascii_isprint(*end))
        end++;
    if (!*end)
        return g_strdup(text);

    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (character == '\n')
            g_string_append(result, keep_lines ? "\n" : "\\n");
        else if (g_unichar_iscntrl(character) || disturbs_layout(character))
            g_string_append_printf(result, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        else
            g_string_append_unichar(result, character);
    }
    return g_string_free(result, FALSE);
}

#include "plot/terminal.h"

#include <string.h>
#include <sys/ioctl.h>

#include "plot/names.h"

RlTerminal rl_terminal_of(int descriptor)
{
    const char *no_colour = g_getenv("NO_COLOR");
    struct winsize size;

    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return (RlTerminal){.columns = 100};
    return (RlTerminal){.columns = size.ws_col ? CLAMP(size.ws_col, 60, 120) : 80,
                        .colour =
                            !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0};
}

void rl_terminal_append(GString *out, RlTerminal terminal, const char *sgr, const char *text)
{
    if (terminal.colour && sgr)
        g_string_append_printf(out, "\033[%sm%s\033[0m", sgr, text);
    else
        g_string_append(out, text);
}

void rl_terminal_wrap(GString *out, RlTerminal terminal, int column, int indent, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);

    for (char **word = words; *word; word++) {
        int columns = rl_name_columns(*word);
        /* A number moves to the next line together with its unit. */
        int unit = g_ascii_isdigit(**word) && word[1] ? 1 + rl_name_columns(word[1]) : 0;

        if (word != words && column + 1 + columns + unit > terminal.columns) {
            g_string_append_printf(out, "\n%*s", indent, "");
            column = indent;
        } else if (word != words) {
            g_string_append_c(out, ' ');
            column++;
        }
        g_string_append(out, *word);
        column += columns;
    }
    g_string_append_c(out, '\n');
}

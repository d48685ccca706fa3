/* terminal.h: what a destination for text can show. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int columns; /* from 60 to 120 */
    bool colour;
} RlTerminal;

/* Anything but a terminal gets 100 columns and no colour. Honours NO_COLOR. */
RlTerminal rl_terminal_of(int descriptor);

#define RL_SGR_BOLD "1"
#define RL_SGR_FAINT "2"
#define RL_SGR_YELLOW "33"

/* Appends the text, in the style `sgr` if the terminal has colour and `sgr` is not NULL. */
void rl_terminal_append(GString *out, RlTerminal terminal, const char *sgr, const char *text);

/* Appends words to the current line, which is `column` wide so far, and ends the line. Further
 * lines are indented by `indent`. A word is never split. */
void rl_terminal_wrap(GString *out, RlTerminal terminal, int column, int indent, const char *text);

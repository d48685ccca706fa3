#include <string.h>

#include "plot/names.h"
#include "plot/report/document.h"

enum { INDENT = 2, GAP = 2, LEAST_NAME_COLUMNS = 16, LEAST_REMARK_COLUMNS = 24 };

static void write_line(RlDocument *document, RlLine line, int indent, const char *name_style)
{
    GString *out = document->out;
    g_auto(GStrv) parts = g_strsplit(line.text, "\n", -1);
    int column = indent;

    g_string_append_printf(out, "%*s", indent, "");
    if (line.tag) {
        g_autofree char *tag = g_strconcat(line.tag, ": ", NULL);

        rl_terminal_append(out, document->terminal, line.alert ? RL_SGR_YELLOW : RL_SGR_BOLD, tag);
        column += rl_name_columns(tag);
    }
    if (line.name) {
        rl_terminal_append(out, document->terminal, name_style, line.name);
        g_string_append(out, *line.text == ':' ? "" : " ");
        column += rl_name_columns(line.name) + 1;
    }
    rl_terminal_wrap(out, document->terminal, column, indent + INDENT, parts[0] ? parts[0] : "");
    for (guint i = 1; parts[0] && parts[i]; i++) {
        g_string_append_printf(out, "%*s", indent + INDENT, "");
        rl_terminal_wrap(out, document->terminal, indent + INDENT, indent + 2 * INDENT,
                         g_strchug(parts[i]));
    }
}

static void write_claim(RlDocument *document, RlLine line)
{
    write_line(document, line, 0, RL_SGR_BOLD);
}

static void write_item(RlDocument *document, RlLine line)
{
    write_line(document, line, line.alert ? 0 : INDENT, NULL);
}

static void write_heading(RlDocument *document, const char *text)
{
    rl_terminal_append(document->out, document->terminal, RL_SGR_BOLD, text);
    g_string_append_c(document->out, '\n');
}

static int nesting_columns(const RlTable *table, guint row)
{
    return 2 * CLAMP(rl_table_depth(table, row), 0, 5);
}

/* In a row whose second cell is empty, the remark starts in that cell. */
static bool runs_on(const RlTable *table, guint row)
{
    return table->shape[table->columns - 1] == 'w' && !*rl_table_cell(table, row, 1);
}

static void measure(const RlDocument *document, const RlTable *table, const bool *shown,
                    int *widths)
{
    const char *names = strchr(table->shape, 'n');
    int total = INDENT - GAP;

    for (guint column = 0; column < table->columns; column++) {
        for (guint row = 0;
             shown[column] && table->shape[column] != 'w' && row < table->depths->len; row++)
            widths[column] =
                MAX(widths[column],
                    rl_name_columns(rl_table_cell(table, row, column)) +
                        (table->shape[column] == 'n' ? nesting_columns(table, row) : 0));
        total += shown[column] ? widths[column] + GAP : 0;
    }
    if (names) {
        int *width = &widths[names - table->shape];

        *width =
            MIN(*width, MAX(LEAST_NAME_COLUMNS, *width - (total - document->terminal.columns)));
    }
}

static void write_row(RlDocument *document, const RlTable *table, guint row, const bool *shown,
                      const int *widths)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const char *remark = NULL;
    int column = 0;

    for (guint i = 0; i < table->columns; i++) {
        const char *text = rl_table_cell(table, row, i);

        if (table->shape[i] == 'w')
            remark = text;
        if (!shown[i] || table->shape[i] == 'w' || (i > 0 && runs_on(table, row)))
            continue;

        int nesting = table->shape[i] == 'n' ? nesting_columns(table, row) : 0;
        g_autofree char *fitted = rl_name_short(text, MAX(1, widths[i] - nesting));
        int spare = MAX(0, widths[i] - nesting - rl_name_columns(fitted));
        bool right = table->shape[i] == 'r';

        g_string_append_printf(line, "%*s%s%*s", GAP + nesting + (right ? spare : 0), "", fitted,
                               right ? 0 : spare, "");
        column += GAP + widths[i];
    }
    if (remark && *remark) {
        bool cramped = document->terminal.columns - column < LEAST_REMARK_COLUMNS;

        g_string_append_printf(document->out, "%s%*s", line->str, GAP, "");
        rl_terminal_wrap(document->out, document->terminal, column + GAP,
                         cramped ? INDENT + widths[0] + GAP : column + GAP, remark);
        return;
    }
    rl_terminal_append(document->out, document->terminal,
                       rl_table_depth(table, row) == RL_ROW_HEADER ? RL_SGR_FAINT : NULL,
                       g_strchomp(line->str));
    g_string_append_c(document->out, '\n');
}

static void write_table(RlDocument *document, const RlTable *table, const bool *shown)
{
    g_autofree int *widths = g_new0(int, table->columns);

    measure(document, table, shown, widths);
    for (guint row = 0; row < table->depths->len; row++) {
        if (row > 0 && rl_table_depth(table, row) == RL_ROW_HEADER)
            rl_document_gap(document);
        write_row(document, table, row, shown, widths);
    }
}

const RlWriter rl_terminal_writer = {write_claim, write_heading, write_item, write_table};

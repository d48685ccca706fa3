#include "plot/markup.h"
#include "plot/report/document.h"

static void append_line(GString *out, RlLine line)
{
    if (line.tag)
        rl_markup_append(out, "<b>%c%s:</b> ", g_ascii_toupper(*line.tag), line.tag + 1);
    if (line.name)
        rl_markup_append(out, "<code>%s</code>%s", line.name, *line.text == ':' ? "" : " ");
    rl_markup_append(out, "%s", line.text);
}

static void write_claim(RlDocument *document, RlLine line)
{
    g_string_append(document->out, "<p class=\"claim\">");
    append_line(document->out, line);
    g_string_append(document->out, "</p>\n");
}

static void write_heading(RlDocument *document, const char *text)
{
    rl_markup_append(document->out, "<h2>%s</h2>\n", text);
}

static void write_item(RlDocument *document, RlLine line)
{
    g_string_append(document->out, line.alert ? "<p class=\"item alert\">" : "<p class=\"item\">");
    append_line(document->out, line);
    g_string_append(document->out, "</p>\n");
}

static void write_table(RlDocument *document, const RlTable *table, const bool *shown)
{
    GString *out = document->out;

    g_string_append(out, "<div class=\"wide\"><table>\n");
    for (guint row = 0; row < table->depths->len; row++) {
        const char *tag = rl_table_depth(table, row) == RL_ROW_HEADER ? "th" : "td";

        g_string_append(out, "<tr>");
        for (guint column = 0; column < table->columns; column++)
            if (shown[column])
                rl_markup_append(out, "<%s class=\"%c\">%s</%s>", tag, table->shape[column],
                                 rl_table_cell(table, row, column), tag);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table></div>\n");
}

const RlWriter rl_html_writer = {write_claim, write_heading, write_item, write_table};

#include <string.h>

#include "plot/report/document.h"

/* Whether the character could start markup, a link or mathematics where it stands. */
static bool is_active(const char *text, const char *at)
{
    if (*at == '_')
        return at == text || !g_ascii_isalnum(at[-1]) || !g_ascii_isalnum(at[1]);
    if (*at == ':')
        return at[1] == '/';
    if (*at == '.' && at - text >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0)
        return true;
    if (*at == '.' || *at == ')')
        return at > text && at == text + strspn(text, "0123456789") && !g_ascii_isdigit(at[1]);
    return strchr(at == text ? "\\`*[]|#~$@!+-=" : "\\`*[]|#~$@", *at) != NULL;
}

static void append_text(GString *out, const char *text)
{
    text += strspn(text, " ");
    for (const char *at = text; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            g_string_append(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else if (*at == '\n')
            g_string_append(out, "<br>");
        else
            g_string_append_len(g_string_append(out, is_active(text, at) ? "\\" : ""), at, 1);
    }
}

/* A code span, fenced by more backticks than the name has in a row. */
static void append_name(GString *out, const char *name, bool in_table)
{
    g_autoptr(GString) fence = g_string_new("`");
    g_autoptr(GString) text = g_string_new(name);

    if (!*name)
        return;
    /* Some renderers pass HTML through before they look for code spans. */
    if (strchr(name, '<')) {
        g_string_append(out, "<code>");
        append_text(out, name);
        g_string_append(out, "</code>");
        return;
    }
    while (strstr(name, fence->str))
        g_string_append_c(fence, '`');
    if (in_table)
        g_string_replace(text, "|", "\\|", 0);

    const char *padding = fence->len > 1 ? " " : "";
    g_string_append_printf(out, "%s%s%s%s%s", fence->str, padding, text->str, padding, fence->str);
}

static void append_line(GString *out, RlLine line)
{
    if (line.tag)
        g_string_append_printf(out, "**%c%s:** ", g_ascii_toupper(*line.tag), line.tag + 1);
    if (line.name) {
        append_name(out, line.name, false);
        g_string_append(out, *line.text == ':' ? "" : " ");
    }
    append_text(out, line.text);
    g_string_append_c(out, '\n');
}

static void write_claim(RlDocument *document, RlLine line)
{
    g_string_append(document->out, document->out->len ? "### " : "# ");
    append_line(document->out, line);
    rl_document_gap(document);
}

static void write_heading(RlDocument *document, const char *text)
{
    g_string_append(document->out, "## ");
    append_text(document->out, text);
    g_string_append(document->out, "\n\n");
}

static void write_item(RlDocument *document, RlLine line)
{
    g_string_append(document->out, "- ");
    append_line(document->out, line);
}

static void write_rule(GString *out, const RlTable *table, const bool *shown)
{
    for (guint column = 0; column < table->columns; column++)
        if (shown[column])
            g_string_append(out, table->shape[column] == 'r' ? "|--:" : "|---");
    g_string_append(out, "|\n");
}

static void write_row(GString *out, const RlTable *table, guint row, const bool *shown)
{
    int depth = rl_table_depth(table, row);

    for (guint column = 0; column < table->columns; column++) {
        if (!shown[column])
            continue;
        g_string_append(out, "| ");
        if (table->shape[column] == 'n' && depth != RL_ROW_HEADER) {
            for (int level = 1; level <= depth; level++)
                g_string_append(out, level < depth ? "&emsp;" : "↳ ");
            append_name(out, rl_table_cell(table, row, column), true);
        } else {
            append_text(out, rl_table_cell(table, row, column));
        }
        g_string_append_c(out, ' ');
    }
    g_string_append(out, "|\n");
}

/* A Markdown table has exactly one header, so each further header starts a new table. */
static void write_table(RlDocument *document, const RlTable *table, const bool *shown)
{
    GString *out = document->out;

    if (rl_table_depth(table, 0) != RL_ROW_HEADER) {
        rl_document_gap(document);
        for (guint column = 0; column < table->columns; column++)
            g_string_append(out, shown[column] ? "| " : "");
        g_string_append(out, "|\n");
        write_rule(out, table, shown);
    }
    for (guint row = 0; row < table->depths->len; row++) {
        bool header = rl_table_depth(table, row) == RL_ROW_HEADER;

        if (header)
            rl_document_gap(document);
        write_row(out, table, row, shown);
        if (header)
            write_rule(out, table, shown);
    }
    rl_document_gap(document);
}

const RlWriter rl_markdown_writer = {write_claim, write_heading, write_item, write_table};

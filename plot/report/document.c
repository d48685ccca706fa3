#include "plot/report/document.h"

#include <string.h>

#include "model/text.h"
#include "plot/names.h"

static const RlWriter *const writers[] = {[RL_FORMAT_TERMINAL] = &rl_terminal_writer,
                                          [RL_FORMAT_MARKDOWN] = &rl_markdown_writer,
                                          [RL_FORMAT_HTML] = &rl_html_writer};

enum { MOST_NAME_COLUMNS = 100 };

RlTable *rl_table_new(const char *shape)
{
    RlTable *table = g_new(RlTable, 1);

    *table = (RlTable){strlen(shape), g_ptr_array_new_with_free_func(g_free),
                       g_array_new(FALSE, FALSE, sizeof(int)), shape};
    return table;
}

void rl_table_free(RlTable *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->cells);
    g_array_unref(table->depths);
    g_free(table);
}

void rl_table_add(RlTable *table, int depth, const char *const *cells)
{
    for (guint column = 0; column < table->columns; column++) {
        const char *text = cells[column] ? cells[column] : "";

        g_ptr_array_add(table->cells, table->shape[column] == 'n'
                                          ? rl_name_short(text, MOST_NAME_COLUMNS)
                                          : rl_text_printable(text, false));
    }
    g_array_append_val(table->depths, depth);
}

static void write_line(RlDocument *document, RlLine line, void (*write)(RlDocument *, RlLine))
{
    int columns =
        document->format == RL_FORMAT_TERMINAL ? document->terminal.columns / 2 : MOST_NAME_COLUMNS;
    g_autofree char *name = line.name ? rl_name_short(line.name, columns) : NULL;
    g_autofree char *text = rl_text_printable(line.text ? line.text : "", true);

    line.name = name;
    line.text = text;
    write(document, line);
}

void rl_document_claim(RlDocument *document, RlLine line)
{
    rl_document_gap(document);
    write_line(document, line, writers[document->format]->claim);
}

void rl_document_item(RlDocument *document, RlLine line)
{
    write_line(document, line, writers[document->format]->item);
}

void rl_document_heading(RlDocument *document, const char *text)
{
    g_autofree char *printable = rl_text_printable(text, false);

    rl_document_gap(document);
    writers[document->format]->heading(document, printable);
}

void rl_document_table(RlDocument *document, const RlTable *table)
{
    g_autofree bool *shown = g_new0(bool, table->columns);
    bool any = false;

    for (guint row = 0; row < table->depths->len; row++)
        for (guint column = 0; column < table->columns; column++)
            if (rl_table_depth(table, row) != RL_ROW_HEADER && *rl_table_cell(table, row, column))
                any = shown[column] = true;
    if (any)
        writers[document->format]->table(document, table, shown);
}

void rl_document_gap(RlDocument *document)
{
    GString *out = document->out;

    if (out->len > 1 && strcmp(out->str + out->len - 2, "\n\n") != 0)
        g_string_append_c(out, '\n');
}

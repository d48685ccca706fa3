#include "measure/import/csv.h"

#include <string.h>

static void read_quoted(RlCsv *csv, GString *cell)
{
    for (csv->next++;; csv->next++) {
        size_t length = strcspn(csv->next, "\"\n");

        g_string_append_len(cell, csv->next, (gssize)length);
        csv->next += length;
        if (!*csv->next) {
            csv->unclosed = true;
            return;
        }
        if (*csv->next == '\n')
            csv->next_line++;
        else if (*++csv->next != '"')
            return;
        g_string_append_c(cell, *csv->next);
    }
}

static char *read_cell(RlCsv *csv)
{
    const char ends[] = {csv->separator, '\n', '\0'};
    GString *cell = g_string_sized_new(15);

    csv->next += strspn(csv->next, csv->separator == '\t' ? " " : " \t");
    if (*csv->next == '"')
        read_quoted(csv, cell);

    const char *start = csv->next, *end = start + strcspn(start, ends);
    csv->next = end;
    while (end > start && g_ascii_isspace(end[-1]))
        end--;
    return g_string_free(g_string_append_len(cell, start, end - start), FALSE);
}

bool rl_csv_next(RlCsv *csv)
{
    if (!*csv->next)
        return false;
    if (!csv->cells)
        csv->cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(csv->cells, 0);
    csv->line = csv->next_line++;
    do
        g_ptr_array_add(csv->cells, read_cell(csv));
    while (*csv->next && *csv->next++ == csv->separator);
    return true;
}

const char *rl_csv_cell(const RlCsv *csv, int column)
{
    return column >= 0 && (guint)column < csv->cells->len ? csv->cells->pdata[column] : "";
}

void rl_csv_clear(RlCsv *csv)
{
    g_clear_pointer(&csv->cells, g_ptr_array_unref);
}

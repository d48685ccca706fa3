/* csv.h: records of delimited text, as spreadsheets write them. Start with {text, separator, 1}. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *next;
    char separator;
    int next_line;

    /* The last record. */
    int line;         /* where it starts */
    GPtrArray *cells; /* strings; the space around one is dropped, unless it is inside quotes */
    bool unclosed;    /* a quote was still open at the end of the text */
} RlCsv;

/* False at the end of the text. */
bool rl_csv_next(RlCsv *csv);
/* "" where the record has no such cell, or `column` is negative. */
const char *rl_csv_cell(const RlCsv *csv, int column);

void rl_csv_clear(RlCsv *csv);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RlCsv, rl_csv_clear)

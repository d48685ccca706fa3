/* document.h: writes headings, lines and tables as terminal text, Markdown or HTML.
 * Every string that it is given is taken as plain text, whatever it holds. */
#pragma once

#include "plot/terminal.h"

typedef enum { RL_FORMAT_TERMINAL, RL_FORMAT_MARKDOWN, RL_FORMAT_HTML } RlFormat;

typedef struct {
    RlFormat format;
    RlTerminal terminal;
    GString *out;
} RlDocument;

/* A line of up to three parts; each may be NULL. */
typedef struct {
    const char *tag;  /* our own word before it, such as "warning" */
    const char *name; /* the user's name for something, set as code and shortened if need be */
    const char *text; /* may hold line feeds */
    bool alert;
} RlLine;

typedef struct {
    guint columns;
    GPtrArray *cells; /* strings, row by row */
    GArray *depths;   /* for each row: how far its name is indented, or RL_ROW_HEADER */
    const char *shape;
} RlTable;

enum { RL_ROW_HEADER = -1 };

/* `shape` is a literal with a letter for each column: 'n' for users' names, 'l' and 'r' for text
 * that is set left or right, and, last, 'w' for remarks that may wrap. */
RlTable *rl_table_new(const char *shape);
void rl_table_free(RlTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlTable, rl_table_free)
/* Copies one string for each column. NULL is an empty cell. */
void rl_table_add(RlTable *table, int depth, const char *const *cells);

/* The statement that a block of facts bears out. */
void rl_document_claim(RlDocument *document, RlLine line);
void rl_document_heading(RlDocument *document, const char *text);
/* An entry of a list. */
void rl_document_item(RlDocument *document, RlLine line);
/* Leaves out the columns in which only headers have text. */
void rl_document_table(RlDocument *document, const RlTable *table);
/* Sets what follows apart from what went before. */
void rl_document_gap(RlDocument *document);

/* For the three formats. Text is printable by the time that it gets there. */
typedef struct {
    void (*claim)(RlDocument *document, RlLine line);
    void (*heading)(RlDocument *document, const char *text);
    void (*item)(RlDocument *document, RlLine line);
    void (*table)(RlDocument *document, const RlTable *table, const bool *shown);
} RlWriter;

extern const RlWriter rl_terminal_writer, rl_markdown_writer, rl_html_writer;

static inline const char *rl_table_cell(const RlTable *table, guint row, guint column)
{
    return table->cells->pdata[row * table->columns + column];
}

static inline int rl_table_depth(const RlTable *table, guint row)
{
    return g_array_index(table->depths, int, row);
}

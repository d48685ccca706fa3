/* names.h: users' names, made fit for a line of limited width. Widths are terminal columns. */
#pragma once

#include "model/run.h"

int rl_name_columns(const char *text);

/* Printable, and at most `columns` wide: template arguments go first, then parameters, then a
 * library's version, then the middle. The caller frees each result. */
char *rl_name_short(const char *name, int columns);
/* Maps each RlScope that could be taken for an earlier one of `scopes`, once both names are
 * shortened, to its name with a number: "solve<...> [2]". The caller frees the table. */
GHashTable *rl_name_aliases(const GPtrArray *scopes);
/* Its alias, or else its name. Borrowed. */
const char *rl_name_of(GHashTable *aliases, const RlScope *scope);

/* "file:line" without the folder, else the module's file name, else NULL. Printable. */
char *rl_name_place(const RlScope *scope);
/* The run's command as a shell would take it, at most `columns` wide. Printable. */
char *rl_name_command(const RlRun *run, int columns);
/* "1 thread", "2 threads". */
char *rl_name_count(int count, const char *noun);
/* "32 KiB". */
char *rl_name_size(int64_t bytes);
/* The first line of a message, printable, with a capital and a full stop. */
char *rl_name_sentence(const char *message);

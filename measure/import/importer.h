/* importer.h: what the reader of each format gets, and the help that they share. */
#pragma once

#include "measure/import/import.h"

typedef struct {
    const char
        *text; /* lines end in a line feed; not always UTF-8, as logs hold programs' output */
    const RlImportOptions *options;
    const char *file_name;
    RlRun *run;
    RlMachine *machine; /* set only by a format that describes one */
} RlSource;

/* A reader adds what it finds to `run->regions`, with rl_source_add. A lone scope of the kind
 * RL_SCOPE_PROGRAM becomes the run's program; otherwise the program is the sum of the regions.
 * Errors name no file. */
typedef struct {
    const char *title;
    bool (*recognises)(const char *text);
    bool (*read)(RlSource *source, GError **error);
} RlImporter;

extern const RlImporter rl_importer_ert, rl_importer_likwid, rl_importer_ncu, rl_importer_perf,
    rl_importer_points, rl_importer_sde;

/* Takes `scope`. Fails past the limit on their number. */
bool rl_source_add(RlSource *source, RlScope *scope, GError **error);

/* NAN gives an unknown figure; so does a count that is too large to hold. */
RlCount rl_imported_count(long double value);
RlSeconds rl_imported_seconds(double value);

/* Walks over the lines of a text. Start with {.next = text}. */
typedef struct {
    const char *next;
    bool keep_space; /* around the line */
    char *line;      /* valid UTF-8 */
    int number;
} RlLines;

bool rl_lines_next(RlLines *lines);
void rl_lines_clear(RlLines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RlLines, rl_lines_clear)

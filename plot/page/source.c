#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "model/text.h"
#include "plot/page/page.h"

enum { LINES_BEFORE = 2, LINES_AFTER = 9, MOST_COLUMNS = 200, MOST_BYTES = 16 << 20 };

/* A result may come from anyone, and must not get just any file copied into a page. */
static bool is_source_code(const char *path)
{
    static const char *const endings[] = {"c",   "h",   "cc",  "cpp", "cxx", "c++",  "hh",
                                          "hpp", "hxx", "tcc", "inl", "ipp", "cu",   "f",
                                          "for", "f77", "f90", "f95", "f03", "f08",  "rs",
                                          "go",  "zig", "d",   "s",   "asm", "ispc", NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);

    return g_strv_contains(endings, ending);
}

/* A source that is newer than the run, or than the program, may no longer have those lines. */
static bool is_current(const RlScope *scope, int64_t measured_at)
{
    struct stat source, module;

    return stat(scope->file, &source) == 0 && S_ISREG(source.st_mode) &&
           source.st_size <= MOST_BYTES && source.st_mtime <= measured_at && scope->module &&
           stat(scope->module, &module) == 0 && source.st_mtime <= module.st_mtime &&
           module.st_mtime <= measured_at;
}

static char *printable_line(char *line)
{
    line[strcspn(line, "\r\n")] = '\0';

    g_autoptr(GString) spaced = g_string_new_len(line, (gssize)MIN(strlen(line), MOST_COLUMNS));
    g_string_replace(spaced, "\t", "    ", 0);
    return rl_text_printable(spaced->str, false);
}

GStrv rl_page_source(const RlScope *scope, int64_t measured_at, int *first)
{
    if (!scope->file || scope->line <= 0 || !g_path_is_absolute(scope->file) ||
        !is_source_code(scope->file) || !is_current(scope, measured_at))
        return NULL;

    FILE *file = fopen(scope->file, "re");
    if (!file)
        return NULL;

    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    char *line = NULL;
    size_t capacity = 0;
    int number = 0;

    *first = MAX(1, scope->line - LINES_BEFORE);
    while (number - LINES_AFTER < scope->line && getline(&line, &capacity, file) >= 0) {
        if (++number >= *first) {
            g_autofree char *text = printable_line(line);

            g_strv_builder_add(lines, text);
        }
    }
    free(line);
    fclose(file);
    return number >= scope->line ? g_strv_builder_end(lines) : NULL;
}

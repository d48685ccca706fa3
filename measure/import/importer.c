#include "measure/import/importer.h"

#include <string.h>

enum { MOST_SCOPES = 200000 };

bool rl_source_add(RlSource *source, RlScope *scope, GError **error)
{
    g_ptr_array_add(source->run->regions, scope);
    return source->run->regions->len <= MOST_SCOPES ||
           rl_fail(error, RL_ERROR_INPUT,
                   "it holds more than %d points\n  fix: import a part of it", MOST_SCOPES);
}

RlCount rl_imported_count(long double value)
{
    if (isnan(value))
        return (RlCount){0};
    if (!(value >= 0 && value <= (long double)INT64_MAX))
        return (RlCount){.note = "the figure in the file is not a possible count"};
    return (RlCount){.origin = RL_ORIGIN_IMPORTED, .value = llroundl(value)};
}

RlSeconds rl_imported_seconds(double value)
{
    return value >= 0 && isfinite(value) ? (RlSeconds){RL_ORIGIN_IMPORTED, value} : (RlSeconds){0};
}

bool rl_lines_next(RlLines *lines)
{
    if (!*lines->next)
        return false;

    const char *end = strchrnul(lines->next, '\n');
    g_free(lines->line);
    lines->line = g_utf8_make_valid(lines->next, end - lines->next);
    if (!lines->keep_space)
        g_strstrip(lines->line);
    lines->next = *end ? end + 1 : end;
    lines->number++;
    return true;
}

void rl_lines_clear(RlLines *lines)
{
    g_clear_pointer(&lines->line, g_free);
}

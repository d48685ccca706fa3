/* The list that JIT compilers write for perf: "START SIZE name" on each line, in hexadecimal. */
#include "measure/symbols/module_parts.h"

static void read_line(RlModule *module, char *line)
{
    char *after_start, *name;
    uint64_t start = g_ascii_strtoull(line, &after_start, 16);
    uint64_t size = g_ascii_strtoull(after_start, &name, 16);

    if (start + size > start && g_ascii_isspace(*name) && *g_strstrip(name))
        rl_module_add_function(module, (RlSpan){start, start + size}, name);
}

void rl_module_read_perf_map(RlModule *module, const char *path)
{
    g_autofree char *text = NULL;
    size_t length;

    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, &length, NULL))
        return;
    /* Backwards, since the later of two lines for one address describes the newer code. */
    for (char *line_feed; (line_feed = memrchr(text, '\n', length)); length = line_feed - text) {
        read_line(module, line_feed + 1);
        *line_feed = '\0';
    }
    read_line(module, text);
}

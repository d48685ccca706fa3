#include "model/prefix.h"

#include <glib.h>

char *rl_prefix_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *bin = g_path_get_dirname(program ? program : ".");
    g_autofree char *prefix = g_path_get_dirname(bin);

    return g_build_filename(prefix, relative, NULL);
}

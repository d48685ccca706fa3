#include "measure/ranks/library.h"

#include <glib.h>
#include <string.h>

static const char *const mpi_libraries[] = {
    "libmpi.",     "libmpi_", "libmpich", "libmpifort", "libmpicxx",  "libopen-pal",
    "libopen-rte", "libmca_", "mca_",     "libpmi",     "libucp.",    "libucs.",
    "libuct",      "libucm.", "libucc",   "libhcoll.",  "libfabric.", "libpsm",
    "libibverbs.", "libmlx5", "libefa.",  "libcxi.",    NULL};

/* For an MPI that is linked statically. */
static const char *const mpi_functions[] = {"PMPI_", "MPID",     "MPIR_",    "ompi_",
                                            "opal_", "mca_btl_", "mca_pml_", "ucp_",
                                            "ucs_",  "uct_",     NULL};

static const char *const system_libraries[] = {"libc.",    "libc-",  "libpthread", "librt",
                                               "libevent", "[vdso]", NULL};

static const char *const payload_words[] = {"pack",   "copy",     "cpy", "memmove",
                                            "memset", "ompi_op_", NULL};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool moves_payload(const char *function_name)
{
    const char *const *word = payload_words;

    while (*word && !strstr(function_name, *word))
        word++;
    return *word;
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool rl_mpi_coordinates(const char *module_path, const char *function_name)
{
    const char *file = file_name(module_path);

    if (g_str_has_suffix(function_name, "@plt") &&
        g_ascii_strncasecmp(function_name, "MPI_", 4) == 0)
        return true;
    return ((strstr(file, ".so") && starts_with_any(file, mpi_libraries)) ||
            (starts_with_any(function_name, mpi_functions) && !strstr(function_name, "+0x"))) &&
           !moves_payload(function_name);
}

bool rl_mpi_may_poll_with(const char *module_path, const char *function_name)
{
    return starts_with_any(file_name(module_path), system_libraries) &&
           !moves_payload(function_name);
}

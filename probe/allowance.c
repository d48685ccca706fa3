#include "probe/allowance.h"

#include <glib.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>

/* The number that follows the first `label` in a file; NAN if there is none, or it is negative. */
static double read_number(const char *folder, const char *name, const char *label)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NAN;

    const char *found = strstr(text, label);
    char *end = NULL;
    double number = found ? g_ascii_strtod(found + strlen(label), &end) : NAN;

    return found && end != found + strlen(label) && number >= 0 ? number : NAN;
}

/* fmin ignores NAN, which is what "max", -1 and an absent file read as. */
static void heed_group(const char *group, double *cpus, double *bytes)
{
    *cpus = fmin(*cpus, read_number(group, "cpu.max", "") / read_number(group, "cpu.max", " "));
    *cpus = fmin(*cpus, read_number(group, "cpu.cfs_quota_us", "") /
                            read_number(group, "cpu.cfs_period_us", ""));

    double limit =
        fmin(read_number(group, "memory.limit_in_bytes", ""),
             fmin(read_number(group, "memory.max", ""), read_number(group, "memory.high", "")));

    /* Cached files make way; anonymous memory does not. */
    if (limit < 0x1p60) {
        double used = read_number(group, "memory.stat", "total_rss ");

        if (isnan(used))
            used = read_number(group, "memory.stat", "anon ");
        *bytes = fmin(*bytes, limit - fmax(0, used));
    }
}

/* A line of /proc/self/cgroup is "number:controllers:path". In a container, the mount may be the
 * group itself, so every ancestor of the path is tried. */
static void heed_hierarchy(const char *root, const char *line, double *cpus, double *bytes)
{
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);

    if (g_strv_length(fields) != 3)
        return;

    g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
    char *path = fields[2];

    if (*controllers && !g_strv_contains((const char **)controllers, "cpu") &&
        !g_strv_contains((const char **)controllers, "memory"))
        return;
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';

        g_autofree char *group = g_build_filename(root, "sys/fs/cgroup", fields[1], path, NULL);

        heed_group(group, cpus, bytes);
    }
}

static double below_limit(int resource, const char *root, const char *used_label)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return NAN;
    return limit.rlim_cur - 1024 * fmax(0, read_number(root, "proc/self/status", used_label));
}

RlAllowance rl_allowance_read(const char *root)
{
    g_autofree char *path = g_build_filename(root, "proc/self/cgroup", NULL);
    g_autofree char *groups = NULL;
    double cpus = INFINITY;
    double bytes = fmin(0x1p60, 1024 * read_number(root, "proc/meminfo", "MemAvailable:"));

    bytes = fmin(bytes, below_limit(RLIMIT_AS, root, "VmSize:"));
    bytes = fmin(bytes, below_limit(RLIMIT_DATA, root, "VmData:"));
    if (g_file_get_contents(path, &groups, NULL, NULL)) {
        g_auto(GStrv) lines = g_strsplit(groups, "\n", -1);

        for (char **line = lines; *line; line++)
            heed_hierarchy(root, *line, &cpus, &bytes);
    }
    return (RlAllowance){cpus, (int64_t)fmax(0, bytes)};
}

int rl_allowance_usable_cpus(RlAllowance allowance, int cpus)
{
    return (int)fmin(cpus, fmax(1, ceil(allowance.cpu_quota)));
}

#include "measure/counters/system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int group)
{
    struct perf_event_attr copy = *attr; /* the kernel may write its own size back */

    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

static int control_event(int descriptor, unsigned long request, long argument)
{
    return ioctl(descriptor, request, argument);
}

RlSystem rl_system = {.root = "/", .open = open_event, .read = read, .control = control_event};

char *rl_system_line(const char *format, ...)
{
    va_list arguments;
    char *text = NULL;

    va_start(arguments, format);
    g_autofree char *relative = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *path = g_build_filename(rl_system.root, relative, NULL);
    if (g_file_get_contents(path, &text, NULL, NULL))
        text[strcspn(text, "\n")] = '\0';
    return text;
}

char *rl_system_field(const char *path, const char *key)
{
    g_autofree char *whole_path = g_build_filename(rl_system.root, path, NULL);
    FILE *file = fopen(whole_path, "re");
    char *line = NULL, *value = NULL;
    size_t capacity = 0;

    if (!file)
        return NULL;
    while (!value && getline(&line, &capacity, file) > 1) {
        char *colon = strchr(line, ':');

        if (!colon)
            continue;
        *colon = '\0';
        if (strcmp(g_strstrip(line), key) == 0)
            value = g_strdup(g_strstrip(colon + 1));
    }
    free(line);
    fclose(file);
    return value;
}

int rl_system_setting(const char *name, int if_absent)
{
    g_autofree char *text = rl_system_line("proc/sys/kernel/%s", name);

    return text ? (int)g_ascii_strtoll(text, NULL, 10) : if_absent;
}

GArray *rl_system_parse_list(const char *list)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));

    for (char *at = (char *)list; at && g_ascii_isdigit(*at); at += *at == ',') {
        int first = (int)strtol(at, &at, 10);
        int last = *at == '-' ? (int)strtol(at + 1, &at, 10) : first;

        for (int number = first; number <= last; number++)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

static void free_pmu(void *data)
{
    RlPmu *pmu = data;

    g_free(pmu->name);
    g_free(pmu->cpus);
    g_free(pmu);
}

static int compare_pmus(const void *left, const void *right)
{
    return strverscmp((*(RlPmu *const *)left)->name, (*(RlPmu *const *)right)->name);
}

GPtrArray *rl_system_pmus(void)
{
    GPtrArray *pmus = g_ptr_array_new_with_free_func(free_pmu);
    g_autofree char *path = g_build_filename(rl_system.root, RL_DEVICES, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *type = rl_system_line(RL_DEVICES "/%s/type", name);

        if (!type)
            continue;
        RlPmu *pmu = g_new0(RlPmu, 1);
        pmu->name = g_strdup(name);
        pmu->type = (uint32_t)g_ascii_strtoull(type, NULL, 10);
        pmu->cpus = rl_system_line(RL_DEVICES "/%s/cpus", name);
        pmu->core = pmu->cpus || strcmp(name, "cpu") == 0;
        if (!pmu->core) {
            pmu->cpus = rl_system_line(RL_DEVICES "/%s/cpumask", name);
            pmu->socket_wide = pmu->cpus != NULL;
        }
        g_ptr_array_add(pmus, pmu);
    }
    g_ptr_array_sort(pmus, compare_pmus);
    return pmus;
}

static unsigned cpu_number(const char *key)
{
    g_autofree char *text = rl_system_field("proc/cpuinfo", key);

    return text ? (unsigned)g_ascii_strtoull(text, NULL, 0) : 0;
}

char *rl_system_cpu_id(void)
{
    g_autofree char *midr =
        rl_system_line("sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    if (midr) {
        unsigned bits = (unsigned)g_ascii_strtoull(midr, NULL, 16);

        return g_strdup_printf("arm-%02X-%03X", bits >> 24, (bits >> 4) & 0xfff);
    }

    g_autofree char *vendor = rl_system_field("proc/cpuinfo", "vendor_id");
    if (vendor)
        return g_strdup_printf("%s-%u-%02X-%u", vendor, cpu_number("cpu family"),
                               cpu_number("model"), cpu_number("stepping"));

    g_autofree char *name = rl_system_field("proc/cpuinfo", "cpu");
    return name ? g_strndup(name, strcspn(name, " ,")) : g_strdup("unknown");
}

double rl_system_vector_scale(void)
{
    int setting = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);

    /* An exec resets the length to the default, unless it is marked as inherited. */
    if (setting > 0 && (setting & PR_SVE_VL_INHERIT))
        return (setting & PR_SVE_VL_LEN_MASK) / 16.0;

    g_autofree char *bytes = rl_system_line("proc/sys/abi/sve_default_vector_length");
    return bytes ? g_ascii_strtod(bytes, NULL) / 16 : NAN;
}

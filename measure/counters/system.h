/* system.h: all that the counters engine asks of the kernel, behind one seam that tests replace. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RL_DEVICES "sys/bus/event_source/devices"

typedef struct {
    const char *root; /* that /sys and /proc are below */
    /* As perf_event_open, read and ioctl. The descriptors can be closed, polled and mapped. */
    int (*open)(const struct perf_event_attr *attr, pid_t pid, int cpu, int group);
    ssize_t (*read)(int descriptor, void *buffer, size_t bytes);
    int (*control)(int descriptor, unsigned long request, long argument);
} RlSystem;

extern RlSystem rl_system;

enum { RL_CPU_SETS = 8 }; /* of cpu_set_t, for the 8,192 CPUs that Linux allows */

/* A folder under /sys/bus/event_source/devices. */
typedef struct {
    char *name;
    uint32_t type;
    char *cpus;       /* a list such as "0-7,16"; NULL where the PMU is on every CPU */
    bool socket_wide; /* then `cpus` has one CPU for each instance */
    bool core;
} RlPmu;

/* RlPmu, by name. Empty where sysfs is not mounted. */
GPtrArray *rl_system_pmus(void);

/* The first line of a small file, whose path is below the root. NULL if it cannot be read. */
char *rl_system_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The value of a "key: value" line in the first paragraph of such a file, or NULL. */
char *rl_system_field(const char *path, const char *key);
/* A setting under /proc/sys/kernel. */
int rl_system_setting(const char *name, int if_absent);

/* The numbers (int) in a list such as "0-7,16". Empty for NULL. */
GArray *rl_system_parse_list(const char *list);

/* What recipes match: "GenuineIntel-6-8F-4", "arm-41-D4F", "POWER9" or "unknown". */
char *rl_system_cpu_id(void);
/* The SVE vector length of a program that we start, over 128 bits. NAN without SVE. */
double rl_system_vector_scale(void);

#include "measure/counters/obstacle.h"

#include <errno.h>
#include <string.h>

#define OR_INSTRUMENT "or count in software with '--engine instrument'"

static const char *intern(const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *text = g_utf8_make_valid(raw, -1);

    return g_intern_string(text);
}

const char *rl_interned(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = intern(format, arguments);
    va_end(arguments);
    return text;
}

RlObstacle rl_obstacle(const char *fix, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *cause = intern(format, arguments);
    va_end(arguments);
    return (RlObstacle){cause, fix};
}

static const struct {
    int number;
    const char *cause, *fix;
} refusals[] = {
    {ENOENT, "this machine's PMU does not have it", "none; a virtual machine may offer few events"},
    {EINVAL, "the kernel rejects its settings", "check its code and modifiers against this CPU"},
    {EOPNOTSUPP, "the PMU lacks a feature that it needs", "none on this machine"},
    {ENODEV, "the CPU lacks a feature that it needs", "none on this machine"},
    {EMFILE, "too many files are open", "raise the limit with 'ulimit -n'"},
    {ESRCH, "the process has already ended", "run the command again"},
    {EBUSY, "another program holds the PMU exclusively", "stop that profiler or monitoring agent"},
    {E2BIG, "this kernel is too old for the request", "use Linux 4.1 or later"},
    {ENOSPC, "no debug register is free", "use fewer breakpoint events"},
};

static bool under_seccomp(void)
{
    g_autofree char *mode = rl_system_field("proc/self/status", "Seccomp");

    return g_strcmp0(mode, "2") == 0;
}

static RlObstacle explain_denial(int number, bool socket_wide)
{
    int paranoid = rl_system_setting("perf_event_paranoid", 2);

    if (number != EACCES && under_seccomp())
        return rl_obstacle("start the container with '--cap-add PERFMON', " OR_INSTRUMENT,
                           "a seccomp filter, such as a container's, blocks perf_event_open");
    if (number == ENOSYS)
        return rl_obstacle("use a kernel built with CONFIG_PERF_EVENTS, " OR_INSTRUMENT,
                           "this kernel has no perf_event_open");
    if (socket_wide && paranoid > 0)
        return rl_obstacle("run 'sudo sysctl kernel.perf_event_paranoid=0'",
                           "kernel.perf_event_paranoid is %d, and socket-wide counters need 0 "
                           "or less",
                           paranoid);
    if (paranoid > 2)
        return rl_obstacle("run 'sudo sysctl kernel.perf_event_paranoid=2', " OR_INSTRUMENT,
                           "kernel.perf_event_paranoid is %d, and 2 or less is needed", paranoid);
    return rl_obstacle("allow perf_event in the SELinux or AppArmor policy, " OR_INSTRUMENT,
                       "the kernel denies access (%s), and not for kernel.perf_event_paranoid, "
                       "which is %d",
                       g_strerror(number), paranoid);
}

RlObstacle rl_obstacle_of_event(int number, const char *event, bool socket_wide)
{
    if (number == EACCES || number == EPERM || number == ENOSYS)
        return explain_denial(number, socket_wide);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
        if (refusals[i].number == number)
            return rl_obstacle(refusals[i].fix, "cannot open event %s: %s", event,
                               refusals[i].cause);
    return rl_obstacle("see what 'dmesg' says of perf", "cannot open event %s: %s", event,
                       g_strerror(number));
}

RlObstacle rl_obstacle_of_core(int number, const GPtrArray *pmus)
{
    bool listed = pmus->len == 0; /* without sysfs there is no telling */

    for (guint i = 0; i < pmus->len; i++)
        listed |= ((const RlPmu *)pmus->pdata[i])->core;
    /* Where there is no PMU, no permission would help. */
    if (listed && number != ENOENT)
        return rl_obstacle_of_event(number, "instructions", false);

    g_autofree char *flags = rl_system_field("proc/cpuinfo", "flags");
    if (flags && strstr(flags, "hypervisor"))
        return rl_obstacle("turn on the hypervisor's virtual PMU or use a bare-metal "
                           "instance, " OR_INSTRUMENT,
                           "this virtual machine exposes no PMU");
    return rl_obstacle("in a virtual machine, turn on its virtual PMU; otherwise use a kernel that "
                       "knows this CPU; " OR_INSTRUMENT,
                       "the kernel has found no PMU");
}

RlObstacle rl_obstacle_of_watchdog(void)
{
    if (rl_system_setting("nmi_watchdog", 0) == 0)
        return (RlObstacle){0};
    return (RlObstacle){"the NMI watchdog holds one counter",
                        "run 'sudo sysctl kernel.nmi_watchdog=0'"};
}

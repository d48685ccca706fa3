#include "measure/instrument/runtime/limits.h"

#include <errno.h>
#include <sys/resource.h>

#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/process.h"

enum { ADDRESS_SPACE, DATA, RESOURCE_COUNT };
enum {
    OWN_LIBRARY_BYTES = 16 << 20,
    SMALLEST_TABLE_SCALE = 8 << 20,
    DATA_PER_TABLE_SCALE = 64, /* the tables then take about a quarter of the limit */
};

static const int resources[RESOURCE_COUNT] = {RLIMIT_AS, RLIMIT_DATA};
static uint64_t paddings[RESOURCE_COUNT];

static struct rlimit real_limit(int which)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    RL_SYSTEM(SYS_prlimit64, 0, resources[which], NULL, &limit);
    return limit;
}

void rl_limits_inherit(const RlHandover *handover)
{
    for (int which = 0; which < RESOURCE_COUNT; which++)
        paddings[which] = handover->limit_padding[which];
}

uint64_t rl_limits_table_scale(void)
{
    uint64_t limit = paddings[DATA] ? RLIM_INFINITY : real_limit(DATA).rlim_cur;
    uint64_t scale = rl_session->slot_bytes;

    while (scale > SMALLEST_TABLE_SCALE && scale > limit / DATA_PER_TABLE_SCALE)
        scale /= 2;
    return scale;
}

bool rl_limits_start(void)
{
    for (int which = 0; which < RESOURCE_COUNT; which++) {
        uint64_t limit = real_limit(which).rlim_cur;
        uint64_t own_bytes = rl_reserved_bytes + OWN_LIBRARY_BYTES +
                             (which == ADDRESS_SPACE ? rl_session_bytes() : 0);

        if (!paddings[which] && limit == RLIM_INFINITY)
            paddings[which] = own_bytes;
        if (!paddings[which] && own_bytes > limit / 2)
            return false;
    }
    return true;
}

bool rl_limits_leave_room(void)
{
    return paddings[ADDRESS_SPACE] || real_limit(ADDRESS_SPACE).rlim_cur / 2 > rl_session_bytes();
}

void rl_limits_padding(uint64_t padding[2])
{
    for (int which = 0; which < RESOURCE_COUNT; which++)
        padding[which] = paddings[which];
}

static rlim_t padded(rlim_t limit, int which)
{
    return limit > RLIM_INFINITY - paddings[which] ? RLIM_INFINITY : limit + paddings[which];
}

static rlim_t unpadded(rlim_t limit, int which)
{
    return limit == RLIM_INFINITY || limit < paddings[which] ? limit : limit - paddings[which];
}

static long exchange_limit(int which, const void *wanted, void *reply)
{
    struct rlimit next, previous = {0};

    if (wanted && !rl_cpu_copy(&next, wanted, sizeof next))
        return -EFAULT;
    if (wanted)
        next = (struct rlimit){padded(next.rlim_cur, which), padded(next.rlim_max, which)};
    long result = RL_SYSTEM(SYS_prlimit64, 0, resources[which], wanted ? &next : NULL, &previous);
    previous =
        (struct rlimit){unpadded(previous.rlim_cur, which), unpadded(previous.rlim_max, which)};
    return result == 0 && reply && !rl_cpu_copy(reply, &previous, sizeof previous) ? -EFAULT
                                                                                   : result;
}

long rl_limits_call(RlThread *thread, RlCall *call)
{
    bool with_pid = call->number == SYS_prlimit64;
    const long *arguments = call->arguments + with_pid;
    int pid = with_pid ? call->arguments[0] : 0;

    for (int which = 0; which < RESOURCE_COUNT; which++) {
        if ((int)arguments[0] != resources[which] || (pid && pid != thread->process->pid))
            continue;
        if (call->number == SYS_getrlimit)
            return exchange_limit(which, NULL, (void *)arguments[1]);
        return exchange_limit(which, (const void *)arguments[1],
                              with_pid ? (void *)arguments[2] : NULL);
    }
    return rl_signals_call(thread, call);
}

static void convert_limits(rlim_t (*convert)(rlim_t, int), bool hard_too)
{
    for (int which = 0; which < RESOURCE_COUNT; which++) {
        struct rlimit limit = real_limit(which);

        limit.rlim_cur = convert(limit.rlim_cur, which);
        limit.rlim_max = hard_too ? convert(limit.rlim_max, which) : limit.rlim_max;
        RL_SYSTEM(SYS_prlimit64, 0, resources[which], &limit, NULL);
    }
}

void rl_limits_remove_padding(bool from_hard_limits)
{
    convert_limits(unpadded, from_hard_limits);
}

void rl_limits_restore_padding(bool to_hard_limits)
{
    convert_limits(padded, to_hard_limits);
}

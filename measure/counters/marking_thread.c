#include "measure/counters/marking_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "measure/markers.h"

typedef struct {
    void *region;
    int64_t depth; /* of direct recursion */
} Entry;

RlMarkingThread *rl_marking_thread_new(pid_t process, pid_t id)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/schedstat", process, id);
    RlMarkingThread *thread = g_new(RlMarkingThread, 1);

    *thread = (RlMarkingThread){process, id, g_array_new(FALSE, FALSE, sizeof(Entry)),
                                open(path, O_RDONLY | O_CLOEXEC)};
    return thread;
}

void rl_marking_thread_free(void *data)
{
    RlMarkingThread *thread = data;

    if (thread->schedule_file >= 0)
        close(thread->schedule_file);
    g_array_unref(thread->open);
    g_free(thread);
}

bool rl_marking_thread_look(RlMarkingThread *thread, double seconds)
{
    char text[32] = "";

    if (pread(thread->schedule_file, text, sizeof text - 1, 0) < 0 && errno == ESRCH) {
        thread->ran_seconds = 0;
        return false;
    }
    double cpu_seconds = (double)g_ascii_strtoull(text, NULL, 10) * 1e-9;

    /* The kernel brings a running thread's figure up to date only every few milliseconds. */
    thread->ran_seconds = !text[0]              ? seconds
                          : thread->cpu_seconds ? cpu_seconds - thread->cpu_seconds
                                                : MIN(cpu_seconds, seconds);
    thread->cpu_seconds = cpu_seconds;
    return true;
}

static int find(const RlMarkingThread *thread, const void *region)
{
    int index = (int)thread->open->len - 1;

    while (index >= 0 && g_array_index(thread->open, Entry, index).region != region)
        index--;
    return index;
}

bool rl_marking_thread_enter(RlMarkingThread *thread, void *region)
{
    int index = find(thread, region);

    if (index < 0 && thread->open->len >= RL_MAX_OPEN_REGIONS)
        return false;
    if (index >= 0 &&
        (index + 1 == (int)thread->open->len || thread->open->len >= RL_MAX_REENTRIES))
        g_array_index(thread->open, Entry, index).depth++;
    else
        g_array_append_val(thread->open, ((Entry){region, 1}));
    return true;
}

bool rl_marking_thread_leave(RlMarkingThread *thread, const void *region)
{
    int index = find(thread, region);

    if (index >= 0 && --g_array_index(thread->open, Entry, index).depth == 0)
        g_array_remove_index(thread->open, index);
    return index >= 0;
}

void rl_marking_thread_forget(RlMarkingThread *thread, const void *region)
{
    while (rl_marking_thread_leave(thread, region))
        ;
}

void *rl_marking_thread_region(const RlMarkingThread *thread, guint depth)
{
    return depth < thread->open->len
               ? g_array_index(thread->open, Entry, thread->open->len - 1 - depth).region
               : NULL;
}

bool rl_marking_thread_is_in(const RlMarkingThread *thread, const void *region)
{
    return find(thread, region) >= 0;
}

/* marking_thread.h: a thread of the program that has sent markers, and the regions it has open. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t process, id;
    GArray *open; /* a region that is entered again under others is in here more than once */
    int schedule_file;
    double cpu_seconds;
    double ran_seconds; /* between the last two looks */
} RlMarkingThread;

RlMarkingThread *rl_marking_thread_new(pid_t process, pid_t id);
void rl_marking_thread_free(void *thread);

/* Sets `ran_seconds`; to all of `seconds` if the kernel does not tell. False once it has ended. */
bool rl_marking_thread_look(RlMarkingThread *thread, double seconds);

/* `region` is any pointer. The first is false if too many are open, the second if it is not. */
bool rl_marking_thread_enter(RlMarkingThread *thread, void *region);
bool rl_marking_thread_leave(RlMarkingThread *thread, const void *region);
void rl_marking_thread_forget(RlMarkingThread *thread, const void *region);

/* The region at `depth` from the innermost, or NULL. */
void *rl_marking_thread_region(const RlMarkingThread *thread, guint depth);
bool rl_marking_thread_is_in(const RlMarkingThread *thread, const void *region);

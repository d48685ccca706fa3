/* system_calls.h: the program's system calls. Most go straight to the kernel; those that would
 * reveal or disturb the runtime are carried out on its behalf. */
#pragma once

#include "measure/instrument/runtime/thread.h"

/* Serves the call that ends `block`, and leaves the thread after it, or on it to try again. */
void rl_system_calls_serve(RlThread *thread, uint32_t block);

/* Makes a call that may wait. Ticks are held back meanwhile, so they never cut one short. */
long rl_system_calls_wait(RlThread *thread, RlCall *call);

/* Around any stretch in the kernel that is the program's time, and in which the thread rests. */
void rl_system_calls_leave(RlThread *thread);
void rl_system_calls_come_back(RlThread *thread);
/* In place of the first, for a stretch that the process's end must wait for. */
void rl_system_calls_leave_active(RlThread *thread);

/* The program's path if `path` is one of /proc's names for its executable; else `path`. */
const char *rl_system_calls_real_path(const char *path);

/* In clone.c: fork, vfork, clone and clone3, and where a child that shares our memory starts. */
long rl_clone(RlThread *thread, RlCall *call);
void rl_clone_begin(void);

/* In exec.c. */
long rl_exec(RlThread *thread, RlCall *call);

/* process.h: the threads that end together. A child of vfork is a process of its own, though it
 * shares its parent's address space and image. */
#pragma once

#include "measure/instrument/runtime/system.h"
#include "measure/instrument/runtime/thread.h"

struct RlProcess {
    int pid;
    bool owns_image;
    _Atomic int live_threads;
    _Atomic uint32_t stopping; /* a futex: 1 while one thread holds the others still */
    _Atomic bool native;       /* its threads leave the runtime as they come to it */
    RlLock actions_lock;
    RlAction actions[RL_SIGNAL_COUNT + 1];
};

/* The program's path, as /proc/self/exe would have it. */
extern char rl_program_path[RL_PATH_BYTES];

/* Waits until every other thread has settled and holds still; flushes this one. */
void rl_process_stop_others(RlThread *thread);
void rl_process_release_others(RlThread *thread);
/* Stops the others for good, and gives the collector all the counts. */
void rl_process_end(RlThread *thread);

/* Holds still while another thread wants that, and leaves if the process has gone native. */
void rl_process_obey(RlThread *thread);
/* Only holds still, and without a look at its sheet, which the collector may have taken. */
void rl_process_hold_still(RlThread *thread);

/* Ends the measurement of this process, with a notice unless that is RL_NOTICE_NONE. The program
 * goes on from its own code: the stack and the registers have nothing of ours in them. */
_Noreturn void rl_process_go_native(RlThread *thread, RlNoticeKind notice);
_Noreturn void rl_process_resume_natively(RlThread *thread);

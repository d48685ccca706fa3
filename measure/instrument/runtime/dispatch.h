/* dispatch.h: the runtime's main loop. Each of these starts on the thread's empty runtime stack. */
#pragma once

#include "measure/instrument/runtime/thread.h"

/* Translated code has left for the reason in its scratch. */
void rl_dispatch(RlThread *thread);
/* A signal has taken the thread out of translated code. */
void rl_dispatch_interrupted(RlThread *thread);
/* Sees to whatever needs attention, then goes on with the program. Does not return. */
void rl_dispatch_continue(RlThread *thread);

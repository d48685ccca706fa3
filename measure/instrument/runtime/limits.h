/* limits.h: the limits on address space and on data, which would count our reservations too.
 *
 * A limit that the program sets for itself is raised by what we have reserved, and it reads back
 * the one that it set. That padding passes on through exec. Under a limit that was there before
 * us there is none, and our tables shrink instead. */
#pragma once

#include "measure/instrument/runtime/exec_plan.h"
#include "measure/instrument/runtime/thread.h"

void rl_limits_inherit(const RlHandover *handover);
/* What to size the tables by: a slot's bytes, or fewer under a limit on data. */
uint64_t rl_limits_table_scale(void);
/* Once the tables are in place. False if we take more than half of a limit. */
bool rl_limits_start(void);
/* Whether another runtime would fit. */
bool rl_limits_leave_room(void);
/* Fills in an RlHandover's. */
void rl_limits_padding(uint64_t padding[2]);

/* getrlimit, setrlimit and prlimit64. */
long rl_limits_call(RlThread *thread, RlCall *call);

/* Around the exec of a program that runs natively. A hard limit may not rise again. */
void rl_limits_remove_padding(bool from_hard_limits);
void rl_limits_restore_padding(bool to_hard_limits);

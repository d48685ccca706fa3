/* member.h: a process's part in an MPI job. */
#pragma once

#include "measure/instrument/session.h"

/* For the program at rl_program_path, which starts with this environment. */
void rl_member_describe(RlMember *member, char *const *environment);

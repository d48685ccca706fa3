/* waiting.h: MPI's waiting. It polls for as long as another rank takes, so what it executes says
 * nothing about the program. As in MPI profilers, time inside MPI is not work; the arithmetic of
 * reductions and the copying of messages are. */
#pragma once

#include "measure/instrument/collector/outline.h"

/* Sets `waits` in MPI's functions, and in those of the system that hardly anything else calls. */
void rl_waiting_find_in_mpi(GHashTable *outlines, const GPtrArray *list);

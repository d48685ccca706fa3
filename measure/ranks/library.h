/* library.h: which code is MPI's own. Its progress loops are spread over many functions of several
 * libraries, most of them without names, so they are known by where they are. */
#pragma once

#include <stdbool.h>

/* Whether a function is a part of MPI, or of a transport below it, and moves no payload. */
bool rl_mpi_coordinates(const char *module_path, const char *function_name);

/* Whether MPI may call this function of the system's while it polls: a clock or a lock, say. */
bool rl_mpi_may_poll_with(const char *module_path, const char *function_name);
